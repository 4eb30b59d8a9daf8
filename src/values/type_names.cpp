#include "values/type_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <vector>

#include "base/text.h"

namespace sonde::values {
namespace {

using namespace std::string_view_literals;

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
}

std::string without_inline_namespaces(std::string_view name) {
  std::string text(name);
  for (const auto each : {"::__cxx11::"sv, "::__1::"sv, "::__cxx1998::"sv, "::__debug::"sv}) {
    replace_all(text, each, "::");
  }
  return text;
}

// Just past the '>' that closes the first '<' after `from`.
std::size_t end_of_arguments(std::string_view text, std::size_t from) {
  int depth = 0;
  for (std::size_t i = from; i < text.size(); ++i) {
    if (text[i] == '<') ++depth;
    if (text[i] == '>' && --depth == 0) return i + 1;
  }
  return text.size();
}

// "long unsigned int" is "unsigned long".
void add_words(std::string& text, std::vector<std::string_view>& words) {
  if (words.size() > 1) std::erase(words, "int");
  std::ranges::sort(words);
  for (const std::string_view word : words) text.append(word).push_back(' ');
  words.clear();
}

}  // namespace

std::string canonical_name(std::string_view name) {
  constexpr std::array ignored = {"const"sv, "volatile"sv, "struct"sv,   "class"sv,
                                  "union"sv, "enum"sv,     "restrict"sv, "__restrict__"sv};
  std::string text;
  std::vector<std::string_view> words;
  for (std::size_t i = 0; i < name.size();) {
    // gdb puts a cast before a template's character argument.
    if (name.substr(i).starts_with("(char)'")) i = name.find('\'', i);
    std::size_t end = i;
    while (end < name.size() && is_in_word(name[end])) ++end;
    std::string_view word = name.substr(i, end - i);
    if (word.empty() && name[i] != ' ') {
      add_words(text, words);
      text += name[i];
    } else if (!word.empty() && std::ranges::find(ignored, word) == ignored.end()) {
      const bool is_number = std::isdigit(static_cast<unsigned char>(word.front())) != 0;
      words.push_back(is_number ? word.substr(0, word.find_first_of("uUlL")) : word);
    }
    i = std::max(end, i + 1);
  }
  add_words(text, words);
  return text;
}

std::string template_of(std::string_view name) {
  std::string text;
  for (std::size_t i = 0; i < name.size();) {
    if (name[i] == '<') {
      i = end_of_arguments(name, i);
    } else {
      text += name[i++];
    }
  }
  return without_inline_namespaces(text);
}

std::string short_type_name(std::string_view name) {
  std::string text = without_inline_namespaces(name);
  for (const auto usual : {", std::allocator<"sv, ", std::char_traits<"sv, ", std::less<"sv,
                           ", std::hash<"sv, ", std::equal_to<"sv, ", std::default_delete<"sv}) {
    for (std::size_t at = 0; (at = text.find(usual, at)) != std::string::npos;) {
      text.erase(at, end_of_arguments(text, at) - at);
    }
  }
  replace_all(text, " >", ">");
  replace_all(text, "std::basic_string<char>", "std::string");
  replace_all(text, "std::basic_string_view<char>", "std::string_view");
  return text;
}

}  // namespace sonde::values
