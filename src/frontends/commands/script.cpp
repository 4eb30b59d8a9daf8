#include "frontends/commands/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/source_text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

std::string with_arguments(std::string_view name, std::string_view line, std::string_view all) {
  const std::vector<std::string_view> words = words_of(all);
  const auto word = [&](std::size_t index) {
    if (index < words.size()) return words[index];
    throw Error(
        ErrorCode::usage,
        fmt::format("`{}` needs at least {} argument{}", name, index + 1, index == 0 ? "" : "s"),
        fmt::format("`alias {}` shows what it does.", name));
  };
  const auto digit_at = [&](std::size_t at) {
    return at < line.size() && std::isdigit(static_cast<unsigned char>(line[at])) != 0;
  };
  std::string filled;
  while (!line.empty()) {
    std::size_t length = 1;
    if (line.starts_with("%*")) {
      filled += all;
      length = 2;
    } else if (line.starts_with('%') && digit_at(1) && line[1] != '0' &&
               (line.size() == 2 || !is_in_word(line[2]))) {
      filled += word(line[1] - '1');
      length = 2;
    } else if (line.starts_with("$argc")) {
      filled += std::to_string(words.size());
      length = 5;
    } else if (line.starts_with("$arg") && digit_at(4)) {
      filled += word(line[4] - '0');
      length = 5;
    } else {
      filled += line.front();
    }
    line.remove_prefix(length);
  }
  return filled;
}

}  // namespace

void Script::run_next(std::vector<ScriptLine> lines) {
  constexpr int deepest = 30;
  if (current.depth >= deepest) {
    throw Error(ErrorCode::usage, "aliases or scripts call each other without end",
                "`alias` lists the aliases.");
  }
  for (ScriptLine& line : lines) {
    line.depth = current.depth + 1;
    if (line.origin.empty()) line.origin = current.origin;
  }
  queue.insert(queue.begin(), lines.begin(), lines.end());
}

std::vector<ScriptLine> read_script(const std::string& path) {
  const std::optional<std::string> content = is_regular_file(path) ? read_file(path) : std::nullopt;
  if (!content) {
    throw Error(ErrorCode::usage, fmt::format("the script {} can't be read", path),
                "Give the path of a file of commands.");
  }
  if (contains(*content, {"\0", 1})) {
    throw Error(ErrorCode::usage, fmt::format("{} is binary or UTF-16, and not a script", path),
                "Save it as UTF-8.");
  }
  std::string_view text = *content;
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string_view first = trim(text.substr(0, text.find('\n')));
  if (first.starts_with(script_header.substr(0, script_header.size() - 1)) &&
      first != script_header) {
    throw Error(ErrorCode::usage, fmt::format("{} was written by a later Sonde", path),
                "Upgrade Sonde, or remove the file's first line.");
  }
  std::vector<ScriptLine> lines;
  for (std::string_view line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back({std::string(line), fmt::format("{}:{}", short_path(path), lines.size() + 1)});
  }
  lines.push_back({.origin = short_path(path), .ends_input = true});
  return lines;
}

std::vector<ScriptLine> expand_alias(const std::string& name, const std::vector<std::string>& body,
                                     std::string_view arguments) {
  std::vector<ScriptLine> lines;
  lines.reserve(body.size());
  for (const std::string& line : body)
    lines.push_back({.text = with_arguments(name, line, arguments), .alias = name});
  if (body.size() == 1 && lines[0].text == body[0] && !arguments.empty())
    lines[0].text += fmt::format(" {}", arguments);
  return lines;
}

std::vector<std::string> split_commands(std::string_view line) {
  std::vector<std::string> commands;
  std::size_t start = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"' || line[at] == '\'') {
      at = std::min(end_of_string(line, at), line.size()) - 1;
    } else if (line.substr(at).starts_with(";;")) {
      commands.emplace_back(line.substr(start, at - start));
      start = ++at + 1;
    }
  }
  commands.emplace_back(line.substr(start));
  return commands;
}

std::string init_file_path() {
  std::string folder(environment_variable("XDG_CONFIG_HOME"));
  if (!folder.starts_with('/')) folder = std::string(environment_variable("HOME")) + "/.config";
  return folder.starts_with('/') && folder != "/.config" ? folder + "/sonde/init" : "";
}

}  // namespace sonde::commands
