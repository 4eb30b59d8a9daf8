#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

struct Topic {
  std::string_view name;
  void (*show)(CommandContext& context);  // or else:
  std::string_view command;
};

void show_breakpoints(CommandContext& context) {
  context.view().breakpoints(context.session().breakpoints());
}

void show_globals(CommandContext& context) {
  context.view().variables(context.session().globals(context.focus()));
}

void show_registers(CommandContext& context) {
  context.view().variables(context.session().registers(context.focus()));
}

// A word means the first topic that it begins.
constexpr std::array topics = {
    Topic{"breakpoints", show_breakpoints},   Topic{"watchpoints", show_breakpoints},
    Topic{"registers", show_registers},       Topic{"globals", show_globals},
    Topic{"locals", nullptr, "locals"},       Topic{"args", nullptr, "locals"},
    Topic{"frame", nullptr, "frame"},         Topic{"display", nullptr, "display"},
    Topic{"threads", nullptr, "threads"},     Topic{"kernels", nullptr, "kernels"},
    Topic{"launches", nullptr, "launches"},   Topic{"processes", nullptr, "processes"},
    Topic{"libraries", nullptr, "libraries"}, Topic{"sharedlibrary", nullptr, "libraries"},
};

Outcome info(CommandContext& context, std::string_view word) {
  require(word, "info", "a topic");
  for (const Topic& topic : topics) {
    if (!topic.name.starts_with(word)) continue;
    if (topic.show == nullptr) return command_called(topic.command).run(context, {});
    topic.show(context);
    return {};
  }
  throw Error(ErrorCode::usage, fmt::format("`info` has no topic called {}", word),
              fmt::format("Choose from {}.", fmt::join(info_topics(), ", ")));
}

Outcome gdb(CommandContext& context, std::string_view command) {
  require(command, "gdb", "one of gdb's commands");
  std::string answer = context.session().gdb_command(context.focus(), std::string(command));
  while (answer.ends_with('\n')) answer.pop_back();
  if (!answer.empty()) context.view().message(answer);
  return {};
}

Outcome detach(CommandContext& context, std::string_view /*none*/) {
  const std::vector<ProcessInfo> processes = context.session().processes();
  context.prepare_to_run();
  context.session().detach();
  for (const ProcessInfo& process : processes) context.stops().remove(process.id);
  context.view().message("Detached. The program runs on by itself.");
  return {Outcome::Kind::detached};
}

Outcome quit(CommandContext& /*context*/, std::string_view /*none*/) {
  return {Outcome::Kind::quit};
}

Outcome restart(CommandContext& /*context*/, std::string_view /*none*/) {
  return {Outcome::Kind::restart};
}

std::string overview() {
  std::string text;
  for (const Family& family : families()) {
    text += fmt::format("{}\n", family.title);
    for (const Command& command : family.commands) {
      const std::vector<std::string_view> names = split(command.names, ' ');
      const std::size_t shown = std::min<std::size_t>(names.size(), 2);
      const auto label = fmt::format("{}", fmt::join(names.begin(), names.begin() + shown, ", "));
      text += fmt::format("  {:<19} {}\n", label, command.summary);
    }
  }
  return text + "\n`help COMMAND` has examples. Tab completes; an empty line steps again.";
}

std::string page_for(const Command& command) {
  std::string text = fmt::format("{}{}{}\n\n{}.\n", command.name(),
                                 command.usage.empty() ? "" : " ", command.usage, command.summary);
  if (!command.details.empty()) text += fmt::format("{}\n", command.details);
  if (const auto names = split(command.names, ' '); names.size() > 1) {
    text += fmt::format("Also: {}\n", fmt::join(names.begin() + 1, names.end(), ", "));
  }
  return text + fmt::format("\nExamples:\n  {}", fmt::join(split(command.examples, '\n'), "\n  "));
}

Outcome help(CommandContext& context, std::string_view name) {
  context.view().message(name.empty() ? overview() : page_for(command_called(name)));
  return {};
}

constexpr std::array general_table = {
    Command{"info i", info, "TOPIC", "Show the breakpoints, globals or registers",
            "gdb's other topics, such as threads and locals, work too. The start of a topic's\n"
            "name is enough.",
            "info breakpoints\ni b\ninfo globals", Argument::topic},
    Command{"gdb", gdb, "COMMAND", "Run one of gdb's own commands in the selected frame",
            "Those that would run the program are refused.", "gdb x/8fw y\ngdb ptype Config"},
    Command{"detach", detach, "", "Let the program run to its end by itself", "", "detach"},
    Command{"restart", restart, "", "End the program and start it again, as it is now built",
            "Breakpoints, displays and skips are kept. With no breakpoint, it stops on its first\n"
            "line.",
            "restart"},
    Command{"help h ?", help, "[COMMAND]", "List the commands, or explain one", "", "help break",
            Argument::command},
    Command{"quit q exit", quit, "", "End the program and leave", "Ctrl-D does the same.", "quit"},
};

}  // namespace

std::vector<std::string_view> info_topics() {
  std::vector<std::string_view> names;
  names.reserve(topics.size());
  for (const Topic& topic : topics) names.push_back(topic.name);
  return names;
}

Family general_commands() {
  return {"Other", general_table};
}

}  // namespace sonde::commands
