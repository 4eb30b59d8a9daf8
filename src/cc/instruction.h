#pragma once

#include <string_view>
#include <vector>

#include "runtime/cpu/module_abi.h"

namespace sonde::cc {

// One line of the AT&T assembly that GCC writes for x86-64.
class Instruction {
 public:
  struct MemoryUse {
    sonde_cpu::module_abi::Access access;
    int log_size;
    std::string_view operand;  // empty where the access implies its registers
  };

  explicit Instruction(std::string_view line);

  [[nodiscard]] bool is_call() const { return mnemonic_ == "call"; }
  // An access of unknown size is given as one byte.
  [[nodiscard]] std::vector<MemoryUse> memory_uses() const;

 private:
  [[nodiscard]] std::vector<MemoryUse> uses_of_call() const;
  [[nodiscard]] int log_size() const;

  std::string_view prefix_;
  std::string_view mnemonic_;
  std::string_view operands_;
};

}  // namespace sonde::cc
