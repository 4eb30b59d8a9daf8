// Choosing among processes, and one command for many of them.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "frontends/commands/table.h"
#include "frontends/commands/text_view.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

using Processes = std::vector<ProcessInfo>;

struct Chosen {
  Processes main;  // the ranks, or every process where there are none
  Processes with_children;
};

Outcome list_processes(CommandContext& context, std::string_view /*none*/) {
  const Processes processes = context.session().processes();
  context.view().processes(processes, processes.empty() ? 0 : context.process());
  return {};
}

Outcome select(CommandContext& context, const ProcessInfo& process) {
  context.select_process(process.id);
  if (!context.stops().focus()) {
    context.view().message(
        fmt::format("Selected {}, which is running; `interrupt` pauses it.", name_of(process)));
  }
  return {};
}

Outcome choose_process(CommandContext& context, std::string_view text) {
  if (text.empty()) return list_processes(context, {});
  const Processes processes = context.session().processes();
  const std::int64_t number = parse_integer(text).value_or(0);
  auto found = std::ranges::find(processes, number, &ProcessInfo::number);
  if (found == processes.end()) found = std::ranges::find(processes, number, system_id);
  if (found != processes.end()) return select(context, *found);
  throw Error(ErrorCode::usage, fmt::format("there is no process {}", text),
              "`processes` lists them.");
}

// A rank that was paused is deep in some library, so the selected frame's function is looked for.
FrameRef matching_frame(CommandContext& context, const Stop& stop,
                        const std::optional<Frame>& selected) {
  const std::optional<FrameRef>& focus = context.stops().focus();
  if (focus && focus->thread.process == stop.frame.thread.process) return *focus;
  if (!selected) return stop.frame;
  const std::vector<Frame> frames = context.session().stack(stop.frame.thread);
  const auto same = std::ranges::find_if(frames, [&](const Frame& each) {
    return each.function == selected->function && each.file == selected->file;
  });
  if (same == frames.end()) return stop.frame;
  return {stop.frame.thread, static_cast<std::size_t>(same - frames.begin())};
}

// One process's trouble is its answer, and the others still give theirs.
template <class Ask>
Groups ask_each(CommandContext& context, const Processes& processes, Ask ask) {
  const auto selected = context.stops().focus() ? std::optional(context.frame()) : std::nullopt;
  Groups answers;
  for (const ProcessInfo& process : processes) {
    try {
      if (const Stop* stop = context.stops().of(process.id)) {
        answers.add(process, ask(process, matching_frame(context, *stop, selected)));
      } else {
        answers.add(process, "running", true);
      }
    } catch (const Error& error) {
      answers.add(process, error.cause(), true);
    }
  }
  return answers;
}

void report_failures(CommandContext& context, const Groups& answers) {
  for (const Group& group : answers.all()) {
    if (group.failed)
      context.view().notice(fmt::format("Left out {}: {}", group.processes.name(), group.text));
  }
}

Outcome resume_each(CommandContext& context, const Chosen& chosen, std::string_view argument) {
  if (!argument.empty() && argument != "&")
    throw Error(ErrorCode::usage, "`continue` takes nothing but &");
  const ProcessId selected = context.process();
  const bool keeps_focus =
      context.stops().focus() &&
      std::ranges::count(chosen.with_children, selected, &ProcessInfo::id) == 0;
  if (!keeps_focus) context.prepare_to_run();
  Groups failures;
  for (const ProcessInfo& process : chosen.with_children) {
    try {
      if (context.stops().of(process.id) != nullptr) context.session().resume(process.id);
    } catch (const Error& error) {
      failures.add(process, error.cause(), true);
    }
    context.stops().remove(process.id);
  }
  report_failures(context, failures);
  if (keeps_focus) return {};
  return {argument.empty() ? Outcome::Kind::running : Outcome::Kind::background, selected};
}

template <StepKind kind>
Outcome step_each(CommandContext& context, const Chosen& chosen, std::string_view argument) {
  if (kind != StepKind::until && !argument.empty())
    throw Error(ErrorCode::usage, "several processes take one step at a time",
                "Leave the count out.");
  const int line = argument.empty() ? 0 : number_from(argument, "a line number");
  Outcome outcome{Outcome::Kind::stepping, context.process()};
  context.prepare_to_run();
  report_failures(
      context, ask_each(context, chosen.main, [&](const ProcessInfo& each, const FrameRef& frame) {
        context.session().step(frame, kind, line);
        outcome.awaited.push_back(each.id);
        return std::string();
      }));
  for (const ProcessId id : outcome.awaited) context.stops().remove(id);
  return outcome.awaited.empty() ? Outcome{} : outcome;
}

Outcome wait_for_each(CommandContext& context, const Chosen& chosen, std::string_view /*none*/) {
  Outcome outcome{.process = context.process()};
  for (const ProcessInfo& process : chosen.main) {
    if (context.stops().of(process.id) == nullptr) outcome.awaited.push_back(process.id);
  }
  if (outcome.awaited.empty()) {
    context.show_all_stops();
  } else {
    context.prepare_to_run();
  }
  return outcome;
}

Outcome pause_each(CommandContext& context, const Chosen& chosen, std::string_view /*none*/) {
  Outcome outcome = wait_for_each(context, chosen, {});
  Groups failures;
  for (const ProcessInfo& process : chosen.main) {
    try {
      if (context.stops().of(process.id) == nullptr) context.session().pause(process.id);
    } catch (const Error& error) {
      failures.add(process, error.cause(), true);
      std::erase(outcome.awaited, process.id);
    }
  }
  report_failures(context, failures);
  if (!outcome.awaited.empty()) outcome.kind = Outcome::Kind::pausing;
  return outcome;
}

template <bool in_python>
Outcome print_each(CommandContext& context, const Chosen& chosen, std::string_view text) {
  require(text, in_python ? "py" : "print", "an expression");
  const std::string expression(text);
  const Groups answers = ask_each(context, chosen.main, [&](const ProcessInfo&, FrameRef frame) {
    if (in_python) {
      const std::vector<Frame> frames = context.session().stack(frame.thread);
      while (frame.index < frames.size() && frames[frame.index].kind != FrameKind::python)
        ++frame.index;
      if (frame.index >= frames.size())
        throw Error(ErrorCode::wrong_state, "this thread has no Python frame");
    }
    return context.session().evaluate(frame, expression, true).text;
  });
  context.view().answers(expression, answers.all());
  return {};
}

Outcome merge_each(CommandContext& context, const Chosen& chosen, std::string_view /*none*/) {
  std::vector<ProcessStacks> stacks;
  report_failures(
      context, ask_each(context, chosen.main, [&](const ProcessInfo& each, const FrameRef& frame) {
        stacks.push_back({each, {context.session().stack(frame.thread)}});
        return std::string();
      }));
  context.view().tree(merge_stacks(stacks));
  return {};
}

// For a command that only looks: what it prints in each process is that process's answer.
Outcome run_in_each(CommandContext& context, const Chosen& chosen, std::string_view line) {
  std::string printed;
  const auto view = make_text_view({.write = [&](std::string_view text) { printed += text; }});
  const Groups answers =
      ask_each(context, chosen.main, [&](const ProcessInfo&, const FrameRef& frame) {
        printed.clear();
        StopTracker stops;
        stops.set_focus(frame);
        Console(context.session(), stops, *view).execute(line);
        return printed;
      });
  context.view().answers(std::string(line), answers.all());
  return {};
}

struct ForMany {
  std::string_view command;
  Outcome (*run)(CommandContext& context, const Chosen& chosen, std::string_view argument);
  bool takes_argument = true;
};

constexpr std::array for_many = {
    ForMany{"continue", resume_each},
    ForMany{"step", step_each<StepKind::into>},
    ForMany{"next", step_each<StepKind::over>},
    ForMany{"finish", step_each<StepKind::out>},
    ForMany{"until", step_each<StepKind::until>},
    ForMany{"interrupt", pause_each, false},
    ForMany{"wait", wait_for_each, false},
    ForMany{"print", print_each<false>},
    ForMany{"py", print_each<true>},
    ForMany{"backtrace", merge_each, false},
    ForMany{"locals"},
    ForMany{"set"},
    ForMany{"kernels"},
    ForMany{"launches"},
};

Outcome run_for(CommandContext& context, const Chosen& chosen, std::string_view line) {
  auto [word, argument] = cut_word(line);
  if (word.size() > 1 && word.ends_with('&') && argument.empty()) {
    word.remove_suffix(1);
    argument = "&";
  }
  const std::string_view name = word == "wait" ? word : command_called(word).name();
  const auto* found = std::ranges::find(for_many, name, &ForMany::command);
  if (found == for_many.end()) {
    throw Error(ErrorCode::usage, fmt::format("`{}` is not for several processes at once", name),
                name.ends_with("break") ? "Put the ranks after the location: break a.py:4 rank 0-2"
                                        : "`help all` lists the commands that are.");
  }
  if (!found->takes_argument && !argument.empty())
    throw Error(ErrorCode::usage,
                fmt::format("for several processes, `{}` takes no argument", name));
  return found->run != nullptr ? found->run(context, chosen, argument)
                               : run_in_each(context, chosen, line);
}

Processes ranks_among(Processes processes) {
  std::erase_if(processes, [](const ProcessInfo& each) { return !each.is_rank; });
  std::ranges::stable_sort(processes, {}, &ProcessInfo::rank);
  return processes;
}

// An empty line repeats a step or a continue, as it does for one process.
Outcome repeatable(Outcome outcome, std::string line) {
  if (outcome.kind == Outcome::Kind::stepping || outcome.kind == Outcome::Kind::running)
    outcome.again = std::move(line);
  return outcome;
}

Outcome for_all(CommandContext& context, std::string_view line) {
  require(line, "all", "a command");
  Chosen chosen{.with_children = context.session().processes()};
  chosen.main = ranks_among(chosen.with_children);
  if (chosen.main.empty()) chosen.main = chosen.with_children;
  return repeatable(run_for(context, chosen, line), fmt::format("all {}", line));
}

Outcome for_ranks(CommandContext& context, std::string_view text) {
  require(text, "rank", "a rank, or ranks and a command");
  const auto [numbers, line] = cut_word(text);
  const RankSet wanted = RankSet::parse(numbers);
  Chosen chosen{.with_children = context.session().processes()};
  std::vector<int> present;
  for (const ProcessInfo& each : ranks_among(chosen.with_children))
    present.push_back(each.rank.value_or(0));
  std::erase_if(chosen.with_children, [&](const ProcessInfo& each) {
    return !each.rank || !wanted.contains(*each.rank);
  });
  chosen.main = ranks_among(chosen.with_children);
  if (chosen.main.empty()) {
    throw Error(ErrorCode::usage, fmt::format("no process is among {}", wanted.name()),
                present.empty() ? "No launcher has given any a rank; `processes` lists them."
                                : fmt::format("The job now has {}.", RankSet::of(present).name()));
  }
  if (!line.empty())
    return repeatable(run_for(context, chosen, line), fmt::format("rank {}", text));
  if (chosen.main.size() == 1) return select(context, chosen.main.front());
  throw Error(ErrorCode::usage, "several ranks need a command",
              fmt::format("For example: rank {} print x", numbers));
}

constexpr std::array processes_table = {
    Command{"processes", list_processes, "", "List the program's processes, with their ranks",
            "Each stops and runs by itself. A stop that arrives while you are in another process\n"
            "waits until you continue, or select it.",
            "processes"},
    Command{"process", choose_process, "[NUMBER | PID]", "Select a process", "", "process 2"},
    Command{"rank ranks", for_ranks, "RANKS [COMMAND]", "Select a rank, or run a command in some",
            "Ranks are named by torchrun, mpirun or srun. COMMAND is as for `all`. To limit a\n"
            "breakpoint, put the ranks after its location: break train.py:40 rank 0,2",
            "rank 3\nrank 0-2,5 print loss\nrank 1 continue"},
    Command{"all", for_all, "COMMAND", "Run a command in every rank, or every process",
            "COMMAND is continue, step, next, finish, until, interrupt, print, py, set, locals,\n"
            "kernels, launches, backtrace or wait. Equal answers are folded into one. `all bt`\n"
            "merges the stacks into a tree and names the odd ones out. `all wait` waits until\n"
            "each has stopped; Ctrl-C pauses those that have not.",
            "all print loss\nall next\nall interrupt\nall bt\nall continue", Argument::command},
};

}  // namespace

Family process_commands() {
  return {"Processes and ranks", processes_table};
}

}  // namespace sonde::commands
