#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.h"
#include "device/gpu/device_memory.h"
#include "device/gpu/gpu_values.h"
#include "device/gpu/vendor_gdb.h"

namespace sonde {

// Where on the host a kernel was launched.
struct LaunchOrigin {
  std::vector<Frame> frames;
  ThreadId waiting = 0;  // the host thread that is still in the launch: `frames` are its own
  std::string caveat;
  std::optional<Frame> place;  // the user's line among `frames`, if they were recorded
};

// The kernel threads on a halted GPU, live or in a core.
class GpuDevice : public Device {
 public:
  GpuDevice(Vendor vendor, std::unique_ptr<VendorGdb> gdb, ProcessId process);

  // Its global memory. Nothing can be read while the process runs.
  [[nodiscard]] const Memory& memory() const { return memory_; }

  // Nothing if the thread can't be selected.
  std::optional<Address> pc_of(const KernelThread& thread);
  // Until the GPU runs, that thread's stack begins at the instruction that faulted.
  void note_fault(const DeviceHalt& halt);

  [[nodiscard]] std::string_view name() const override { return device_name(vendor_); }
  [[nodiscard]] bool runs_on_host() const override { return false; }
  std::vector<Launch> launches() override { return {}; }
  std::vector<RunningKernel> kernels() override;
  std::vector<Frame> stack(const ThreadRef& thread) override;
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override;
  // Throws for a frame that was recorded at the launch.
  std::optional<FrameRef> on_host(const FrameRef& frame) override;
  FrameValues* values() override { return &values_; }
  // Only in a kernel whose stack has been shown.
  std::optional<std::vector<Instruction>> disassemble(Address address, int offset,
                                                      int count) override;

 protected:
  [[nodiscard]] virtual bool is_halted() const { return true; }
  // Whether kernels will run when the process is resumed.
  virtual bool is_busy() { return false; }
  virtual LaunchOrigin origin_of(const Launch& /*launch*/) { return {}; }

  VendorGdb& gdb() { return *gdb_; }
  std::vector<Frame> own_frames(const KernelThread& thread);
  Frame frame_at(Address pc);
  // Before the GPU runs.
  void forget_stop();

 private:
  struct Known {
    KernelThread thread;
    std::vector<Frame> frames;
  };

  [[nodiscard]] const Known* near(Address address) const;

  Vendor vendor_;
  std::unique_ptr<VendorGdb> gdb_;
  ProcessId process_;
  DeviceMemory memory_;
  GpuValues values_;
  std::vector<Known> known_;
};

}  // namespace sonde
