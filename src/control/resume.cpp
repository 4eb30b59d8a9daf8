#include "control/resume.h"

#include <algorithm>

#include "base/error.h"
#include "control/plans/kernel_step_plan.h"

namespace sonde {
namespace {

// gdb may first report the breakpoint that the thread was moved onto, and only then step over it.
std::optional<Halt> step_over_pc(Backend& backend, ThreadId thread, Address pc) {
  for (int hits = 0; hits < 2;) {
    backend.step_instruction(thread);
    Halt halt = backend.wait_for_halt();
    if (halt.kind == Halt::Kind::stepped) break;
    if (halt.kind == Halt::Kind::interrupted) continue;
    if (halt.kind != Halt::Kind::breakpoint || halt.thread != thread ||
        backend.registers(thread).general.pc() != pc)
      return halt;
    backend.mark_stepped_over(thread);
    ++hits;
  }
  return std::nullopt;
}

// A thread must not hit again the trap or the breakpoint that it stands on. gdb doesn't step over
// one that a thread was moved onto, and forgets to when another thread halts the process first.
std::optional<Halt> move_off_breakpoints(ProgramImage& image, const Resumption& resumption) {
  Backend& backend = *image.inferior.backend;
  for (const ThreadId thread : backend.threads_to_step_over()) {
    if (image.pending.has_stop_of(thread)) continue;
    backend.mark_stepped_over(thread);
    const Address pc = backend.registers(thread).general.pc();
    if (std::ranges::count(resumption.on_traps, thread) == 0 && !backend.has_breakpoint(pc))
      continue;
    if (std::optional<Halt> other = step_over_pc(backend, thread, pc)) return other;
  }
  return std::nullopt;
}

// Whether nothing but a breakpoint is waiting for the program, and plain gdb is its tracer.
bool runs_freely(const ProgramImage& image) {
  return image.plans.empty() && image.watchpoints.empty() && !image.pending.has_stops() &&
         image.session.vendor == Vendor::none;
}

}  // namespace

std::optional<Halt> arm_and_resume(ProgramImage& image) {
  Inferior& inferior = image.inferior;
  Backend& backend = *inferior.backend;
  if (std::optional<Halt> other = image.detours.take_halt()) return other;
  // Loading the agent would let a kernel thread run on from where its step begins.
  if (image.wants_agent() && image.plans.find<KernelStepPlan>() == nullptr)
    image.attachment->load_agent();
  Resumption resumption;
  for (const std::shared_ptr<ThreadPlan>& plan : image.plans.all()) plan->arm(resumption);
  for (Device* device : image.devices.all()) device->arm(resumption.stepping, resumption.entering);
  image.plant_breakpoints();
  image.python.choose_safepoints();
  backend.release_values();
  inferior.crashes.clear();
  inferior.forget_stop();
  if (const std::optional<ThreadId> thread = resumption.by_instruction) {
    backend.mark_stepped_over(*thread);
    backend.step_instruction(*thread);
    return std::nullopt;
  }
  if (std::optional<Halt> other = move_off_breakpoints(image, resumption)) return other;
  const std::vector<Address>& safepoints = image.python.safepoints();
  resumption.traps.insert(resumption.traps.end(), safepoints.begin(), safepoints.end());
  if (runs_freely(image)) image.detours.plant(resumption.traps);
  // Where the back end has a breakpoint, that serves as the trap.
  backend.has_sondes_traps = !resumption.traps.empty();
  image.traps.plant(std::move(resumption.traps));
  if (resumption.device == nullptr || !resumption.device->resume_step())
    backend.resume(resumption.only);
  return std::nullopt;
}

Halt take_in_halt(ProgramImage& image, Halt halt) {
  Inferior& inferior = image.inferior;
  if (inferior.backend->status() == Backend::Status::ended)
    throw Error(ErrorCode::program_gone, "the program has ended");
  inferior.forget_stop();
  // With no agent to report libraries, any such halt may be for one.
  if (image.attachment && halt.kind == Halt::Kind::interrupted) {
    inferior.libraries_changed();
    image.has_new_libraries = true;
  }
  // The pc goes back before the trap is lifted, so that a back end that dies in between leaves a
  // state that can be told from the program's own.
  if (halt.kind == Halt::Kind::trap &&
      std::ranges::none_of(image.devices.all(), &Device::explains_halt)) {
    const Address trap = inferior.registers(halt.thread).general.pc() - arch::pc_past_trap;
    if (image.traps.was_at(trap)) {
      inferior.backend->set_pc(halt.thread, trap);
      halt.kind = Halt::Kind::breakpoint;
    }
  }
  image.traps.lift();
  image.detours.lift(halt);
  return halt;
}

}  // namespace sonde
