#include "cc/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace sonde::cc {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         c == '\\' || static_cast<unsigned char>(c) >= 0x80;
}

std::size_t end_of_word(std::string_view text, std::size_t at) {
  while (at < text.size() && is_word_character(text[at])) ++at;
  return at;
}

std::size_t end_of_line(std::string_view text, std::size_t at) {
  return std::min(text.find('\n', at), text.size());
}

// A quote that never closes ends with its line; the compiler will object.
std::size_t end_of_quoted(std::string_view text, std::size_t at) {
  const char quote = text[at++];
  while (at < text.size() && text[at] != quote && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return at < text.size() && text[at] == quote ? at + 1 : std::min(at, text.size());
}

std::size_t end_of_raw_string(std::string_view text, std::size_t quote) {
  const std::size_t open = text.find('(', quote);
  if (open == std::string_view::npos) return text.size();
  const std::string closing = fmt::format("){}\"", text.substr(quote + 1, open - quote - 1));
  const std::size_t close = text.find(closing, open);
  return close == std::string_view::npos ? text.size() : close + closing.size();
}

std::size_t end_of_number(std::string_view text, std::size_t at) {
  for (++at; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_exponent_sign =
        (c == '+' || c == '-') && contains("eEpP", text.substr(at - 1, 1));
    const bool is_separator = c == '\'' && at + 1 < text.size() && is_word_character(text[at + 1]);
    if (!is_word_character(c) && c != '.' && !is_exponent_sign && !is_separator) break;
  }
  return at;
}

// The preprocessor indents a `#pragma` that a macro expands to. nvcc obeys it all the same.
bool is_pragma_from_macro(std::string_view text, std::size_t at) {
  const std::size_t before = text.find_last_not_of(' ', at - 1);
  return text.substr(at).starts_with("#pragma") &&
         (before == std::string_view::npos || text[before] == '\n');
}

std::pair<Token::Kind, std::size_t> scan(std::string_view text, std::size_t at) {
  const char c = text[at];
  if (c == '#' && (at == 0 || text[at - 1] == '\n' || is_pragma_from_macro(text, at)))
    return {Token::Kind::directive, end_of_line(text, at)};
  if (c == '"' || c == '\'') return {Token::Kind::literal, end_of_quoted(text, at)};
  if (is_digit(c)) return {Token::Kind::literal, end_of_number(text, at)};
  if (!is_word_character(c)) return {Token::Kind::punctuation, at + 1};
  const std::size_t end = end_of_word(text, at);
  if (end < text.size() && text[end] == '"') {
    const std::string_view prefix = text.substr(at, end - at);
    if (prefix == "R" || prefix == "LR" || prefix == "uR" || prefix == "UR" || prefix == "u8R") {
      return {Token::Kind::literal, end_of_raw_string(text, end)};
    }
  }
  return {Token::Kind::word, end};
}

}  // namespace

Tokens::Tokens(std::string_view text)
    : text_(text),
      files_{{"\"<input>\""}},
      end_{text.substr(text.size()), Token::Kind::punctuation, 0, 0} {
  std::map<std::pair<std::string_view, bool>, std::uint32_t> file_numbers;
  std::uint32_t file = 0;
  std::uint32_t line = 1;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '\n' || c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      line += c == '\n' ? 1 : 0;
      ++at;
      continue;
    }
    const auto [kind, end] = scan(text, at);
    const std::string_view spelling = text.substr(at, end - at);
    at = end;
    const std::size_t quote =
        kind == Token::Kind::directive ? spelling.find('"') : std::string_view::npos;
    const auto number = quote != std::string_view::npos
                            ? parse_integer(trim(spelling.substr(1, quote - 1)))
                            : std::nullopt;
    if (!number) {
      tokens_.push_back({spelling, kind, file, line});
      if (kind == Token::Kind::literal) line += std::ranges::count(spelling, '\n');
      continue;
    }
    const std::size_t flags = end_of_quoted(spelling, quote);
    const SourceFile named = {spelling.substr(quote, flags - quote),
                              contains(spelling.substr(flags), "3")};
    const auto [entry, is_new] =
        file_numbers.try_emplace({named.quoted_name, named.is_system}, files_.size());
    if (is_new) files_.push_back(named);
    file = entry->second;
    line = static_cast<std::uint32_t>(*number - 1);
  }
  pair_brackets();
}

SourceError::SourceError(const Tokens& tokens, std::size_t token, std::string_view message)
    : SourceError(tokens.place(token), message) {}

SourceError::SourceError(std::string_view place, std::string_view message)
    : std::runtime_error(printable(fmt::format("{}: error: {}", place, message))) {}

void Tokens::pair_brackets() {
  constexpr std::string_view openers = "([{";
  constexpr std::string_view closers = ")]}";
  partners_.assign(tokens_.size(), none);
  std::vector<std::size_t> open;
  for (std::size_t index = 0; index < tokens_.size(); ++index) {
    if (tokens_[index].kind != Token::Kind::punctuation) continue;
    const char c = tokens_[index].text[0];
    if (openers.find(c) != std::string_view::npos) open.push_back(index);
    if (open.size() > deepest_source)
      throw SourceError(*this, index,
                        fmt::format("brackets nest more than {} deep", deepest_source));
    if (open.empty() || closers[openers.find(tokens_[open.back()].text[0])] != c) continue;
    partners_[index] = open.back();
    partners_[open.back()] = index;
    open.pop_back();
  }
}

std::string Tokens::place(std::size_t index) const {
  return fmt::format("{}:{}", unquote(file(index).quoted_name), (*this)[index].line);
}

std::string Tokens::line_marker(std::size_t index) const {
  return fmt::format("\n# {} {}{}\n", (*this)[index].line, file(index).quoted_name,
                     file(index).is_system ? " 3" : "");
}

std::string Tokens::spell(std::size_t first, std::size_t end) const {
  std::string spelling;
  for (std::size_t index = first; index < end; ++index) {
    if (index > first && end_offset(index - 1) != offset(index)) spelling += ' ';
    spelling += (*this)[index].text;
  }
  return spelling;
}

std::string unquote(std::string_view quoted) {
  const auto is_octal = [&](std::size_t at) {
    return at < quoted.size() && quoted[at] >= '0' && quoted[at] <= '7';
  };
  std::string name;
  for (std::size_t at = 1; at + 1 < quoted.size(); ++at) {
    char c = quoted[at];
    if (c == '\\' && is_octal(at + 1)) {
      int code = 0;
      for (int digits = 0; digits < 3 && is_octal(at + 1); ++digits)
        code = code * 8 + quoted[++at] - '0';
      c = static_cast<char>(code);
    } else if (c == '\\') {
      c = quoted[++at] == 'n' ? '\n' : quoted[at];
    }
    name += c;
  }
  return name;
}

}  // namespace sonde::cc
