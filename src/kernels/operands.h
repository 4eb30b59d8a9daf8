// The values in a breakpoint's condition, each as the steps that compute it in the program.
#pragma once

#include <string>
#include <vector>

#include "expr/names.h"
#include "runtime/cpu/debug_abi.h"

namespace sonde::conditions {

using Operation = sonde_cpu::abi::Operation;
using Steps = std::vector<sonde_cpu::abi::Step>;
using values::Type;

// Thrown for whatever only Sonde's own evaluator can work out.
struct Unsupported {};

inline void require(bool condition) {
  if (!condition) throw Unsupported();
}

// Its steps leave an integer extended to 64 bits, a double, or the address of an array or record.
struct Operand {
  Type type;
  Steps steps;
  bool is_coordinates = false;  // such as threadIdx; its one step is that of `x`
};

inline Steps operator+(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// What a name means at a pad, as the pad sees the registers.
Operand variable(expr::Names& names, Address pad, const std::string& name);
Operand member(const Operand& record, const std::string& name);
Operand element(const Operand& array, const Operand& index);

}  // namespace sonde::conditions
