#include <fmt/core.h>

#include <array>

#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

Outcome backtrace(CommandContext& context, std::string_view argument) {
  bool with_hidden = false;
  std::optional<int> limit;
  for (const std::string_view word : words_of(argument)) {
    if (word == "--all" || word == "-a") {
      with_hidden = true;
    } else if (word.find_first_not_of("0123456789") == std::string_view::npos) {
      limit = count_from(word);
    } else {
      throw misuse("backtrace", fmt::format("`backtrace` takes --all or a count, not {}", word));
    }
  }
  Stack stack;
  int shown = 0;
  for (NumberedFrame& frame : context.stack()) {
    if (shown == limit) break;
    if (with_hidden || !frame.frame.hidden()) ++shown;
    stack.push_back(std::move(frame));
  }
  context.view().stack(stack, with_hidden);
  return {};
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

constexpr std::array stack_table = {
    Command{"backtrace bt where w", backtrace, "[--all] [COUNT]",
            "Show the stack: kernel, C++ and Python frames as one",
            "The frames of the interpreter and of binding libraries are folded. --all shows them,\n"
            "numbered h1, h2 and so on.",
            "bt --all\nbt 3"},
    Command{"up u", up, "[COUNT]", "Select the caller, skipping hidden frames", "", "up\nup 2"},
    Command{"down", down, "[COUNT]", "Select the callee, skipping hidden frames", "", "down"},
    Command{"frame f", frame, "[NUMBER | FUNCTION]", "Select a frame, or show the selected one", "",
            "frame 2\nframe h1\nframe Scale.forward"},
    Command{"tasks", tasks, "", "List this thread's asyncio tasks, with their stacks", "", "tasks"},
};

}  // namespace

Family stack_commands() {
  return {"Stack", stack_table};
}

}  // namespace sonde::commands
