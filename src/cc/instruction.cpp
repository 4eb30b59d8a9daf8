#include "cc/instruction.h"

#include <initializer_list>
#include <utility>

#include "base/text.h"

namespace sonde::cc {
namespace {

using sonde_cpu::module_abi::Access;

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

int log_size_of_suffix(char suffix) {
  const std::size_t found = std::string_view("bwlq").find(suffix);
  return found == std::string_view::npos ? 0 : static_cast<int>(found);
}

}  // namespace

Instruction::Instruction(std::string_view line) : operands_(trim(line.substr(0, line.find('#')))) {
  mnemonic_ = take_word(operands_);
  if (mnemonic_ == "lock" || mnemonic_ == "rep")
    prefix_ = std::exchange(mnemonic_, take_word(operands_));
  if (mnemonic_.starts_with('v')) mnemonic_.remove_prefix(1);
}

// The C library is not checked, so its writes are checked at the call.
std::vector<Instruction::MemoryUse> Instruction::uses_of_call() const {
  const std::string_view callee =
      operands_.substr(0, operands_.find('@')).substr(operands_.starts_with('*') ? 1 : 0);
  const auto result = [](int log_size, std::string_view operand) {
    return MemoryUse{Access::write, log_size, operand};
  };
  if (callee == "memcpy" || callee == "memmove") return {{Access::call_copy, 0, {}}};
  if (callee == "memset") return {{Access::call_fill, 0, {}}};
  if (callee == "sincosf") return {result(2, "(%rdi)"), result(2, "(%rsi)")};
  if (callee == "sincos") return {result(3, "(%rdi)"), result(3, "(%rsi)")};
  if (callee == "modf") return {result(3, "(%rdi)")};
  if (callee == "modff" || callee == "frexp" || callee == "frexpf" || callee == "remquo" ||
      callee == "remquof")
    return {result(2, "(%rdi)")};
  return {};
}

std::vector<Instruction::MemoryUse> Instruction::memory_uses() const {
  if (prefix_ == "rep" && starts_with_one_of(mnemonic_, {"movs", "stos"})) {
    return {{mnemonic_[0] == 'm' ? Access::string_copy : Access::string_fill,
             log_size_of_suffix(mnemonic_.back()),
             {}}};
  }
  if (is_call()) return uses_of_call();
  const std::size_t open = operands_.find('(');
  if (open == std::string_view::npos ||
      starts_with_one_of(mnemonic_, {"lea", "nop", "prefetch", "jmp", "data16"}))
    return {};
  const std::size_t space = operands_.rfind(' ', open);
  const std::size_t first = space == std::string_view::npos ? 0 : space + 1;
  const std::size_t end = operands_.find(')', open) + 1;
  const std::string_view operand = operands_.substr(first, end - first);
  if (operand.starts_with("%st")) return {};

  const bool only_reads = starts_with_one_of(
      mnemonic_, {"cmp", "test", "bt", "push", "div", "idiv", "mul", "imul", "f"});
  Access access = end != operands_.size() || only_reads ? Access::read : Access::update;
  if (prefix_ == "lock" || mnemonic_.starts_with("xchg")) {
    access = Access::atomic;
  } else if (end == operands_.size() &&
             starts_with_one_of(mnemonic_, {"mov", "set", "pextr", "extract", "fst", "fist"})) {
    access = Access::write;
  }
  return {{access, log_size(), operand}};
}

int Instruction::log_size() const {
  const std::string_view name = mnemonic_;
  if (starts_with_one_of(name, {"set", "cmov"}) ||
      (name.starts_with('f') && !contains(operands_, "mm")))
    return 0;
  if (name.starts_with("cvt")) {
    if (contains(name, "tsi2")) return log_size_of_suffix(name.back());
    return contains(name, "sd2") ? 3 : 2;
  }
  if (name.size() == 6 && starts_with_one_of(name, {"movz", "movs"}))
    return log_size_of_suffix(name[4]);
  if (!contains(operands_, "mm")) return log_size_of_suffix(name.back());
  if (name.ends_with("ss") || name == "movd") return 2;
  if (name.ends_with("sd") || name == "movq" || starts_with_one_of(name, {"movlp", "movhp"}))
    return 3;
  if (starts_with_one_of(name, {"pinsrw", "pextrw"})) return 1;
  if (!starts_with_one_of(name, {"movap", "movup", "movdq"})) return 0;
  if (contains(operands_, "%zmm")) return 6;
  return contains(operands_, "%ymm") ? 5 : 4;
}

}  // namespace sonde::cc
