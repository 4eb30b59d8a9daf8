#include "stack/crash.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/child.h"
#include "base/files.h"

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

// An optimised destructor ends in a jump, and so leaves no frame. But glibc keeps in a register the
// list of handlers that it is working through, where each has a pointer into its own library.
std::string owner_of_exit_handler(const MachineFrame& frame) {
  struct Handler {
    long kind;  // 0 once it has been taken
    Address function, argument, library;
  };
  constexpr std::size_t most_in_list = 32;
  const Memory& memory = frame.module->memory();
  for (const std::size_t which : arch::callee_saved_registers) {
    const Address list = frame.registers.has(which) ? frame.registers.values.at(which) : 0;
    const std::size_t index =
        memory.try_read<std::size_t>(list + sizeof(Address)).value_or(most_in_list);
    const auto handler =
        index < most_in_list
            ? memory.try_read<Handler>(list + 2 * sizeof(Address) + index * sizeof(Handler))
            : std::nullopt;
    if (handler && handler->kind == 0 &&
        memory.try_read<Address>(handler->library) == handler->library)
      return file_mapped_at(frame.module->process(), handler->library);
  }
  return {};
}

// A library's static objects are destroyed by exit() or dlclose(), when Python may have ended.
std::string static_destructor_in(const Stack& stack) {
  const auto& machine = stack.machine;
  const auto ending = std::ranges::find_if(machine, [](const MachineFrame& each) {
    return each.module && UserCode::glue_of(*each.module) == "libc" &&
           (symbol_of(each) == "exit" || symbol_of(each) == "__cxa_finalize");
  });
  if (ending == machine.end()) return {};
  auto callee = ending;
  while (callee != machine.begin() && callee->module &&
         UserCode::glue_of(*callee->module) == "libc")
    --callee;
  if (!callee->module || UserCode::glue_of(*callee->module) == "libc") return {};
  std::string owner = owner_of_exit_handler(callee[1]);
  if (owner.empty() && UserCode::glue_of(*callee->module).empty()) owner = callee->module->path();
  return fmt::format(", in a static destructor or exit handler{}{}", owner.empty() ? "" : " of ",
                     base_name(owner));
}

}  // namespace

std::string describe_crash(const agent::Crash& crash, const Stack& stack) {
  return fmt::format("{}: {}{}", signal_name(crash.signal), cause_of(crash, stack),
                     static_destructor_in(stack));
}

}  // namespace sonde
