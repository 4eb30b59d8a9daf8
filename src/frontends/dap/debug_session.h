#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "frontends/commands/console.h"
#include "frontends/dap/breakpoints.h"
#include "frontends/dap/references.h"
#include "frontends/dap/wire/inbox.h"
#include "frontends/dap/wire/outbox.h"
#include "session/session.h"

namespace sonde::dap {

// A session, and the events that keep the editor's picture of it true.
class DebugSession : private Listener {
 public:
  struct Hooks {
    std::function<std::unique_ptr<Session>(EventLoop&, Listener&)> make_session;
    std::function<void()> flush_output;
    std::function<bool(const Stop&)> before_stop;  // true if it has resumed the program
    std::function<void(int code)> on_end;
  };
  // Sees each stop that ends a step, and returns true if it has stepped on.
  using StepContinuation = std::function<bool(const Stop&)>;
  enum class Feed { modules, sources };

  DebugSession(EventLoop& loop, Inbox& inbox, Outbox& outbox, const Client& client);
  DebugSession(const DebugSession&) = delete;
  DebugSession& operator=(const DebugSession&) = delete;
  ~DebugSession() override;

  // Begins a session, with the breakpoints of the last one, whose program it ends.
  void open(Hooks hooks);
  void close();
  void close_quietly() noexcept;

  [[nodiscard]] Session& session() { return *session_; }
  [[nodiscard]] commands::Console& console() { return *console_; }
  [[nodiscard]] Sources& sources() { return sources_; }
  [[nodiscard]] Breakpoints& breakpoints() { return breakpoints_; }
  [[nodiscard]] StopTracker& stops() { return stops_; }
  [[nodiscard]] References& references() { return references_; }
  [[nodiscard]] ChildSessions& children() { return children_; }
  // The program has ended, or is about to.
  void forget_stops();
  // Kills the program for the user, who then needs no report of the signal.
  void terminate();
  // Tells the editor that the stopped program's values may have changed.
  void invalidate_values(Outbox& outbox);

  // Moves the console's focus if the editor's has moved, so that `up` holds for the next command.
  void select_for_console(const NumberedFrame& frame);
  // What the console's commands have printed since the last call.
  std::string take_console_text() { return std::exchange(console_text_, {}); }

  // Call it once the session has let `process` go. Returns whether all threads of its session
  // now run, which the editor has yet to be told.
  bool note_running(ProcessId process, StepContinuation continuation = {});
  // The same for every process that a command of the console's has let go, and it tells the editor.
  void catch_up_with_console();
  // The editor has a view of this memory, which `invalidate_values` will refresh.
  void note_memory_read(const std::string& reference, std::int64_t end);
  // To the session that shows the process.
  void tell(ProcessId process, const char* event, Json body);
  // Shows the stop again, from another frame or after a jump. `reason` replaces its own.
  void refocus(const FrameRef& frame, const char* reason = nullptr);
  // The same from the innermost frame that is shown.
  void refocus(const ThreadRef& thread, const char* reason = nullptr);

  // The protocol's Modules or Sources. From the first call on, events report the changes.
  Json subscribe(Feed feed);

 private:
  void on_stop(const Stop& told) override;
  void on_exit(const Exit& exit) override;
  void on_breakpoint_changed(const Breakpoint& breakpoint) override;
  void on_breakpoint_removed(BreakpointId id) override;
  void on_log(BreakpointId id, const std::string& message) override;
  void on_notice(const std::string& message) override;
  void on_error(const std::string& message) override;
  void on_failure(const std::string& message, int code) override;
  void on_process(ProcessId id, bool alive) override;

  bool continues_step(const Stop& stop);
  // Runs what the console has queued for this stop. Returns true if that resumes the program.
  bool runs_script(const Stop& stop);
  void invite(ProcessId process);
  void show_process(ProcessId process);
  void show_stop(const Stop& stop);
  void announce(const Stop& stop, const char* reason = nullptr);
  Json list(Feed feed);
  void update_feeds();

  EventLoop& loop_;
  const Client& client_;
  Inbox& inbox_;
  Outbox& outbox_;
  Hooks hooks_;
  ChildSessions children_;
  Sources sources_;
  Breakpoints breakpoints_;
  StopTracker stops_;
  References references_;
  std::map<ProcessId, StepContinuation> continuations_;
  std::map<Feed, std::set<Json>> feeds_;
  std::map<std::string, std::int64_t> memory_views_;  // by reference, how far each has been read
  bool terminating_ = false;
  int selected_frame_ = 0;
  std::string console_text_;
  std::unique_ptr<commands::View> view_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<commands::Console> console_;
};

}  // namespace sonde::dap
