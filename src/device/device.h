// Something that runs kernels: the CPU device, or a GPU as its vendor's gdb shows it. Run control
// and the session reach kernel threads only through this interface.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "inferior/stop_info.h"
#include "inspect/frame_values.h"
#include "model/model.h"
#include "runtime/agent/protocol.h"

namespace sonde {

// A step of a kernel thread has up to two parts. Whichever arrives first ends it.
struct StepParts {
  std::optional<StepRequest> on_host;    // made by the host's stepper
  std::optional<StepRequest> on_device;  // for `Device::begin_step`
};

// The second group of functions is for a live process. A device in a core leaves them as they are.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  // Looking. The first three work at any time, and the rest need a halted process.

  // As in `Launch::device`.
  [[nodiscard]] virtual std::string_view name() const = 0;
  // Whether kernel threads are stacks in the host's memory, which `Inferior` can unwind. If not,
  // the host can't run code while one is stopped, because the kernel would run too.
  [[nodiscard]] virtual bool runs_on_host() const = 0;
  // The recent ones, oldest first.
  virtual std::vector<Launch> launches() = 0;
  virtual std::vector<RunningKernel> kernels() = 0;
  // The thread's own frames, and then those of its launch.
  virtual std::vector<Frame> stack(const ThreadRef& thread) = 0;
  // As `Session::focus`.
  virtual ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) = 0;
  // The same frame as the host's inspector knows it. If there is none, `values` reads the frame.
  virtual std::optional<FrameRef> on_host(const FrameRef& frame) = 0;
  // Null if every frame is `on_host`.
  virtual FrameValues* values() { return nullptr; }
  // Nothing unless the address is in code that only this device can decode.
  virtual std::optional<std::vector<Instruction>> disassemble(Address /*address*/, int /*offset*/,
                                                              int /*count*/) {
    return std::nullopt;
  }

  // Run control. The first two work while the process runs.

  // Sees each of the agent's requests about kernels, before it is answered.
  virtual void note(const agent::Request& /*request*/) {}
  // Whether the process must halt for `arm`.
  [[nodiscard]] virtual bool needs_halt() { return false; }
  // Before each resume. `stepping`: a step by lines is under way on the host. `entering`: it is
  // looking for the user's next line, which may be a kernel's.
  virtual void arm(bool /*stepping*/, bool /*entering*/) {}
  // Whether `arm` has left something in the program that must outlast an idle spell.
  [[nodiscard]] virtual bool needs_backend() const { return false; }
  // Takes out what `arm` and breakpoints have left in the program.
  virtual void release() {}

  // Whether the latest halt is this device's, and so no host thread's.
  virtual bool explains_halt() { return false; }
  // For such a halt. Nothing if the process goes on.
  virtual std::optional<StopInfo> examine_halt(const Halt& /*halt*/) { return std::nullopt; }
  // Another stop of the same halt, which is shown instead of resuming.
  virtual std::optional<StopInfo> take_waiting_stop() { return std::nullopt; }
  // For a host thread that has halted in the agent, after this request.
  virtual std::optional<StopInfo> examine_request(const agent::Request& /*request*/) {
    return std::nullopt;
  }
  // Whether the request is for no stop. This works while the process runs.
  virtual bool is_warning(const agent::Request& /*request*/) { return false; }
  // For a host thread at a site of `catch launch`: whether it is launching a kernel of that name.
  virtual bool is_launching(ThreadId /*thread*/, const Location& /*location*/) { return false; }
  // A stop in a kernel that the user wrote, if a pause should show that rather than the host.
  virtual std::optional<StopInfo> pause_in_kernel() { return std::nullopt; }
  // Whether a host thread that runs kernels is outside their code for a moment.
  virtual bool is_between_threads(ThreadId /*host*/) { return false; }
  // Adds what the device knows about a host thread's stop to its description.
  virtual void annotate(Stop& /*stop*/) {}

  // Changes nothing. Throws ErrorCode::wrong_state if the step can't be made.
  virtual StepParts split_step(const StepRequest& /*request*/) { refuse_on_core(); }
  virtual void begin_step(const StepRequest& /*request*/) {}
  // Resumes the process, if the step needs more than the back end's plain resume. It may be called
  // many times for one step. Returns false if it has not resumed.
  virtual bool resume_step() { return false; }
  // For a thread whose step by lines has come to this stop. Returns true if the process must first
  // go on, to bring the rest of the warp along; `examine_request` then gives the stop.
  virtual bool gather_warp(const StopInfo& /*stop*/) { return false; }
  virtual void end_step() {}
};

}  // namespace sonde
