// Going back in a kernel on the CPU device.
#include <array>

#include "frontends/commands/table.h"
#include "frontends/commands/words.h"

namespace sonde::commands {
namespace {

Outcome go_back(CommandContext& context, ReverseKind kind, std::string again, int count = 1,
                std::string_view expression = {}) {
  const FrameRef frame = context.focus();
  context.session().go_back({frame, kind, std::string(expression)});
  context.prepare_to_run();
  context.stops().remove(frame.thread.process);
  return {Outcome::Kind::stepping, frame.thread.process, std::move(again), count - 1};
}

Outcome reverse_step(CommandContext& context, std::string_view count) {
  return go_back(context, ReverseKind::step, "reverse-step", count_from(count));
}

Outcome reverse_next(CommandContext& context, std::string_view count) {
  return go_back(context, ReverseKind::next, "reverse-next", count_from(count));
}

Outcome reverse_finish(CommandContext& context, std::string_view /*none*/) {
  return go_back(context, ReverseKind::finish, "reverse-finish");
}

Outcome reverse_continue(CommandContext& context, std::string_view /*none*/) {
  return go_back(context, ReverseKind::resume, "reverse-continue");
}

Outcome reverse_write(CommandContext& context, std::string_view element) {
  require(element, "reverse-write", "an element");
  return go_back(context, ReverseKind::to_write, "", 1, element);
}

Outcome other_access(CommandContext& context, std::string_view /*none*/) {
  return go_back(context, ReverseKind::to_other_access, "");
}

constexpr std::array reverse_table = {
    Command{"reverse-step rs", reverse_step, "[COUNT]",
            "Go back to this kernel thread's previous line, entering calls",
            "It works on the CPU device, in a kernel built with -g -G or just after its launch.\n"
            "Memory and the other threads go back too. Going forward again repeats the same run.",
            "reverse-step\nrs 3"},
    Command{"reverse-next rn", reverse_next, "[COUNT]",
            "Go back to the previous line of this frame, passing over calls", "",
            "reverse-next\nrn 3"},
    Command{"reverse-finish", reverse_finish, "", "Go back to the line that called this frame", "",
            "reverse-finish"},
    Command{"reverse-continue rc", reverse_continue, "",
            "Go back to the latest breakpoint or watchpoint of this launch",
            "With none, it goes to the launch's beginning. A watchpoint stops before the write.",
            "reverse-continue"},
    Command{"reverse-write", reverse_write, "ELEMENT",
            "Go back to the write that gave an element its value", "", "reverse-write out[3]",
            Argument::expression},
    Command{"other-access", other_access, "", "At a race's report, go back to its other access",
            "That thread's variables are as they were then. Typed again, it returns to the report.",
            "other-access"},
};

}  // namespace

Family reverse_commands() {
  return {"Going back", reverse_table};
}

}  // namespace sonde::commands
