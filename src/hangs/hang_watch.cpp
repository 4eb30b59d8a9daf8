#include "hangs/hang_watch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "hangs/dump.h"
#include "hangs/family.h"
#include "hangs/progress.h"
#include "hangs/watched_process.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr int ticks_in_limit = 8;
// A timed wait is waited out if it lasts no more than this many times the limit. The time limit on
// a wait for something else is often only a last resort.
constexpr int limits_for_a_sleep = 30;
constexpr int limits_for_a_timeout = 10;

std::string doing_of(const Dump& dump) {
  const DumpedThread& main = dump.threads.front();
  return (main.activity.starts_with("waits") ? "" : "is ") + main.activity + main.place;
}

// A parent's wait says little without those of the processes below it. `dumps` are of the
// followed ones.
std::string describe_descendants(const Dump& parent, const std::vector<Dump>& dumps) {
  constexpr std::size_t most_tools_read = 8;
  constexpr std::size_t most_told = 6;
  constexpr std::size_t longest_command = 40;
  struct Group {
    std::string first;
    std::string doing;
    std::size_t size = 0;
  };
  std::vector<Group> groups;
  std::size_t tools = 0;
  for (const Descendant& child : descendants_of({parent.process})) {
    const auto followed = std::ranges::find(dumps, child.id, &Dump::process);
    if (followed == dumps.end() && ++tools > most_tools_read) continue;
    try {
      const Dump dump = followed != dumps.end() ? *followed : dump_process(child.id);
      std::string doing = doing_of(dump);
      auto group = std::ranges::find(groups, doing, &Group::doing);
      if (group == groups.end()) {
        std::string name = fmt::format("process {}", child.id);
        if (dump.python.empty()) name += " (" + dump.command.substr(0, longest_command) + ")";
        group = groups.insert(group, {std::move(name), std::move(doing)});
      }
      ++group->size;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended, or may not be read
    }
  }
  std::vector<std::string> parts;
  for (const auto& [first, doing, size] : groups) {
    if (parts.size() == most_told) {
      parts.emplace_back("`sonde dump --tree` shows the rest");
      break;
    }
    parts.push_back(fmt::format("{} {}{}", first, doing,
                                size > 1 ? fmt::format(", like {} more", size - 1) : ""));
  }
  return parts.empty() ? "" : fmt::format(" Below it, {}.", fmt::join(parts, "; "));
}

}  // namespace

HangWatch::HangWatch(EventLoop& loop, ListProcesses processes, std::chrono::milliseconds limit,
                     Report report)
    : loop_(loop), processes_(std::move(processes)), limit_(limit), report_(std::move(report)) {
  tick();
}

HangWatch::~HangWatch() = default;

bool HangWatch::has_advanced() {
  std::vector<ProcessId> ids;
  bool advanced = false;
  for (const ProcessInfo& process : processes_()) {
    ids.push_back(process.id);
    std::unique_ptr<WatchedProcess>& watched = watched_[process.id];
    if (!watched) watched = std::make_unique<WatchedProcess>(process.id);
    advanced = process.stopped || watched->has_advanced() || advanced;
  }
  std::erase_if(watched_,
                [&](const auto& each) { return std::ranges::count(ids, each.first) == 0; });
  // A compiler or another tool that the program waits for.
  std::chrono::nanoseconds others{};
  for (const Descendant& child : descendants_of(ids)) {
    if (watched_.contains(child.id)) continue;
    for (const ThreadId thread : procfs::threads(child.id))
      others += procfs::cpu_time(child.id, thread);
  }
  return std::exchange(others_time_, others) != others || advanced || ids.empty();
}

std::optional<std::size_t> HangWatch::sample(ProcessId process, ThreadId thread) {
  if (procfs::tracer(process) != 0 && sample_traced) return sample_traced(process, thread);
  return sample_untraced(process, thread);
}

HangWatch::Clock::time_point HangWatch::end_of_timed_waits() {
  Clock::time_point end;
  const auto consider = [&](const Sleepers& sleepers, bool is_rank) {
    for (const auto& [thread, sleep] : sleepers.all()) {
      // A rank's timeout is that of a collective.
      const int limits = sleep.is_plain() ? limits_for_a_sleep : is_rank ? 0 : limits_for_a_timeout;
      if (sleep.timeout && *sleep.timeout <= limits * limit_)
        end = std::max(end, sleep.since + *sleep.timeout);
    }
  };
  std::vector<ProcessId> ids;
  for (const ProcessInfo& process : processes_()) {
    ids.push_back(process.id);
    if (watched_.contains(process.id)) consider(watched_[process.id]->sleepers(), process.is_rank);
  }
  for (const Descendant& child : descendants_of(ids)) {
    if (watched_.contains(child.id)) continue;
    try {
      Sleepers sleepers;
      sleepers.look(child.id, ProcessMemory(child.id));
      consider(sleepers, true);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has ended, or may not be read
    }
  }
  return end;
}

// A heartbeat thread keeps the process advancing, but threads that wait in a cycle stay there.
std::optional<Stall> HangWatch::find_hidden_deadlock() {
  if (Clock::now() < searched_at_ + limit_ / 2) return std::nullopt;
  for (const ProcessInfo& process : processes_()) {
    const auto watched = watched_.find(process.id);
    if (process.stopped || watched == watched_.end()) continue;
    const std::vector<ThreadId> stuck = watched->second->new_long_waits(limit_);
    if (stuck.empty()) continue;
    searched_at_ = Clock::now();
    watched->second->sleepers().note_pause();
    const Dump dump =
        dump_process(process.id, {.spinning = std::vector<ThreadId>{}, .stuck = stuck});
    const auto cycle = std::ranges::find_if(dump.diagnoses, &Diagnosis::is_cycle);
    if (cycle != dump.diagnoses.end())
      return Stall{process.id, cycle->message, true, stacks_of({dump})};
  }
  return std::nullopt;
}

std::optional<Stall> HangWatch::judge() {
  Stall stall;
  std::vector<Dump> dumps;
  for (const ProcessInfo& process : processes_()) {
    const auto watched = watched_.find(process.id);
    if (watched == watched_.end()) return std::nullopt;
    std::vector<ThreadId> spinning;
    std::vector<ThreadId> busy = watched->second->computing_threads(
        Clock::now() - last_advance_, [&](ThreadId each) { return sample(process.id, each); },
        spinning);
    watched->second->sleepers().note_pause();
    if (!busy.empty() && !process.is_rank) return std::nullopt;
    const Dump& dump = dumps.emplace_back(dump_process(process.id, {.spinning = spinning}));
    // MPI's ranks spin while they wait.
    for (const DumpedThread& thread : dump.threads) {
      if (is_communicating(thread.frames)) std::erase(busy, thread.id);
    }
    if (!busy.empty()) return std::nullopt;
    const bool has_cause = !dump.diagnoses.empty() && (dump.diagnoses.front().kind == "deadlock" ||
                                                       dump.diagnoses.front().kind == "busy-loop");
    if (stall.process != 0 && (stall.is_grave || !has_cause)) continue;
    stall = {process.id,
             dump.diagnoses.empty()
                 ? fmt::format("Thread {} {}.", dump.threads[0].id, doing_of(dump))
                 : dump.diagnoses.front().message,
             has_cause};
  }
  if (!stall.is_grave && !dumps.empty()) stall.cause += describe_descendants(dumps.front(), dumps);
  stall.stacks = stacks_of(dumps);
  return stall;
}

void HangWatch::tick() {
  const auto interval = std::clamp<std::chrono::milliseconds>(limit_ / ticks_in_limit, 10ms, 2s);
  timer_ = loop_.after(interval, [this] { tick(); });
  // Time in which Sonde didn't look, as when the whole job is suspended, doesn't count.
  const Clock::time_point now = Clock::now();
  const Clock::duration unseen = now - std::exchange(last_tick_, now) - 4 * interval;
  if (unseen > Clock::duration{}) last_advance_ = std::min(now, last_advance_ + unseen);
  try {
    const bool advanced = has_advanced();
    std::optional<Stall> stall = find_hidden_deadlock();
    if (advanced) {
      excused_until_.reset();
    } else if (!stall) {
      if (now < last_advance_ + limit_) return;
      if (!excused_until_) excused_until_ = end_of_timed_waits() + limit_ / 2;
      if (now < *excused_until_ && !stalled_) return;
      stall = judge();
    }
    for (const auto& [id, watched] : watched_) watched->start_period();
    if (std::exchange(stalled_, stall.has_value()) || stall) report_(stall);
  } catch (const Error&) {
    watched_.clear();  // a process has just ended
  }
  last_advance_ = last_tick_ = Clock::now();
}

Hang describe_stall(const Stall& stall, std::chrono::milliseconds limit) {
  Hang hang{stall.process, stall.cause};
  const auto is_rank = [](const ProcessStacks& each) { return each.process.is_rank; };
  if (std::ranges::count_if(stall.stacks, is_rank) > 1) {
    if (!stall.is_grave) hang.process = std::ranges::find_if(stall.stacks, is_rank)->process.id;
    hang.description = fmt::format("{}Now {}.", stall.is_grave ? stall.cause + " " : "",
                                   merge_stacks(stall.stacks).summary);
  }
  hang.description.insert(
      0, fmt::format("no progress for {:g} s. ", std::chrono::duration<double>(limit).count()));
  return hang;
}

void mark_as_hang(Stop& stop, std::optional<Hang>& hang) {
  const std::optional<Hang> awaited = std::exchange(hang, std::nullopt);
  if (!awaited || stop.reason != StopReason::pause) return;
  stop.reason = StopReason::hang;
  stop.description = awaited->description;
}

}  // namespace sonde
