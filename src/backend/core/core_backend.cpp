#include "backend/core/core_backend.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace sonde {

void CoreFrames::add_symbols(const ModulePtr& module) {
  if (!module || module->file() == nullptr || !added_.insert(module).second) return;
  const bool is_glue = !UserCode::glue_of(*module).empty();
  for (const std::string& path : {module->path(), is_glue ? "" : module->file()->debug_file()}) {
    if (!path.starts_with('/')) continue;
    inferior_.tracer->client().run(gdb::console_command(fmt::format(
        "add-symbol-file {} -o {:#x}", gdb::mi_quote(path), module->loaded(Address{0}))));
  }
}

gdb::FrameView::Place CoreFrames::place_of(const FrameRef& ref) {
  gdb::Client& client = inferior_.tracer->client();
  if (!opened_) {
    client.run(gdb::console_command("core-file " + core_path_)).checked();
    client.run("-gdb-set backtrace past-main on");
    opened_ = true;
  }
  const Stack& stack = inferior_.stack(ref.thread);
  const StackFrame& frame = stack.frames.at(ref.index);
  const MachineFrame& wanted = stack.machine[frame.machine];
  const ThreadId thread = ref.thread.thread;
  std::size_t real_frames = 0;
  for (const MachineFrame& each : inferior_.machine_frames(thread, SIZE_MAX)) {
    add_symbols(each.module);
    ++real_frames;
    if (each.registers.sp() == wanted.registers.sp()) break;
  }
  // gdb counts inlined calls as frames too. They share the pc and the sp of their real frame.
  constexpr std::size_t deepest_inlining = 32;
  const std::string option = inferior_.tracer->thread_option(thread);
  const gdb::Answer frames =
      client.run(fmt::format("-stack-list-frames {} 0 {}", option, real_frames * deepest_inlining));
  for (const gdb::MiValue& each : frames.fields["stack"].items) {
    if (parse_hex(each["addr"].text) != wanted.registers.pc()) continue;
    const auto level = static_cast<std::size_t>(each["level"].number());
    const gdb::Answer sp = client.run(fmt::format(
        "-data-evaluate-expression {} --frame {} --language c (long)$sp", option, level));
    if (parse_integer(sp.fields["value"].text) != static_cast<std::int64_t>(wanted.registers.sp()))
      continue;
    return {.thread = thread,
            .frame = wanted,
            .is_innermost = true,
            .inline_level = level + frame.inline_level};
  }
  throw Error(ErrorCode::evaluation, "gdb can't reach this frame in the core",
              "Its variables can be read in a live session.");
}

}  // namespace sonde
