// Commands that run other commands, a shell, or Python as its own prompt does.
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/child.h"
#include "base/descriptor.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/text.h"
#include "frontends/commands/dispatch.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

Outcome source_script(CommandContext& context, std::string_view text) {
  require(text, "source", "a file");
  const std::string path = path_from(text);
  const bool in_python = context.stops().focus() && context.frame().kind == FrameKind::python;
  // pdb's `source` shows an object's.
  if (in_python && !is_regular_file(path) && !contains(text, "/") &&
      list_definition(context, std::string(text))) {
    return {};
  }
  if (path.ends_with(".py")) {
    if (!is_regular_file(path)) throw Error(ErrorCode::usage, "there is no file " + path);
    ask_gdb(context, "source " + path);
    return {};
  }
  context.script().run_next(read_script(path));
  return {};
}

void check_alias_name(std::string_view name, std::string_view command) {
  const auto is_in_name = [](char letter) { return is_in_word(letter) || letter == '-'; };
  if (name.empty() || !std::ranges::all_of(name, is_in_name))
    throw misuse(command, fmt::format("'{}' can't be the name of a command", name));
}

Outcome add_alias(CommandContext& context, std::string_view text) {
  auto& aliases = context.script().aliases;
  auto [name, body] = cut_word(text);
  if (body.starts_with("= ")) body = trim(body.substr(1));
  if (!body.empty()) {
    check_alias_name(name, "alias");
    aliases[std::string(name)] = {std::string(body)};
    return {};
  }
  if (!name.empty() && !aliases.contains(name))
    throw misuse("alias", fmt::format("there is no alias called {}", name));
  if (aliases.empty()) context.view().message("No aliases.");
  for (const auto& [each, lines] : aliases) {
    if (name.empty() || name == each)
      context.view().message(fmt::format("{} = {}", each, fmt::join(lines, " ;; ")));
  }
  return {};
}

Outcome remove_alias(CommandContext& context, std::string_view name) {
  require(name, "unalias", "a name");
  if (context.script().aliases.erase(std::string(name)) > 0) return {};
  throw Error(ErrorCode::usage, fmt::format("there is no alias called {}", name),
              "`alias` lists them.");
}

// Reads lines up to `end`. With `ends_on_resuming`, a command that runs the program is the last.
void read_commands(CommandContext& context, bool ends_on_resuming,
                   const std::function<void(std::vector<std::string>)>& use) {
  struct Body {
    std::vector<std::string> lines;
    int depth = 0;
    bool is_closed = false;
  };
  const auto body = std::make_shared<Body>();
  const auto take = [&context, body, ends_on_resuming](std::string_view line) {
    const std::string_view word = cut_command(line).first;
    if (word == "commands" || word == "define") ++body->depth;
    body->is_closed = trim(line) == "end" && body->depth-- == 0;
    if (body->is_closed) return Block::Verdict::done;
    body->lines.emplace_back(line);
    body->is_closed = context.script().expects_end =
        ends_on_resuming && body->depth == 0 && resumes_program(line);
    return body->is_closed ? Block::Verdict::done : Block::Verdict::more;
  };
  const auto end = [body, use] {
    if (!body->is_closed)
      throw Error(ErrorCode::usage, "the list of commands has no `end`", "It is left out.");
    use(body->lines);
  };
  context.script().blocks.push_back({"> ", take, end});
}

Outcome define_command(CommandContext& context, std::string_view name) {
  check_alias_name(name, "define");
  read_commands(context, false,
                [&context, key = std::string(name)](std::vector<std::string> lines) {
                  context.script().aliases[key] = std::move(lines);
                });
  return {};
}

Outcome breakpoint_commands_for(CommandContext& context, std::string_view numbers) {
  const std::vector<Breakpoint> chosen =
      chosen_breakpoints(context, numbers.empty() ? "$bpnum" : numbers);
  read_commands(context, true, [&context, chosen](const std::vector<std::string>& lines) {
    for (const Breakpoint& each : chosen) context.script().breakpoint_commands[each.id] = lines;
  });
  return {};
}

Outcome interact(CommandContext& context, std::string_view /*none*/) {
  const FrameRef frame = nearest_python_frame(context);
  const auto call = [&context, frame](std::string_view function, std::string_view argument) {
    return context.session().evaluate(frame, fmt::format("${}({})", function, argument), true);
  };
  call("begin_interaction", "");
  context.view().message(
      "Python, on a copy of this frame's names. exit() or Ctrl-D returns to Sonde.");
  const auto take = [&context, call](std::string_view line) {
    if (contains(" exit quit exit() quit() ", fmt::format(" {} ", trim(line))))
      return Block::Verdict::done;
    read_python(context, line, [&context, call](const std::string& code) {
      const Value value = code.empty() ? Value{} : call("interact", code);
      if (!value.type.empty()) context.view().message(value.text);
    });
    return Block::Verdict::more;
  };
  context.script().blocks.push_back({">>> ", take, [call] { call("end_interaction", ""); }});
  return {};
}

Outcome echo_text(CommandContext& context, std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at] == '\\' && at + 1 < text.size() ? text[++at] : '\0';
    shown += letter == 'n' ? '\n' : letter == 't' ? '\t' : text[at];
  }
  if (shown.ends_with('\n')) shown.pop_back();
  context.view().message(shown);
  return {};
}

// Where there is no terminal, the standard input is the program's or an editor's.
ExitStatus run_captured(ChildOptions options, View& view) {
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  // A file, since a command that goes on in the background would hold a pipe open.
  const Descriptor output(memfd_create("shell", MFD_CLOEXEC));
  options.streams = {nothing.get(), output.get(), output.get()};
  const ExitStatus status = wait_for_child(start_child(options));
  std::string text = read_file(output.path()).value_or("");
  if (text.ends_with('\n')) text.pop_back();
  if (!text.empty()) view.message(text);
  return status;
}

Outcome shell(CommandContext& context, std::string_view command) {
  const bool has_terminal = isatty(STDIN_FILENO) == 1 && isatty(STDOUT_FILENO) == 1;
  if (!has_terminal) require(command, "shell", "a command");
  ChildOptions options{.program = std::string(environment_variable("SHELL"))};
  if (options.program.empty()) options.program = "/bin/sh";
  options.arguments = {options.program};
  if (!command.empty()) options.arguments = {options.program, "-c", std::string(command)};
  const ExitStatus status =
      has_terminal ? wait_for_child(start_child(options)) : run_captured(options, context.view());
  if (status.code != 0)
    context.view().notice(fmt::format("The command ended with status {}.", status.code));
  return {};
}

Outcome working_folder(CommandContext& context, std::string_view /*none*/) {
  context.view().message(current_folder());
  return {};
}

constexpr std::array scripts_table = {
    Command{"interact", interact, "", "Open Python's own prompt, on a copy of this frame's names",
            "No line is taken for a command there. exit() or Ctrl-D returns.", "interact"},
    Command{
        "commands", breakpoint_commands_for, "[NUMBER...]",
        "Give the commands to run at a breakpoint; by default, the newest",
        "The lines up to `end`, or up to a command that runs the program, are the list. If the\n"
        "first is `silent`, the stop is not shown. An empty list removes the commands.",
        "commands 2\nprint total\ncontinue"},
    Command{"source", source_script, "FILE", "Run the commands in a file",
            "It ends at the first error. A file whose name ends in .py holds pretty-printers for\n"
            "gdb. In a Python frame, the name of a function or a class shows its source.",
            "source breakpoints.sonde\nsource eigen/printers.py"},
    Command{"alias", add_alias, "[NAME [COMMAND]]", "Name a command, or list those names",
            "%1, %2 and so on stand for its arguments, and %* for all. ;; separates commands.",
            "alias shape print %1.shape\nalias nl next ;; list"},
    Command{"define", define_command, "NAME", "Name the commands on the lines up to `end`",
            "$arg0, $arg1 and so on stand for its arguments.", "define both\nprint $arg0\nbt\nend"},
    Command{"unalias", remove_alias, "NAME", "Remove an alias or a defined command", "",
            "unalias shape"},
    Command{"echo", echo_text, "TEXT", "Show text", "", "echo checking the weights\\n"},
    Command{"shell", shell, "[COMMAND]", "Run a command of your shell, or the shell itself", "",
            "shell make"},
    Command{"pwd", working_folder, "", "Show the folder that file names start in", "", "pwd"},
};

}  // namespace

Family script_commands() {
  return {"Scripts", scripts_table};
}

}  // namespace sonde::commands
