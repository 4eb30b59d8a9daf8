#include "cc/ptx_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace sonde::cc::ptx {

bool is_listed(std::string_view word, std::string_view list) {
  return contains(fmt::format(" {} ", list), fmt::format(" {} ", word));
}

int width_of(std::string_view type) {
  const std::string_view digits =
      type.substr(std::min(type.find_first_of("12348", 0), type.size()));
  if (type.starts_with('e')) return type.ends_with("x2") ? 16 : 8;
  if (type.ends_with("x2")) return 32;
  return static_cast<int>(parse_integer(type.ends_with("64") ? "64" : digits).value_or(1));
}

InstructionReader::InstructionReader(const Statement& instruction, const Registers& registers)
    : instruction_(instruction), registers_(registers), opcode_(instruction.words.front()) {
  constexpr std::string_view ptx_types =
      "pred b1 b8 b16 b32 b64 u4 u8 u16 u32 u64 s4 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 tf32 f32 "
      "f64 "
      "e4m3 e4m3x2 e5m2 e5m2x2";
  for (std::size_t at = 1; at < instruction.words.size(); ++at) {
    const std::string& word = instruction.words[at];
    (is_listed(word, ptx_types) ? types_ : unread_).push_back(word);
  }
}

std::string InstructionReader::finished(std::string code) const {
  require(unread_.empty());
  return code;
}

void InstructionReader::require(bool condition) const {
  if (!condition) throw Unsupported(instruction_.name);
}

std::string InstructionReader::take(std::string_view list) {
  const auto wanted = [&](const std::string& word) { return is_listed(word, list); };
  const auto found = std::ranges::find_if(unread_, wanted);
  std::string word = found != unread_.end() ? *found : "";
  std::erase_if(unread_, wanted);
  return word;
}

bool InstructionReader::take_cache_hints() {
  const bool has_policy = has("L2::cache_hint");
  take("nc ca cg cs lu cv wb wt");
  std::erase_if(unread_, [](const std::string& word) {
    return starts_with_one_of(word, {"L1::", "L2::"});
  });
  return has_policy;
}

const std::string& InstructionReader::type(std::size_t index) const {
  require(index < types_.size());
  return types_[index];
}

const Operand& InstructionReader::operand(std::size_t index) const {
  require(index < count());
  return instruction_.operands[index];
}

std::string InstructionReader::source(std::size_t index) const {
  require(operand(index).parts.size() == 1 && operand(index).kind != Operand::Kind::address);
  return registers_.read(operand(index).parts[0], types_.empty() ? "" : types_.back());
}

std::string InstructionReader::result(std::string_view value) const {
  require(operand(0).parts.size() == 1 && operand(0).kind != Operand::Kind::address);
  return registers_.write(operand(0).parts[0], value);
}

std::string InstructionReader::results(std::string_view value, std::string_view first,
                                       std::string_view second) const {
  std::string code = fmt::format("const Bits both = {};", value);
  code += registers_.write(operand(0).parts[0], first);
  if (operand(0).kind == Operand::Kind::pair) code += registers_.write(operand(0).parts[1], second);
  return code;
}

std::string InstructionReader::results_from_parts(std::size_t expected) const {
  require(operand(0).parts.size() == expected);
  std::string code;
  for (std::size_t at = 0; at < expected; ++at)
    code += registers_.write(operand(0).parts[at], fmt::format("Bits(parts[{}])", at));
  return code;
}

std::string InstructionReader::address(std::size_t index, bool in_shared,
                                       std::string_view size) const {
  require(operand(index).kind == Operand::Kind::address && operand(index).parts.size() == 1);
  return fmt::format("::sonde_cpu_ptx_address({}, {}, {})",
                     registers_.read(operand(index).parts[0]), in_shared, size);
}

}  // namespace sonde::cc::ptx
