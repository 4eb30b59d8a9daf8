#include "stack/crash.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"

namespace sonde {
namespace {

constexpr Address null_page = 4096;
constexpr Address widest_frame = 65536;

bool has_frame(const Stack& stack, std::string_view start) {
  return std::ranges::any_of(
      stack.frames, [&](const StackFrame& each) { return each.shown.function.starts_with(start); });
}

std::string cause_of(const agent::Crash& crash, const Stack& stack) {
  if (crash.signal == SIGABRT) {
    if (has_frame(stack, "__assert")) return "an assertion failed";
    return has_frame(stack, "std::terminate") ? "std::terminate was called" : "aborted";
  }
  if (crash.code <= 0)
    return crash.code == SI_TKILL ? "raised by the program" : "sent by a process";
  const Address sp = stack.machine.front().registers.sp();
  switch (crash.signal) {
    case SIGSEGV:
      // The processor gives no address for either.
      if (crash.code == SI_KERNEL) {
        return stack.kernel_machine_frames > 0 ? "access to a misaligned or wild address"
                                               : "invalid memory access";
      }
      if (crash.address + null_page - sp < widest_frame) return "stack overflow";
      return fmt::format(
          "{} at {:#x}",
          crash.address < null_page ? "null pointer access" : "invalid memory access",
          crash.address);
    case SIGBUS:
      return fmt::format("bus error at {:#x}", crash.address);
    case SIGFPE:
      return crash.code == FPE_INTDIV ? "integer division by zero" : "arithmetic error";
    case SIGILL:
      return "illegal instruction";
    case SIGSYS:
      return "forbidden system call";
    default:
      return "trap";
  }
}

}  // namespace

std::string describe_crash(const agent::Crash& crash, const Stack& stack) {
  return fmt::format("{}: {}", signal_name(crash.signal), cause_of(crash, stack));
}

}  // namespace sonde
