// The requests that a process takes, and its moves between running and stopped.
// process_events.cpp has the queue.
#include "control/process.h"

#include "base/error.h"
#include "control/plans/pause_plan.h"
#include "control/plans/start_step.h"
#include "control/resume.h"
#include "control/stop_reasons.h"

namespace sonde {

Process::Process(SessionState& session, std::unique_ptr<Inferior> inferior)
    : session_(session), image_(session, std::move(inferior), state_) {}

ProgramImage& Process::stopped_image() {
  const Backend* backend = inferior().backend.get();
  if (state_ == ProcessState::exited) throw Error(ErrorCode::program_gone, "the program has ended");
  if (!stop_) throw Error(ErrorCode::wrong_state, "the program is running", "Pause it first.");
  if (backend->status() == Backend::Status::replaced)
    throw Error(ErrorCode::program_gone, "the program has replaced itself");
  return image_;
}

void Process::halt() {
  if (state_ == ProcessState::halted || state_ == ProcessState::stopped) return;
  Halt halt;
  if (Backend* backend = inferior().backend.get()) {
    backend->interrupt();
    halt = take_in_halt(image_, backend->wait_for_halt());
  } else {
    session_.connector->attach(image_);
    listen_to_backend();
  }
  state_ = ProcessState::halted;
  events_.emplace_front(std::move(halt));
}

void Process::proceed() {
  if (const std::optional<Halt> other = arm_and_resume(image_)) {
    events_.emplace_front(take_in_halt(image_, *other));
    return;
  }
  state_ = ProcessState::running;
  image_.has_undelivered_signal = false;
  // The next halt may have arrived together with the back end's answer.
  handle_events_soon();
}

void Process::present(StopInfo info) {
  image_.plans.pop_if([](const ThreadPlan& plan) { return !plan.outlasts_stops(); });
  image_.has_undelivered_signal = info.outlook == StopInfo::Outlook::may_die;
  prepare_to_show(image_, info);
  inferior().backend->note_at_rest();
  enter_stop(std::move(info));
  for (const BreakpointId id : stop_->stop.breakpoints) {
    const BreakpointRequest* request = session_.table.enabled(id);
    if (request != nullptr && request->temporary) session_.table.retire(id);
  }
}

void Process::enter_stop(StopInfo info) {
  state_ = ProcessState::stopped;
  untold_stop_ = std::make_shared<Stop>(info.stop);
  stop_ = std::move(info);
  session_.notifier.tell([this, untold = std::weak_ptr(untold_stop_)](Listener& listener) {
    const std::shared_ptr<Stop> stop = untold.lock();
    if (!stop) return;
    untold_stop_.reset();
    listener.on_stop(*stop);
  });
}

void Process::leave_stop() {
  image_.python.expect_fetch(stop_->in_python);
  image_.pending.answer_shown_calls();
  image_.inspector.forget_handles();
  untold_stop_.reset();
  stop_.reset();
  state_ = ProcessState::halted;
}

void Process::start(const std::function<void()>& prepare, bool throws) {
  const auto task = [&] {
    halt();
    prepare();
  };
  take_turn(task, throws ? Throws::everything : Throws::nothing);
}

void Process::resume() {
  stopped_image();
  const auto task = [&] {
    if (!inferior().backend->can_resume()) {  // a crash where ptrace is denied
      leave_stop();
      image_.drop_backend();
      state_ = ProcessState::running;
      return;
    }
    if (stop_->outlook == StopInfo::Outlook::must_be_killed) {
      // gdb can't be relied on to resume threads that are dying. The end is reported by itself.
      inferior().backend->kill();
      throw Error(ErrorCode::program_gone, "the program has ended");
    }
    if (image_.time_travel.must_replay(std::nullopt)) return replay(std::nullopt);
    if (stop_->outlook == StopInfo::Outlook::has_failed)
      image_.failure_status = stop_->fatal_status;
    std::optional<StopInfo> next;
    if (stop_->outlook != StopInfo::Outlook::dies) {
      next = image_.pending.take_stop();
      if (!next) next = image_.pending.take_python_stop();
      for (Device* device : image_.devices.all()) {
        if (!next && !stop_->is_fatal()) next = device->take_waiting_stop();
      }
    }
    if (next) {
      // The thread of the first stop is still in the agent.
      next->in_python = next->in_python || stop_->in_python;
      return present(std::move(*next));
    }
    leave_stop();
    proceed();
  };
  take_turn(task, Throws::refusals);
}

void Process::step(const StepRequest& request) {
  stopped_image();
  // No line is left to stop on in a program that is dying, or in frames that have been unwound.
  const bool can_go_on =
      stop_->outlook == StopInfo::Outlook::goes_on || stop_->outlook == StopInfo::Outlook::may_die;
  if (!can_go_on || !stop_->unwound.empty()) return resume();
  const auto task = [&] {
    if (image_.time_travel.must_replay(request)) return replay(request);
    image_.python.expect_fetch(stop_->in_python);
    if (std::optional<StopInfo> arrival = start_step(image_, request)) {
      arrival->in_python = stop_->in_python;
      return present(std::move(*arrival));
    }
    leave_stop();
    proceed();
  };
  take_turn(task, Throws::refusals);
}

void Process::go_back(const ReverseRequest& request) {
  stopped_image();
  const auto task = [&] {
    const TimeTravel::Move move = image_.time_travel.prepare_to_go_back(*stop_, request);
    leave_stop();
    image_.plant_breakpoints();
    present(move());
  };
  take_turn(task, Throws::refusals);
}

// Goes forwards through a launch's recording, and on from its end.
void Process::replay(const std::optional<StepRequest>& step) {
  const auto move = image_.time_travel.prepare_to_replay(*stop_, step);
  leave_stop();
  image_.plant_breakpoints();
  std::variant<StopInfo, TimeTravel::Live> outcome = move();
  if (auto* stop = std::get_if<StopInfo>(&outcome)) return present(std::move(*stop));
  if (const std::optional<StepRequest>& rest = std::get<TimeTravel::Live>(outcome).step) {
    if (std::optional<StopInfo> arrival = start_step(image_, *rest))
      return present(std::move(*arrival));
  }
  proceed();
}

void Process::pause() {
  if (stop_ || state_ == ProcessState::exited) return;
  const auto task = [&] {
    if (state_ != ProcessState::replacing_image) halt();
    if (auto* earlier = image_.plans.find<PausePlan>()) return earlier->give_up_waiting();
    image_.plans.push(std::make_shared<PausePlan>(image_));
  };
  take_turn(task, Throws::refusals);
}

void Process::peek(const std::function<void()>& look) {
  if (state_ != ProcessState::running || !inferior().backend || is_busy()) return;
  const auto task = [&] {
    halt();
    look();
  };
  take_turn(task, Throws::nothing);
}

void Process::breakpoints_changed() {
  if (state_ != ProcessState::running && state_ != ProcessState::stopped) return;
  const auto task = [&] {
    const bool needs_halt =
        image_.bind_breakpoints() || image_.python.is_behind() || image_.wants_agent();
    if (stop_ && !inferior().backend->can_resume()) return;
    if (stop_) image_.conditions.check(image_.sites, true);
    // No code may run while a GPU's thread is stopped. The next resume catches up.
    if (!needs_halt || (stop_ && !image_.devices.of(stop_->stop.frame.thread).runs_on_host()))
      return;
    halt();
    if (image_.wants_agent()) image_.attachment->load_agent();
    image_.python.deliver_breakpoints(stop_ ? stop_->stop.frame.thread.thread : inferior().id);
  };
  take_turn(task, Throws::nothing);
}

bool Process::has_idle_backend() const {
  return state_ == ProcessState::running && image_.inferior.backend && events_.empty() &&
         !requests_.expects_marker() && !image_.needs_backend();
}

bool Process::try_detach() {
  halt();
  if (std::get<Halt>(events_.front()).kind != Halt::Kind::interrupted) return false;
  events_.pop_front();
  backend_input_.reset();
  image_.detach_backend();
  state_ = ProcessState::running;
  return true;
}

void Process::detach_idle_backend() {
  take_turn([&] { try_detach(); }, Throws::nothing);
}

void Process::release() {
  Backend* backend = inferior().backend.get();
  if (backend == nullptr || !backend->can_resume()) return;
  const auto task = [&] {
    try {
      backend->check_alive();
      if (backend->status() == Backend::Status::replaced) {
        hand_over_backend()->detach();
        return;
      }
      if (state_ != ProcessState::exited || backend->is_running()) halt();
      image_.sites.lift_all();
      // A thread that leaves a Python stop learns by itself that Sonde has gone.
      const bool needs_telling = !stop_ || (!stop_->is_fatal() && !stop_->in_python);
      if (image_.attachment && needs_telling) image_.attachment->dismiss_agent();
      backend_input_.reset();
      image_.detach_backend();
      state_ = ProcessState::exited;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::tracer_lost) throw;
      // The back end's end waits until the process has been repaired.
      backend_input_.reset();
      image_.drop_backend();
      state_ = ProcessState::exited;
      throw;
    }
  };
  take_turn(task, Throws::nothing);
}

std::unique_ptr<Backend> Process::hand_over_backend() {
  state_ = ProcessState::exited;
  backend_input_.reset();
  std::unique_ptr<Backend> backend = image_.drop_backend();
  backend->forget_image();
  return backend;
}

}  // namespace sonde
