#include "hangs/watched_process.h"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/files.h"
#include "hangs/waits.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde {
namespace {

constexpr int ticks_between_maps = 8;
constexpr std::size_t frames_in_libc = 8;
// A thread that only polls, or queues for the GIL, takes less of the time than this.
constexpr int busy_share = 25;
// A library's own heartbeat moves less between two looks.
constexpr std::uint64_t least_background_bytes = 4096;

}  // namespace

bool WatchedProcess::has_advanced() {
  if (inferior_.python() == nullptr || ++ticks_ % ticks_between_maps == 0)
    inferior_.libraries_changed();
  const std::string io = read_file(fmt::format("/proc/{}/io", inferior_.id)).value_or("");
  const std::string pulse =
      fmt::format("{} {}", python_digest(inferior_), io.substr(0, io.find("syscr")));
  bool advanced = std::exchange(pulse_, pulse) != pulse;
  if (advanced) sleeping_lines_.clear();
  sleepers_.look(inferior_.id, inferior_.memory);
  for (const auto& [thread, sleep] : sleepers_.all()) {
    const std::optional<std::size_t> own = sleeper_digest(sleep.call);
    if (own && std::exchange(native_digests_[thread], *own) != *own) advanced = true;
  }
  std::erase_if(native_digests_, [](const auto& each) { return procfs::has_ended(each.first); });
  // A suspended process is not to blame.
  const std::string state = procfs::status_field(inferior_.id, "State:");
  return has_reached_new_sleep() || advanced || state.starts_with('T') || state.starts_with('t') ||
         is_transferring();
}

// The digest leaves out a frame's own line, since a loop changes that. Straight code reaches each
// line only once.
bool WatchedProcess::has_reached_new_sleep() {
  const cpython::Interpreter* python = inferior_.python();
  bool is_new = false;
  if (python == nullptr) return false;
  for (const cpython::PythonThread& thread : inferior_.python_threads()) {
    if (thread.holds_gil) continue;
    for (const cpython::PythonFrame& frame : python->stack(thread).frames) {
      if (!user_code_.is_users_python(frame.file)) continue;
      is_new = sleeping_lines_.emplace(frame.file, frame.line).second || is_new;
      break;
    }
  }
  return is_new;
}

bool WatchedProcess::is_transferring() {
  std::set<ThreadId> programs = {procfs::inner_id(inferior_.id)};
  for (const cpython::PythonThread& each : inferior_.python_threads())
    programs.insert(inner_id_of(inferior_.memory, each.pthread));
  bool awaits_io = false;
  for (const auto& [thread, sleep] : sleepers_.all()) {
    if (!sleep.waits_for_io() || !programs.contains(procfs::inner_id(thread))) continue;
    if (sleep.ended_early) return true;
    awaits_io = true;
  }
  return traffic_.new_bytes(inferior_.id) >= (awaits_io ? 1 : least_background_bytes);
}

void WatchedProcess::start_period() {
  times_.clear();
  for (const ThreadId thread : procfs::threads(inferior_.id))
    times_[thread] = procfs::cpu_time(inferior_.id, thread);
}

std::vector<ThreadId> WatchedProcess::computing_threads(std::chrono::nanoseconds period,
                                                        const Sampler& sample,
                                                        std::vector<ThreadId>& spinning) {
  std::vector<ThreadId> threads = procfs::threads(inferior_.id);
  std::erase_if(threads, [&](ThreadId thread) {
    // On a crowded machine, one that is ready to run may have had little time.
    const bool is_busy =
        (procfs::cpu_time(inferior_.id, thread) - times_[thread]) * busy_share > period ||
        !registers_of_sleeper(inferior_.id, thread);
    const bool spins = is_busy && is_spinning(inferior_, thread, sample);
    if (spins) spinning.push_back(thread);
    return !is_busy || spins;
  });
  return threads;
}

std::vector<ThreadId> WatchedProcess::new_long_waits(std::chrono::nanoseconds limit) {
  const auto before = std::exchange(long_waits_, {});
  for (const auto& [thread, sleep] : sleepers_.all()) {
    if (sleep.call.system_call == SYS_futex && !sleep.timeout &&
        sleep.since + limit <= Clock::now())
      long_waits_.emplace(thread, sleep.since);
  }
  std::vector<ThreadId> threads;
  if (std::ranges::includes(before, long_waits_)) return threads;
  for (const auto& [thread, since] : long_waits_) threads.push_back(thread);
  return threads;
}

// Of the frame that called libc, if that is not the interpreter's or a runtime's.
std::optional<std::size_t> WatchedProcess::sleeper_digest(const ThreadRegisters& sleeper) {
  for (const MachineFrame& frame :
       unwind(inferior_.memory, inferior_.modules(), sleeper.general, frames_in_libc)) {
    const std::string_view owner = frame.module ? UserCode::glue_of(*frame.module) : "";
    if (owner.empty()) return native_digest(inferior_.memory, frame.registers);
    if (owner != "libc") break;
  }
  return std::nullopt;
}

}  // namespace sonde
