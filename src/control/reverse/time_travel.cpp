#include "control/reverse/time_travel.h"

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "control/reverse/seeker.h"
#include "inspect/element_place.h"

namespace sonde {
namespace {

using Direction = sonde_cpu::abi::Errand;
using sonde_cpu::abi::any_thread;

StepKind step_kind_of(ReverseKind kind) {
  if (kind == ReverseKind::step) return StepKind::into;
  return kind == ReverseKind::next ? StepKind::over : StepKind::out;
}

sonde_cpu::abi::ThreadIndex index_or_any(const ThreadRef& thread) {
  return thread.kernel ? Traveller::index_of(*thread.kernel) : any_thread;
}

StopInfo stop_at(Traveller& traveller, Traveller::Position position,
                 sonde_cpu::abi::ThreadIndex thread, std::string description) {
  traveller.arrive(position);
  if (std::optional<StopInfo> other = stop_if_diverged(traveller)) return *other;
  return {.stop = {StopReason::step, {traveller.thread_at(thread)}, std::move(description)}};
}

StopInfo go_to_beginning(ProgramImage& image, Traveller& traveller) {
  LineGoal any_line(image.inferior);
  Seeker seeker(image, traveller, Direction::ahead, any_thread, &any_line);
  seeker.ignore_breakpoints();
  // With no line of the user's, the first thing that the first thread does.
  std::optional<StopInfo> stop = seeker.seek({});
  if (!stop) stop = stop_at(traveller, {1, 0, 0}, any_thread, {});
  if (traveller.state().has_diverged != 0) return *stop;
  stop->stop.description =
      traveller.state().has_start != 0
          ? "This is the beginning of the launch."
          : "This is as far back as the history goes. --history MIB keeps more.";
  return *stop;
}

// The live step that is left of `step` at the end of the recording.
StepRequest rest_of(Inferior& inferior, StepRequest step, Address cfa, const ThreadRef& thread) {
  const bool is_live = thread.kernel == step.frame.thread.kernel;
  const Stack& stack = inferior.stack(thread);
  step.frame = {thread, stack.first_shown()};
  for (std::size_t index = stack.frames.size(); index-- > 0;) {
    const StackFrame& frame = stack.frames[index];
    if (frame.shown.kind != FrameKind::device || frame.shown.hidden()) continue;
    if (!is_live) return {{thread, index}, StepKind::out};
    if (stack.machine[frame.machine].cfa >= cfa) step.frame.index = index;
  }
  return step;
}

}  // namespace

TimeTravel::Move TimeTravel::prepare_to_go_back(const StopInfo& stop,
                                                const ReverseRequest& request) {
  Inferior& inferior = image_.inferior;
  Traveller::check_way_back(image_, stop, request.frame.thread);
  const ThreadRef thread = inferior.with_kernel(request.frame.thread);
  Move move;
  if (request.kind == ReverseKind::to_write || request.kind == ReverseKind::to_other_access) {
    move = prepare_to_find_access(stop, request);
  } else {
    std::shared_ptr<LineGoal> goal;
    if (request.kind != ReverseKind::resume) {
      const StepRequest step{{thread, request.frame.index}, step_kind_of(request.kind)};
      goal = thread.kernel ? std::make_shared<LineGoal>(inferior, step, true)
                           : std::make_shared<LineGoal>(inferior);
    }
    move = [this, goal, thread] {
      Traveller traveller(image_);
      const auto index = thread.kernel || !goal ? index_or_any(thread) : traveller.state().thread;
      if (std::optional<StopInfo> found =
              Seeker(image_, traveller, Direction::back, index, goal.get())
                  .seek(traveller.origin()))
        return *found;
      if (!goal || !thread.kernel) return go_to_beginning(image_, traveller);
      return stop_at(traveller, traveller.origin(), index,
                     "This is the beginning of the launch for this thread.");
    };
  }
  const bool is_new_report = stop.stop.reason == StopReason::fault &&
                             !Traveller::is_in_past(image_) &&
                             stop.outlook != StopInfo::Outlook::must_be_killed && !is_at_report_;
  if (!thread.kernel) {
    const Address pc = inferior.registers(thread.thread).general.pc();
    if (inferior.backend->has_breakpoint(pc)) host_place_ = {thread.thread, pc};
  }
  return [this, move, is_new_report, stop, is_on_host = !thread.kernel] {
    is_at_report_ = false;
    StopInfo arrival = move();
    const CpuRecording::State state = image_.inferior.cpu_runtime()->recording()->state();
    if (is_new_report) report_ = {state.launch.id, state.end, stop};
    if (is_on_host) {
      image_.session.notifier.notice(
          "Went back into the last launch. Host code doesn't run backwards: when the kernel ends, "
          "the program goes on from the host line that you were on.");
    }
    return arrival;
  };
}

TimeTravel::Move TimeTravel::prepare_to_find_access(const StopInfo& stop,
                                                    const ReverseRequest& request) {
  using Watch = sonde_cpu::abi::Watch;
  const CpuRecording& recording = *image_.inferior.cpu_runtime()->recording();
  const CpuRecording::State state = recording.state();
  Watch watch{};
  std::string description;
  if (request.kind == ReverseKind::to_write) {
    const AddressRange bytes =
        bytes_of_element(image_.inferior, image_.inspector, request.frame, request.expression);
    const std::optional<sonde_cpu::abi::Write> write = recording.last_write(bytes);
    if (!write) {
      throw Error(ErrorCode::wrong_state,
                  "can't go back: this launch has not written that element.",
                  "`origin` says what is known of it.");
    }
    watch = {write->address, write->size, Watch::Kind::write, {write->block, write->thread}};
    description = "This write gives the element its value.";
  } else {
    const bool has_report = report_ && report_->launch == state.launch.id &&
                            report_->position == state.end && Traveller::is_in_past(image_);
    if (has_report) {
      return [this] {
        Traveller traveller(image_);
        traveller.arrive(traveller.state().end);
        return stop_if_diverged(traveller).value_or(report_->info);
      };
    }
    if (stop.stop.reason != StopReason::fault || state.other_access.size == 0) {
      throw Error(ErrorCode::wrong_state, "this stop is no race between two threads of one launch",
                  "`other-access` is for the report of such a race, under --check.");
    }
    watch = state.other_access;
    description = "This is the race's other access. `other-access` returns to the report.";
  }
  return [this, watch, description] {
    Traveller traveller(image_);
    const std::vector<sonde_cpu::abi::Finding> found =
        traveller.search({.errand = Direction::back,
                          .position = traveller.origin(),
                          .watch_count = 1,
                          .watches = {watch}});
    if (std::optional<StopInfo> other = stop_if_diverged(traveller)) return *other;
    if (found.empty()) return go_to_beginning(image_, traveller);
    return stop_at(traveller, found.back().position, found.back().thread, description);
  };
}

bool TimeTravel::takes_return_to_host(ThreadId thread, Address pc) {
  if (!host_place_ || host_place_->first != thread || image_.inferior.cpu_recording()->is_open())
    return false;
  return std::exchange(host_place_, std::nullopt)->second == pc;
}

bool TimeTravel::must_replay(const std::optional<StepRequest>& step) {
  const bool is_at_last_stop = std::exchange(is_at_report_, false);
  const bool is_by_lines =
      !step || (step->kind != StepKind::instruction && step->kind != StepKind::instruction_over);
  return !is_at_last_stop && is_by_lines && Traveller::is_in_past(image_);
}

std::function<std::variant<StopInfo, TimeTravel::Live>()> TimeTravel::prepare_to_replay(
    const StopInfo& stop, const std::optional<StepRequest>& request) {
  Inferior& inferior = image_.inferior;
  std::optional<StepRequest> step = request;
  std::shared_ptr<LineGoal> goal;
  Address cfa = 0;
  const ThreadRef thread = inferior.with_kernel(step ? step->frame.thread : stop.stop.frame.thread);
  if (step && thread.kernel) {
    step->frame.thread = thread;
    const Stack& stack = inferior.stack(thread);
    const StackFrame& frame = stack.frames.at(step->frame.index);
    cfa = stack.machine[frame.machine].cfa;
    // A step in one of the launcher's frames ends after the launch.
    if (frame.shown.kind == FrameKind::device)
      goal = std::make_shared<LineGoal>(inferior, *step, false);
  }
  return [=, this]() -> std::variant<StopInfo, Live> {
    Traveller traveller(image_);
    const auto index = goal ? index_or_any(thread) : any_thread;
    if (std::optional<StopInfo> found =
            Seeker(image_, traveller, Direction::ahead, index, goal.get()).seek(traveller.origin()))
      return *found;
    traveller.arrive(traveller.state().last_stop);
    if (std::optional<StopInfo> other = stop_if_diverged(traveller)) return *other;
    const CpuRecording::State& state = traveller.state();
    if (report_ && report_->launch == state.launch.id && report_->position == state.end) {
      is_at_report_ = true;
      return report_->info;
    }
    if (!goal) return Live{step};
    return Live{rest_of(image_.inferior, *step, cfa, traveller.thread_at(index))};
  };
}

}  // namespace sonde
