#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "frontends/dap/child_sessions.h"
#include "frontends/dap/sources.h"
#include "frontends/dap/wire/outbox.h"
#include "session/session.h"

namespace sonde::dap {

// Whether the breakpoint is on a kind of event, and so has no place to bind to.
bool is_filter(const Location& location);

// The editor's breakpoints, kept in step with the session's. Their ids outlive a restart.
// Child sessions share them: an editor tells each of its sessions of every change.
class Breakpoints {
 public:
  struct Requested {
    BreakpointRequest request;
    std::optional<FrameRef> frame;  // for a watchpoint
    std::string refusal;            // why it can't be had, if that is known already
  };

  Breakpoints(Outbox& outbox, const ChildSessions& children, Sources& sources)
      : outbox_(outbox), children_(children), sources_(sources) {}

  // An editor sets a whole group at once: one file's breakpoints, or all of one other kind.
  // Those that stay keep their counts. Returns the protocol's Breakpoint for each one.
  Json replace(Session& session, const std::string& group, const std::vector<Requested>& requested);

  // These tell the editor what has changed.
  void note_changed(const Breakpoint& breakpoint);
  void note_removed(BreakpointId id);
  // After a console command, which may have changed the session's list.
  void catch_up(Session& session);
  // Sets in a new session what the last one had.
  void carry_over(Session& session, const std::vector<Breakpoint>& earlier);

  // The editor's ids for the session's.
  [[nodiscard]] std::vector<int> ids_of(const std::vector<BreakpointId>& session_id) const;
  [[nodiscard]] std::optional<Location::Kind> kind_of(BreakpointId session_id) const;

 private:
  struct Entry {
    int id = 0;
    std::string group;
    BreakpointRequest asked;      // as the editor has it
    BreakpointId session_id = 0;  // 0 if the session refused it
    Json shown;
  };

  Json describe(const Entry& entry, const Breakpoint& breakpoint);
  void insert(Session& session, Entry& entry, const Requested& wanted);
  void show(Entry& entry, Json state);
  void announce(const Breakpoint& breakpoint);

  Outbox& outbox_;
  const ChildSessions& children_;
  Sources& sources_;
  std::list<Entry> entries_;
  int next_id_ = 1;
};

}  // namespace sonde::dap
