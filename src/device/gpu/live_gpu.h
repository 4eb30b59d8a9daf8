#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "backend/gdb/gdb_backend.h"
#include "breakpoints/breakpoint_policy.h"
#include "device/gpu/gpu_breakpoints.h"
#include "device/gpu/gpu_device.h"
#include "device/gpu/kernel_step.h"
#include "device/gpu/launch_record.h"
#include "device/gpu/warp_hits.h"

namespace sonde {

// One process's GPU, for as long as the vendor's gdb traces it: what its halts mean, and what must
// be armed before it runs.
class LiveGpu final : public GpuDevice {
 public:
  struct Parts {
    Inferior& inferior;
    gdb::GdbBackend& backend;  // the inferior's, which has just attached
    BreakpointTable& table;
    BreakpointPolicy& policy;
    Notifier& notifier;
  };

  LiveGpu(Vendor vendor, std::unique_ptr<VendorGdb> vendor_gdb, const Parts& parts);
  ~LiveGpu() override;

  // A line of gdb's output. Those from before this was made may tell of trouble too.
  void take_line(std::string_view line);

  std::vector<Launch> launches() override { return launches_.launches(); }

  void note(const agent::Request& request) override;
  [[nodiscard]] bool needs_halt() override;
  void arm(bool stepping, bool entering) override;
  bool explains_halt() override;
  std::optional<StopInfo> examine_halt(const Halt& host_halt) override;
  std::optional<StopInfo> take_waiting_stop() override;
  std::optional<StopInfo> pause_in_kernel() override;
  void annotate(Stop& stop) override;
  StepParts split_step(const StepRequest& request) override;
  void begin_step(const StepRequest& request) override;
  bool resume_step() override;
  void end_step() override { step_.reset(); }

 private:
  [[nodiscard]] bool is_halted() const override { return !backend_.is_running(); }
  bool is_busy() override;
  LaunchOrigin origin_of(const Launch& launch) override;
  StopInfo stop_in(const KernelThread& thread, StopReason reason);
  std::optional<StopInfo> stop_for(const std::optional<WarpHits::Hit>& hit);
  std::optional<StopInfo> examine_fault(const DeviceHalt& halt, ThreadId host);
  std::string describe_ended_warp(Address pc);
  std::optional<StopInfo> examine_step(const DeviceHalt& halt, ThreadId host);
  std::optional<StopInfo> examine_entry(const KernelThread& thread);
  bool is_users(const Frame& frame);

  Inferior& inferior_;
  gdb::GdbBackend& backend_;
  BreakpointTable& table_;
  BreakpointPolicy& policy_;
  Notifier& notifier_;
  LaunchRecord launches_;
  GpuBreakpoints breakpoints_;
  WarpHits hits_;

  std::optional<gdb::MiValue> unread_stop_;
  std::optional<DeviceHalt> halt_;
  std::optional<KernelStep> step_;
  bool host_steps_too_ = false;
  std::map<std::uint64_t, LaunchOrigin> origins_;  // by launch, until the GPU runs
  std::optional<std::uint64_t> asserted_in_;       // the launch whose assertion has been shown
  bool entering_ = false;
  bool wants_entries_ = false;
  bool stops_at_entries_ = false;
  bool stops_at_failed_calls_ = false;
  // For a gdb that can't stop at every entry: its breakpoint on each kernel, once that is made.
  std::map<std::string, std::optional<int>> entries_;
  std::set<std::string> troubles_;
};

}  // namespace sonde
