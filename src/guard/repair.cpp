#include "guard/repair.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "target/arch/arch.h"
#include "target/freeze.h"
#include "target/lineage.h"
#include "target/procfs.h"

namespace sonde::guard {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Traps = std::map<Address, std::uint8_t>;

constexpr auto patience_for_release = 5s;
constexpr auto patience_for_call = 10s;

struct CodeMapping {
  Address start = 0;
  Address end = 0;
  std::uint64_t offset = 0;
  std::string path;
};

std::vector<CodeMapping> code_mappings(ProcessId process) {
  const std::string maps = read_file(fmt::format("/proc/{}/maps", process)).value_or("");
  std::vector<CodeMapping> found;
  for (const std::string_view line : split(maps, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const std::size_t path = line.find(" /");
    if (path == std::string_view::npos || fields[1] != "r-xp") continue;
    const std::vector<std::string_view> range = split(fields[0], '-');
    found.push_back({parse_hex(range.front()).value_or(0), parse_hex(range.back()).value_or(0),
                     parse_hex(fields[2]).value_or(0), std::string(line.substr(path + 1))});
  }
  return found;
}

// A page that has been written to is no longer its file's.
std::vector<Address> written_pages(int page_map, const CodeMapping& code, Address page_size) {
  constexpr unsigned present = 63;
  constexpr unsigned swapped = 62;
  constexpr unsigned from_file = 61;
  std::vector<std::uint64_t> entries((code.end - code.start) / page_size);
  const auto size = static_cast<ssize_t>(entries.size() * sizeof entries[0]);
  const bool is_known =
      pread(page_map, entries.data(), size,
            static_cast<off_t>(code.start / page_size * sizeof entries[0])) == size;
  std::vector<Address> pages;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto has = [&](unsigned bit) { return ((entries[i] >> bit) & 1U) != 0; };
    if (!is_known || ((has(present) || has(swapped)) && !has(from_file)))
      pages.push_back(code.start + i * page_size);
  }
  return pages;
}

// Resumes one held thread, and returns the signal at which it is held again.
std::optional<int> run_to_signal(ThreadId thread, int delivered, Clock::time_point deadline) {
  if (ptrace(PTRACE_CONT, thread, nullptr, long{delivered}) != 0) return std::nullopt;
  for (bool is_late = false;; std::this_thread::sleep_for(100us)) {
    int status = 0;
    const ThreadId stopped = waitpid(thread, &status, WNOHANG | __WALL);
    if (stopped < 0 || (stopped > 0 && !WIFSTOPPED(status))) return std::nullopt;
    const bool is_event = (static_cast<unsigned>(status) >> 16U) != 0;
    if (stopped > 0 && !is_event) return WSTOPSIG(status);
    if (stopped > 0 && is_late) return std::nullopt;
    if (stopped > 0) ptrace(PTRACE_CONT, thread, nullptr, nullptr);
    if (Clock::now() > deadline && !std::exchange(is_late, true))
      ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
  }
}

// The function may hold a lock, so it must return. It returns to gdb's trap on the stack.
void finish_call(const RegisterChange& change, const Registers& now) {
  constexpr Address near_stack = 4096;
  const bool is_inside = now.pc() != change.call_pc && now.pc() != change.registers.general.pc() &&
                         now.pc() - now.sp() > near_stack &&
                         now.sp() < change.registers.general.sp() - arch::red_zone;
  const Clock::time_point deadline = Clock::now() + patience_for_call;
  std::optional<int> signal = 0;
  while (is_inside && signal && signal != SIGSEGV && signal != SIGTRAP && signal != SIGILL)
    signal = run_to_signal(change.thread, *signal, deadline);
}

// The program never saw the stop, so its handler must not see the end of it.
void swallow_continue(ProcessId process, const Freeze& freeze) {
  if (!procfs::catches(process, SIGCONT)) return;
  for (const auto& [thread, registers] : freeze.threads()) {
    if (freeze.held_signal(thread) != 0 || procfs::has_signal(thread, "SigBlk:", SIGCONT) ||
        parse_hex(procfs::status_field(thread, "SigPnd:")) != 0 ||
        parse_hex(procfs::status_field(thread, "ShdPnd:")) != std::uint64_t{1} << (SIGCONT - 1)) {
      continue;
    }
    run_to_signal(thread, 0, Clock::now() + 1s);
    return;
  }
}

void repair_threads(const Journal& journal, Freeze& freeze, const Traps& traps, Memory& memory) {
  for (auto [thread, registers] : RegistersByThread(freeze.threads())) {
    arch::clear_watchpoints(thread);
    if (journal.has_change && thread == journal.change.thread) continue;
    const auto trap = traps.find(registers.general.pc() - arch::pc_past_trap);
    // A SIGTRAP that is still to come is for the agent, which then rewinds the thread itself.
    if (trap == traps.end() || registers.system_call >= 0 ||
        freeze.held_signal(thread) == SIGTRAP || procfs::has_signal(thread, "SigPnd:", SIGTRAP) ||
        !arch::has_taken_trap(memory, registers.general, trap->second)) {
      continue;
    }
    registers.general.set(arch::pc_register, trap->first);
    freeze.set_registers(thread, registers);
  }
}

// gdb follows a fork for a moment, and the child starts with a SIGSTOP for that.
void free_newborn_children(ProcessId process) {
  for (const Descendant& child : descendants_of({process})) {
    if (child.parent == process && procfs::cpu_time(child.id, child.id) < 2ms) {
      end_stray_stop(child.id);
    }
  }
}

}  // namespace

Traps find_traps(ProcessId process, const Memory& memory) {
  const auto page_size = static_cast<Address>(getpagesize());
  const Descriptor page_map(
      open(fmt::format("/proc/{}/pagemap", process).c_str(), O_RDONLY | O_CLOEXEC));
  Traps traps;
  std::vector<std::uint8_t> running(page_size);
  std::vector<std::uint8_t> original(page_size);
  for (const CodeMapping& code : code_mappings(process)) {
    const std::vector<Address> pages = written_pages(page_map.get(), code, page_size);
    if (pages.empty()) continue;
    // A file that has been replaced is named "PATH (deleted)". Its traps are left to the agent.
    Descriptor file(
        open(fmt::format("/proc/{}/root{}", process, code.path).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) file = Descriptor(open(code.path.c_str(), O_RDONLY | O_CLOEXEC));
    for (const Address page : pages) {
      const ssize_t size = pread(file.get(), original.data(), page_size,
                                 static_cast<off_t>(code.offset + page - code.start));
      if (memory.read_some(page, running.data(), page_size) != page_size) continue;
      for (ssize_t i = 0; i < size; ++i) {
        // Zeros are padding, where Sonde's own code may be running.
        if (running[i] == arch::trap_instruction && original[i] != running[i] && original[i] != 0)
          traps[page + i] = original[i];
      }
    }
  }
  return traps;
}

void lift_traps(const Traps& traps, Memory& memory) {
  for (const auto& [address, original] : traps) memory.write_some(address, &original, 1);
}

bool end_stray_stop(ProcessId process) {
  const auto is_stopping = [](ThreadId thread) {
    return procfs::has_signal(thread, "SigPnd:", SIGSTOP) ||
           procfs::has_signal(thread, "ShdPnd:", SIGSTOP) ||
           procfs::status_field(thread, "State:").starts_with('T');
  };
  return std::ranges::any_of(procfs::threads(process), is_stopping) && kill(process, SIGCONT) == 0;
}

void repair(const Journal& journal) {
  const ProcessId process = journal.process;
  const Clock::time_point deadline = Clock::now() + patience_for_release;
  while (procfs::tracer(process) != 0 && Clock::now() < deadline)
    std::this_thread::sleep_for(200us);
  try {
    ProcessMemory memory(process);
    Freeze freeze(process, std::nullopt, Freeze::Sleepers::stop);
    const Traps traps = find_traps(process, memory);
    repair_threads(journal, freeze, traps, memory);
    lift_traps(traps, memory);
    // Held threads don't show whether a stop is in force or on its way.
    kill(process, SIGCONT);
    const RegisterChange& change = journal.change;
    if (journal.has_change && freeze.threads().contains(change.thread)) {
      if (change.call_pc != 0) finish_call(change, freeze.threads().at(change.thread).general);
      freeze.set_registers(change.thread, change.registers);
      arch::restore_call_clobbered_registers(
          change.thread, std::span(change.call_clobbered).first(change.call_clobbered_count));
    }
    swallow_continue(process, freeze);
    if (journal.is_suspended) kill(process, SIGSTOP);
  } catch (const Error&) {
    // The process has ended, or may no longer be traced.
    if (!journal.is_suspended) end_stray_stop(process);
  }
  if (!journal.is_suspended) free_newborn_children(process);
}

}  // namespace sonde::guard
