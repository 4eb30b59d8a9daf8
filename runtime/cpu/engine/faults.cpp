// How a kernel thread's fault is told, to the debugger or else to the user.
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "engine/block.h"
#include "engine/debugger.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu {

void Block::fault(const Fault& fault) {
  leave_back_to_back();
  sonde_cpu_running = nullptr;
  report(fault, view_.current);
  park(State::running);
  __builtin_unreachable();
}

void Block::report(const Fault& fault, int thread) {
  if (!grid_->claim_fault(*lease_)) return;
  const bool was_seen =
      signal_.number == 0 &&
      debugger::raise({.kind = abi::EventKind::fault,
                       .thread = static_cast<std::uint32_t>(thread),
                       .worker = reinterpret_cast<std::uint64_t>(&view_),
                       .description = reinterpret_cast<std::uint64_t>(fault.description.c_str())});
  if (!was_seen) {
    std::fflush(stdout);
    const std::string place = fault.place.file != nullptr ? describe(fault.place) : "sonde";
    std::fprintf(stderr, "%s: kernel %s, block %s thread %s: %s\n", place.c_str(),
                 grid_->kernel().name, describe(view_.block).c_str(),
                 describe(threads_[thread].index).c_str(), fault.description.c_str());
    // A program that ignores error codes must not pass a check.
    if (options().check) std::abort();
  }
  grid_->fail(fault.error);
}

const abi::Context& Block::abandon_for_signal(const siginfo_t& info) {
  leave_back_to_back();
  sonde_cpu_running = nullptr;
  signal_ = {info.si_signo, view_.current, reinterpret_cast<std::uint64_t>(info.si_addr),
             info.si_code != SI_KERNEL};
  return view_.scheduler;
}

void Block::report_signal() {
  const auto guard = reinterpret_cast<std::uint64_t>(threads_[signal_.thread].stack);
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
