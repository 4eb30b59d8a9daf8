#include "frontends/commands/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/table.h"

namespace sonde::commands {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

Cut cut_word(std::string_view text) {
  text = trim(text);
  const std::size_t end = std::min(text.find_first_of(" \t"), text.size());
  return {text.substr(0, end), trim(text.substr(end))};
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (Cut cut = cut_word(text); !cut.first.empty(); cut = cut_word(cut.rest)) {
    words.push_back(cut.first);
  }
  return words;
}

std::string path_from(std::string_view text) {
  if (text.size() >= 2 && contains("'\"", text.substr(0, 1)) && text.back() == text.front())
    text = text.substr(1, text.size() - 2);
  if (text == "~" || text.starts_with("~/"))
    return absolute_path(environment_variable("HOME") + std::string(text.substr(1)), "/");
  return absolute_path(text, current_folder());
}

int number_from(std::string_view text, std::string_view what, int least) {
  const auto number = parse_integer(trim(text));
  if (!number || *number < least || *number > std::numeric_limits<int>::max()) {
    throw Error(ErrorCode::usage, fmt::format("'{}' is not {}", text, what),
                fmt::format("Give a whole number, {} or more.", least));
  }
  return static_cast<int>(*number);
}

int count_from(std::string_view text) {
  return text.empty() ? 1 : number_from(text, "a count");
}

Error misuse(std::string_view command, std::string_view cause) {
  const std::string_view example = split(command_called(command).examples, '\n').front();
  return {ErrorCode::usage, std::string(cause), fmt::format("For example: {}", example)};
}

void require(std::string_view argument, std::string_view command, std::string_view what) {
  if (argument.empty()) throw misuse(command, fmt::format("`{}` needs {}", command, what));
}

std::optional<std::string_view> closest(std::string_view word,
                                        const std::vector<std::string_view>& known) {
  if (word.size() < 3) return std::nullopt;
  std::optional<std::string_view> best;
  std::size_t least = word.size() < 5 ? 2 : 3;
  for (const std::string_view candidate : known) {
    const std::size_t distance = candidate.starts_with(word) ? 0 : edit_distance(word, candidate);
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace sonde::commands
