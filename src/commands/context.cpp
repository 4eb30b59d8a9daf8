#include "commands/context.h"

#include <algorithm>

#include "base/error.h"

namespace sonde::commands {

std::size_t first_shown(const std::vector<Frame>& frames) {
  for (std::size_t index = 0; index < frames.size(); ++index) {
    if (!frames[index].hidden()) return index;
  }
  return 0;
}

void Context::note_stop(const Stop& stop) {
  note_running(stop.frame.thread.process);
  stopped_.push_back({stop});
}

void Context::note_running(ProcessId process) {
  std::erase_if(stopped_, [&](const Stopped& s) { return s.stop.frame.thread.process == process; });
  if (focus_ && focus_->thread.process == process) set_focus(std::nullopt);
}

std::optional<Stop> Context::stop_of(ProcessId process) const {
  for (const Stopped& stopped : stopped_) {
    if (stopped.stop.frame.thread.process == process) return stopped.stop;
  }
  return std::nullopt;
}

std::optional<Stop> Context::unseen_stop() const {
  for (const Stopped& stopped : stopped_) {
    if (!stopped.seen) return stopped.stop;
  }
  return std::nullopt;
}

void Context::show_stop(ProcessId process) {
  const auto stopped = std::ranges::find_if(
      stopped_, [&](const Stopped& s) { return s.stop.frame.thread.process == process; });
  if (stopped == stopped_.end()) return;
  stopped->seen = true;
  set_focus(stopped->stop.frame);
  StopReport report{stopped->stop};
  std::string trouble;
  try {
    const std::vector<ProcessInfo> processes = session_.processes();
    report.names_process = processes.size() > 1;
    report.names_thread = report.stop.frame.thread.thread != process;
    report.stack = stack();
  } catch (const Error& error) {
    // The user must hear of the stop even when its stack can't be read.
    trouble = error.what();
  }
  view_.stop(report);
  if (!trouble.empty()) view_.error(trouble);
  if (report.stop.frame.index < report.stack.size()) {
    show_displays(report.stack[report.stop.frame.index].frame.kind);
  }
}

void Context::show_displays(FrameKind kind) {
  for (const Display& display : displays_) {
    if (display.kind != kind) continue;
    try {
      view_.value(display.expression, session_.evaluate(focus(), display.expression, true));
    } catch (const Error& error) {
      // Out of scope here, which is no news.
      if (error.code() != ErrorCode::evaluation) view_.error(error.what());
    }
  }
}

FrameRef Context::focus() const {
  if (focus_) return *focus_;
  throw Error(ErrorCode::wrong_state, "the program is running",
              "Pause it first, with `interrupt` or Ctrl-C.");
}

void Context::set_focus(const std::optional<FrameRef>& frame) {
  focus_ = frame;
  if (frame) process_ = frame->thread.process;
  listed_.reset();
}

ProcessId Context::process() const {
  if (focus_) return focus_->thread.process;
  const std::vector<ProcessInfo> processes = session_.processes();
  if (processes.empty()) throw Error(ErrorCode::wrong_state, "no program is running");
  const bool alive = std::ranges::find(processes, process_, &ProcessInfo::id) != processes.end();
  return alive ? process_ : processes.front().id;
}

void Context::select_process(ProcessId process) {
  // The stop that the user leaves must come up again, or its process would be forgotten there.
  for (Stopped& stopped : stopped_) stopped.seen = false;
  set_focus(std::nullopt);
  process_ = process;
  show_stop(process);
}

Stack Context::stack() const {
  const FrameRef selected = focus();
  std::vector<Frame> frames = session_.stack(selected.thread);
  // Wherever a stop is, be it in glue, the user must see it.
  if (const auto stop = stop_of(selected.thread.process)) {
    const FrameRef& at = stop->frame;
    if (at.thread.thread == selected.thread.thread && at.index < frames.size()) {
      frames[at.index].glue.clear();
    }
  }
  Stack numbered;
  int shown = 0;
  int hidden = 0;
  for (Frame& frame : frames) {
    std::string number = frame.hidden() ? "h" + std::to_string(++hidden) : std::to_string(shown++);
    const bool is_selected = numbered.size() == selected.index;
    numbered.push_back({std::move(frame), std::move(number), is_selected});
  }
  return numbered;
}

Frame Context::frame() const {
  const FrameRef selected = focus();
  const std::vector<Frame> frames = session_.stack(selected.thread);
  if (selected.index >= frames.size()) {
    throw Error(ErrorCode::wrong_state, "this thread has no frame that can be read",
                "Choose another with `threads` and `thread`.");
  }
  return frames[selected.index];
}

std::string Context::current_file() const {
  if (listed_) return listed_->file;
  return focus_ ? frame().file : std::string();
}

void Context::select_frame(std::size_t index) {
  const ThreadRef thread = focus().thread;
  set_focus(FrameRef{thread, index});
  const Stack frames = stack();
  if (index < frames.size()) view_.focus(thread, frames[index]);
}

void Context::select_thread(const ThreadRef& thread) {
  const std::size_t index = first_shown(session_.stack(thread));
  set_focus(FrameRef{thread, index});
  select_frame(index);
}

}  // namespace sonde::commands
