#include "base/brackets.h"

#include <cctype>
#include <string>

#include "base/text.h"

namespace sonde {
namespace {

constexpr std::string_view openers = "([{";
constexpr std::string_view all_closers = ")]}";

// C++ writes a thousand as 1'000.
bool is_quote_at(std::string_view text, std::size_t at) {
  if (text[at] != '\'') return text[at] == '"';
  std::size_t word = at;
  while (word > 0 && (is_in_word(text[word - 1]) || text[word - 1] == '\'')) --word;
  const bool is_in_number = word < at && std::isdigit(static_cast<unsigned char>(text[word])) != 0;
  return !is_in_number;
}

std::size_t end_of_string(std::string_view text, std::size_t open) {
  for (std::size_t i = open + 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[open]) return i + 1;
  }
  return std::string_view::npos;
}

}  // namespace

std::size_t end_of_group(std::string_view text, std::size_t open) {
  std::string closers;
  for (std::size_t i = open; i < text.size();) {
    if (const std::size_t pair = openers.find(text[i]); pair != std::string_view::npos) {
      closers += all_closers[pair];
    } else if (contains(all_closers, text.substr(i, 1))) {
      if (!closers.ends_with(text[i])) break;
      closers.pop_back();
    }
    i = is_quote_at(text, i) ? end_of_string(text, i) : i + 1;
    if (closers.empty()) return i;
  }
  return std::string_view::npos;
}

bool is_balanced(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) at = end_of_group(text, at);
  return at == text.size();
}

std::size_t find_outside_brackets(std::string_view text, std::string_view sign, std::size_t from) {
  for (std::size_t at = from; at < text.size();) {
    if (text.substr(at).starts_with(sign)) return at;
    at = contains("([{\"'", text.substr(at, 1)) ? end_of_group(text, at) : at + 1;
  }
  return std::string_view::npos;
}

std::vector<std::string_view> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0;;) {
    const std::size_t end = find_outside_brackets(text, {&separator, 1}, start);
    parts.push_back(trim(text.substr(start, end - start)));
    if (end == std::string_view::npos) return parts;
    start = end + 1;
  }
}

std::optional<Assignment> cut_assignment(std::string_view text) {
  for (std::size_t at = 0; (at = find_outside_brackets(text, "=", at)) != std::string_view::npos;
       ++at) {
    const std::string_view left = text.substr(0, at);
    std::size_t start = at;
    for (const std::string_view sign : split("<< >> ** // + - * / % & | ^ @", ' ')) {
      if (start == at && left.ends_with(sign)) start -= sign.size();
    }
    const bool follows_comparison = start == at && at > 0 && contains("!<>=", left.substr(at - 1));
    if (follows_comparison || text.substr(at).starts_with("==")) continue;
    return Assignment{trim(text.substr(0, start)), text.substr(start, at + 1 - start),
                      trim(text.substr(at + 1))};
  }
  return std::nullopt;
}

}  // namespace sonde
