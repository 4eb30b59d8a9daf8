#include "base/shell_words.h"

#include <utility>

#include "base/text.h"

namespace sonde {

std::string ShellWord::text() const {
  std::string joined;
  for (const Part& part : parts) joined += part.text;
  return joined;
}

std::vector<ShellWord> split_shell_words(std::string_view text, std::string_view separators) {
  using enum ShellWord::Quoting;
  std::vector<ShellWord> words;
  ShellWord word;
  const auto append = [&](ShellWord::Quoting quoting, std::string_view more) {
    if (word.parts.empty() || word.parts.back().quoting != quoting) word.parts.push_back({quoting});
    word.parts.back().text += more;
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view letter = text.substr(at, 1);
    const std::string_view next = text.substr(at + 1, 1);
    char& quote = word.open_quote;
    if (letter == "\\" && !next.empty() && (quote == '"' ? contains("\"\\$`", next) : quote == 0)) {
      append(literal, text.substr(++at, 1));
    } else if (quote != 0 ? text[at] == quote : contains("\"'", letter)) {
      quote = quote != 0 ? '\0' : text[at];
      append(literal, "");  // so that "" is a word
    } else if (quote != 0) {
      append(quote == '"' ? double_quotes : literal, letter);
    } else if (!contains(separators, letter)) {
      append(none, letter);
    } else if (!word.parts.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }
  if (!word.parts.empty()) words.push_back(std::move(word));
  return words;
}

}  // namespace sonde
