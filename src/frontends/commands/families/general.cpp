#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/source_paths.h"
#include "base/text.h"
#include "frontends/commands/dispatch.h"
#include "frontends/commands/habits.h"
#include "frontends/commands/table.h"
#include "frontends/commands/text/places.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

struct Topic {
  std::string_view name;
  void (*show)(CommandContext& context, std::string_view argument);  // or else:
  std::string_view command;
};

void show_breakpoints(CommandContext& context, std::string_view numbers) {
  const std::vector<Breakpoint> breakpoints =
      numbers.empty() ? context.session().breakpoints() : chosen_breakpoints(context, numbers);
  context.view().breakpoints(breakpoints);
  for (const Breakpoint& each : breakpoints) {
    const std::vector<std::string>& lines = context.script().breakpoint_commands[each.id];
    if (!lines.empty())
      context.view().message(fmt::format("  at {}: {}", each.id, fmt::join(lines, " ;; ")));
  }
}

void show_globals(CommandContext& context, std::string_view /*none*/) {
  context.view().variables(context.session().globals(context.focus()));
}

void show_registers(CommandContext& context, std::string_view names) {
  std::vector<Variable> registers = context.session().registers(context.focus());
  const std::vector<std::string_view> wanted = words_of(names);
  std::erase_if(registers, [&](const Variable& each) {
    return !wanted.empty() && std::ranges::count(wanted, each.name) == 0 &&
           std::ranges::count(wanted, "$" + each.name) == 0;
  });
  // gdb knows the flags, the vector registers and names such as pc.
  if (registers.size() < wanted.size()) {
    ask_gdb(context, fmt::format("info registers {}", names));
  } else {
    context.view().variables(registers);
  }
}

void show_frame_details(CommandContext& context, std::string_view /*none*/) {
  const FrameRef focus = context.focus();
  context.select_frame(focus.index);
  const Stack stack = context.stack();
  const Frame& frame = stack.at(focus.index).frame;
  std::string text;
  if (frame.kind != FrameKind::python)
    text = fmt::format("pc {:#x} in {}\n", frame.pc, frame.library);
  for (const Variable& each : context.session().registers(focus)) {
    if (each.name.ends_with("sp")) text += fmt::format("stack pointer {}\n", each.value.text);
  }
  const auto caller =
      std::find_if(stack.begin() + static_cast<std::ptrdiff_t>(focus.index) + 1, stack.end(),
                   [](const auto& each) { return !each.frame.hidden(); });
  context.view().message(text +
                         (caller == stack.end()
                              ? "the outermost frame"
                              : fmt::format("called by #{}, {} at {}", caller->number,
                                            caller->frame.function, place_of(caller->frame))));
}

void show_source_file(CommandContext& context, std::string_view /*none*/) {
  const Frame frame = context.frame();
  context.view().message(frame.file.empty() ? "This frame has no source file."
                                            : relocated_source(frame.file));
}

void show_source_files(CommandContext& context, std::string_view part) {
  std::vector<std::string> files = context.session().source_files();
  std::erase_if(files, [&](const std::string& file) { return !contains(file, part); });
  context.view().message(files.empty() ? "No such source of yours is loaded."
                                       : fmt::format("{}", fmt::join(files, "\n")));
}

// A word means the first topic that it begins.
constexpr std::array topics = {
    Topic{"breakpoints", show_breakpoints},   Topic{"watchpoints", show_breakpoints},
    Topic{"registers", show_registers},       Topic{"globals", show_globals},
    Topic{"locals", nullptr, "locals"},       Topic{"args", nullptr, "locals"},
    Topic{"frame", show_frame_details},       Topic{"display", nullptr, "display"},
    Topic{"threads", nullptr, "threads"},     Topic{"kernels", nullptr, "kernels"},
    Topic{"launches", nullptr, "launches"},   Topic{"processes", nullptr, "processes"},
    Topic{"libraries", nullptr, "libraries"}, Topic{"sharedlibrary", nullptr, "libraries"},
    Topic{"source", show_source_file},        Topic{"sources", show_source_files},
    Topic{"stack", nullptr, "backtrace"},     Topic{"skip", nullptr, "skip"},
    Topic{"tasks", nullptr, "tasks"},         Topic{"inferiors", nullptr, "processes"},
    Topic{"program", nullptr, "processes"},
};

// gdb answers these, about the selected frame's library.
constexpr auto topics_of_gdb = std::to_array<std::string_view>(
    {"address", "all-registers", "auxv",           "common", "files",
     "float",   "functions",     "line",           "macro",  "macros",
     "module",  "modules",       "pretty-printer", "proc",   "scope",
     "symbol",  "types",         "variables",      "vector", "vtbl"});

Outcome info(CommandContext& context, std::string_view text) {
  require(text, "info", "a topic");
  const auto [word, argument] = cut_word(text);
  const bool is_gdbs = std::ranges::count(topics_of_gdb, word) > 0;
  for (const Topic& topic : topics) {
    if (is_gdbs || !topic.name.starts_with(word)) continue;
    if (topic.show == nullptr)
      return run_line(context, fmt::format("{} {}", topic.command, argument));
    topic.show(context, argument);
    return {};
  }
  for (const std::string_view topic : topics_of_gdb) {
    if (topic.starts_with(word))
      return ask_gdb(context, fmt::format("info {} {}", topic, argument));
  }
  const std::optional<std::string_view> way = way_for_topic(word);
  throw Error(
      ErrorCode::usage, fmt::format("`info` has no topic called {}", word),
      way ? std::string(*way) : fmt::format("Choose from {}.", fmt::join(info_topics(), ", ")));
}

Outcome show_setting(CommandContext& context, std::string_view text) {
  if (text == "directories" || text == "substitute-path") return show_source_search(context);
  if (text == "user") return run_line(context, "alias");
  require(text, "show", "a subject");
  if (text != "values") return ask_gdb(context, fmt::format("show {}", text));
  std::vector<Variable> values;
  for (const ValueHistory::Entry& entry : context.history().entries())
    values.push_back({fmt::format("${}", values.size() + 1), entry.value});
  context.view().variables(values);
  return {};
}

Outcome gdb(CommandContext& context, std::string_view command) {
  require(command, "gdb", "one of gdb's commands");
  const auto [word, rest] = cut_word(command);
  // Sonde reads the sources itself, so it must hear of these too.
  if (word == "directory" || word == "dir" ||
      (word == "set" && rest.starts_with("substitute-path")))
    run_line(context, command);
  return ask_gdb(context, std::string(command));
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
    Command{"info i inf", info, "TOPIC", "Show the breakpoints, globals, registers or frame",
            "gdb's other topics, such as threads, line and symbol, work too. The start of a\n"
            "topic's name is enough.",
            "info breakpoints\ni b\ninfo frame\ninfo symbol $pc", Argument::topic},
    Command{"show", show_setting, "values | directories | substitute-path | user",
            "List the values printed so far, the source folders or the aliases",
            "Any other subject is one of gdb's settings.", "show values"},
    Command{"gdb", gdb, "COMMAND", "Run one of gdb's own commands in the selected frame",
            "Those that would run the program are refused.",
            "gdb demangle _ZN3ops5scaleEv\ngdb macro expand SIZE"},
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
  names.insert(names.end(), topics_of_gdb.begin(), topics_of_gdb.end());
  return names;
}

Family general_commands() {
  return {"Other", general_table};
}

}  // namespace sonde::commands
