// A process's queue of events.
#include <algorithm>

#include "base/error.h"
#include "base/status.h"
#include "control/plans/call_plan.h"
#include "control/process.h"
#include "control/resume.h"
#include "control/stop_reasons.h"
#include "hangs/snapshot.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

constexpr std::chrono::milliseconds rest_from_thread_news{3};
constexpr std::chrono::milliseconds time_between_agent_loads{100};

// Answering one of these in a call would lose its stop.
bool may_lead_to_stop(agent::Event event) {
  return event == agent::Event::reached || event == agent::Event::raised ||
         event == agent::Event::device || event == agent::Event::crashed ||
         event == agent::Event::launching || event == agent::Event::replacing_image;
}

bool ends_debugging(const Error& error) {
  return error.code() == ErrorCode::program_gone || error.code() == ErrorCode::tracer_lost ||
         error.code() == ErrorCode::attach_denied;
}

class RaisedFlag {
 public:
  explicit RaisedFlag(bool& flag) : flag_(flag) { flag = true; }
  RaisedFlag(const RaisedFlag&) = delete;
  RaisedFlag& operator=(const RaisedFlag&) = delete;
  ~RaisedFlag() { flag_ = false; }

 private:
  bool& flag_;
};

}  // namespace

void Process::take_turn(const std::function<void()>& task, Throws throws) {
  const std::shared_ptr<Process> self = shared_from_this();
  if (is_busy()) throw Error(ErrorCode::wrong_state, "the program is busy with another request");
  const RaisedFlag handling(is_handling_);
  try {
    task();
  } catch (const Error& error) {
    const bool is_refusal = state_ == ProcessState::stopped && !ends_debugging(error);
    if (throws == Throws::everything || (throws == Throws::refusals && is_refusal)) throw;
    report(error);
  }
  while (std::optional<Event> event = next_event()) {
    try {
      std::visit([&](auto& each) { on_event(each); }, *event);
    } catch (const Error& error) {
      report(error);
    }
  }
  schedule_wakeup();
}

void Process::note_end() {
  state_ = ProcessState::exited;
  backend_input_.reset();
  if (!inferior().backend) return;
  try {
    inferior().backend->check_alive();
    if (image_.attachment) image_.attachment->note_exit();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::tracer_lost)
      session_.notifier.fail(error.what(), status_own_failure);
  }
  image_.drop_backend();
}

// For an error that no request is waiting to hear of.
void Process::report(const Error& error) {
  const Backend* backend = inferior().backend.get();
  if (backend != nullptr && backend->status() == Backend::Status::replaced) {
    // The process tree hands that back end on to the new program.
    state_ = ProcessState::replacing_image;
    backend_input_.reset();
    events_.clear();
  } else if (error.code() == ErrorCode::program_gone || procfs::has_ended(inferior().id)) {
    note_end();
  } else if (ends_debugging(error)) {
    state_ = ProcessState::exited;
    backend_input_.reset();
    session_.notifier.fail(error.what(), status_own_failure);
  } else {
    session_.notifier.error(error.what());
    const bool has_halt = !events_.empty() && std::holds_alternative<Halt>(events_.front());
    if (state_ != ProcessState::halted || has_halt) return;
    // Nothing else would resume it, so the user is left in charge.
    image_.traps.lift();
    enter_stop({.stop = {.frame = {{inferior().id, inferior().id}}}});
  }
}

std::optional<Process::Event> Process::next_event() {
  if (state_ == ProcessState::exited) events_.clear();
  if (state_ == ProcessState::stopped) return std::nullopt;
  // Other threads' breakpoints wait only for as long as the step lets them.
  if (state_ == ProcessState::running && !image_.plans.any(&ThreadPlan::holds_other_stops)) {
    for (AgentCall& call : image_.pending.take_calls()) post(std::move(call));
  }
  // The other threads' requests wait for an exec, which will either fail or end those threads.
  const auto next = std::ranges::find_if(events_, [&](const Event& event) {
    const auto* call = std::get_if<AgentCall>(&event);
    return state_ != ProcessState::replacing_image ||
           (call != nullptr && call->request.event == agent::Event::exec_failed);
  });
  if (next == events_.end()) return std::nullopt;
  Event event = std::move(*next);
  events_.erase(next);
  return event;
}

void Process::handle_events() {
  if (state_ == ProcessState::calling) return answer_during_call();
  if (is_busy()) return;
  const auto read_backend = [&] {
    Backend* backend = inferior().backend.get();
    if (backend == nullptr || state_ == ProcessState::exited) return;
    const std::uint64_t threads_before = backend->threads_seen();
    if (const std::optional<Halt> halt = backend->poll_halt()) {
      Halt taken = take_in_halt(image_, *halt);
      state_ = ProcessState::halted;
      events_.emplace_front(std::move(taken));
    } else if (backend->is_running() && backend->threads_seen() != threads_before) {
      // gdb writes three lines for each thread that comes and goes, while the program waits for
      // it. It is quicker at that if they wake nobody.
      backend_input_ = session_.loop.after(rest_from_thread_news, [this] { listen_to_backend(); });
    }
  };
  take_turn(read_backend, Throws::nothing);
}

// A frozen thread's request dates from before the call, and keeps until the call is over.
void Process::answer_during_call() {
  CallPlan& plan = *image_.plans.find<CallPlan>();
  std::erase_if(events_, [&](Event& event) {
    auto* call = std::get_if<AgentCall>(&event);
    if (call == nullptr) return false;
    if (may_lead_to_stop(call->request.event) &&
        inferior().backend->is_frozen(call->request.thread))
      return false;
    plan.answer(*call);
    return true;
  });
}

void Process::handle_events_soon() {
  session_.loop.post([weak = weak_from_this()] {
    if (const std::shared_ptr<Process> self = weak.lock()) self->handle_events();
  });
}

void Process::listen_to_backend() {
  const Backend* backend = inferior().backend.get();
  if (backend == nullptr || backend->fd() < 0) return;
  backend_input_ = session_.loop.on_readable(backend->fd(), [this] { handle_events(); });
}

void Process::schedule_wakeup() {
  std::optional<std::chrono::milliseconds> delay;
  if (image_.wants_agent()) delay = time_between_agent_loads;
  for (const std::shared_ptr<ThreadPlan>& plan : image_.plans.all()) {
    if (const auto own = plan->poll_interval()) delay = std::min(*own, delay.value_or(*own));
  }
  if (!delay || state_ != ProcessState::running) return wakeup_timer_.reset();
  if (wakeup_timer_) return;
  wakeup_timer_ = session_.loop.after(*delay, [this] {
    wakeup_timer_.reset();
    events_.emplace_back(Wakeup{});
    handle_events();
  });
}

void Process::on_event(const Halt& halt) {
  if (std::optional<StopInfo> info = examine_halt(image_, requests_, halt)) {
    present(std::move(*info));
  } else {
    proceed();
  }
}

void Process::on_event(Wakeup /*wakeup*/) {
  if (state_ != ProcessState::running) return;
  bool needs_halt = image_.wants_agent();
  for (const std::shared_ptr<ThreadPlan>& plan : image_.plans.all())
    needs_halt = plan->wants_halt() || needs_halt;
  if (needs_halt) halt();
}

void Process::on_event(AgentCall& call) {
  const agent::Request& request = call.request;
  if (request.event == agent::Event::replacing_image || request.event == agent::Event::exec_failed)
    return on_exec_event(call);
  if (requests_.must_wait(request)) return image_.pending.hold(std::move(call));
  // A forked child is not traced until something needs it, and a GPU does.
  if (request.event == agent::Event::launching && session_.vendor != Vendor::none &&
      !inferior().backend)
    halt();
  AgentRequests::Response response = requests_.respond(request);
  if (request.event == agent::Event::crashed && response.needs_halt && !can_trace_children())
    return stop_untraced(call);
  if (response.needs_halt) halt();
  call.answer(std::move(response.reply));
}

// An exec under a tracer would lose a setuid program its rights, so the back end leaves first. The
// plans stay, in case the exec fails. Watchpoints and stops that are under way can't outlive the
// back end, and so keep it.
void Process::on_exec_event(AgentCall& call) {
  if (call.request.event == agent::Event::exec_failed) {
    if (state_ == ProcessState::replacing_image) state_ = ProcessState::running;
    if (image_.bind_breakpoints() || image_.python.is_behind() || image_.needs_backend()) halt();
  } else if (image_.watchpoints.empty() && !image_.pending.has_stops() &&
             !requests_.expects_marker()) {
    // If another thread's halt has got in first, that comes before the exec.
    if (inferior().backend && !try_detach()) return post(std::move(call));
    state_ = ProcessState::replacing_image;
  }
  call.answer();
}

// Where ptrace is denied, a crash is shown from outside. Its thread waits in the agent's handler.
void Process::stop_untraced(AgentCall& call) {
  const ThreadId thread = call.request.thread;
  image_.pending.hold_for_stop(std::move(call));
  inferior().libraries_changed();
  take_registers(inferior(), {});
  present(requests_.examine_marker(thread).value());
}

}  // namespace sonde
