// The escapes of strings and characters.
#include <algorithm>
#include <charconv>
#include <cstdint>

#include "cpython/objects.h"
#include "expr/tokens.h"

namespace sonde::expr {
namespace {

// `rest` starts after the backslash.
void take_escape(std::string_view& rest, std::string& bytes) {
  const auto number = [&](std::size_t skipped, std::size_t longest, int base) {
    const std::string_view digits = rest.substr(skipped, longest);
    std::uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc()) fail("syntax error: a malformed escape");
    rest.remove_prefix(end - rest.data());
    return value;
  };
  constexpr std::string_view letters = "abefnrtv\\'\"?";
  if (const std::size_t which = letters.find(rest[0]); which != std::string_view::npos) {
    bytes += "\a\b\x1b\f\n\r\t\v\\'\"?"[which];
    rest.remove_prefix(1);
  } else if (rest[0] == 'u' || rest[0] == 'U') {
    cpython::append_utf8(bytes,
                         std::min<char32_t>(number(1, rest[0] == 'u' ? 4 : 8, 16), 0x10ffff));
  } else {
    const std::uint32_t value = rest[0] == 'x' ? number(1, rest.size(), 16) : number(0, 3, 8);
    if (value > UINT8_MAX) fail("syntax error: an escape is out of a character's range");
    bytes += static_cast<char>(value);
  }
}

}  // namespace

std::string literal_bytes(std::string_view literal) {
  std::string_view rest = literal.substr(literal.find_first_of("\"'") + 1);
  rest.remove_suffix(1);
  std::string bytes;
  while (!rest.empty()) {
    const char letter = rest[0];
    rest.remove_prefix(1);
    if (letter == '\\' && !rest.empty()) {
      take_escape(rest, bytes);
    } else {
      bytes += letter;
    }
  }
  return bytes;
}

}  // namespace sonde::expr
