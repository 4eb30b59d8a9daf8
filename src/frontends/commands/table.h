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
Family reverse_commands();
Family breakpoint_commands();
Family stack_commands();
Family source_commands();
Family value_commands();
Family data_commands();
Family memory_commands();
Family script_commands();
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

// What one family does for the others.

// As `print`.
void print_value(CommandContext& context, std::string_view expression);
// Shows what one of gdb's commands prints.
Outcome ask_gdb(CommandContext& context, const std::string& command);
// By numbers, ranges and $bpnum, all checked first. With no text, every breakpoint.
std::vector<Breakpoint> chosen_breakpoints(CommandContext& context, std::string_view text);
FrameRef nearest_python_frame(CommandContext& context);
// By its place in `threads`, its id or its name.
ThreadId thread_called(CommandContext& context, std::string_view text);
// Lists a whole function or class. Returns false if none has that name.
bool list_definition(CommandContext& context, const std::string& name);
// Handles gdb's `set NAME ...`. Returns false if `text` names no setting.
bool change_setting(CommandContext& context, std::string_view text);
Outcome show_source_search(CommandContext& context);

}  // namespace sonde::commands
