#include "frontends/dap/breakpoints.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"

namespace sonde::dap {
namespace {

auto place_of(const BreakpointRequest& request) {
  const Location& at = request.location;
  return std::tie(at.kind, at.file, at.line, at.name, at.address, at.caught, request.access,
                  request.enabled);
}

auto terms_of(const BreakpointRequest& request) {
  return std::tie(request.condition, request.hit_condition, request.log_message);
}

Json refused(int id, const std::string& why) {
  return {{"id", id}, {"verified", false}, {"reason", "failed"}, {"message", why}};
}

// The session may have removed the breakpoint already, with its event still queued.
void remove_from(Session& session, BreakpointId id) {
  const std::vector<Breakpoint> all = session.breakpoints();
  if (std::ranges::find(all, id, &Breakpoint::id) != all.end()) session.remove_breakpoint(id);
}

}  // namespace

bool is_filter(const Location& location) {
  return location.kind == Location::Kind::exception ||
         location.kind == Location::Kind::kernel_launch;
}

Json Breakpoints::describe(const Entry& entry, const Breakpoint& breakpoint) {
  if (!breakpoint.request.enabled) return refused(entry.id, "Disabled in the console.");
  Json state = {{"id", entry.id}, {"verified", !breakpoint.sites.empty()}};
  const Location& asked = entry.asked.location;
  if (is_filter(asked)) return {{"id", entry.id}, {"verified", true}};
  if (asked.kind == Location::Kind::line) state["line"] = sources_.to_editor(asked.line);
  if (breakpoint.sites.empty()) {
    state["reason"] = "pending";
    state["message"] = breakpoint.why_pending;
    return state;
  }
  const Site& site = breakpoint.sites.front();
  if (!site.file.empty()) {
    state["source"] = sources_.describe(site.file);
    state["line"] = sources_.to_editor(site.line);
  }
  if (asked.kind == Location::Kind::address) {
    state["instructionReference"] = memory_reference(site.address);
  }
  return state;
}

void Breakpoints::insert(Session& session, Entry& entry, const Requested& wanted) {
  entry.asked = wanted.request;
  // A hit count starts again when the breakpoint is edited; the old one may be past it for good.
  const bool can_add = wanted.refusal.empty();
  if (can_add && !wanted.request.hit_condition.empty())
    remove_from(session, std::exchange(entry.session_id, 0));
  try {
    if (entry.session_id == 0 && !wanted.refusal.empty())
      throw Error(ErrorCode::usage, wanted.refusal);
    const Breakpoint breakpoint = entry.session_id == 0
                                      ? session.add_breakpoint(wanted.request, wanted.frame)
                                      : session.change_breakpoint(entry.session_id, wanted.request);
    entry.session_id = breakpoint.id;
    entry.shown = describe(entry, breakpoint);
  } catch (const Error& error) {
    // It must not go on stopping on its old terms.
    remove_from(session, std::exchange(entry.session_id, 0));
    entry.shown = refused(entry.id, error.what());
  }
}

Json Breakpoints::replace(Session& session, const std::string& group,
                          const std::vector<Requested>& requested) {
  std::vector<Entry*> kept;
  const auto is_spare = [&](const Entry& entry) {
    return entry.group == group && std::ranges::find(kept, &entry) == kept.end();
  };
  for (const Requested& wanted : requested) {
    const auto same = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return place_of(entry.asked) == place_of(wanted.request) && is_spare(entry);
    });
    kept.push_back(same != entries_.end() ? &*same
                                          : &entries_.emplace_back(Entry{next_id_++, group}));
  }
  // First make room: there are only four watchpoints.
  entries_.remove_if([&](const Entry& entry) {
    if (is_spare(entry)) remove_from(session, entry.session_id);
    return is_spare(entry);
  });
  Json states = Json::array();
  for (std::size_t i = 0; i < requested.size(); ++i) {
    Entry& entry = *kept[i];
    if (entry.session_id == 0 || terms_of(entry.asked) != terms_of(requested[i].request)) {
      insert(session, entry, requested[i]);
    }
    states.push_back(entry.shown);
  }
  return states;
}

void Breakpoints::show(Entry& entry, Json state) {
  if (state == entry.shown) return;
  entry.shown = std::move(state);
  children_.broadcast("breakpoint", {{"reason", "changed"}, {"breakpoint", entry.shown}});
}

// An editor takes a breakpoint that it did not make for one on a line. It lists that line when it
// next sets the file's breakpoints, or leaves it out once the user has removed it.
void Breakpoints::announce(const Breakpoint& breakpoint) {
  Location place = breakpoint.request.location;
  if (place.kind != Location::Kind::line && place.kind != Location::Kind::function) return;
  if (!breakpoint.sites.empty()) {
    place = {.file = breakpoint.sites.front().file, .line = breakpoint.sites.front().line};
  }
  if (!place.file.starts_with('/')) return;
  const Json source = sources_.describe(place.file);
  place.file = sources_.file_of(Arguments(source));
  Entry& entry = entries_.emplace_back(Entry{next_id_++, place.file, {place}, breakpoint.id});
  entry.shown = describe(entry, breakpoint);
  entry.shown["source"] = source;
  entry.shown["line"] = sources_.to_editor(place.line);
  outbox_.event("breakpoint", {{"reason", "new"}, {"breakpoint", entry.shown}});
  entry.shown = describe(entry, breakpoint);
}

void Breakpoints::note_changed(const Breakpoint& breakpoint) {
  const auto entry = std::ranges::find(entries_, breakpoint.id, &Entry::session_id);
  if (entry == entries_.end()) {
    announce(breakpoint);
  } else {
    show(*entry, describe(*entry, breakpoint));
  }
}

void Breakpoints::note_removed(BreakpointId id) {
  const auto entry = std::ranges::find(entries_, id, &Entry::session_id);
  if (entry == entries_.end()) return;
  outbox_.event("breakpoint", {{"reason", "removed"}, {"breakpoint", entry->shown}});
  entries_.erase(entry);
}

void Breakpoints::catch_up(Session& session) {
  const std::vector<Breakpoint> now = session.breakpoints();
  std::vector<BreakpointId> gone;
  for (const Entry& entry : entries_) {
    if (entry.session_id != 0 &&
        std::ranges::find(now, entry.session_id, &Breakpoint::id) == now.end()) {
      gone.push_back(entry.session_id);
    }
  }
  for (const BreakpointId id : gone) note_removed(id);
  for (const Breakpoint& breakpoint : now) note_changed(breakpoint);
}

void Breakpoints::carry_over(Session& session, const std::vector<Breakpoint>& earlier) {
  std::map<BreakpointId, Breakpoint> session_id;
  for (const Breakpoint& old : earlier) {
    if (!outlives_program(old.request.location)) continue;
    session_id[old.id] = session.add_breakpoint(old.request, std::nullopt);
  }
  for (Entry& entry : entries_) {
    if (entry.session_id == 0) continue;
    const auto anew = session_id.find(std::exchange(entry.session_id, 0));
    if (anew == session_id.end()) {
      show(entry, refused(entry.id, "Its address belonged to the last run. Set it again."));
    } else {
      entry.session_id = anew->second.id;
      show(entry, describe(entry, anew->second));
    }
  }
}

std::vector<int> Breakpoints::ids_of(const std::vector<BreakpointId>& session_id) const {
  std::vector<int> ids;
  for (const Entry& entry : entries_) {
    if (std::ranges::find(session_id, entry.session_id) != session_id.end())
      ids.push_back(entry.id);
  }
  return ids;
}

std::optional<Location::Kind> Breakpoints::kind_of(BreakpointId session_id) const {
  const auto entry = std::ranges::find(entries_, session_id, &Entry::session_id);
  return entry == entries_.end() ? std::nullopt : std::optional(entry->asked.location.kind);
}

}  // namespace sonde::dap
