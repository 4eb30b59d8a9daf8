#include "target/freeze.h"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <set>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/permission.h"
#include "target/procfs.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;

constexpr Address copied_page_size = 4096;
// A thread in uninterruptible sleep, as on a dead file server, never stops.
constexpr auto patience = 2s;

void write_registers(ThreadId thread, const ThreadRegisters& changed) {
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0) return;
  arch::store_registers(changed, registers);
  ptrace(PTRACE_SETREGS, thread, nullptr, &registers);
}

}  // namespace

std::optional<ThreadRegisters> registers_of_sleeper(ProcessId process, ThreadId thread) {
  std::vector order(arch::system_call_registers.begin(), arch::system_call_registers.end());
  order.insert(order.end(), {arch::sp_register, arch::pc_register});
  const std::string text =
      read_file(fmt::format("/proc/{}/task/{}/syscall", process, thread)).value_or("");
  const std::vector<std::string_view> fields = split(trim(text), ' ');
  if (fields.size() < 3 || fields.size() > order.size() + 1) return std::nullopt;
  ThreadRegisters image{.system_call = parse_integer(fields[0]).value_or(-1)};
  // Outside a call, there are only the last two.
  for (std::size_t i = 1; i < fields.size(); ++i)
    image.general.set(order.at(order.size() - fields.size() + i), parse_hex(fields[i]).value_or(0));
  return image;
}

Freeze::Freeze(ProcessId process, std::optional<ThreadId> only, Sleepers sleepers)
    : process_(process), calls_(process) {
  static const bool is_filtered = ptrace_is_filtered();
  if (is_filtered) {
    refusal_ = EPERM;
    return;
  }
  // Until all have stopped, one may start another.
  std::set<ThreadId> seen;
  for (bool found_more = true; found_more;) {
    std::vector<ThreadId> seized;
    for (const ThreadId thread : only ? std::vector{*only} : procfs::threads(process)) {
      if (!seen.insert(thread).second) continue;
      if (sleepers == Sleepers::leave && leave_asleep(thread)) continue;
      if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0) {
        ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
        seized.push_back(thread);
      } else if (errno != ESRCH) {
        refusal_ = errno;
      }
    }
    found_more = !seized.empty();
    await(std::move(seized));
  }
}

bool Freeze::leave_asleep(ThreadId thread) {
  std::optional<ThreadRegisters> asleep = registers_of_sleeper(process_, thread);
  if (!asleep || !is_fragile_call(process_, *asleep)) return false;
  // The registers must be of the sleep that was counted.
  const std::uint64_t sleeps = procfs::times_asleep(thread);
  asleep = registers_of_sleeper(process_, thread);
  if (!asleep) return false;
  sleepers_[thread] = sleeps;
  images_[thread] = *asleep;
  return true;
}

void Freeze::set_registers(ThreadId thread, const ThreadRegisters& changed) {
  images_[thread] = changed;
  write_registers(thread, calls_.finish(changed).value_or(changed));
}

bool Freeze::sleepers_lay_still() const {
  return std::ranges::all_of(sleepers_, [this](const auto& each) {
    return registers_of_sleeper(process_, each.first) &&
           procfs::times_asleep(each.first) == each.second;
  });
}

void Freeze::await(std::vector<ThreadId> seized) {
  const auto has_answered = [this](ThreadId thread) {
    // Only a look, since the end of a child of Sonde's is for its session to take.
    siginfo_t news{};
    if (waitid(P_PID, thread, &news, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
      return true;
    if (news.si_pid == 0) return false;
    if (news.si_code != CLD_TRAPPED) {
      if (procfs::parent(thread) != getpid() || !procfs::has_ended(thread))
        waitpid(thread, nullptr, WNOHANG | __WALL);
      return true;
    }
    constexpr int event_bits = 0xff00;
    signals_[thread] = (news.si_status & event_bits) == 0 ? news.si_status : 0;
    user_regs_struct registers{};
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers) != 0) return true;
    images_[thread] = arch::thread_registers(registers);
    if (const std::optional<ThreadRegisters> finishing = calls_.finish(images_[thread]))
      write_registers(thread, *finishing);
    return true;
  };
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;;) {
    std::erase_if(seized, has_answered);
    if (seized.empty() || std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(20us);
  }
}

Freeze::~Freeze() {
  for (const auto& [thread, signal] : signals_)
    ptrace(PTRACE_DETACH, thread, nullptr, long{signal});
}

void CopiedMemory::keep_pages(bool keep) {
  keeps_ = keep;
  pages_.clear();
}

std::size_t CopiedMemory::read_some(Address address, void* buffer, std::size_t size) const {
  if (!keeps_) return live_.read_some(address, buffer, size);
  std::size_t done = 0;
  while (done < size) {
    const Address offset = (address + done) % copied_page_size;
    const auto [page, is_new] = pages_.try_emplace(address + done - offset);
    std::string& bytes = page->second;
    if (is_new) {
      bytes.resize(copied_page_size);
      bytes.resize(live_.read_some(page->first, bytes.data(), copied_page_size));
    }
    if (bytes.size() <= offset) break;
    done += bytes.copy(static_cast<char*>(buffer) + done, size - done, offset);
  }
  return done;
}

}  // namespace sonde
