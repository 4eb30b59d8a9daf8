#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "breakpoints/native_hits.h"
#include "device/cpu/reports.h"
#include "device/device.h"

namespace sonde {

// Its kernel threads are fibers on host threads, so the host's unwinder, stepper and inspector
// serve them. Until the program loads the runtime, it has no kernels and does nothing.
class CpuDevice final : public Device {
 public:
  CpuDevice(Inferior& inferior, CodeRunner& runner, Sites& sites, NativeHits& hits,
            BreakpointTable& table, Reports& reports)
      : inferior_(inferior),
        runner_(runner),
        sites_(sites),
        hits_(hits),
        table_(table),
        reports_(reports) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  std::vector<Launch> launches() override;
  std::vector<RunningKernel> kernels() override;
  std::vector<Frame> stack(const ThreadRef& thread) override;
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override;
  std::optional<FrameRef> on_host(const FrameRef& frame) override { return frame; }

  [[nodiscard]] bool needs_halt() override;
  void arm(bool stepping, bool entering) override;
  [[nodiscard]] bool needs_backend() const override { return has_armed_catches_; }
  void release() override;
  bool is_warning(const agent::Request& request) override;
  std::optional<StopInfo> examine_request(const agent::Request& request) override;
  bool is_launching(ThreadId thread, const Location& location) override;
  bool is_between_threads(ThreadId host) override;
  StepParts split_step(const StepRequest& request) override;
  void begin_step(const StepRequest& request) override;
  bool gather_warp(const StopInfo& stop) override;
  void end_step() override;

 private:
  struct Step {
    KernelThread thread;
    Frame origin;
    std::optional<StopInfo> stop;  // held back while the warp is gathered
  };

  void make_way_for(const KernelThread& wanted, ThreadId host);
  // The enabled `catch nan` or `catch gpu-error`, for that event of the runtime's.
  [[nodiscard]] std::optional<BreakpointId> catching(CpuRuntime::EventKind event) const;
  [[nodiscard]] CpuRuntime::Catches wanted_catches() const;

  Inferior& inferior_;
  CodeRunner& runner_;
  Sites& sites_;
  NativeHits& hits_;
  BreakpointTable& table_;
  Reports& reports_;
  bool has_armed_catches_ = false;
  std::optional<Step> step_;  // by lines
};

}  // namespace sonde
