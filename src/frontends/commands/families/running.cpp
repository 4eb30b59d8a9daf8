#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/child.h"
#include "base/text.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

Outcome resume(CommandContext& context, std::string_view argument) {
  const bool background = argument == "&";
  if (!background && !argument.empty()) {
    throw Error(ErrorCode::usage, "`continue` takes nothing but &",
                "To pass a breakpoint several times, use `ignore`.");
  }
  // If it runs already, this only gives the terminal back to it.
  const ProcessId process = context.process();
  context.prepare_to_run();
  if (context.stops().focus()) context.session().resume(process);
  context.stops().remove(process);
  if (background) return {Outcome::Kind::background, process};
  return {Outcome::Kind::running, process, "continue"};
}

Outcome start_step(CommandContext& context, StepKind kind, std::string again, int count,
                   int line = 0) {
  const FrameRef frame = context.focus();
  context.prepare_to_run();
  context.session().step(frame, kind, line);
  context.stops().remove(frame.thread.process);
  return {Outcome::Kind::stepping, frame.thread.process, std::move(again), count - 1};
}

Outcome step(CommandContext& context, std::string_view argument) {
  const bool is_name = !argument.empty() && !contains("0123456789+-", argument.substr(0, 1));
  if (!is_name) return start_step(context, StepKind::into, "step", count_from(argument));
  const FrameRef frame = context.focus();
  context.prepare_to_run();
  context.session().step_into(frame, std::string(argument));
  context.stops().remove(frame.thread.process);
  return {Outcome::Kind::stepping, frame.thread.process, "step"};
}

Outcome skip(CommandContext& context, std::string_view argument) {
  constexpr std::string_view removal = "--delete";
  std::vector<std::string> patterns = context.session().skipped();
  if (argument.starts_with(removal)) {
    const std::string_view pattern = trim(argument.substr(removal.size()));
    if (std::erase(patterns, pattern) == 0) {
      throw Error(ErrorCode::usage, fmt::format("`{}` is not being skipped", pattern),
                  "`skip` lists what is.");
    }
  } else if (!argument.empty() && std::ranges::count(patterns, argument) == 0) {
    patterns.emplace_back(argument);
  }
  context.view().message(patterns.empty()
                             ? "Nothing of yours is skipped."
                             : fmt::format("Steps keep out of: {}", fmt::join(patterns, ", ")));
  context.session().set_skipped(std::move(patterns));
  return {};
}

Outcome next(CommandContext& context, std::string_view count) {
  return start_step(context, StepKind::over, "next", count_from(count));
}

Outcome step_instruction(CommandContext& context, std::string_view count) {
  return start_step(context, StepKind::instruction, "stepi", count_from(count));
}

Outcome next_instruction(CommandContext& context, std::string_view count) {
  return start_step(context, StepKind::instruction_over, "nexti", count_from(count));
}

Outcome finish(CommandContext& context, std::string_view /*none*/) {
  return start_step(context, StepKind::out, "finish", 1);
}

// A `finish`, with a breakpoint on the way.
Outcome advance(CommandContext& context, std::string_view text) {
  require(text, "advance", "a location");
  BreakpointRequest request = parse_breakpoint(text, context.current_file());
  request.temporary = true;
  const ProcessId process = context.focus().thread.process;
  const BreakpointId id = context.session().add_breakpoint(request, std::nullopt).id;
  context.advance_target() = id;
  try {
    start_step(context, StepKind::out, "", 1);
  } catch (const Error& error) {
    // The outermost frame never returns.
    if (error.code() != ErrorCode::wrong_state) throw;
    resume(context, {});
  }
  return {Outcome::Kind::running, process};
}

Outcome until(CommandContext& context, std::string_view line) {
  if (line.empty()) return start_step(context, StepKind::until, "until", 1);
  if (const std::size_t colon = line.rfind(':'); colon != std::string_view::npos) {
    if (!context.frame().file.ends_with(line.substr(0, colon)))
      throw Error(ErrorCode::usage, "`until` stays in this frame", "For any place, use `advance`.");
    line.remove_prefix(colon + 1);
  }
  return start_step(context, StepKind::until, "", 1, number_from(line, "a line number"));
}

Outcome interrupt(CommandContext& context, std::string_view /*none*/) {
  if (context.stops().focus()) {
    throw Error(ErrorCode::wrong_state, "the program is stopped already",
                "`continue &` runs it and keeps the prompt.");
  }
  const ProcessId process = context.process();
  context.session().pause(process);
  return {Outcome::Kind::pausing, process};
}

Outcome send_signal(CommandContext& context, std::string_view name) {
  require(name, "signal", "a signal's name or number");
  const auto number = signal_number(std::string(name));
  if (!number) throw misuse("signal", fmt::format("there is no signal called {}", name));
  const ProcessId process = context.process();
  context.session().send_signal(process, *number);
  if (!context.stops().focus()) return {};
  resume(context, {});
  return {Outcome::Kind::running, process};
}

constexpr std::array running_table = {
    Command{"continue c cont fg", resume, "[&]", "Run until something stops the program",
            "Ctrl-C pauses it. With &, the prompt stays, so you can change breakpoints while the\n"
            "program runs; what you type then goes to Sonde, until a plain `continue`.",
            "continue\ncontinue &"},
    Command{"step s", step, "[COUNT | FUNCTION]",
            "Run to the next line of your code, entering calls",
            "One step goes from Python into C++, from a launch into its kernel, or from C++ into\n"
            "a Python callback. Binding code in between is skipped. With a function's name, it\n"
            "enters only that call, be it in a library.",
            "step\nstep 3\nstep forward"},
    Command{"skip", skip, "[[--delete] PATTERN]", "Keep steps out of some files or functions",
            "PATTERN is a glob for the end of a path, or of a function's name, in any language.\n"
            "Breakpoints there still stop. Alone, it lists the patterns.",
            "skip logging_*.py\nskip Matrix::*\nskip --delete Matrix::*"},
    Command{"next n", next, "[COUNT]", "Run to the next line of this frame, passing over calls",
            "In a kernel it stays on the focused thread, across barriers too.", "next\nnext 5"},
    Command{"finish fin return r", finish, "", "Run until this frame returns, and show the result",
            "", "finish"},
    Command{"until unt", until, "[LINE]", "Run to a later line of this frame, as to leave a loop",
            "It also stops if the frame returns first.", "until 42\nuntil"},
    Command{"advance adv", advance, "LOCATION", "Run to a place, or until this frame returns",
            "Unlike `until`, it stops in the functions that this one calls too.",
            "advance ops.cpp:40\nadvance reduce", Argument::location},
    Command{"stepi si", step_instruction, "[COUNT]", "Run one machine instruction", "",
            "stepi\nstepi 4"},
    Command{"nexti ni", next_instruction, "[COUNT]",
            "Run one machine instruction, passing over calls", "", "nexti"},
    Command{"interrupt pause", interrupt, "", "Pause the program after `continue &`", "",
            "interrupt"},
    Command{"signal", send_signal, "SIGNAL", "Send the program a signal, and continue",
            "Ctrl-C belongs to Sonde, so `signal SIGINT` is the way to a KeyboardInterrupt.",
            "signal SIGINT\nsignal usr1"},
};

}  // namespace

Family running_commands() {
  return {"Running", running_table};
}

}  // namespace sonde::commands
