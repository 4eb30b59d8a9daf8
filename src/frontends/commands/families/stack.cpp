#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "frontends/commands/dispatch.h"
#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

// Errors are reported as they come, and the next frame follows.
void apply_to_frames(CommandContext& context, const Stack& stack, std::size_t first,
                     std::size_t end, std::string_view line, bool is_silent) {
  const ThreadRef thread = context.focus().thread;
  for (std::size_t index = first; index < end; ++index) {
    if (stack[index].frame.hidden()) continue;
    context.view().stack({stack[index]}, true);
    try {
      run_in_frame(context, {thread, index}, line);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::evaluation) throw;
      if (!is_silent) context.view().notice(error.cause());
    }
  }
}

// The range of the innermost `count` frames, or with a negative one of the outermost.
std::pair<std::size_t, std::size_t> frames_counted(const Stack& stack, std::optional<int> count,
                                                   bool with_hidden) {
  std::vector<std::size_t> shown;
  for (std::size_t index = 0; index < stack.size(); ++index) {
    if (with_hidden || !stack[index].frame.hidden()) shown.push_back(index);
  }
  if (!count || std::abs(*count) > std::ssize(shown)) return {0, stack.size()};
  if (*count > 0) return {0, shown[*count - 1] + 1};
  return {shown[shown.size() + *count], stack.size()};
}

int signed_count_from(std::string_view word) {
  return word.starts_with('-') ? -count_from(word.substr(1)) : count_from(word);
}

Outcome backtrace(CommandContext& context, std::string_view argument) {
  bool with_hidden = false;
  bool is_full = false;
  std::optional<int> limit;
  for (const std::string_view word : words_of(argument)) {
    if (word == "--all" || word == "-a") {
      with_hidden = true;
    } else if (word == "full" || word == "-full") {
      is_full = true;
    } else if (word.find_first_not_of("0123456789", word.size() > 1 && word[0] == '-' ? 1 : 0) ==
               std::string_view::npos) {
      limit = signed_count_from(word);
    } else {
      throw misuse("backtrace",
                   fmt::format("`backtrace` takes --all, full or a count, not {}", word));
    }
  }
  const Stack stack = context.stack();
  const auto [first, end] = frames_counted(stack, limit, with_hidden);
  if (is_full) {
    apply_to_frames(context, stack, first, end, "locals", false);
    return {};
  }
  context.view().stack({stack.begin() + static_cast<std::ptrdiff_t>(first),
                        stack.begin() + static_cast<std::ptrdiff_t>(end)},
                       with_hidden);
  return {};
}

Outcome apply_in_frames(CommandContext& context, std::string_view text) {
  auto [which, line] = cut_word(text);
  bool is_silent = false;
  for (Cut cut = cut_word(line); cut.first.starts_with('-'); cut = cut_word(line)) {
    is_silent = is_silent || cut.first == "-s";
    line = cut.rest;
  }
  require(line, "frame", "`all` or a count, and a command, after `apply`");
  const Stack stack = context.stack();
  const auto [first, end] = frames_counted(
      stack, which == "all" ? std::nullopt : std::optional(signed_count_from(which)), false);
  apply_to_frames(context, stack, first, end, line, is_silent);
  return {};
}

Outcome apply_in_all_frames(CommandContext& context, std::string_view line) {
  return apply_in_frames(context, fmt::format("all -s {}", line));
}

// Goes as far as it can, but must move.
bool move(CommandContext& context, int direction, int count) {
  const Stack stack = context.stack();
  std::optional<std::size_t> reached;
  for (std::size_t index = context.focus().index + direction; index < stack.size() && count > 0;
       index += direction) {
    if (stack[index].frame.hidden()) continue;
    reached = index;
    --count;
  }
  if (reached) context.select_frame(*reached);
  return reached.has_value();
}

Outcome up(CommandContext& context, std::string_view count) {
  if (move(context, 1, count_from(count))) return {.again = "up"};
  throw Error(ErrorCode::wrong_state, "this is the outermost frame", "`down` goes the other way.");
}

Outcome down(CommandContext& context, std::string_view count) {
  if (move(context, -1, count_from(count))) return {.again = "down"};
  throw Error(ErrorCode::wrong_state, "this is the innermost frame", "`up` goes the other way.");
}

Outcome frame(CommandContext& context, std::string_view wanted) {
  const auto [first, rest] = cut_word(wanted);
  if (first == "apply") return apply_in_frames(context, rest);
  if ((first == "level" || first == "function") && !rest.empty()) wanted = rest;
  if (wanted.starts_with('#')) wanted.remove_prefix(1);
  const Stack stack = context.stack();
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const NumberedFrame& candidate = stack[index];
    if (wanted.empty() ? candidate.selected
                       : candidate.number == wanted || candidate.frame.function == wanted) {
      context.select_frame(index);
      return {};
    }
  }
  throw Error(ErrorCode::usage, fmt::format("there is no frame {}", wanted),
              "`backtrace` lists them.");
}

Outcome tasks(CommandContext& context, std::string_view /*none*/) {
  const std::vector<Task> all = context.session().tasks(context.focus().thread);
  if (all.empty()) context.view().message("This thread is running no asyncio loop.");
  for (const Task& task : all) {
    context.view().message(task.name + (task.running ? " (running)" : " (waiting)"));
    Stack stack;
    for (const Frame& frame : task.frames) stack.push_back({frame, std::to_string(stack.size())});
    context.view().stack(stack, false);
  }
  return {};
}

Outcome exceptions(CommandContext& context, std::string_view number) {
  const ThreadRef thread = context.focus().thread;
  const std::vector<std::string> lines = context.session().exceptions(thread);
  if (lines.empty()) {
    throw Error(ErrorCode::wrong_state, "this thread has not stopped at a Python exception",
                "`catch raise` stops at them, and an uncaught one stops by itself.");
  }
  if (!number.empty()) {
    context.select_frame(context.session().select_exception(
        thread, number_from(number, "an exception's number", 0)));
    return {};
  }
  for (std::size_t i = 0; i < lines.size(); ++i)
    context.view().message(fmt::format("{:>3}  {}", i, lines[i]));
  return {};
}

constexpr std::array stack_table = {
    Command{"backtrace bt where w", backtrace, "[--all] [full] [COUNT]",
            "Show the stack: kernel, C++ and Python frames as one",
            "The frames of the interpreter and of binding libraries are folded. --all shows them,\n"
            "numbered h1, h2 and so on. `full` adds the variables. A negative COUNT shows the\n"
            "outermost frames.",
            "bt --all\nbt full 3"},
    Command{"up u", up, "[COUNT]", "Select the caller, skipping hidden frames", "", "up\nup 2"},
    Command{"down dow do", down, "[COUNT]", "Select the callee, skipping hidden frames", "",
            "down"},
    Command{"frame f", frame, "[NUMBER | FUNCTION]", "Select a frame, or show the selected one",
            "`frame apply all COMMAND` runs a command in each frame, or with a count in so many.",
            "frame 2\nframe h1\nframe Scale.forward\nframe apply 3 print n"},
    Command{"faas", apply_in_all_frames, "COMMAND",
            "Run a command in each frame, and ignore its errors", "", "faas print n",
            Argument::command},
    Command{
        "exceptions", exceptions, "[NUMBER]", "List a chain of exceptions, or show one's frames",
        "0 is the exception that stopped the program. The rest are its causes, and the members\n"
        "of its groups.",
        "exceptions\nexceptions 1"},
    Command{"tasks", tasks, "", "List this thread's asyncio tasks, with their stacks", "", "tasks"},
};

}  // namespace

Family stack_commands() {
  return {"Stack", stack_table};
}

}  // namespace sonde::commands
