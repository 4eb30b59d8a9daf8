// Reading a command's argument.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace sonde::commands {

struct Cut {
  std::string_view first;
  std::string_view rest;
};

// At the first blank. Both parts are trimmed.
Cut cut_word(std::string_view text);
std::vector<std::string_view> words_of(std::string_view text);
// Absolute. It may be quoted, and start with ~/.
std::string path_from(std::string_view text);

// A whole number of at least `least`. `what` names it in the error: "a count".
int number_from(std::string_view text, std::string_view what, int least = 1);
// 1 if there is no text.
int count_from(std::string_view text);

// An error whose remedy is the command's first example.
Error misuse(std::string_view command, std::string_view cause);
// Throws "`command` needs `what`" if the argument is empty.
void require(std::string_view argument, std::string_view command, std::string_view what);

// The known word that `word` is most likely a slip for, or the start of.
std::optional<std::string_view> closest(std::string_view word,
                                        const std::vector<std::string_view>& known);

}  // namespace sonde::commands
