#include "cc/words.h"

#include <utility>

#include "base/shell_words.h"
#include "base/text.h"

namespace sonde::cc {

Arguments split_words(std::string_view text, std::string_view separators) {
  Arguments words;
  for (const ShellWord& word : split_shell_words(text, separators)) {
    if (std::string joined = word.text(); !joined.empty()) words.push_back(std::move(joined));
  }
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
