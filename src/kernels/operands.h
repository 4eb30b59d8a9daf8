// The values in a breakpoint's condition, each as the steps that compute it in the program.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "runtime/cpu/debug_abi.h"
#include "target/modules.h"

namespace sonde::conditions {

using Operation = sonde_cpu::abi::Operation;
using Steps = std::vector<sonde_cpu::abi::Step>;

// Thrown for whatever only gdb can evaluate.
struct Unsupported {};

struct Type {
  enum class Kind : std::uint8_t { integer, real, pointer, array, record, coordinates };

  Kind kind = Kind::integer;
  std::uint64_t size = 4;
  bool is_signed = true;
  Dwarf_Die die{};       // of a pointer, an array or a record
  std::size_t rank = 0;  // of an array: how many of its indices have been given
};

// Its steps leave an integer extended to 64 bits, a double, or the address of an array or record.
struct Operand {
  Type type;
  Steps steps;
};

inline Steps operator+(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// What a name means at an address, as the pad there sees the registers.
Operand variable(Module& module, Address pad, std::string_view name);
Operand member(const Operand& record, std::string_view name);
Operand element(const Operand& array, const Operand& index);

}  // namespace sonde::conditions
