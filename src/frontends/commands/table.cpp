#include "frontends/commands/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "frontends/commands/habits.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

std::string remedy_for(std::string_view name) {
  if (const auto way = way_for_command(name)) return std::string(*way);
  std::vector<std::string_view> names;
  for (const Family& family : families()) {
    for (const Command& command : family.commands) names.push_back(command.name());
  }
  if (const auto near = closest(name, names)) return fmt::format("Did you mean `{}`?", *near);
  return "`help` lists the commands. If it is code, `print EXPRESSION` says what is wrong with it.";
}

}  // namespace

const std::vector<Family>& families() {
  static const std::vector<Family> all = {
      running_commands(), reverse_commands(), breakpoint_commands(), stack_commands(),
      source_commands(),  value_commands(),   data_commands(),       memory_commands(),
      program_commands(), process_commands(), script_commands(),     general_commands(),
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
