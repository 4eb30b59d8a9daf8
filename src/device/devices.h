#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "device/device.h"

namespace sonde {

// The devices of one process: the CPU device and the simulators always, and a GPU while its
// vendor's gdb is attached.
class Devices {
 public:
  Devices(std::unique_ptr<Device> cpu, std::unique_ptr<Device> simulator)
      : cpu_(std::move(cpu)), simulator_(std::move(simulator)) {}

  void set_gpu(std::unique_ptr<Device> gpu) { gpu_ = std::move(gpu); }
  [[nodiscard]] std::vector<Device*> all() const {
    return gpu_ ? std::vector{gpu_.get(), cpu_.get(), simulator_.get()}
                : std::vector{cpu_.get(), simulator_.get()};
  }
  // A host thread counts as the CPU device's, since it may be running a kernel thread.
  [[nodiscard]] Device& of(const ThreadRef& thread) const;

 private:
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Device> simulator_;
  std::unique_ptr<Device> gpu_;
};

}  // namespace sonde
