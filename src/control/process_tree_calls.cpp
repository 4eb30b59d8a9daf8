// Takes each agent's request to its process, and decides which new processes are followed.
#include <poll.h>

#include <fmt/format.h>
#include <algorithm>

#include "base/error.h"
#include "control/process_tree.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using agent::Event;

bool starts_program(const AgentCall& call) {
  return call.request.event == Event::started || call.request.event == Event::forked;
}

}  // namespace

void ProcessTree::await_breakpoints() {
  constexpr int tick_milliseconds = 10;
  const auto is_syncing = [](Process& process) {
    return process.state() == ProcessState::running && process.inferior().backend &&
           process.image().python.has_pending_sync();
  };
  for (;;) {
    std::vector<pollfd> sources;
    for (const std::shared_ptr<Process>& each : all()) {
      if (is_syncing(*each)) each->handle_events();
      if (is_syncing(*each)) sources.push_back({each->inferior().backend->fd(), POLLIN, 0});
    }
    if (sources.empty()) return;
    sources.push_back({session_.server.fd(), POLLIN, 0});
    poll(sources.data(), sources.size(), calls_.empty() ? tick_milliseconds : 0);
    serve();
  }
}

// While Sonde waits for a back end, requests wait for the event loop. But the code of an inferior
// call can't go on until it is answered, nor can the processes that it is waiting for.
void ProcessTree::serve_while_waiting() {
  const std::vector<std::shared_ptr<Process>> processes = all();
  const auto is_calling = [](const auto& each) { return each->state() == ProcessState::calling; };
  if (std::ranges::any_of(processes, is_calling)) {
    serve();
    for (const std::shared_ptr<Process>& each : processes) each->handle_events();
    return;
  }
  for (AgentCall& call : session_.server.take_calls()) calls_.push_back(std::move(call));
  if (!calls_.empty()) call_timer_ = session_.loop.after(0ms, [this] { serve(); });
}

void ProcessTree::serve() {
  for (AgentCall& call : session_.server.take_calls()) calls_.push_back(std::move(call));
  // A new program's first word replaces its `Process`, which must not be in use.
  const auto can_dispatch = [&](const AgentCall& call) {
    const auto member = members_.find(call.process);
    return !starts_program(call) || member == members_.end() || !member->second.process ||
           !member->second.process->is_busy();
  };
  for (;;) {
    const auto next = std::ranges::find_if(calls_, can_dispatch);
    if (next == calls_.end()) break;
    AgentCall call = std::move(*next);
    calls_.erase(next);
    const ProcessId caller = call.process;
    try {
      dispatch(std::move(call));
    } catch (const Error& error) {
      // A child may be killed just as it speaks up.
      if (!procfs::has_ended(caller)) session_.notifier.error(error.what());
    }
  }
  if (!calls_.empty()) call_timer_ = session_.loop.after(0ms, [this] { serve(); });
}

void ProcessTree::resume_descendants(ProcessId caller, Clock::time_point since) {
  for (const std::shared_ptr<Process>& process : all()) {
    const ProcessId id = process->inferior().id;
    if (!process->has_untold_stop() || process->is_busy() || members_[id].followed_at < since)
      continue;
    ProcessId ancestor = procfs::parent(id);
    while (ancestor > 1 && ancestor != caller) ancestor = procfs::parent(ancestor);
    if (ancestor != caller) continue;
    const Stop& stop = process->stop()->stop;
    const std::string place = stop.breakpoints.empty()
                                  ? "a stop"
                                  : fmt::format("breakpoint {}", stop.breakpoints.front());
    session_.notifier.notice(
        fmt::format("Process {} went past {}, because the evaluation was waiting.", id, place));
    process->resume();
  }
}

// The nearest one. Shells and launchers' helpers may lie between.
ProcessTree::Member* ProcessTree::followed_ancestor(ProcessId id) {
  for (id = procfs::parent(id); id > 1; id = procfs::parent(id)) {
    const auto member = members_.find(id);
    if (member != members_.end() && member->second.live() != nullptr) return &member->second;
  }
  return nullptr;
}

bool ProcessTree::is_below_python(ProcessId id) {
  while (const Member* ancestor = followed_ancestor(id)) {
    Inferior& inferior = ancestor->process->inferior();
    if (inferior.python() != nullptr) return true;
    if (inferior.id == root_) return false;
    id = inferior.id;
  }
  return true;  // an orphan, whose parent could have been anything
}

// A launcher or a wrapper script has a rank's variables too, and hands the name down.
void ProcessTree::name_rank(ProcessId id, Event event) {
  Member& member = members_[id];
  const RankMark& mark = member.process->inferior().rank_mark;
  member.is_rank = mark.rank.has_value();
  Member* ancestor = mark.rank ? followed_ancestor(id) : nullptr;
  if (ancestor == nullptr) return;
  Inferior& above = ancestor->process->inferior();
  const bool inherited = above.rank_mark.evidence == mark.evidence;
  if (inherited && (event == Event::forked || above.python() != nullptr || !ancestor->is_rank)) {
    member.is_rank = false;
  } else {
    ancestor->is_rank = false;
  }
}

bool ProcessTree::admit(ProcessId id, Event event) {
  if (procfs::has_ended(id)) return false;
  const bool is_new = !members_.contains(id);
  try {
    ProgramImage& image = add_process(id).image();
    const auto parent = members_.find(procfs::parent(id));
    const bool knows_parent = parent != members_.end() && parent->second.process;
    if (event == Event::forked)
      image.clean_after_fork(knows_parent ? &parent->second.process->image() : nullptr);
    // What a wrapper script or mpirun starts is the program that the user meant to debug.
    if (is_new && !follows_children_ && (event == Event::forked || is_below_python(id))) {
      session_.table.remove_sites_in(id);
      members_.erase(id);
      return false;
    }
  } catch (const Error&) {
    if (is_new) members_.erase(id);
    throw;
  }
  if (is_new) {
    follow(id);
    session_.notifier.tell([id](Listener& listener) { listener.on_process(id, true); });
  }
  name_rank(id, event);
  return true;
}

void ProcessTree::dispatch(AgentCall call) {
  const ProcessId id = call.process;
  if (starts_program(call) && members_.contains(id)) {
    drop_process(id);
    session_.table.remove_sites_in(id);
  }
  if (starts_program(call) && !admit(id, call.request.event))
    return call.answer({.dismissed = true});
  const auto member = members_.find(id);
  if (member == members_.end() || !member->second.process) return call.answer({.dismissed = true});
  if (call.request.event == Event::reached) member->second.idle_checks = 0;
  const std::shared_ptr<Process> process = member->second.process;
  const bool owes_pause = std::exchange(member->second.owes_pause, false);
  process->post(std::move(call));
  process->handle_events();
  if (owes_pause) process->pause();
}

}  // namespace sonde
