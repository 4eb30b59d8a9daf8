#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "breakpoints/hits.h"
#include "device/gpu/device_memory.h"
#include "device/gpu/gpu_breakpoints.h"
#include "device/gpu/gpu_threads.h"
#include "device/gpu/launch_record.h"

namespace sonde {

// One process's GPU, for as long as the vendor's gdb traces it: what its halts mean, and what must
// be armed before it runs.
class GpuControl {
 public:
  // Null unless the session is a GPU's and the tracer, which has just attached, can reach it.
  static std::unique_ptr<GpuControl> create(SessionState& context, Inferior& inferior);
  GpuControl(SessionState& context, Inferior& inferior, std::unique_ptr<VendorGdb> device);

  GpuThreads& threads() { return threads_; }
  LaunchRecord& launches() { return launches_; }

  // Whether the process must halt for `arm`.
  [[nodiscard]] bool is_behind();
  // `entering`: a step on the host is looking for the user's next line, which may be a kernel's.
  void arm(bool entering);
  // For a gdb that can't stop at every entry, as a launch of the kernel is announced.
  [[nodiscard]] bool needs_entry_of(const std::string& kernel) const;
  void expect(const std::string& kernel) { entries_.try_emplace(kernel, 0); }

  void begin_step(const FrameRef& frame, StepKind kind, int line);
  void end_step() { step_.reset(); }
  [[nodiscard]] bool is_stepping() const { return step_.has_value(); }
  // Resumes the process, if a kernel thread is being stepped.
  bool resume_step();

  // Whether gdb's latest halt is the GPU's to explain.
  bool has_halt();
  // `host` is the thread that gdb named.
  std::optional<StopInfo> examine(ThreadId host);
  // A thread of a kernel that the user wrote, if one is running.
  std::optional<StopInfo> pause_in_kernel();

 private:
  struct Step {
    FrameRef frame;
    std::string command;
  };

  void take_line(std::string_view line);
  StopInfo stop_in(const KernelThread& thread, StopReason reason);
  std::optional<StopInfo> examine_hit(BreakpointId id, const KernelThread& thread);
  std::optional<StopInfo> examine_entry(const KernelThread& thread);
  std::string message_for(std::string_view pattern, const FrameRef& frame);
  bool is_users(const Frame& frame);

  SessionState& context_;
  Inferior& inferior_;
  std::unique_ptr<VendorGdb> device_;
  DeviceMemory memory_;
  GpuThreads threads_;
  LaunchRecord launches_;
  GpuBreakpoints breakpoints_;

  std::optional<gdb::MiValue> unread_stop_;
  std::optional<DeviceHalt> halt_;
  std::optional<Step> step_;
  bool entering_ = false;
  bool wants_entries_ = false;
  bool stops_at_entries_ = false;
  bool stops_at_failed_calls_ = false;
  std::map<std::string, int> entries_;  // gdb's breakpoint on each kernel, or 0 until it is made
  std::set<std::string> troubles_;
};

}  // namespace sonde
