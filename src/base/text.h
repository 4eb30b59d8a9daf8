#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

std::string_view trim(std::string_view text);

// Of ASCII letters.
std::string lower_case(std::string_view text);

// Keeps empty parts.
std::vector<std::string_view> split(std::string_view text, char separator);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// A letter, a digit or '_', as in a C name.
bool is_in_word(char letter);

bool starts_with_one_of(std::string_view text, std::initializer_list<std::string_view> prefixes);

// The whole text must be the number. Base 16 accepts a leading 0x.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<std::uint64_t> parse_hex(std::string_view text);

// Spells out control characters and invalid UTF-8, so that the text can't drive a terminal.
// Newlines and tabs stay.
std::string printable(std::string_view text);

}  // namespace sonde
