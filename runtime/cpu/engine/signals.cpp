#include "engine/signals.h"

#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "check/arena.h"
#include "engine/block.h"
#include "engine/context.h"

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
  if (sonde_cpu_running == nullptr && signal == SIGSEGV &&
      arena::is_device_only(reinterpret_cast<std::uintptr_t>(info->si_addr))) {
    constexpr std::string_view message = "sonde: host code touches device memory\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
    std::abort();
  }
  if (sonde_cpu_running == nullptr || info->si_code <= 0) return pass_on(signal, info, context);
  const abi::Context& scheduler =
      sonde_cpu_running->abandon_for_signal(signal, reinterpret_cast<std::uint64_t>(info->si_addr));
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
