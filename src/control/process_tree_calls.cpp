// Takes each agent's request to its process, and decides which new processes are followed.
#include <poll.h>

#include <algorithm>

#include "base/error.h"
#include "control/process_tree.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using agent::Event;

}  // namespace

void ProcessTree::await_breakpoints() {
  constexpr int tick_milliseconds = 10;
  for (;;) {
    std::vector<pollfd> sources;
    for (const std::shared_ptr<Process>& each : all()) {
      if (each->is_taking_breakpoints()) each->guarded([&] { each->read_tracer(); });
      if (each->is_taking_breakpoints())
        sources.push_back({each->inferior().tracer->client().fd(), POLLIN, 0});
    }
    if (sources.empty()) return;
    sources.push_back({context_.server.fd(), POLLIN, 0});
    poll(sources.data(), sources.size(), calls_.empty() ? tick_milliseconds : 0);
    collect_calls();
    dispatch_calls();
  }
}

// This also runs while Sonde waits for a gdb, and then most requests must wait for the event loop.
// But code that runs for an evaluation can't go on until it is answered, nor can its children.
void ProcessTree::collect_calls() {
  for (AgentCall& call : context_.server.take_calls()) calls_.push_back(std::move(call));
  if (std::ranges::any_of(all(), &Process::is_on_excursion)) {
    dispatch_calls();
  } else if (!calls_.empty()) {
    call_timer_ = context_.loop.after(0ms, [this] { dispatch_calls(); });
  }
}

void ProcessTree::dispatch_calls() {
  while (!calls_.empty()) {
    AgentCall call = std::move(calls_.front());
    calls_.pop_front();
    const ProcessId caller = call.process;
    try {
      dispatch(std::move(call));
    } catch (const Error& error) {
      // A child may be killed just as it speaks up.
      if (!procfs::has_ended(caller)) context_.error(error.what());
    }
  }
}

// The nearest one. Shells and launchers' helpers may lie between.
ProcessTree::Member* ProcessTree::followed_ancestor(ProcessId id) {
  for (id = procfs::parent(id); id > 1; id = procfs::parent(id)) {
    const auto member = members_.find(id);
    if (member != members_.end() && member->second.image) return &member->second;
  }
  return nullptr;
}

bool ProcessTree::is_below_python(ProcessId id) {
  while (const Member* ancestor = followed_ancestor(id)) {
    Inferior& inferior = ancestor->image->inferior();
    if (inferior.python() != nullptr) return true;
    if (inferior.id == root_) return false;
    id = inferior.id;
  }
  return true;  // an orphan, whose parent could have been anything
}

// A launcher or a wrapper script has a rank's variables too, and hands the name down.
void ProcessTree::name_rank(ProcessId id, Event event) {
  Member& member = members_[id];
  const RankMark& mark = member.image->inferior().rank_mark;
  member.is_rank = mark.rank.has_value();
  Member* ancestor = mark.rank ? followed_ancestor(id) : nullptr;
  if (ancestor == nullptr) return;
  Inferior& above = ancestor->image->inferior();
  const bool inherited = above.rank_mark.evidence == mark.evidence;
  if (inherited && (event == Event::forked || above.python() != nullptr || !ancestor->is_rank)) {
    member.is_rank = false;
  } else {
    ancestor->is_rank = false;
  }
}

bool ProcessTree::admit(ProcessId id, Event event) {
  if (procfs::has_ended(id)) return false;
  auto image = std::make_shared<Process>(context_, id);
  if (event == Event::forked) {
    const auto parent = members_.find(procfs::parent(id));
    image->clean_after_fork(parent != members_.end() ? parent->second.image.get() : nullptr);
  }
  if (!members_.contains(id)) {
    // What a wrapper script or mpirun starts is the program that the user meant to debug.
    if (!follows_children_ && (event == Event::forked || is_below_python(id))) {
      context_.table.remove_sites_in(id);
      return false;
    }
    follow(id);
    context_.tell([id](Listener& listener) { listener.on_process(id, true); });
  }
  members_[id].image = std::move(image);
  name_rank(id, event);
  return true;
}

void ProcessTree::dispatch(AgentCall call) {
  const ProcessId id = call.process;
  const Event event = call.request.event;
  const bool is_new_image = event == Event::started || event == Event::forked;
  const bool is_member = members_.contains(id);
  if (is_member && (event == Event::replacing_image || is_new_image)) {
    drop_image(id);
    context_.table.remove_sites_in(id);
  }
  if (is_new_image && !admit(id, event)) {
    call.answer({.dismissed = true});
    return;
  }
  if (is_member && event == Event::reached) members_[id].idle_rounds = 0;
  const std::shared_ptr<Process> image = members_.contains(id) ? members_[id].image : nullptr;
  if (image) {
    image->guarded([&] { image->serve(std::move(call)); });
  } else {
    call.answer({.dismissed = event != Event::replacing_image});
  }
}

}  // namespace sonde
