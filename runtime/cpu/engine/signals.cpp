#include "engine/signals.h"

#include <ucontext.h>

#include <array>
#include <csignal>
#include <mutex>

#include "check/arena.h"
#include "check/host.h"
#include "engine/block.h"

namespace sonde_cpu {
namespace {

std::array<struct sigaction, NSIG> earlier_actions;

void pass_on(int signal, siginfo_t* info, void* context) {
  const struct sigaction& earlier = earlier_actions[signal];
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(signal, info, context);
  if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN)
    return earlier.sa_handler(signal);
  // A real fault happens again on return; one that was sent has to be sent again.
  sigaction(signal, &earlier, nullptr);
  if (info->si_code <= 0) raise(signal);
}

void on_crash(int signal, siginfo_t* info, void* context) {
  // Not `sonde_cpu_running`: a stack may overflow while its thread is giving up the CPU.
  Block* block = Block::if_any_on_this_thread();
  const bool in_kernel = block != nullptr && block->view().current >= 0;
  if (!in_kernel && signal == SIGSEGV) {
    const bool writes = (static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR] & 2) != 0;
    if (reopen_after_fault(reinterpret_cast<std::uintptr_t>(info->si_addr), writes)) return;
  }
  if (!in_kernel && signal == SIGSEGV &&
      arena::is_device_only(reinterpret_cast<std::uintptr_t>(info->si_addr))) {
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    report_unchecked_host_access(address);
    if (arena::region_at(address) != nullptr) return;
  }
  if (!in_kernel || info->si_code <= 0) return pass_on(signal, info, context);
  const abi::Context& scheduler = block->abandon_for_signal(*info);
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  for (const auto& [name, value] : {std::pair(REG_RIP, scheduler.rip),
                                    {REG_RSP, scheduler.rsp},
                                    {REG_RBP, scheduler.rbp},
                                    {REG_RBX, scheduler.rbx},
                                    {REG_R12, scheduler.r12},
                                    {REG_R13, scheduler.r13},
                                    {REG_R14, scheduler.r14},
                                    {REG_R15, scheduler.r15}}) {
    registers[name] = static_cast<greg_t>(value);
  }
}

}  // namespace

void catch_kernel_crashes() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
      sigaction(signal, &action, &earlier_actions[signal]);
  });
}

}  // namespace sonde_cpu
