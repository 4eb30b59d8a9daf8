#include "config/launch/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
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

class Splitter {
 public:
  Splitter(std::string_view text, const std::string& folder,
           const std::vector<EnvironmentChange>& environment)
      : rest_(text), folder_(folder), environment_(environment) {}

  std::vector<std::string> split() {
    take_leading_path();
    while (!rest_.empty()) advance();
    end_word();
    return std::move(words_);
  }

 private:
  void take_leading_path() {
    const std::size_t first_space = rest_.find(' ');
    if (first_space == nowhere) return;
    for (std::size_t end = rest_.size(); end > first_space; end = rest_.rfind(' ', end - 1)) {
      if (end < PATH_MAX && is_regular_file(absolute_path(rest_.substr(0, end), folder_))) {
        words_.emplace_back(rest_.substr(0, end));
        rest_.remove_prefix(end);
        return;
      }
    }
  }

  char take() {
    const char next = rest_.front();
    rest_.remove_prefix(1);
    return next;
  }

  void add(std::string_view literal) {
    in_word_ = true;
    word_ += literal;
    pattern_ += pattern_for(literal);
  }

  void advance() {
    const char next = take();
    const std::string_view letter(&next, 1);
    if (contains(" \t\n", letter)) {
      end_word();
    } else if (next == '\'' || next == '"') {
      quoted(next);
    } else if (next == '\\' && !rest_.empty()) {
      add(std::string(1, take()));
    } else if (next == '$') {
      if (const std::string value = dollar(); !value.empty()) add(value);
    } else if (next == '~' && !in_word_ && (rest_.empty() || rest_[0] == '/' || rest_[0] == ' ')) {
      add(variable_after(environment_, "HOME").value_or("~"));
    } else if (contains("|&;<>`", letter)) {
      throw needs_shell(letter);
    } else if (contains("*?[", letter)) {
      in_word_ = is_pattern_ = true;
      word_ += next;
      pattern_ += next;
    } else {
      add(letter);
    }
  }

  void quoted(char quote) {
    add("");
    while (!rest_.empty()) {
      char next = take();
      if (next == quote) return;
      if (quote == '"' && next == '$') {
        add(dollar());
        continue;
      }
      if (quote == '"' && next == '`') throw needs_shell("`");
      if (quote == '"' && next == '\\' && rest_.find_first_of("\"\\$`") == 0) next = take();
      add({&next, 1});
    }
    throw Error(ErrorCode::usage, fmt::format("\"args\" has a {} that is never closed", quote),
                "Close it, or give the arguments as a list.");
  }

  std::string dollar() {
    if (rest_.starts_with('(')) throw needs_shell("$(");
    const bool braced = rest_.starts_with('{');
    const std::string_view name = leading_name(rest_.substr(braced ? 1 : 0));
    if (name.empty() || (braced && !rest_.substr(name.size() + 1).starts_with('}'))) return "$";
    rest_.remove_prefix(name.size() + (braced ? 2 : 0));
    return variable_after(environment_, name).value_or("");
  }

  static Error needs_shell(std::string_view what) {
    return {ErrorCode::usage, fmt::format("\"args\" uses {}, which takes a shell", what),
            "Quote it if it is an argument; else debug a shell script that holds the command."};
  }

  void end_word() {
    if (in_word_ && !(is_pattern_ && add_matches())) words_.push_back(word_);
    word_.clear();
    pattern_.clear();
    in_word_ = is_pattern_ = false;
  }

  bool add_matches() {
    const std::string base = word_.starts_with('/') ? "" : folder_ + "/";
    const std::vector<std::string> paths = paths_matching(pattern_for(base) + pattern_);
    for (const std::string& path : paths) words_.push_back(path.substr(base.size()));
    return !paths.empty();
  }

  std::string_view rest_;
  const std::string& folder_;
  const std::vector<EnvironmentChange>& environment_;
  std::vector<std::string> words_;
  std::string word_;
  std::string pattern_;  // `word_` with its quoted parts escaped for glob
  bool in_word_ = false;
  bool is_pattern_ = false;
};

std::string dotenv_value(std::string_view text, const std::vector<EnvironmentChange>& earlier) {
  const Lookup lookup = [&](std::string_view name) {
    return variable_after(earlier, name).value_or("");
  };
  if (text.starts_with('\'') && text.find('\'', 1) != nowhere) {
    return std::string(text.substr(1, text.find('\'', 1) - 1));
  }
  if (!text.starts_with('"') || text.find('"', 1) == nowhere) {
    return substitute(trim(text.substr(0, text.find(" #"))), lookup);
  }
  std::string value;
  for (std::size_t i = 1; i < text.size() && text[i] != '"'; ++i) {
    const bool escape = text[i] == '\\' && text.substr(i + 1).find_first_of("n\"\\") == 0;
    if (escape) ++i;
    value += escape && text[i] == 'n' ? '\n' : text[i];
  }
  return substitute(value, lookup);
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
                                         const std::vector<EnvironmentChange>& environment) {
  return Splitter(trim(text), folder, environment).split();
}

void read_environment_file(const std::string& path, std::vector<EnvironmentChange>& changes) {
  std::optional<std::string> content = read_settings_file(path);
  if (!content) throw system_error("cannot read the envFile " + path);
  if (content->starts_with("\ufeff")) content->erase(0, 3);
  int number = 0;
  std::size_t total = 0;
  for (std::string_view line : split(*content, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("unset ")) {
      changes.push_back({std::string(trim(line.substr(6))), std::nullopt});
      continue;
    }
    if (line.starts_with("export ")) line.remove_prefix(7);
    const std::size_t equals = line.find('=');
    if (equals == nowhere || equals == 0 || line.find('\0') != nowhere) {
      throw Error(ErrorCode::usage, fmt::format("{}:{}: this is not NAME=VALUE", path, number),
                  "Keep each value on one line, in UTF-8; in double quotes, \\n is a new line.");
    }
    changes.push_back({std::string(trim(line.substr(0, equals))),
                       dotenv_value(trim(line.substr(equals + 1)), changes)});
    total += changes.back().value.value_or("").size();
    check_settings_size(total, path + " with its variables filled in");
  }
}

}  // namespace sonde
