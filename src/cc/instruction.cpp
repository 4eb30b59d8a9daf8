#include "cc/instruction.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <utility>

#include "base/text.h"

namespace sonde::cc {
namespace {

using sonde_cpu::module_abi::Access;

constexpr int longest_statement = 24;  // in instructions

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

bool is_memory_operand(std::string_view operand) {
  return contains(operand, "(") && !operand.starts_with("%st");
}

// One name for all widths of a register: "a" for %al and %rax, "8" for %r8d, "mm0" for %ymm0.
std::string_view register_family(std::string_view name) {
  name.remove_prefix(1);
  if (contains(name, "mm")) return name.substr(1);
  if (const std::size_t digit = name.find_first_of("189"); digit != std::string_view::npos)
    return name.substr(digit, name.find_last_of("0123456789") + 1 - digit);
  if (name.size() == 3) name = name.ends_with('l') ? name.substr(0, 2) : name.substr(1);
  return name.find_first_of("xlh") == 1 ? name.substr(0, 1) : name;
}

// The registers that hold a value, or something computed from it.
class Carriers {
 public:
  [[nodiscard]] bool empty() const { return registers_.empty(); }

  [[nodiscard]] bool are_in(std::string_view operand) const {
    for (std::size_t at = 0; (at = operand.find('%', at)) != std::string_view::npos; ++at) {
      const std::string_view name = operand.substr(at, operand.find_first_of(",):", at) - at);
      if (registers_.contains(register_family(name))) return true;
    }
    return false;
  }

  void set(std::string_view target, bool holds) {
    if (holds) {
      registers_.insert(register_family(target));
    } else {
      registers_.erase(register_family(target));
    }
  }

 private:
  std::set<std::string_view> registers_;
};

}  // namespace

Instruction::Instruction(std::string_view line) {
  std::string_view rest = trim(line.substr(0, line.find('#')));
  mnemonic_ = take_word(rest);
  if (mnemonic_ == "lock" || mnemonic_ == "rep")
    prefix_ = std::exchange(mnemonic_, take_word(rest));
  if (mnemonic_.starts_with('v')) mnemonic_.remove_prefix(1);
  // GCC puts a space between operands, and none inside one.
  while (!rest.empty()) {
    const std::string_view word = take_word(rest);
    operands_.push_back(word.substr(0, word.size() - (word.ends_with(',') ? 1 : 0)));
  }
}

std::string_view Instruction::callee() const {
  if (!is_call() || operands_.empty()) return {};
  const std::string_view target = operands_[0];
  return target.substr(0, target.find('@')).substr(target.starts_with('*') ? 1 : 0);
}

std::string_view Instruction::memory_operand() const {
  const auto found = std::ranges::find_if(operands_, is_memory_operand);
  if (found == operands_.end()) return {};
  return found->substr(0, found->find(')') + 1);
}

bool Instruction::only_compares() const {
  return mnemonic_.size() == 3 ? mnemonic_.starts_with("bt")
                               : starts_with_one_of(mnemonic_, {"cmpb", "cmpw", "cmpl", "cmpq",
                                                                "test", "ucomi", "comi", "ptest"});
}

bool Instruction::replaces_target() const {
  return operands_.size() > 2 || starts_with_one_of(mnemonic_, {"mov", "set", "lea", "cvt", "pextr",
                                                                "extract", "fst", "fist"});
}

// The C library is not checked, so its writes are checked at the call.
std::vector<Instruction::MemoryUse> Instruction::uses_of_call() const {
  const std::string_view name = callee();
  const auto result = [](int size, std::string_view operand) {
    return MemoryUse{Access::write, size, operand};
  };
  if (name == "memcpy" || name == "memmove") return {{Access::call_copy, 1, {}}};
  if (name == "memset") return {{Access::call_fill, 1, {}}};
  if (name == "sincosf") return {result(4, "(%rdi)"), result(4, "(%rsi)")};
  if (name == "sincos") return {result(8, "(%rdi)"), result(8, "(%rsi)")};
  if (name == "modf") return {result(8, "(%rdi)")};
  if (name == "modff" || name == "frexp" || name == "frexpf" || name == "remquo" ||
      name == "remquof")
    return {result(4, "(%rdi)")};
  if (name == "malloc" || name == "calloc" || name == "_Znwm" || name == "_Znam")
    return {{Access::call_allocate, 1, {}}};
  if (name == "free" || name == "_ZdlPv" || name == "_ZdaPv" || name == "_ZdlPvm" ||
      name == "_ZdaPvm")
    return {{Access::call_release, 1, {}}};
  if (name == "printf" || name == "puts" || name == "putchar" || name == "vprintf" ||
      name == "__printf_chk")
    return {{Access::call_print, 1, {}}};
  if (name.starts_with("_ZNK2at10TensorBase") && contains(name, "data_ptr"))
    return {{Access::call_tensor, 1, {}}};
  return {};
}

std::vector<Instruction::MemoryUse> Instruction::memory_uses() const {
  if (prefix_ == "rep" && starts_with_one_of(mnemonic_, {"movs", "stos"})) {
    return {{mnemonic_[0] == 'm' ? Access::string_copy : Access::string_fill,
             1 << std::string_view("bwlq").find(mnemonic_.back()),
             {}}};
  }
  if (is_call()) return uses_of_call();
  const std::string_view operand = memory_operand();
  if (operand.empty() || starts_with_one_of(mnemonic_, {"lea", "nop", "prefetch", "jmp", "data16"}))
    return {};
  if (prefix_ == "lock" || mnemonic_.starts_with("xchg")) return {{Access::atomic, 0, operand}};
  if (!is_memory_operand(operands_.back())) return {{Access::read, 0, operand}};
  if (replaces_target()) return {{Access::write, 0, operand}};
  const bool only_reads =
      only_compares() ||
      starts_with_one_of(mnemonic_, {"push", "div", "idiv", "mul", "imul", "f", "ldmxcsr"});
  return {{only_reads ? Access::read : Access::update, 0, operand}};
}

std::string whole_register(std::string_view name) {
  if (name.starts_with("%e")) return "%r" + std::string(name.substr(2));
  const bool is_numbered = name.find_first_of("0123456789") != std::string_view::npos;
  return std::string(is_numbered && name.ends_with('d') ? name.substr(0, name.size() - 1) : name);
}

unsigned int use_of_loaded_value(std::span<const std::string_view> lines) {
  namespace abi = sonde_cpu::module_abi;
  Carriers carriers;
  bool in_flags = false;
  int count = 0;
  for (const std::string_view line : lines) {
    if (line.starts_with(".L") && line.find_first_of("0123456789") == 2) break;
    if (!Instruction::is_one(line)) continue;
    const Instruction instruction(line);
    const std::string_view name = instruction.mnemonic();
    if (instruction.is_jump()) return in_flags && name != "jmp" ? abi::decides : 0;
    const bool is_first = count++ == 0;
    if (instruction.is_call() || count > longest_statement) break;
    const auto& operands = instruction.operands();
    if (operands.empty() || name.starts_with("nop")) continue;
    const std::string_view memory = instruction.memory_operand();
    if (!name.starts_with("lea") && carriers.are_in(memory)) return abi::decides;

    const std::string_view target = operands.back();
    const bool clears = contains(name, "xor") && operands.front() == target;
    const auto holds = [&](std::string_view operand) { return carriers.are_in(operand); };
    const bool takes_it = is_first || (name.starts_with("set") && in_flags) ||
                          (!clears && (std::any_of(operands.begin(), operands.end() - 1, holds) ||
                                       (!instruction.replaces_target() && holds(target))));
    if (instruction.only_compares()) {
      in_flags = takes_it;
    } else if (target.starts_with('%') && !is_memory_operand(target)) {
      carriers.set(target, takes_it);
    } else if (takes_it && !memory.ends_with("(%rbp)") && !contains(memory, "(%rsp")) {
      return abi::feeds_store;
    }
    if (carriers.empty() && !in_flags) break;
  }
  return 0;
}

}  // namespace sonde::cc
