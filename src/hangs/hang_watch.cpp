#include "hangs/hang_watch.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "hangs/dump.h"
#include "hangs/family.h"
#include "hangs/progress.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr int ticks_in_limit = 8;
constexpr std::size_t frames_in_libc = 8;
// A thread that only polls, or queues for the GIL, takes less of the time than this.
constexpr int busy_share = 25;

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

class HangWatch::Watched {
 public:
  explicit Watched(ProcessId id) : inferior_(id, user_code_) {}

  bool has_advanced() {
    if (inferior_.python() == nullptr || ++ticks_ % ticks_in_limit == 0)
      inferior_.libraries_changed();
    const std::string io = read_file(fmt::format("/proc/{}/io", inferior_.id)).value_or("");
    const std::string pulse =
        fmt::format("{} {}", python_digest(inferior_), io.substr(0, io.find("syscr")));
    bool advanced = std::exchange(pulse_, pulse) != pulse;
    for (const ThreadId thread : procfs::threads(inferior_.id)) {
      const std::optional<std::size_t> own = sleeper_digest(thread);
      if (own && std::exchange(sleepers_[thread], *own) != *own) advanced = true;
    }
    return advanced;
  }

  void start_period() {
    times_.clear();
    for (const ThreadId thread : procfs::threads(inferior_.id))
      times_[thread] = procfs::cpu_time(inferior_.id, thread);
  }

  // Native code can work for long with no sign of it in Python.
  std::vector<ThreadId> computing_threads(std::chrono::nanoseconds period) {
    std::vector<ThreadId> threads = procfs::threads(inferior_.id);
    std::erase_if(threads, [&](ThreadId thread) {
      // On a crowded machine, one that is ready to run may have had little time.
      const bool is_busy =
          (procfs::cpu_time(inferior_.id, thread) - times_[thread]) * busy_share > period ||
          !registers_of_sleeper(inferior_.id, thread);
      return !is_busy || is_spinning(inferior_, thread, [&](ThreadId each) {
        return sample_untraced(inferior_, each);
      });
    });
    return threads;
  }

 private:
  // Of the frame that called libc, if that is not the interpreter's or a runtime's.
  std::optional<std::size_t> sleeper_digest(ThreadId thread) {
    const std::optional<ThreadRegisters> image = registers_of_sleeper(inferior_.id, thread);
    if (!image || image->system_call < 0) return std::nullopt;
    for (const MachineFrame& frame :
         unwind(inferior_.memory, inferior_.modules(), image->general, frames_in_libc)) {
      const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
      if (owner.empty()) return native_digest(inferior_.memory, frame.registers);
      if (owner != "libc") break;
    }
    return std::nullopt;
  }

  UserCode user_code_;
  Inferior inferior_;
  int ticks_ = 0;
  std::string pulse_;
  std::map<ThreadId, std::size_t> sleepers_;
  std::map<ThreadId, std::chrono::nanoseconds> times_;
};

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
    std::unique_ptr<Watched>& watched = watched_[process.id];
    if (!watched) watched = std::make_unique<Watched>(process.id);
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

std::optional<Stall> HangWatch::judge() {
  Stall stall;
  std::vector<Dump> dumps;
  for (const ProcessInfo& process : processes_()) {
    const auto watched = watched_.find(process.id);
    if (watched == watched_.end()) return std::nullopt;
    std::vector<ThreadId> busy = watched->second->computing_threads(Clock::now() - last_advance_);
    if (!busy.empty() && !process.is_rank) return std::nullopt;
    const Dump& dump = dumps.emplace_back(dump_process(process.id));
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
  timer_ = loop_.after(std::clamp<std::chrono::milliseconds>(limit_ / ticks_in_limit, 10ms, 2s),
                       [this] { tick(); });
  std::optional<Stall> stall;
  try {
    if (!has_advanced()) {
      if (Clock::now() < last_advance_ + limit_) return;
      stall = judge();
    }
    for (const auto& [id, watched] : watched_) watched->start_period();
    if (std::exchange(stalled_, stall.has_value()) || stall) report_(stall);
  } catch (const Error&) {
    watched_.clear();  // a process has just ended
  }
  last_advance_ = Clock::now();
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
