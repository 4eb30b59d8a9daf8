// One program at a time, driven by calls that wait for their outcome. The prompt's commands do the
// work, and their results are the events of `--json`.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/launch/entry.h"
#include "frontends/commands/console.h"
#include "frontends/mcp/answer.h"
#include "session/session.h"
#include "session/stop_tracker.h"

namespace sonde::mcp {

struct TimeLimit {
  std::chrono::milliseconds length{};
  bool pauses = true;  // a program that has not stopped by then is paused, not left running
};

// "LOCATION [if CONDITION]", or "catch EVENT".
std::vector<BreakpointRequest> parse_breakpoints(const std::vector<std::string>& texts);

class Debugger : private Listener {
 public:
  Debugger(EventLoop& loop, Transport& transport);
  Debugger(const Debugger&) = delete;
  Debugger& operator=(const Debugger&) = delete;
  ~Debugger() override;

  // Launches, attaches or opens a core, and waits for the first stop.
  Answer start(const LaunchEntry& entry, const std::string& input, TimeLimit limit);
  // Runs a command of the prompt. If that lets the program run, it waits for what comes of it.
  Answer execute(const std::string& line, TimeLimit limit);
  // Waits for a stop or the end; with `awaited`, for that process's stop if it comes soon.
  Answer wait(TimeLimit limit, ProcessId awaited = 0);
  // Kills a launched program, lets an attached one go, and forgets the breakpoints.
  Answer end();

  // Runs a command that only looks, and returns its event of that name.
  Json query(const std::string& line, const char* event);
  // Adds the selected frame, with its source and variables.
  void describe_frame(Answer& answer);
  // Adds the program's output, and the events that nothing has asked for.
  void add_news(Answer& answer);
  // Serves the event loop until `done` holds. False if the time ran out or the call was abandoned.
  bool run_until(const std::function<bool()>& done, std::chrono::milliseconds limit);

  // Between programs, this is the session of the next one, which takes breakpoints already.
  Session& session();
  [[nodiscard]] StopTracker& stops() { return stops_; }
  [[nodiscard]] Transport& transport() { return transport_; }
  // Throws unless there is a program, or a core.
  void require_program() const;
  // 0 if there is none that lives.
  [[nodiscard]] ProcessId program() const { return state_ == State::active ? program_ : 0; }

 private:
  enum class State { idle, active, ended };

  void on_stop(const Stop& told) override;
  void on_exit(const Exit& exit) override;
  void on_breakpoint_changed(const Breakpoint& /*breakpoint*/) override {}
  void on_breakpoint_removed(BreakpointId /*id*/) override {}
  void on_log(BreakpointId id, const std::string& message) override;
  void on_notice(const std::string& message) override;
  void on_warning(const Warning& warning) override;
  void on_error(const std::string& message) override;
  void on_failure(const std::string& message, int code) override;
  void on_process(ProcessId id, bool alive) override;

  void use_session(std::unique_ptr<Session> session);
  void record(std::string_view line);
  Json take_event(const char* name);
  Answer report(const Stop* stop);

  EventLoop& loop_;
  Transport& transport_;
  State state_ = State::idle;
  ProcessId program_ = 0;
  std::vector<Json> events_;
  std::size_t dropped_events_ = 0;
  StopTracker stops_;
  std::unique_ptr<commands::View> view_;
  std::unique_ptr<OutputTail> output_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<commands::Console> console_;
};

}  // namespace sonde::mcp
