// A `Process` on a scripted back end, with the agent's side of each request played by the test.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/process.h"
#include "tests/unit/control/scripted_backend.h"

namespace sonde::test {

class ScriptedProgram final : public Listener, public Connector {
 public:
  // It starts stopped. The breakpoints are on `breakpoint_line`, and on a line of Python.
  ScriptedProgram();

  static constexpr std::size_t breakpoint_line = 2;

  // Null while the process is not traced.
  ScriptedBackend* backend();
  // Whether the thread can run the loop: it is not frozen, and not inside the agent.
  bool is_free(ThreadId thread);
  [[nodiscard]] bool is_in_agent(ThreadId thread) const { return visits_.contains(thread); }
  // The addresses at which memory is not the program's own, the back end's breakpoints aside.
  std::vector<Address> traps();

  // Each of these is one event, and returns once Sonde has dealt with it.

  // Moves the thread on, in the loop or in the agent, if it can move.
  void advance(ThreadId thread);
  void hit_python_breakpoint(ThreadId thread, bool may_wait);
  void start_failing_exec(ThreadId thread);
  void raise_fault(ThreadId thread);
  // Returns the traps that are left in the child.
  std::vector<Address> fork();
  void step(ThreadId thread, StepKind kind);
  void resume();
  void pause();
  void settle();

  Machine machine;
  std::vector<ThreadId> threads;
  std::vector<Stop> stops;
  std::vector<std::string> errors;
  BreakpointId native_breakpoint = 0;
  BreakpointId python_breakpoint = 0;
  EventLoop loop;
  SessionState session{loop, *this};
  std::shared_ptr<Process> process;

 private:
  // A thread's way through the agent.
  struct Visit {
    agent::Event event;
    Descriptor connection;  // until the reply has been read
    Address return_pc = 0;
  };

  std::unique_ptr<Inferior> make_inferior(OverlayMemory::Changes& changes);
  void send(agent::Request request);
  void advance_in_agent(ThreadId thread);

  void attach(ProgramImage& image) override;
  void on_stop(const Stop& stop) override { stops.push_back(stop); }
  void on_error(const std::string& message) override { errors.push_back(message); }
  void on_failure(const std::string& message, int /*code*/) override { errors.push_back(message); }
  void on_exit(const Exit& /*exit*/) override {}
  void on_breakpoint_changed(const Breakpoint& /*breakpoint*/) override {}
  void on_breakpoint_removed(BreakpointId /*id*/) override {}
  void on_log(BreakpointId /*id*/, const std::string& /*message*/) override {}
  void on_notice(const std::string& /*message*/) override {}
  void on_process(ProcessId /*id*/, bool /*alive*/) override {}

  std::map<ThreadId, Visit> visits_;
};

}  // namespace sonde::test
