#include "session/dump/hang_watch.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "session/dump/dump.h"
#include "session/dump/family.h"
#include "session/dump/progress.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr int ticks_in_limit = 8;
constexpr std::size_t frames_in_libc = 8;
// A thread that only polls, or queues for the GIL, takes less of the time than this.
constexpr int busy_share = 25;

}  // namespace

class HangWatch::Watched {
 public:
  explicit Watched(ProcessId id) : debuggee_(id, user_code_) {}

  bool has_advanced() {
    if (debuggee_.python() == nullptr || ++ticks_ % ticks_in_limit == 0)
      debuggee_.libraries_changed();
    const std::string io = read_file(fmt::format("/proc/{}/io", debuggee_.id)).value_or("");
    const std::string pulse =
        fmt::format("{} {}", python_digest(debuggee_), io.substr(0, io.find("syscr")));
    bool advanced = std::exchange(pulse_, pulse) != pulse;
    for (const ThreadId thread : procfs::threads(debuggee_.id)) {
      const std::optional<std::size_t> own = sleeper_digest(thread);
      if (own && std::exchange(sleepers_[thread], *own) != *own) advanced = true;
    }
    return advanced;
  }

  void start_period() {
    times_.clear();
    for (const ThreadId thread : procfs::threads(debuggee_.id))
      times_[thread] = cpu_time(debuggee_.id, thread);
  }

  // Native code can work for long with no sign of it in Python.
  bool is_computing(std::chrono::nanoseconds period) {
    return std::ranges::any_of(procfs::threads(debuggee_.id), [&](ThreadId thread) {
      // On a crowded machine, one that is ready to run may have had little time.
      const bool is_busy =
          (cpu_time(debuggee_.id, thread) - times_[thread]) * busy_share > period ||
          !image_of_sleeper(debuggee_.id, thread);
      return is_busy && !is_spinning(debuggee_, thread, [&](ThreadId each) {
               return sample_untraced(debuggee_, each);
             });
    });
  }

 private:
  // Of the frame that called libc, if that is not the interpreter's or a runtime's.
  std::optional<std::size_t> sleeper_digest(ThreadId thread) {
    const std::optional<ThreadImage> image = image_of_sleeper(debuggee_.id, thread);
    if (!image || image->system_call < 0) return std::nullopt;
    for (const MachineFrame& frame :
         unwind(debuggee_.memory, debuggee_.modules(), image->general, frames_in_libc)) {
      const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
      if (owner.empty()) return native_digest(debuggee_.memory, frame.registers);
      if (owner != "libc") break;
    }
    return std::nullopt;
  }

  UserCode user_code_;
  Debuggee debuggee_;
  int ticks_ = 0;
  std::string pulse_;
  std::map<ThreadId, std::size_t> sleepers_;
  std::map<ThreadId, std::chrono::nanoseconds> times_;
};

HangWatch::HangWatch(EventLoop& loop, Session& session, std::chrono::milliseconds limit,
                     Report report)
    : loop_(loop), session_(session), limit_(limit), report_(std::move(report)) {
  tick();
}

HangWatch::~HangWatch() = default;

bool HangWatch::has_advanced() {
  std::vector<ProcessId> ids;
  bool advanced = false;
  for (const ProcessInfo& process : session_.processes()) {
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
    for (const ThreadId thread : procfs::threads(child.id)) others += cpu_time(child.id, thread);
  }
  return std::exchange(others_time_, others) != others || advanced || ids.empty();
}

void HangWatch::judge() {
  for (const auto& [id, watched] : watched_) {
    if (watched->is_computing(Clock::now() - last_advance_)) return;
  }
  ProcessId chosen = watched_.begin()->first;
  std::string description;
  bool is_grave = false;
  std::vector<Dump> dumps;
  for (const ProcessInfo& process : session_.processes()) {
    const ProcessId id = process.id;
    const Dump& dump = dumps.emplace_back(dump_process(id));
    const bool has_cause = !dump.diagnoses.empty() && (dump.diagnoses.front().kind == "deadlock" ||
                                                       dump.diagnoses.front().kind == "busy-loop");
    if (!description.empty() && (is_grave || !has_cause)) continue;
    chosen = id;
    is_grave = has_cause;
    description = dump.diagnoses.empty()
                      ? fmt::format("Thread {} {}.", dump.threads[0].id, dump.threads[0].activity)
                      : dump.diagnoses.front().message;
  }
  const std::vector<ProcessStacks> stacks = stacks_of(dumps);
  const auto is_rank = [](const ProcessStacks& each) { return each.process.is_rank; };
  if (std::ranges::count_if(stacks, is_rank) > 1) {
    if (!is_grave) chosen = std::ranges::find_if(stacks, is_rank)->process.id;
    description = (is_grave ? description + " " : "") + "Now " + merge_stacks(stacks).summary + ".";
  }
  report_(chosen, fmt::format("no progress for {:g} s. {}",
                              std::chrono::duration<double>(limit_).count(), description));
}

void HangWatch::tick() {
  timer_ = loop_.after(std::clamp<std::chrono::milliseconds>(limit_ / ticks_in_limit, 10ms, 2s),
                       [this] { tick(); });
  try {
    if (!has_advanced()) {
      if (Clock::now() < last_advance_ + limit_) return;
      judge();
    }
    for (const auto& [id, watched] : watched_) watched->start_period();
  } catch (const Error&) {
    watched_.clear();  // a process has just ended
  }
  last_advance_ = Clock::now();
}

}  // namespace sonde
