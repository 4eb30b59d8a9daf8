#include "cpython/literals.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "cpython/objects.h"

namespace sonde::cpython {
namespace {

struct Range {
  char32_t first;
  char32_t last;
};

// Printable in every version of Unicode that a known interpreter has.
constexpr std::array<Range, 11> printable_ranges{{{0x20, 0x7e},
                                                  {0xa1, 0xac},
                                                  {0xae, 0x377},
                                                  {0x3a3, 0x52f},
                                                  {0x2010, 0x2027},
                                                  {0x2190, 0x23fe},
                                                  {0x2460, 0x2b73},
                                                  {0x3041, 0x3096},
                                                  {0x3099, 0x30ff},
                                                  {0x4e00, 0x9fd5},
                                                  {0xac00, 0xd7a3}}};

// Controls, odd spaces, direction marks, surrogates, private use, and what is no character.
constexpr std::array<Range, 11> escaped_ranges{{{0, 0x1f},
                                                {0x7f, 0xa0},
                                                {0xad, 0xad},
                                                {0x2000, 0x200f},
                                                {0x2028, 0x202f},
                                                {0x205f, 0x206f},
                                                {0x3000, 0x3000},
                                                {0xd800, 0xf8ff},
                                                {0xfeff, 0xfeff},
                                                {0xfffe, 0xffff},
                                                {0xf0000, 0xffffffff}}};

template <class Ranges>
bool within(const Ranges& ranges, char32_t character) {
  return std::any_of(ranges.begin(), ranges.end(), [&](const Range& range) {
    return character >= range.first && character <= range.last;
  });
}

std::string escape(std::uint32_t character) {
  if (character == '\n') return "\\n";
  if (character == '\r') return "\\r";
  if (character == '\t') return "\\t";
  if (character <= 0xff) return fmt::format("\\x{:02x}", character);
  if (character <= 0xffff) return fmt::format("\\u{:04x}", character);
  return fmt::format("\\U{:08x}", character);
}

// fmt chooses the same digits as Python, and the same point at which to use an exponent.
std::string shortest(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

}  // namespace

std::string with_point(const std::string& number) {
  return number.find_first_of(".en") == std::string::npos ? number + ".0" : number;
}

std::string float_literal(double value) {
  return with_point(shortest(value));
}

std::string complex_literal(double real, double imaginary) {
  std::string tail = shortest(imaginary) + "j";
  if (real == 0 && !std::signbit(real)) return tail;
  return fmt::format("({}{}{})", shortest(real), tail.starts_with('-') ? "" : "+", tail);
}

Quoted quote(std::u32string_view characters, bool ascii_only) {
  const auto has = [&](char32_t mark) { return characters.find(mark) != std::u32string::npos; };
  const char mark = has('\'') && !has('"') ? '"' : '\'';
  Quoted result{.text = {mark}};
  for (const char32_t character : characters) {
    if ((ascii_only && character > 0x7e) || within(escaped_ranges, character)) {
      result.text += escape(character);
      continue;
    }
    if (character == '\\' || character == static_cast<char32_t>(mark)) result.text += '\\';
    append_utf8(result.text, character);
    result.exact = result.exact && within(printable_ranges, character);
  }
  result.text += mark;
  return result;
}

}  // namespace sonde::cpython
