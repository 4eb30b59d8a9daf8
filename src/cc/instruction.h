#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/cpu/module_abi.h"

namespace sonde::cc {

// One line of the AT&T assembly that GCC writes for x86-64. Capstone can't read it, since it is
// text with unresolved symbols; tests/cpu_device/test_annotator.py holds the finished code to
// Capstone.
class Instruction {
 public:
  struct MemoryUse {
    sonde_cpu::module_abi::Access access;
    int size;                  // 0 where the instruction's RTL has it
    std::string_view operand;  // empty where the access implies its registers
  };

  explicit Instruction(std::string_view line);

  // GCC indents directives and some comments as it does instructions.
  [[nodiscard]] static bool is_one(std::string_view line) {
    return line.size() > 1 && line[0] == '\t' && line[1] != '.' && line[1] != '\t' &&
           line[1] != '#';
  }

  [[nodiscard]] std::string_view mnemonic() const { return mnemonic_; }
  [[nodiscard]] const std::vector<std::string_view>& operands() const { return operands_; }
  [[nodiscard]] bool is_call() const { return mnemonic_ == "call"; }
  [[nodiscard]] bool is_jump() const { return mnemonic_.starts_with('j'); }
  [[nodiscard]] std::string_view callee() const;
  [[nodiscard]] std::string_view memory_operand() const;  // empty if it has none
  [[nodiscard]] std::vector<MemoryUse> memory_uses() const;

  [[nodiscard]] bool only_compares() const;
  // Whether the last operand's old value is of no account.
  [[nodiscard]] bool replaces_target() const;

 private:
  [[nodiscard]] std::vector<MemoryUse> uses_of_call() const;

  std::string_view prefix_;
  std::string_view mnemonic_;
  std::vector<std::string_view> operands_;
};

// "%rax" for "%eax", and "%r8" for "%r8d".
std::string whole_register(std::string_view name);

// The traits `decides` and `feeds_store` of the load on the first of `lines`. It follows the value
// through registers, which at -O0 is to the end of its statement.
unsigned int use_of_loaded_value(std::span<const std::string_view> lines);

}  // namespace sonde::cc
