#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::expr {

enum class Language : std::uint8_t { c, cpp, cython };

struct Token {
  enum class Kind : std::uint8_t { word, number, character, string, sign, end };
  Kind kind = Kind::end;
  std::string_view text;  // a part of the source; a literal keeps its prefix and quotes
};

// The last token is `end`. Throws ErrorCode::evaluation.
std::vector<Token> tokens_of(std::string_view source, Language language);

// The bytes that a character or string literal stands for, with no terminator.
std::string literal_bytes(std::string_view literal);

// The list has spaces between its words.
bool is_one_of(std::string_view word, std::string_view list);

[[noreturn]] void fail(const std::string& cause, const std::string& remedy = {});

}  // namespace sonde::expr
