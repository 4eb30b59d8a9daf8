#include "cc/words.h"

#include <utility>

#include "base/text.h"

namespace sonde::cc {

Arguments split_words(std::string_view text, std::string_view separators) {
  Arguments words;
  std::string word;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\' && quote != '\'' && at + 1 < text.size()) {
      word += text[++at];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote != 0 || separators.find(c) == std::string_view::npos) {
      word += c;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }
  if (!word.empty()) words.push_back(word);
  return words;
}

// nvcc splits -Xcompiler at commas, but people write `-Xcompiler -Wl,-rpath,x` and mean one flag.
Arguments split_host_flags(std::string_view text) {
  Arguments flags;
  for (const std::string& word : split_words(text, " \t\n")) {
    bool is_first = true;
    for (const std::string_view part : split(word, ',')) {
      const bool continues =
          !is_first &&
          (!part.starts_with('-') || starts_with_one_of(flags.back(), {"-Wl", "-Wa,", "-Wp,"})) &&
          flags.back() != "-include";
      if (continues) {
        flags.back().append(",").append(part);
      } else if (!part.empty()) {
        flags.emplace_back(part);
        is_first = false;
      }
    }
  }
  return flags;
}

}  // namespace sonde::cc
