// What commands share: the session, the view, and the stops with the focus.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontends/commands/history.h"
#include "frontends/commands/script.h"
#include "frontends/commands/view.h"
#include "session/session.h"
#include "session/stop_tracker.h"

namespace sonde::commands {

struct Display {
  int number = 0;
  std::string expression;
  FrameKind kind = FrameKind::native;  // it is shown in frames of this kind only
};

// The lines that `list` showed last.
struct ListPosition {
  std::string file;
  int first = 0;
  int last = 0;
};

class CommandContext {
 public:
  CommandContext(Session& session, StopTracker& stops, View& view,
                 std::function<void()> before_running)
      : session_(session), stops_(stops), view_(view), before_running_(std::move(before_running)) {}

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] StopTracker& stops() const { return stops_; }
  [[nodiscard]] View& view() const { return view_; }

  void prepare_to_run() const {
    if (before_running_) before_running_();
  }
  void show_stop(ProcessId process);
  void announce_stops();
  void show_all_stops();

  // Throws while the program runs.
  [[nodiscard]] FrameRef focus() const;
  // The process that has the focus or had it last, else the first.
  [[nodiscard]] ProcessId process() const;
  void select_process(ProcessId process);

  // Of the focused thread.
  [[nodiscard]] Stack stack() const;
  [[nodiscard]] Frame frame() const;
  // The file that a bare line number means; empty if there is none.
  [[nodiscard]] std::string current_file() const;
  // Both move the focus and show where it is.
  void select_frame(std::size_t index);
  void select_thread(const ThreadRef& thread);

  std::vector<Display>& displays() { return displays_; }
  Script& script() { return script_; }
  ValueHistory& history() { return history_; }
  // The breakpoint that `advance` has set, until the next stop.
  std::optional<BreakpointId>& advance_target() { return advance_target_; }
  // Forgotten when the focus moves.
  std::optional<ListPosition>& listed();

 private:
  std::string describe(const Stop& stop) const;
  void show_displays(FrameKind kind);

  Session& session_;
  StopTracker& stops_;
  View& view_;
  std::function<void()> before_running_;
  std::vector<Display> displays_;
  Script script_;
  ValueHistory history_;
  std::optional<BreakpointId> advance_target_;
  std::optional<ListPosition> listed_;
  std::uint64_t listed_generation_ = 0;  // of the focus
};

}  // namespace sonde::commands
