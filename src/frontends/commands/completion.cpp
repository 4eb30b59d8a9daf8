#include "frontends/commands/completion.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

using Words = std::vector<std::string>;

Words command_names() {
  Words names;
  for (const Family& family : families()) {
    for (const Command& command : family.commands) names.emplace_back(command.name());
  }
  return names;
}

Words locations(CommandContext& context, std::string_view typed) {
  Words words = context.session().function_names(typed);
  std::vector<std::string> paths = context.session().source_files();
  if (context.stops().focus()) {
    for (const NumberedFrame& each : context.stack()) {
      if (!each.frame.hidden() && is_regular_file(each.frame.file))
        paths.push_back(each.frame.file);
    }
  }
  for (const std::string& path : paths) {
    if (path.ends_with(".py")) std::ranges::copy(python_functions_in(path), back_inserter(words));
    words.push_back(std::string(base_name(path)) + ":");
    if (contains(typed, "/")) words.push_back(short_path(path) + ":");
  }
  // A module that has not been imported yet is known only to the disk.
  const std::string_view folder = typed.substr(0, typed.rfind('/') + 1);
  for (const std::string& entry : sources_in(folder.empty() ? "." : std::string(folder))) {
    words.push_back(std::string(folder) + entry + (entry.ends_with('/') ? "" : ":"));
  }
  return words;
}

// `typed` is a name, or a chain of them with dots or arrows between.
Words variables(CommandContext& context, std::string_view typed) {
  constexpr std::size_t most_members = 500;
  Session& session = context.session();
  Words words;
  const std::size_t dot = typed.find_last_of(".>");
  if (dot == std::string_view::npos) {
    for (const Variable& v : session.locals(context.focus())) words.push_back(v.name);
    for (const Variable& v : session.globals(context.focus())) words.push_back(v.name);
    std::ranges::copy(session.variable_names(context.frame().library, typed), back_inserter(words));
    return words;
  }
  const std::string owner(typed.substr(0, typed[dot] == '>' ? dot - 1 : dot));
  const Value value = session.evaluate(context.focus(), owner, false);
  if (value.handle == 0 || value.indexed) return words;
  for (const Variable& member : session.children(value.handle, 0, most_members)) {
    words.push_back(std::string(typed.substr(0, dot + 1)) + member.name);
  }
  return words;
}

std::size_t start_of_name(std::string_view line) {
  std::size_t start = line.size();
  while (start > 0) {
    if (line.substr(0, start).ends_with("->") || line.substr(0, start).ends_with("::")) {
      start -= 2;
      continue;
    }
    const auto letter = static_cast<unsigned char>(line[start - 1]);
    if (std::isalnum(letter) == 0 && letter != '_' && letter != '.' && letter < 0x80) break;
    --start;
  }
  return start;
}

Completions candidates(CommandContext& context, std::string_view line) {
  const std::size_t last_word = line.find_last_of(" \t") + 1;
  if (trim(line.substr(0, last_word)).empty() && context.script().blocks.empty()) {
    // Commands come first, so that `cont` is never held up by a variable called `contents`.
    const Words names = command_names();
    const auto is_meant = [&](const std::string& name) {
      return name.starts_with(line.substr(last_word));
    };
    if (std::ranges::any_of(names, is_meant)) return {last_word, names};
  }
  const Command* command = find_command(cut_word(line).first);
  Argument argument = command != nullptr ? command->argument : Argument::expression;
  if (argument == Argument::location && contains(line, " if ")) argument = Argument::expression;
  switch (argument) {
    case Argument::command:
      return {last_word, command_names()};
    case Argument::topic: {
      const std::vector<std::string_view> topics = info_topics();
      return {last_word, Words(topics.begin(), topics.end())};
    }
    case Argument::location:
      return {last_word, locations(context, line.substr(last_word))};
    case Argument::expression: {
      const std::size_t start = start_of_name(line);
      return {start, variables(context, line.substr(start))};
    }
    case Argument::other:
      break;
  }
  return {line.size(), {}};
}

}  // namespace

Completions complete_line(CommandContext& context, std::string_view line) {
  Completions found;
  try {
    found = candidates(context, line);
  } catch (const Error&) {
    return {line.size(), {}};
  }
  const std::string_view typed = line.substr(found.start);
  std::erase_if(found.words, [&](const std::string& word) {
    return !word.starts_with(typed) || word != printable(word) || contains(word, "\n");
  });
  std::ranges::sort(found.words);
  found.words.erase(std::unique(found.words.begin(), found.words.end()), found.words.end());
  return found;
}

}  // namespace sonde::commands
