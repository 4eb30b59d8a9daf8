// What keeps a traced process from noticing gdb: its system calls, its job control, and gdb's
// death.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "backend/gdb/gdb_backend.h"
#include "base/child.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "target/freeze.h"
#include "target/procfs.h"

namespace sonde::gdb {
namespace {

// gdb may report a SIGSTOP after the SIGCONT that has overtaken it.
constexpr std::chrono::milliseconds time_to_overtake{100};

bool is_terminals_foreground_job(ProcessId process) {
  constexpr std::size_t foreground_group = 6;
  const std::string stat = read_file(fmt::format("/proc/{}/stat", process)).value_or(")");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > foreground_group &&
         parse_integer(fields[foreground_group]) == getpgid(process);
}

// Such a group has no shell to continue it, so the kernel ignores the terminal's stop signals.
bool is_in_orphaned_group(ProcessId process) {
  ProcessId above = process;
  while (above > 0 && getpgid(above) == getpgid(process)) above = procfs::parent(above);
  return above <= 0 || getsid(above) != getsid(process);
}

}  // namespace

void GdbBackend::prepare_transparency() {
  // Only the shell that has started it would notice the guard's SIGSTOP.
  is_foreground_job_ = getpgid(process_) != getpgrp() && procfs::parent(process_) != getpid() &&
                       is_terminals_foreground_job(process_);
  client_.send(console_command("handle SIGTSTP SIGTTIN SIGTTOU stop pass"));
  if (!is_vendors_) client_.run(console_command("maint set worker-threads 0"));
  guard_.protect(process_, client_.process(), is_vendors_ ? -1 : client_.fd());
  guard_.arm(true);
}

// gdb stops every thread for a library that loads, and under a tracer even an ignored signal
// interrupts a call. Each must be a halt of Sonde's, for the calls to be finished. In a call that
// gdb makes, a halt would abandon the call.
void GdbBackend::choose_visible_events(bool calling) {
  if (is_vendors_ || !is_attached_) return;
  const std::uint64_t caught = parse_hex(procfs::status_field(process_, "SigCgt:")).value_or(0);
  std::string commands = fmt::format("-gdb-set stop-on-solib-events {}", calling ? 0 : 1);
  for (const int signal : {SIGCHLD, SIGWINCH, SIGCONT}) {
    const bool is_caught = ((caught >> static_cast<unsigned>(signal - 1)) & 1U) != 0;
    const bool halts = !calling && (signal == SIGCONT || !is_caught);
    commands += "\n" + signal_handling(signal, halts);
  }
  if (std::exchange(visible_events_, commands) != commands) client_.send(commands);
}

void GdbBackend::finish_interrupted_calls(const Halt& halt) {
  const bool is_own_doing = halt.kind != Halt::Kind::interrupted && halt.kind != Halt::Kind::signal;
  if (is_own_doing && (locked_ || thread_count_ == 1)) return;
  for (const ThreadId thread : locked_ ? std::vector{halt.thread} : procfs::threads(process_)) {
    const std::optional<ThreadRegisters> seen = registers_of_sleeper(process_, thread);
    if (!seen || !is_fragile_call(process_, *seen) || !interrupted_calls_) continue;
    try {
      if (const auto finishing = interrupted_calls_->finish(registers(thread)))
        set_registers(thread, *finishing);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::tracer_lost) throw;
    }
  }
}

// Returns whether the halt is only for one of the signals that are made visible above.
bool GdbBackend::take_job_signal(const Halt& halt) {
  const int signal = halt.number;
  if (halt.kind != Halt::Kind::signal && signal != SIGSTOP) return false;
  if (halt.kind == Halt::Kind::watchpoint) return false;
  if (signal == SIGCONT) {
    set_suspended(false);
    continued_at_ = std::chrono::steady_clock::now();
  }
  if (signal == SIGCONT || signal == SIGCHLD || signal == SIGWINCH) return true;
  if (signal != SIGSTOP && signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU)
    return false;
  const std::string thread = thread_option(halt.thread);
  if (signal == SIGSTOP) {
    const Answer answer = client_.run(fmt::format(
        "-data-evaluate-expression {} --frame 0 $_siginfo._sifields._kill.si_pid", thread));
    // A sender outside the process's namespace is 0. The tracer may be a child of gdb's launcher.
    const std::int64_t sender = parse_integer(answer.fields["value"].text).value_or(0);
    if (sender == 0 || sender == getpid() || sender == procfs::tracer(process_)) return true;
  } else {
    if (procfs::catches(process_, signal) || procfs::has_signal(process_, "SigIgn:", signal))
      return true;
    // gdb would resume the stopped threads at once, so Sonde holds them instead.
    client_.run(console_command("queue-signal 0", thread));
    if (is_in_orphaned_group(process_)) return true;
  }
  if (!is_being_continued()) set_suspended(true);
  return true;
}

// Another thread may have taken the SIGCONT while gdb was stopping them all.
bool GdbBackend::is_being_continued() {
  if (std::chrono::steady_clock::now() < continued_at_ + time_to_overtake) return true;
  read_threads({});
  std::vector<std::string> commands;
  for (const auto& [number, thread] : threads_) {
    commands.push_back(
        fmt::format("-data-evaluate-expression --thread {} --frame 0 $_siginfo.si_signo", number));
  }
  return std::ranges::any_of(client_.run_all(commands), [](const Answer& answer) {
    return answer.fields["value"].number() == SIGCONT;
  });
}

// In place of a resume. A SIGCONT stays pending while every thread is halted.
bool GdbBackend::holds_suspended() {
  if (is_suspended_ && procfs::has_signal(process_, "ShdPnd:", SIGCONT)) set_suspended(false);
  if (!is_suspended_) return false;
  registers_.clear();
  status_ = Status::running;
  is_held_ = true;
  return true;
}

void GdbBackend::set_suspended(bool suspended) {
  is_suspended_ = suspended;
  guard_.note_suspended(suspended);
}

guard::Guard::Change GdbBackend::lend_registers(ThreadId thread, Address call_pc) {
  if (!is_attached_ || is_vendors_) return {guard_, {}};
  guard::RegisterChange change{thread, registers(thread), call_pc};
  if (call_pc == 0) return {guard_, change};
  const Answer answer = client_.run(fmt::format("-data-list-register-values {} --frame 0 x{}",
                                                thread_option(thread), call_clobbered_numbers_));
  constexpr std::size_t digits_in_word = 16;
  for (const MiValue& each : answer.fields["register-values"].items) {
    // A vector register is a union, whose last member is the whole of it.
    std::string_view digits = each["value"].text;
    digits = digits.substr(digits.rfind('x') + 1);
    digits = digits.substr(0, digits.find('}'));
    const std::size_t high = digits.size() - std::min(digits.size(), digits_in_word);
    for (const std::string_view word : {digits.substr(high), digits.substr(0, high)})
      change.call_clobbered.at(change.call_clobbered_count++) = parse_hex(word).value_or(0);
  }
  return {guard_, change};
}

}  // namespace sonde::gdb
