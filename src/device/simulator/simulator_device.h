// Triton's and Numba's simulators, whose kernel threads are Python's threads.
#pragma once

#include "device/device.h"
#include "inferior/inferior.h"
#include "inspect/python_queries.h"
#include "runtime/cpu/simulator_abi.h"

namespace sonde {

class SimulatorDevice final : public Device {
 public:
  SimulatorDevice(Inferior& inferior, PythonQueries& queries)
      : inferior_(inferior), queries_(queries) {}

  [[nodiscard]] std::string_view name() const override { return "simulator"; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  std::vector<Launch> launches() override;
  std::vector<RunningKernel> kernels() override;
  std::vector<Frame> stack(const ThreadRef& thread) override;
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override;
  std::optional<FrameRef> on_host(const FrameRef& frame) override;
  void annotate(Stop& stop) override;
  StepParts split_step(const StepRequest& request) override;

 private:
  struct Snapshot {
    Launch launch;
    ThreadId launcher = 0;
    std::vector<sonde_cpu::simulator_abi::Thread> threads;  // none between launches
  };

  Snapshot read();
  std::vector<Frame> own_frames(ThreadId host, ThreadId launcher);

  Inferior& inferior_;
  PythonQueries& queries_;
};

}  // namespace sonde
