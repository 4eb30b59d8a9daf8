#include "inferior/open_core.h"

#include <algorithm>
#include <csignal>

#include "backend/core/core_backend.h"
#include "base/files.h"
#include "inferior/uncaught_exception.h"
#include "stack/crash.h"
#include "target/arch/arch.h"

namespace sonde {
namespace {

// faulthandler and Sonde's agent take the signal first, so the fault itself is further out.
agent::Crash first_fault(Inferior& inferior, ThreadId thread, const CoreFile::Signal& last,
                         bool is_in_agent) {
  const std::vector<MachineFrame> frames = inferior.machine_frames(thread, SIZE_MAX);
  const agent::Crash plain{last.number, last.code, last.address};
  const auto handler = std::ranges::find_if(frames, &MachineFrame::delivers_signal);
  if (handler == frames.end()) return plain;
  const Address context = handler->registers.sp();
  const std::optional<arch::SignalFrame> frame = arch::read_signal_frame(inferior.memory, context);
  if (!frame) return plain;
  const siginfo_t& info = frame->info;
  if (is_in_agent)
    return {info.si_signo, info.si_code, reinterpret_cast<Address>(info.si_addr), context};
  if (last.code != SI_TKILL || last.number != SIGSEGV || !frame->page_fault) return plain;
  return {SIGSEGV, SEGV_MAPERR, *frame->page_fault, context};
}

// Returns whether the thread stands in Sonde's own code, as it does when Sonde saves a crash. An
// upgrade replaces that library, and with it the tables that unwind its frames, so they are left
// out.
bool pass_over_replaced_agent(CoreFile& core, ThreadId thread) {
  const auto found = core.threads.find(thread);
  if (found == core.threads.end()) return false;
  Registers& registers = found->second.general;
  const ModulePtr module = core.modules().at(registers.pc());
  if (!module || UserCode::glue_of(*module) != "Sonde") return false;
  const std::optional<Registers> outer = module->file() == nullptr
                                             ? arch::registers_after_handler(core, registers.sp())
                                             : std::nullopt;
  if (!outer) return true;
  registers = *outer;
  std::erase_if(core.warnings,
                [&](const std::string& each) { return each.starts_with(module->path()); });
  return true;
}

// Python keeps the names of its files as they were given, relative to where the program ran.
std::string folder_of_core(const CoreRequest& request) {
  return std::string(folder_of(real_path(request.path)));
}

}  // namespace

OpenCore::OpenCore(const CoreRequest& request, UserCode& user_code) {
  auto core = std::make_unique<CoreFile>(request.path,
                                         request.sysroot.empty() ? "" : real_path(request.sysroot));
  file = core.get();
  const bool is_in_agent = pass_over_replaced_agent(*core, core->first_thread);
  inferior = std::make_unique<Inferior>(file->process, user_code, std::move(core), file->modules(),
                                        folder_of_core(request));
  inferior->core = {file->command, file->name};
  inferior->backend = std::make_unique<CoreBackend>(
      file->threads, real_path(request.path),
      [](const Module& module) { return !UserCode::glue_of(module).empty(); });
  if (file->signal.number == 0) return;
  const ThreadId thread = file->first_thread;
  const agent::Crash fault = first_fault(*inferior, thread, file->signal, is_in_agent);
  if (fault.signal == SIGTRAP) return;  // saved at a breakpoint
  if (fault.context != 0) inferior->crashes[thread] = fault;
  const ThreadRef ref = inferior->thread_ref(thread);
  inferior->adjust_stack(ref,
                         [=](Stack& stack) { reveal_innermost(stack, fault.code == SI_TKILL); });
  const Stack& stack = inferior->stack(ref);
  crash = describe_crash(fault, stack) + describe_uncaught_exception(inferior->memory, stack);
}

}  // namespace sonde
