#include "frontends/commands/context.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "frontends/commands/source_files.h"
#include "frontends/commands/text/places.h"
#include "session/tensor_names.h"

namespace sonde::commands {

std::string CommandContext::describe(const Stop& stop) const {
  const std::string why = stop.description.empty() ? "" : ": " + stop.description;
  const std::vector<Frame> frames = session_.stack(stop.frame.thread);
  if (stop.frame.index >= frames.size()) return "in unknown code" + why;
  // Paused processes are at some instruction of a library, which says little and is never equal.
  auto frame = frames.begin() + static_cast<std::ptrdiff_t>(stop.frame.index);
  const auto sourced = std::find_if(
      frame, frames.end(), [](const Frame& each) { return !each.hidden() && each.line > 0; });
  if (sourced != frames.end()) frame = sourced;
  return fmt::format("in {} at {}{}", frame->function, place_of(*frame), why);
}

void CommandContext::announce_stops() {
  if (stops_.has_unreported()) show_all_stops();
}

void CommandContext::show_all_stops() {
  std::vector<ProcessInfo> processes = session_.processes();
  std::ranges::stable_sort(processes, {}, &ProcessInfo::rank);
  Groups places;
  for (const ProcessInfo& process : processes) {
    const Stop* stop = stops_.of(process.id);
    if (stop == nullptr) continue;
    stops_.mark_reported(process.id);
    try {
      places.add(process, describe(*stop));
    } catch (const Error& error) {
      places.add(process, "where Sonde can't see: " + error.cause(), true);
    }
  }
  if (!places.all().empty()) view_.stops(places.all());
}

void CommandContext::show_stop(ProcessId process) {
  const Stop* stop = stops_.of(process);
  if (stop == nullptr) return;
  stops_.mark_reported(process);
  stops_.set_focus(stop->frame);
  StopReport report{.stop = *stop, .process = {process}};
  std::string trouble;
  try {
    const std::vector<ProcessInfo> processes = session_.processes();
    const auto own = std::ranges::find(processes, process, &ProcessInfo::id);
    if (own != processes.end()) report.process = *own;
    report.names_process = processes.size() > 1 || report.process.number > 1;
    report.names_thread = report.stop.frame.thread.thread != system_id(report.process);
    if (report.names_thread && report.stop.reason != StopReason::step) {
      for (const ThreadInfo& each : session_.threads(process)) {
        if (each.id == report.stop.frame.thread.thread) report.thread_name = each.python_name;
      }
    }
    report.stack = stack();
    name_tensor(session_, report.stop);
  } catch (const Error& error) {
    // The user must hear of the stop even when its stack can't be read.
    trouble = error.what();
  }
  view_.stop(report);
  if (!trouble.empty()) view_.error(trouble);
  if (report.stop.frame.index < report.stack.size()) {
    show_displays(report.stack[report.stop.frame.index].frame.kind);
  }
  announce_stops();
}

void CommandContext::show_displays(FrameKind kind) {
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

FrameRef CommandContext::focus() const {
  if (const auto& frame = stops_.focus()) return *frame;
  throw Error(ErrorCode::wrong_state, "the program is running",
              "Pause it first, with `interrupt` or Ctrl-C.");
}

std::optional<ListPosition>& CommandContext::listed() {
  if (std::exchange(listed_generation_, stops_.focus_generation()) != stops_.focus_generation())
    listed_.reset();
  return listed_;
}

ProcessId CommandContext::process() const {
  const ProcessId selected = stops_.selected_process();
  if (stops_.focus()) return selected;
  const std::vector<ProcessInfo> processes = session_.processes();
  if (processes.empty()) throw Error(ErrorCode::wrong_state, "no program is running");
  const bool alive = std::ranges::find(processes, selected, &ProcessInfo::id) != processes.end();
  return alive ? selected : processes.front().id;
}

void CommandContext::select_process(ProcessId process) {
  stops_.select_process(process);
  show_stop(process);
}

Stack CommandContext::stack() const {
  const FrameRef selected = focus();
  std::vector<Frame> frames = session_.stack(selected.thread);
  // The frame of the stop is shown even if it is glue.
  if (const Stop* stop = stops_.of(selected.thread.process)) {
    const FrameRef& at = stop->frame;
    if (at.thread.thread == selected.thread.thread && at.thread.kernel == selected.thread.kernel &&
        at.index < frames.size()) {
      frames[at.index].glue.clear();
    }
  }
  if (selected.index < frames.size() && frames[selected.index].kind == FrameKind::python) {
    const std::string file = frames[selected.index].file;
    const auto changed = std::ranges::find_if(frames, [&](const Frame& each) {
      return each.file == file && contains(each.caveat, " has changed since ");
    });
    const std::string text =
        changed != frames.end() || !is_regular_file(file) ? session_.source(selected) : "";
    remember_source(file, text);
    if (changed != frames.end() && !text.empty()) {
      changed->caveat =
          text == read_file(file)
              ? ""
              : fmt::format("{} has changed since it was loaded; its loaded text is shown",
                            base_name(file));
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

Frame CommandContext::frame() const {
  const FrameRef selected = focus();
  const std::vector<Frame> frames = session_.stack(selected.thread);
  if (selected.index >= frames.size()) {
    throw Error(ErrorCode::wrong_state, "this thread has no frame that can be read",
                "Choose another with `threads` and `thread`.");
  }
  return frames[selected.index];
}

std::string CommandContext::current_file() const {
  if (listed_ && listed_generation_ == stops_.focus_generation()) return listed_->file;
  return stops_.focus() ? frame().file : std::string();
}

void CommandContext::select_frame(std::size_t index) {
  const ThreadRef thread = focus().thread;
  stops_.set_focus(FrameRef{thread, index});
  const Stack frames = stack();
  if (index < frames.size()) view_.focus(thread, frames[index]);
}

void CommandContext::select_thread(const ThreadRef& thread) {
  const std::size_t index = first_shown(session_.stack(thread));
  stops_.set_focus(FrameRef{thread, index});
  select_frame(index);
}

}  // namespace sonde::commands
