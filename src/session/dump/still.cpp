#include "session/dump/still.h"

#include <ucontext.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "session/dump/waits.h"
#include "session/stack/crash.h"
#include "target/procfs.h"

namespace sonde {
namespace {

// In the frame that the kernel makes for a handler, the siginfo_t follows this much context.
constexpr Address kernel_context_size = 304;
constexpr greg_t page_fault = 14;

gdb::ThreadRegisters registers_from(const ThreadImage& image) {
  return {.general = image.general,
          .thread_pointer = image.thread_pointer,
          .system_call = image.system_call};
}

// faulthandler and Sonde's agent take the signal first, so the fault itself is further out.
agent::Crash first_fault(Debuggee& debuggee, ThreadId thread, const CoreFile::Signal& last) {
  const std::vector<MachineFrame> frames = debuggee.machine_frames(thread, SIZE_MAX);
  const agent::Crash plain{last.number, last.code, last.address};
  const auto handler = std::ranges::find_if(frames, &MachineFrame::delivers_signal);
  if (handler == frames.end()) return plain;
  const Address context = handler->registers.sp();
  const auto machine =
      debuggee.memory.try_read<mcontext_t>(context + offsetof(ucontext_t, uc_mcontext));
  const auto info = debuggee.memory.try_read<siginfo_t>(context + kernel_context_size);
  if (!machine || !info) return plain;
  if (frames.front().module && UserCode::glue_of(*frames.front().module) == "Sonde")
    return {info->si_signo, info->si_code, reinterpret_cast<Address>(info->si_addr), context};
  const bool was_fault = last.number == SIGSEGV && machine->gregs[REG_TRAPNO] == page_fault;
  if (last.code != SI_TKILL || !was_fault) return plain;
  return {SIGSEGV, SEGV_MAPERR, static_cast<Address>(machine->gregs[REG_CR2]), context};
}

// Python keeps the names of its files as they were given, relative to where the program ran.
std::string folder_of_core(const CoreRequest& request) {
  return std::string(folder_of(real_path(request.path)));
}

}  // namespace

void take_registers(Debuggee& debuggee, const ThreadImages& images) {
  debuggee.frozen.clear();
  for (const ThreadId thread : procfs::threads(debuggee.id)) {
    const ThreadImage image = images.contains(thread)
                                  ? images.at(thread)
                                  : image_of_sleeper(debuggee.id, thread).value_or(ThreadImage{});
    debuggee.frozen[thread] = registers_from(image);
  }
  if (debuggee.python() == nullptr) return;
  for (const cpython::PythonThread& each : debuggee.python()->threads()) {
    const auto own = debuggee.frozen.find(inner_id_of(debuggee.memory, each.pthread));
    if (own != debuggee.frozen.end() && own->second.thread_pointer == 0)
      own->second.thread_pointer = each.pthread;
  }
}

OpenCore::OpenCore(const CoreRequest& request, UserCode& user_code) {
  auto core = std::make_unique<CoreFile>(request.path,
                                         request.sysroot.empty() ? "" : real_path(request.sysroot));
  file = core.get();
  debuggee = std::make_unique<Debuggee>(file->process, user_code, std::move(core), file->modules(),
                                        folder_of_core(request));
  for (const auto& [thread, image] : file->threads)
    debuggee->frozen[thread] = registers_from(image);
  if (file->signal.number == 0) return;
  const ThreadId thread = file->first_thread;
  const agent::Crash fault = first_fault(*debuggee, thread, file->signal);
  if (fault.signal == SIGTRAP) return;  // saved at a breakpoint
  if (fault.context != 0) debuggee->crashes[thread] = fault;
  const ThreadRef ref = debuggee->thread_ref(thread);
  debuggee->adjust_stack(ref,
                         [=](Stack& stack) { reveal_innermost(stack, fault.code == SI_TKILL); });
  crash = {"crash", describe_crash(fault, debuggee->stack(ref)), thread};
}

}  // namespace sonde
