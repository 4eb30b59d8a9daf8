#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent_link/python_link.h"
#include "breakpoints/hits.h"
#include "breakpoints/native_conditions.h"
#include "breakpoints/sites.h"
#include "breakpoints/watchpoints.h"
#include "control/attach/attachment.h"
#include "control/inferior_call.h"
#include "control/session_state.h"
#include "control/stepping/stepper.h"
#include "control/stepping/traps.h"
#include "device/gpu/gpu_device.h"
#include "inferior/inferior.h"
#include "inspect/inspector.h"

namespace sonde {

// The run control of one program image. The user sees it running or stopped. While it runs, it
// halts many times for Sonde's own ends: each halt is examined, and then either presented as a stop
// or followed by `proceed`.
//
// process.cpp has the requests and the running, process_halts.cpp examines gdb's halts, and
// process_calls.cpp answers the agent.
class Process : public std::enable_shared_from_this<Process> {
 public:
  Process(SessionState& context, ProcessId id);

  Inferior& inferior() { return inferior_; }
  [[nodiscard]] bool is_stopped() const { return stopped_.has_value(); }
  [[nodiscard]] bool is_on_excursion() const { return excursions_.under_way(); }
  // The status that a fault or crash has given it, if it is stopped at one or was ended for one.
  [[nodiscard]] std::optional<int> doom() const { return doom_; }
  [[nodiscard]] bool has_kernel_faulted() const { return ends_when_resumed_; }

  // For a program that can't take the agent, and was stopped before its first instruction.
  void start_traced();
  // For one that Sonde did not start. A stop follows, if it is wanted.
  void start_attached(bool after_exec, bool wants_stop);
  Attachment* attachment() { return attachment_.get(); }
  // Removes what a forked child has inherited from its parent's debugger.
  void clean_after_fork(const Process* parent);
  void serve(AgentCall call);
  // Takes out everything of Sonde's, and lets it run untraced.
  void release();
  // Whether gdb is attached though nothing is armed. The agent calls for another when it must.
  bool has_idle_tracer();
  void drop_idle_tracer();
  bool keeps_tracer = false;  // as a GPU's debugger must

  void breakpoints_changed();
  // While it is, the running program can still pass a new Python breakpoint.
  [[nodiscard]] bool is_taking_breakpoints() const {
    return !stopped_ && inferior_.tracer && python_.is_on_errand();
  }
  void read_tracer();
  void resume();
  void step(const FrameRef& frame, StepKind kind, int line, const std::string& target = {});
  void pause();

  // Each throws unless the process is stopped.
  Inferior& stopped_inferior();
  Inspector& inspector();
  void add_watchpoint(BreakpointId id, const BreakpointRequest& request, const FrameRef& frame);
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread);
  std::vector<Task> tasks(const ThreadRef& thread);
  std::string source(const FrameRef& frame);
  std::vector<Variable> locals(const FrameRef& frame);

  // Null unless a vendor's gdb is attached.
  GpuControl* gpu();
  [[nodiscard]] bool is_stopped_on_gpu() const;

  // Runs a task that no request is waiting for, and reports what goes wrong.
  void guarded(const std::function<void()>& task);

 private:
  using Clock = std::chrono::steady_clock;
  struct InstructionStep {
    ThreadId thread = 0;
    bool over_calls = false;
    Address pc = 0;
    Address sp = 0;
  };

  void attach();
  void listen_to_tracer();
  void post(void (Process::*task)());
  void after(std::chrono::milliseconds delay, EventLoop::Subscription& timer,
             void (Process::*task)());
  // Halts the process for the task if it is running, and then lets it go on.
  void while_halted(const std::function<void()>& task);
  void leave_stop();
  bool present_held_call();
  void begin_step(const FrameRef& frame, StepKind kind, int line, const std::string& target = {});
  void end_step();
  void proceed();
  bool move_off_breakpoints();
  void run_alone();
  void check_run_alone();
  void give_up_waiting();
  void plan_native_entry();
  [[nodiscard]] bool wants_agent() const {
    return attachment_ && attachment_->lacks_agent() && !doom_ && !context_.table.empty();
  }
  void bring_agent();
  void retry_agent();

  gdb::Halt settle(gdb::Halt halt);
  void handle(const gdb::Halt& halt);
  std::optional<StopInfo> examine(const gdb::Halt& halt);
  std::optional<StopInfo> examine_address(ThreadId thread, Address pc);
  std::optional<StopInfo> examine_step(ThreadId thread, Address pc);
  std::optional<StopInfo> examine_instruction_step(const gdb::Halt& halt);
  std::optional<StopInfo> examine_marker(ThreadId thread);
  std::optional<StopInfo> examine_device_event(ThreadId thread, Address address);
  StopInfo examine_crash(ThreadId thread, const agent::Crash& crash);
  std::optional<StopInfo> examine_pause();
  void wait_for_bytecode(ThreadId thread, std::chrono::nanoseconds used_before,
                         Clock::time_point deadline);
  void catch_launch(ThreadId thread, BreakpointId id);
  void choose_frame(StopInfo& info);
  void present(StopInfo info);

  std::optional<std::string> ask_python(const FrameRef& ref, agent::Job::Kind question,
                                        const std::string& source = {});
  std::string forward_line(const Stop& stop);

  std::optional<StopInfo> examine_gpu(const gdb::Halt& halt);
  void step_on_gpu(const FrameRef& from, StepKind kind, int line);
  void name_launch(Stop& stop);
  void stop_for_sanitizer(AgentCall& call, const launches::LaunchEvent& launch_event);
  void serve_launch(AgentCall& call);

  void serve_waiting_calls();
  void serve_on_excursion(AgentCall& call);
  bool serve_at_any_time(AgentCall& call);
  void serve_arrival(AgentCall call);
  void stop_at_marker(AgentCall& call);

  SessionState& context_;
  Inferior inferior_;
  Excursions excursions_;
  PythonLink python_;
  Sites sites_;
  NativeConditions conditions_;
  Hits hits_;
  Watchpoints watchpoints_;
  Inspector inspector_;
  Traps traps_;
  std::unique_ptr<GpuControl> gpu_;
  EventLoop::Subscription tracer_input_;
  std::unique_ptr<Attachment> attachment_;
  EventLoop::Subscription agent_timer_;

  std::optional<StopInfo> stopped_;
  std::optional<int> doom_;
  bool ends_when_resumed_ = false;
  bool libraries_changed_ = true;
  std::uint64_t table_version_ = 0;
  std::optional<Address> entry_;

  std::unique_ptr<Stepper> stepper_;
  std::optional<InstructionStep> instruction_step_;
  std::optional<BreakpointId> catching_launch_;
  std::optional<Value> returned_;
  std::optional<ThreadId> on_own_trap_;
  bool python_stop_left_ =
      false;  // the thread that is leaving it fetches the configuration by itself
  bool pause_wanted_ = false;
  bool pausing_at_bytecode_ = false;
  EventLoop::Subscription pause_timer_;

  // Other threads' breakpoints wait for a step to end, for as long as it gets on without them.
  std::deque<StopInfo> deferred_;
  std::deque<AgentCall> held_calls_;
  std::vector<AgentCall> shown_calls_;
  bool step_is_overdue_ = false;
  std::optional<Clock::time_point> alone_since_;
  EventLoop::Subscription alone_timer_;
  EventLoop::Subscription held_timer_;

  std::deque<AgentCall> waiting_calls_;  // they came just as the process stopped
  struct Expected {
    agent::Request request;
    std::optional<StopInfo> info;
  };
  std::map<ThreadId, Expected> expected_;  // the threads on their way to the marker
};

}  // namespace sonde
