#include "frontends/commands/table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

std::string remedy_for(std::string_view name) {
  if (name == "run" || name == "start") {
    return "The program has already started: `continue` runs it on, and `restart` starts it again.";
  }
  std::vector<std::string_view> names;
  for (const Family& family : families()) {
    for (const Command& command : family.commands) names.push_back(command.name());
  }
  if (const auto near = closest(name, names)) return fmt::format("Did you mean `{}`?", *near);
  return "`help` lists the commands, and `print EXPRESSION` evaluates.";
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all = {
      running_commands(), breakpoint_commands(), stack_commands(),
      source_commands(),  value_commands(),      data_commands(),
      program_commands(), process_commands(),    general_commands(),
  };
  return all;
}

const Command* find_command(std::string_view name) {
  for (const Family& family : families()) {
    for (const Command& command : family.commands) {
      const std::vector<std::string_view> names = split(command.names, ' ');
      if (std::ranges::find(names, name) != names.end()) return &command;
    }
  }
  return nullptr;
}

const Command& command_called(std::string_view name) {
  if (const Command* command = find_command(name)) return *command;
  throw Error(ErrorCode::usage, fmt::format("there is no command called `{}`", name),
              remedy_for(name));
}

}  // namespace sonde::commands
