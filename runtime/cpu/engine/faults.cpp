// How a kernel thread's fault is told, to the debugger or else to the user.
#include <csignal>

#include "engine/block.h"
#include "engine/text.h"
#include "replay/launches.h"

namespace sonde_cpu {

void Block::fault(const Fault& fault) {
  open_books();
  sonde_cpu_running = nullptr;
  report(fault, view_.current);
  park(State::running);
  __builtin_unreachable();
}

void Block::report(const Fault& fault, int thread) {
  if (replay::is_replaying()) return abandon_replay_at_fault();
  publish_position(UINT64_MAX);
  if (leaves_for_travel() || !grid_->claim_fault(*lease_, [] { return true; })) return;
  publish_position(UINT64_MAX);
  // A debugger has seen a signal already.
  deliver({fault.check, fault.description, fault.place, {}, false, true},
          {&view_, thread, grid_->kernel().name}, signal_.number == 0);
  if (!leaves_for_travel()) grid_->fail(fault.error);
}

void Block::report_and_go_on(const Report& report) {
  const char* kernel = grid_->kernel().name;
  const auto is_still_news = [&] { return is_news(report, kernel); };
  if (!is_still_news()) return;
  open_books();
  sonde_cpu_running = nullptr;
  if (grid_->claim_fault(*lease_, is_still_news)) {
    if (recording_ != nullptr) {
      publish_position(recording_->last_access);
      sonde_cpu_recording.other_access = report.other_access;
    }
    deliver(report, {&view_, view_.current, kernel});
    if (leaves_for_travel()) park(State::running);
    grid_->go_on();
    needs_turn_ = true;
  }
  sonde_cpu_running = this;
}

void Block::warn(Report warning, int thread) {
  warning.is_warning = true;
  const char* kernel = grid_->kernel().name;
  if (is_news(warning, kernel)) deliver(warning, {&view_, thread, kernel});
}

std::optional<Extent> Block::stack_around(std::uint64_t address) const {
  for (int thread = 0; thread < size_; ++thread) {
    const auto start = reinterpret_cast<std::uint64_t>(stack_of_[thread]);
    if (start != 0 && address - start < Stacks::size) return Extent{start, start + Stacks::size};
  }
  return std::nullopt;
}

const abi::Context& Block::abandon_for_signal(const siginfo_t& info) {
  open_books();
  sonde_cpu_running = nullptr;
  signal_ = {info.si_signo, view_.current, reinterpret_cast<std::uint64_t>(info.si_addr),
             info.si_code != SI_KERNEL};
  return view_.scheduler;
}

void Block::report_signal() {
  const auto guard = reinterpret_cast<std::uint64_t>(stack_of_[signal_.thread]);
  Fault fault = {cudaErrorIllegalAddress,
                 format("illegal access to address %#lx", signal_.address)};
  if (!signal_.has_address) fault.description = "illegal access to a misaligned or wild address";
  if (signal_.number == SIGFPE) fault = {cudaErrorLaunchFailure, "integer division by zero"};
  if (signal_.number == SIGILL) fault = {cudaErrorIllegalInstruction, "illegal instruction"};
  if (signal_.number == SIGSEGV && signal_.address - guard < Stacks::guard_size) {
    fault = {cudaErrorHardwareStackError, "stack overflow: a kernel thread has 512 KiB"};
  }
  report(fault, signal_.thread);
  signal_ = {};
}

}  // namespace sonde_cpu
