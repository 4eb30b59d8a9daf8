// The table of commands. A new command is a function and a row in its family's file.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "frontends/commands/console.h"
#include "frontends/commands/context.h"

namespace sonde::commands {

// What a command's argument is, for completion.
enum class Argument { other, location, expression, command, topic };

struct Command {
  std::string_view names;  // with spaces between; the short forms follow the full name
  Outcome (*run)(CommandContext& context, std::string_view argument);
  std::string_view usage;  // of the argument; if empty, it takes none
  std::string_view summary;
  std::string_view details;   // optional
  std::string_view examples;  // one a line
  Argument argument = Argument::other;

  [[nodiscard]] std::string_view name() const { return names.substr(0, names.find(' ')); }
};

struct Family {
  std::string_view title;
  std::span<const Command> commands;
};

Family running_commands();
Family breakpoint_commands();
Family stack_commands();
Family source_commands();
Family value_commands();
Family data_commands();
Family program_commands();
Family process_commands();
Family general_commands();

const std::vector<Family>& families();
// By any of its names.
const Command* find_command(std::string_view name);
// Throws, with a suggestion if there is one.
const Command& command_called(std::string_view name);

// What `info` can show.
std::vector<std::string_view> info_topics();

}  // namespace sonde::commands
