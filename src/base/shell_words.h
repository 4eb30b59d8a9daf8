// Splits text into words by the shell's rules for quotes and backslashes. It expands nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sonde {

struct ShellWord {
  enum class Quoting {
    none,
    double_quotes,
    literal,  // in single quotes, or after a backslash
  };
  struct Part {
    Quoting quoting = Quoting::none;
    std::string text;
  };

  std::vector<Part> parts;
  char open_quote = 0;  // the text ended inside this quote

  [[nodiscard]] std::string text() const;
};

std::vector<ShellWord> split_shell_words(std::string_view text,
                                         std::string_view separators = " \t\n");

}  // namespace sonde
