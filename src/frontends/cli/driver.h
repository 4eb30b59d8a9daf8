// Drives one session from the terminal: whose turn it is, which stop is shown, and when to leave.
#pragma once

#include <unistd.h>

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/launch/entry.h"
#include "frontends/cli/input.h"
#include "frontends/cli/interrupts.h"
#include "frontends/cli/sarif.h"
#include "frontends/cli/screen.h"
#include "frontends/cli/stop_barrier.h"
#include "frontends/cli/terminal.h"
#include "frontends/commands/console.h"
#include "hangs/hang_watch.h"
#include "session/session.h"
#include "supervisor/supervisor.h"

namespace sonde::cli {

struct SessionOptions {
  Program program;
  std::vector<Redirection> redirections;
  std::vector<BreakpointRequest> breakpoints;
  std::vector<std::string> commands;  // from -x
  std::vector<std::string> init_files;
  std::vector<SetupCommand> setup;
  bool batch = false;
  bool keep_going = false;            // past a check's reports
  std::optional<std::string> report;  // where to write SARIF
  bool can_restart = false;
  bool always_stops_on_entry = false;  // and not just for want of a breakpoint
  std::optional<ProcessId> attach_to;  // instead of `program`
  std::optional<std::chrono::milliseconds> hang_after;
  std::string save_core;  // where, on a crash or a hang
  std::function<std::unique_ptr<Session>(EventLoop&, Listener&)> make_session = Session::create;
};

class Driver : private Listener {
 public:
  Driver(const SessionOptions& options, commands::View& view, Screen& screen);

  // Returns the exit status.
  int run();

 private:
  void on_stop(const Stop& stop) override;
  void on_exit(const Exit& exit) override;
  void on_breakpoint_changed(const Breakpoint& breakpoint) override;
  void on_breakpoint_removed(BreakpointId id) override;
  void on_log(BreakpointId id, const std::string& message) override;
  void on_notice(const std::string& message) override;
  void on_warning(const Warning& warning) override;
  void on_error(const std::string& message) override;
  void on_failure(const std::string& message, int code) override;
  void on_process(ProcessId id, bool alive) override;

  ProcessId launch(Program program);
  int serve();
  void watch_for_hangs();
  void warn_of_library_match(const Breakpoint& breakpoint);
  [[nodiscard]] bool has_lasting_breakpoint() const;
  [[nodiscard]] bool has_turn() const;
  [[nodiscard]] const Stop* waiting_stop() const;
  void show(ProcessId process);
  void await(ProcessId process);
  void end_barrier();
  void pause();
  void take_terminal();
  void set_up_gdb(const FrameRef& frame);

  void take_turn();
  void prompt();
  std::unique_ptr<Input> make_input();
  void wait_for_terminal();
  void execute(const std::string& line);
  void end_block();
  void carry_out(const std::function<commands::Outcome()>& command);
  void let_batch_run_on();
  [[nodiscard]] const CheckReport* report_in_focus() const;
  void add_to_sarif(Stop stop);
  void resume(ProcessId process);
  void interrupt();
  void let_go();
  void quit();
  void restart();
  void launch_again();
  void save_core(const FrameRef& frame);

  const SessionOptions& options_;
  commands::View& view_;
  Screen& screen_;
  // In this order, the program has gone before the terminal is restored.
  Terminal terminal_;
  EventLoop loop_;
  Interrupts interrupts_;
  std::unique_ptr<Session> session_;
  StopTracker stops_;
  commands::Console console_;
  std::unique_ptr<Input> input_;
  std::vector<EventLoop::Subscription> signals_;
  supervisor::JobEvents job_events_;
  bool had_terminal_ = isatty(STDIN_FILENO) == 1;

  ProcessId program_ = 0;
  std::deque<std::string> script_;
  std::vector<SetupCommand> setup_;
  commands::Outcome last_;
  bool reading_ = false;
  bool has_had_input_ = false;
  bool line_abandoned_ = false;
  bool in_background_ = false;  // the program runs, and the prompt stays
  bool running_on_ = false;     // a batch's commands are used up
  bool detached_ = false;
  int cores_saved_ = 0;
  StopReason last_reason_ = StopReason::entry;
  std::optional<SarifFile> sarif_;
  std::optional<HangWatch> hang_watch_;
  std::optional<Hang> hang_;  // until the pause has come
  bool quitting_ = false;
  bool restarting_ = false;  // while `quitting_`
  std::optional<int> status_;

  // While a process steps, the stops of the others wait, but only for a time, since the step may
  // need those processes to run.
  ProcessId awaited_ = 0;
  EventLoop::Subscription await_timer_;
  StopBarrier barrier_{loop_};
  EventLoop::Subscription announcement_;

  std::set<BreakpointId> announced_;  // as bound
  std::set<BreakpointId> library_matches_;
  std::vector<Breakpoint> removed_unbound_;
};

}  // namespace sonde::cli
