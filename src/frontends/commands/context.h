// What commands share: the session, the view, the focus and the stops.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontends/commands/view.h"
#include "session/session.h"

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

class Context {
 public:
  Context(Session& session, View& view, std::function<void()> before_running)
      : session_(session), view_(view), before_running_(std::move(before_running)) {}

  [[nodiscard]] Session& session() const { return session_; }
  [[nodiscard]] View& view() const { return view_; }

  void prepare_to_run() const {
    if (before_running_) before_running_();
  }
  void note_stop(const Stop& stop);
  void note_running(ProcessId process);
  void show_stop(ProcessId process);
  void announce_stops();
  void show_where_all_stand();
  [[nodiscard]] std::optional<Stop> stop_of(ProcessId process) const;
  [[nodiscard]] std::optional<Stop> unseen_stop() const;

  [[nodiscard]] const std::optional<FrameRef>& focus_if_stopped() const { return focus_; }
  // Throws while the program runs.
  [[nodiscard]] FrameRef focus() const;
  void set_focus(const std::optional<FrameRef>& frame);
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
  std::optional<ListPosition>& listed() { return listed_; }

 private:
  struct Stopped {
    Stop stop;
    bool announced = false;
  };

  std::string describe(const Stop& stop) const;
  void show_displays(FrameKind kind);

  Session& session_;
  View& view_;
  std::function<void()> before_running_;
  std::list<Stopped> stopped_;  // oldest first
  std::map<ProcessId, std::list<Stopped>::iterator> stops_by_process_;
  std::optional<FrameRef> focus_;
  ProcessId process_ = 0;
  std::vector<Display> displays_;
  std::optional<ListPosition> listed_;
};

}  // namespace sonde::commands
