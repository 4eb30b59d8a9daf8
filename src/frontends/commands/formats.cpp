#include "frontends/commands/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/source_paths.h"
#include "base/text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

constexpr std::size_t most_formatted = 200;
constexpr int deepest_formatted = 6;

struct WholeNumber {
  std::uint64_t bits = 0;
  bool is_negative = false;
};

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// As in gdb, a floating-point number stands for its bits.
std::optional<WholeNumber> whole_number_in(const Value& value, bool is_native) {
  if (value.address && value.type.ends_with('*')) return WholeNumber{*value.address};
  // A char reads "97 'a'".
  const std::string_view word = cut_word(value.text).first;
  const auto real = whole_text_as<double>(word);
  if (value.type.ends_with("float") || value.type.ends_with("double")) {
    if (!real || std::isnan(*real) || value.type.ends_with("long double")) return std::nullopt;
    return WholeNumber{is_native && value.type.ends_with("float")
                           ? std::bit_cast<std::uint32_t>(static_cast<float>(*real))
                           : std::bit_cast<std::uint64_t>(*real)};
  }
  if (word == "true" || word == "True") return WholeNumber{1};
  if (word == "false" || word == "False") return WholeNumber{0};
  if (const auto number = whole_text_as<std::uint64_t>(word)) return WholeNumber{*number};
  if (const auto number = word.starts_with("0x") ? parse_hex(word) : std::nullopt)
    return WholeNumber{*number};
  const auto number = whole_text_as<std::int64_t>(word);
  if (!number) return std::nullopt;
  return WholeNumber{static_cast<std::uint64_t>(*number), *number < 0};
}

class NumberFormatter {
 public:
  NumberFormatter(Session& session, const FrameRef& frame, char letter)
      : session_(session), frame_(frame), letter_(letter) {
    const Frame shown = session.stack(frame.thread).at(frame.index);
    has_sizes_ = shown.kind != FrameKind::python && !is_fortran_source(shown.file);
  }

  std::string text_of(const Value& value, int depth) {
    if (const auto number = whole_number_in(value, has_sizes_)) return text_of(*number, value.type);
    const bool is_text = value.text.starts_with('"') && !value.indexed;
    if (value.handle == 0 || is_text || depth == deepest_formatted) return value.text;
    std::vector<std::string> parts;
    const std::size_t count = std::min(value.child_count, left_);
    left_ -= count;
    for (const Variable& child : session_.children(value.handle, 0, count))
      parts.push_back((value.indexed ? "" : child.name + " = ") + text_of(child.value, depth + 1));
    if (count < value.child_count) parts.emplace_back("...");
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }

 private:
  // In bits; 0 if the type has no fixed size.
  unsigned width_of(const std::string& type) {
    const auto [entry, is_new] = widths_.try_emplace(type);
    if (!is_new || !has_sizes_) return entry->second;
    try {
      const Value size = session_.evaluate(frame_, fmt::format("sizeof({})", type), false);
      entry->second = 8 * std::min(whole_text_as<unsigned>(size.text).value_or(0), 8U);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
    }
    return entry->second;
  }

  std::string text_of(WholeNumber number, const std::string& type) {
    const unsigned width = width_of(type);
    const std::uint64_t mask = width == 0 ? UINT64_MAX : UINT64_MAX >> (64 - width);
    if (letter_ == 'd' && width > 0) number.is_negative = (number.bits >> (width - 1) & 1U) != 0;
    const bool has_sign = number.is_negative && (width == 0 || letter_ == 'd');
    const std::uint64_t bits = (has_sign ? 0 - number.bits : number.bits) & mask;
    const std::string_view sign = has_sign ? "-" : "";
    switch (letter_) {
      case 'x':
      case 'a':
        return fmt::format("{}{:#x}", sign, bits);
      case 'z':
        return fmt::format("{}0x{:0{}x}", sign, bits, std::max(width / 4, 1U));
      case 'o':
        return fmt::format("{}{:#o}", sign, bits);
      case 't':
        return fmt::format("{}{:b}", sign, bits);
      case 'c':
        return fmt::format("{} '{}'", static_cast<int>(static_cast<signed char>(number.bits)),
                           printable(std::string(1, static_cast<char>(number.bits))));
      default:
        return fmt::format("{}{}", sign, bits);
    }
  }

  Session& session_;
  FrameRef frame_;
  char letter_;
  bool has_sizes_ = false;
  std::size_t left_ = most_formatted;
  std::map<std::string, unsigned> widths_;
};

std::string indented_at(Session& session, const Value& value, int depth, std::size_t& left) {
  constexpr std::size_t widest_on_one_line = 60;
  const bool is_whole = value.text.size() <= widest_on_one_line && !contains(value.text, "...");
  if (value.handle == 0 || value.address || value.elements || is_whole ||
      depth == deepest_formatted) {
    return value.text;
  }
  const std::string margin(2 * static_cast<std::size_t>(depth), ' ');
  const std::size_t count = std::min(value.child_count, left);
  left -= count;
  std::string text = "{\n";
  for (const Variable& child : session.children(value.handle, 0, count)) {
    text += fmt::format("{}  {} = {},\n", margin, child.name,
                        indented_at(session, child.value, depth + 1, left));
  }
  return text + (count < value.child_count ? margin + "  ...\n" : "") + margin + "}";
}

}  // namespace

std::string in_format(Session& session, const FrameRef& frame, const Value& value, char letter) {
  if (value.handle == 0 && !whole_number_in(value, true)) {
    throw Error(ErrorCode::usage,
                fmt::format("/{} is for numbers of up to 64 bits, and this is {}", letter,
                            value.text.substr(0, 40)),
                "Cast it, or use a plain `print`.");
  }
  return NumberFormatter(session, frame, letter).text_of(value, 0);
}

std::string indented(Session& session, const Value& value) {
  std::size_t left = 5 * most_formatted;
  return indented_at(session, value, 0, left);
}

}  // namespace sonde::commands
