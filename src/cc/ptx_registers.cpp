#include "cc/ptx_registers.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <optional>

#include "base/text.h"

namespace sonde::cc::ptx {
namespace {

std::optional<std::size_t> operand_number(std::string_view word) {
  const auto number = word.starts_with('%') ? parse_integer(word.substr(1)) : std::nullopt;
  return number ? std::optional<std::size_t>(*number) : std::nullopt;
}

std::optional<std::string> special_register(std::string_view name) {
  static const std::map<std::string_view, std::string_view> coordinates = {
      {"%tid", "threadIdx"}, {"%ntid", "blockDim"}, {"%ctaid", "blockIdx"}, {"%nctaid", "gridDim"}};
  const std::size_t dot = std::min(name.find('.'), name.size());
  const auto found = coordinates.find(name.substr(0, dot));
  if (found != coordinates.end() && name.size() == dot + 2 && contains("xyz", name.substr(dot + 1)))
    return fmt::format("Bits(::{}{})", found->second, name.substr(dot));
  if (name == "WARP_SZ") return "Bits(32)";
  constexpr std::string_view others =
      " %laneid %warpid %nwarpid %smid %nsmid %gridid %lanemask_eq %lanemask_lt %lanemask_le"
      " %lanemask_gt %lanemask_ge %clock %clock_hi %clock64 %globaltimer %globaltimer_lo"
      " %globaltimer_hi %dynamic_smem_size ";
  if (!contains(others, fmt::format(" {} ", name))) return std::nullopt;
  return fmt::format("::sonde_cpu_ptx_special(s_{})", name.substr(1));
}

std::optional<double> real_number(const std::string& word) {
  const auto bits = parse_hex(word.substr(std::min<std::size_t>(2, word.size())));
  if (bits && starts_with_one_of(word, {"0f", "0F"}))
    return std::bit_cast<float>(static_cast<std::uint32_t>(*bits));
  if (bits && starts_with_one_of(word, {"0d", "0D"})) return std::bit_cast<double>(*bits);
  if (starts_with_one_of(word, {"0x", "0X"}) || word.find_first_of(".eE") == std::string::npos)
    return std::nullopt;
  return std::strtod(word.c_str(), nullptr);
}

std::string bits_of_real(const std::string& word, double value, bool is_negated,
                         std::string_view type) {
  const bool is_double = type.ends_with("64");
  // A NaN's bits would not survive the way through a double.
  std::uint64_t bits = is_double ? std::bit_cast<std::uint64_t>(value)
                                 : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (!is_double && starts_with_one_of(word, {"0f", "0F"}))
    bits = parse_hex(word.substr(2)).value_or(0);
  if (is_negated) bits ^= std::uint64_t{1} << (is_double ? 63 : 31);
  return fmt::format("{:#x}ULL", bits);
}

bool is_ptx_number(std::string_view word) {
  return word[0] >= '0' && word[0] <= '9';
}

}  // namespace

std::string Registers::variable(std::string_view name) {
  std::string identifier = "__ptx_";
  for (const char letter : name) identifier += is_in_word(letter) ? letter : '_';
  return identifier;
}

std::string Registers::output(std::size_t number) {
  return fmt::format("__ptx_output{}", number);
}

std::string Registers::read(const Expression& expression, std::string_view type) const {
  const std::string& last = expression.back();
  const std::optional<double> real = is_ptx_number(last) ? real_number(last) : std::nullopt;
  if (real && (expression.size() == 1 || (expression.size() == 2 && expression[0] == "-")))
    return bits_of_real(last, *real, expression.size() == 2, type);
  std::string text;
  for (const std::string& word : expression) text += read_word(word);
  return expression.size() == 1 ? text : fmt::format("Bits({})", text);
}

std::string Registers::read_word(const std::string& word) const {
  const std::optional<std::size_t> number = operand_number(word);
  if (known_.contains(word) || (number && *number < operands_)) return variable(word);
  if (const std::optional<std::string> special = special_register(word)) return *special;
  if (is_ptx_number(word) && !real_number(word)) return fmt::format("Bits({})", word);
  if (contains("+ - * / ( ) ! ~ & | ^ << >>", word)) return word + ' ';
  throw Unsupported(fmt::format("the operand {}", word));
}

std::string Registers::write(const Expression& target, std::string_view value) const {
  const std::string& name = target.front();
  const std::optional<std::size_t> number = operand_number(name);
  const bool is_operand = number && *number < operands_;
  if (target.size() != 1 || (name != "_" && !is_operand && !known_.contains(name)))
    throw Unsupported(fmt::format("the destination {}", name));
  if (name == "_") return fmt::format("(void)({});", value);
  const std::string assignment = fmt::format("{} = {}", variable(name), value);
  return is_operand && *number < outputs_
             ? fmt::format("assign({}, {});", output(*number), assignment)
             : assignment + ';';
}

}  // namespace sonde::cc::ptx
