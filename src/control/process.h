#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "base/error.h"
#include "control/agent_requests.h"
#include "control/process_state.h"
#include "control/program_image.h"

namespace sonde {

// Decides when one program image runs and stops. It has one state, and one queue of events that are
// handled one at a time. Whatever arrives while an event or a request is being handled only joins
// the queue.
//
// A running process halts many times for Sonde's own ends. Each halt is examined, and the process
// then either stops or is resumed.
class Process : public std::enable_shared_from_this<Process> {
 public:
  Process(SessionState& session, std::unique_ptr<Inferior> inferior);

  ProgramImage& image() { return image_; }
  Inferior& inferior() { return image_.inferior; }
  [[nodiscard]] ProcessState state() const { return state_; }
  // Null unless the user sees it as stopped, or it ended at that stop.
  [[nodiscard]] const StopInfo* stop() const { return stop_ ? &*stop_ : nullptr; }
  [[nodiscard]] bool is_stopped() const { return stop_ && state_ != ProcessState::exited; }
  // Whether it is stopped, and the listener has yet to hear of that.
  [[nodiscard]] bool has_untold_stop() const { return untold_stop_ != nullptr; }
  // Whether one of its functions is under way, further up the call stack.
  [[nodiscard]] bool is_busy() const { return is_handling_ || state_ == ProcessState::calling; }
  // Throws unless the process is stopped.
  ProgramImage& stopped_image();

  // Requests. Each throws if it is wrong for the state; what goes wrong in the program, such as its
  // end, reaches the listener instead.

  // Attaches the back end, calls `prepare` on the halted program, and lets it run. With `throws`,
  // any failure is the caller's to report.
  void start(const std::function<void()>& prepare, bool throws);
  // Shows a stop as it is given, such as that of a core.
  void enter_stop(StopInfo info);
  void resume();
  void step(const StepRequest& request);
  void go_back(const ReverseRequest& request);
  void pause();
  // If the process runs under a back end, halts it for the look.
  void peek(const std::function<void()>& look);
  void breakpoints_changed();
  // Detaches the back end if nothing is armed. The agent asks for another when it must.
  [[nodiscard]] bool has_idle_backend() const;
  void detach_idle_backend();
  // Takes out everything of Sonde's, and lets it run untraced for good.
  void release();
  // After an exec: gives up the back end, which is holding the new program.
  std::unique_ptr<Backend> hand_over_backend();

  // Events.

  void post(AgentCall call) { events_.emplace_back(std::move(call)); }
  // The process has ended. If its back end went first, the session fails with that as the cause.
  void note_end();
  // Reads the back end, and handles every event that the state allows.
  void handle_events();

 private:
  struct Wakeup {};
  // Which errors of a task are thrown to its caller. The rest reach the listener.
  enum class Throws { nothing, refusals, everything };
  using Event = std::variant<Halt, AgentCall, Wakeup>;

  // Runs a task as the one thing that the process is doing, and then handles the queue.
  void take_turn(const std::function<void()>& task, Throws throws);
  void report(const Error& error);
  std::optional<Event> next_event();
  void answer_during_call();
  void on_event(const Halt& halt);
  void on_event(AgentCall& call);
  void on_event(Wakeup wakeup);
  void on_exec_event(AgentCall& call);
  void stop_untraced(AgentCall& call);

  void listen_to_backend();
  void schedule_wakeup();
  void handle_events_soon();
  // Freezes the running process. The halt is the next event, so the process goes on by itself.
  void halt();
  // Halts, and detaches unless the halt has a cause of its own.
  bool try_detach();
  void replay(const std::optional<StepRequest>& step);
  void proceed();
  void present(StopInfo info);
  void leave_stop();

  SessionState& session_;
  ProcessState state_ = ProcessState::running;
  std::deque<Event> events_;
  bool is_handling_ = false;
  ProgramImage image_;
  AgentRequests requests_{image_};
  std::optional<StopInfo> stop_;
  std::shared_ptr<Stop> untold_stop_;
  EventLoop::Subscription backend_input_;
  EventLoop::Subscription wakeup_timer_;
};

}  // namespace sonde
