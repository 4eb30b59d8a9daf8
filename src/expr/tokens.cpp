#include "expr/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/brackets.h"
#include "base/error.h"
#include "base/text.h"

namespace sonde::expr {
namespace {

constexpr std::size_t most_tokens = 2000;

bool is_digit(char letter) {
  return std::isdigit(static_cast<unsigned char>(letter)) != 0;
}

bool is_in_name(char letter) {
  return is_in_word(letter) || letter == '$' || static_cast<unsigned char>(letter) > 127;
}

std::size_t length_of_number(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  std::size_t end = 1;
  for (; end < text.size(); ++end) {
    const bool is_exponents_sign = contains("+-", text.substr(end, 1)) &&
                                   contains(is_hex ? "pP" : "eE", text.substr(end - 1, 1));
    const bool is_separator =
        text[end] == '\'' && end + 1 < text.size() && is_in_word(text[end + 1]);
    if (!is_in_word(text[end]) && text[end] != '.' && !is_exponents_sign && !is_separator) break;
  }
  return end;
}

std::size_t length_of_sign(std::string_view text, Language language) {
  // Longer ones come before their prefixes.
  constexpr std::string_view shared = "<<= >>= ... << >> <= >= == != += -= *= /= %= &= |= ^=";
  const std::string_view own = language == Language::cython ? "//= **= // **" : ":: -> ++ -- && ||";
  for (const std::string_view signs : {own, shared}) {
    for (const std::string_view sign : split(signs, ' ')) {
      if (text.starts_with(sign)) return sign.size();
    }
  }
  return 1;
}

Token first_token(std::string_view text, Language language) {
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1])))
    return {Token::Kind::number, text.substr(0, length_of_number(text))};
  const std::size_t word = std::ranges::find_if_not(text, is_in_name) - text.begin();
  if (word <= 2 && word < text.size() && contains("\"'", text.substr(word, 1)) &&
      (word == 0 || is_one_of(text.substr(0, word), "L u U u8 b f r br rb fr rf"))) {
    const std::size_t end = end_of_group(text, word);
    if (end == std::string_view::npos) fail("syntax error: a quote is never closed");
    return {text[word] == '"' ? Token::Kind::string : Token::Kind::character, text.substr(0, end)};
  }
  if (word > 0) return {Token::Kind::word, text.substr(0, word)};
  return {Token::Kind::sign, text.substr(0, length_of_sign(text, language))};
}

}  // namespace

bool is_one_of(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; !word.empty() && (at = list.find(word, at)) != std::string_view::npos;
       ++at) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

void fail(const std::string& cause, const std::string& remedy) {
  throw Error(ErrorCode::evaluation, cause, remedy);
}

std::vector<Token> tokens_of(std::string_view source, Language language) {
  std::vector<Token> tokens;
  for (source = trim(source); !source.empty();) {
    if (tokens.size() == most_tokens)
      fail(fmt::format("an expression may have at most {} tokens", most_tokens));
    const Token token = first_token(source, language);
    source.remove_prefix(token.text.size());
    while (!source.empty() && std::isspace(static_cast<unsigned char>(source[0])) != 0)
      source.remove_prefix(1);
    tokens.push_back(token);
  }
  tokens.push_back({Token::Kind::end, source});
  return tokens;
}

}  // namespace sonde::expr
