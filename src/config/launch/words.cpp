#include "config/launch/words.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/shell_words.h"
#include "base/text.h"
#include "config/launch/settings_file.h"

namespace sonde {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

std::string_view leading_name(std::string_view text) {
  const auto* end = std::ranges::find_if_not(text, is_in_word);
  return {text.begin(), end};
}

std::string pattern_for(std::string_view literal) {
  std::string pattern;
  for (const char c : literal) {
    if (contains("*?[\\", {&c, 1})) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

Error needs_shell(std::string_view what) {
  return {ErrorCode::usage, fmt::format("\"args\" uses {}, which takes a shell", what),
          "Quote it if it is an argument; else debug a shell script that holds the command."};
}

// `rest` follows a $. Takes the variable's name from it, and returns the value.
std::string take_variable(std::string_view& rest,
                          const std::vector<EnvironmentChange>& environment) {
  if (rest.starts_with('(')) throw needs_shell("$(");
  const bool braced = rest.starts_with('{');
  const std::string_view name = leading_name(rest.substr(braced ? 1 : 0));
  if (name.empty() || (braced && !rest.substr(name.size() + 1).starts_with('}'))) return "$";
  rest.remove_prefix(name.size() + (braced ? 2 : 0));
  return variable_after(environment, name).value_or("");
}

// Fills in ~ and variables, and then matches the unquoted wildcards against files.
std::vector<std::string> expand_word(const ShellWord& word, const std::string& folder,
                                     const std::vector<EnvironmentChange>& environment) {
  using enum ShellWord::Quoting;
  if (word.open_quote != 0) {
    throw Error(ErrorCode::usage,
                fmt::format("\"args\" has a {} that is never closed", word.open_quote),
                "Close it, or give the arguments as a list.");
  }
  std::string text;
  std::string pattern;  // `text` with its quoted parts escaped for glob
  const auto add = [&](std::string_view plain) {
    text += plain;
    pattern += pattern_for(plain);
  };
  for (const ShellWord::Part& part : word.parts) {
    std::string_view rest = part.text;
    if (&part == &word.parts.front() && (rest == "~" || rest.starts_with("~/"))) {
      add(variable_after(environment, "HOME").value_or("~"));
      rest.remove_prefix(1);
    }
    if (part.quoting == literal) add(std::exchange(rest, {}));
    while (!rest.empty()) {
      const std::string_view letter = rest.substr(0, 1);
      rest.remove_prefix(1);
      if (contains(part.quoting == none ? "|&;<>`" : "`", letter)) throw needs_shell(letter);
      if (part.quoting == none && contains("*?[", letter)) {
        text += letter;
        pattern += letter;
      } else {
        add(letter == "$" ? take_variable(rest, environment) : std::string(letter));
      }
    }
  }
  if (text.empty() && word.parts.size() == 1 && word.parts.front().quoting == none) return {};
  if (pattern == pattern_for(text)) return {text};
  const std::string base = text.starts_with('/') ? "" : folder + "/";
  std::vector<std::string> paths = paths_matching(pattern_for(base) + pattern);
  for (std::string& path : paths) path.erase(0, base.size());
  return paths.empty() ? std::vector{text} : paths;
}

// The length of the longest start of `text` that has a space and names a file; 0 if none does.
std::size_t leading_path_length(std::string_view text, const std::string& folder) {
  const std::size_t first_space = text.find(' ');
  for (std::size_t end = text.size(); end > first_space; end = text.rfind(' ', end - 1)) {
    if (end < PATH_MAX && is_regular_file(absolute_path(text.substr(0, end), folder))) return end;
  }
  return 0;
}

}  // namespace

std::string substitute(std::string_view text, const Lookup& lookup) {
  std::string result;
  for (;;) {
    const std::size_t start = text.find("${");
    const std::size_t end = text.find('}', start);
    if (end == nowhere) return result.append(text);
    result += text.substr(0, start);
    const auto value = lookup(text.substr(start + 2, end - start - 2));
    result += value ? *value : text.substr(start, end + 1 - start);
    check_settings_size(result.size(), "a setting with its variables filled in");
    text.remove_prefix(end + 1);
  }
}

std::optional<std::string> variable_after(const std::vector<EnvironmentChange>& changes,
                                          std::string_view name) {
  const auto last = std::find_if(changes.rbegin(), changes.rend(),
                                 [&](const auto& change) { return change.name == name; });
  if (last != changes.rend()) return last->value;
  const char* inherited = std::getenv(std::string(name).c_str());
  return inherited != nullptr ? std::optional<std::string>(inherited) : std::nullopt;
}

std::vector<std::string> split_arguments(std::string_view text, const std::string& folder,
                                         const std::vector<EnvironmentChange>& environment,
                                         std::vector<Redirection>* redirections) {
  text = trim(text);
  std::vector<std::string> arguments;
  const std::size_t path_length = leading_path_length(text, folder);
  if (path_length > 0) arguments.emplace_back(text.substr(0, path_length));
  std::vector<ShellWord> words = split_shell_words(text.substr(path_length));
  for (auto word = words.begin(); word != words.end(); ++word) {
    ShellWord::Part& start = word->parts.front();
    const bool may_redirect = redirections != nullptr && start.quoting == ShellWord::Quoting::none;
    const std::string symbol(may_redirect ? redirection_symbol(start.text) : "");
    start.text.erase(0, symbol.size());
    if (symbol.empty() || !takes_path(symbol)) {
      if (!symbol.empty()) redirections->push_back({symbol});
      std::ranges::move(expand_word(*word, folder, environment), std::back_inserter(arguments));
      continue;
    }
    if (word->text().empty() && ++word == words.end()) throw missing_file(symbol);
    const std::vector<std::string> paths = expand_word(*word, folder, environment);
    if (paths.size() != 1) throw missing_file(symbol);
    redirections->push_back({symbol, absolute_path(paths.front(), folder)});
  }
  return arguments;
}

Error missing_file(std::string_view symbol) {
  return {ErrorCode::usage, fmt::format("\"args\" has {} with no one file after it", symbol),
          "To pass it as an argument, give \"args\" as one string and quote it there."};
}

}  // namespace sonde
