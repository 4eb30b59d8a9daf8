#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "device/gpu/gpu_device.h"
#include "inferior/inferior.h"
#include "runtime/launches/log.h"

namespace sonde {

// The recent launches of one process on a GPU, and the stacks that made them.
class LaunchRecord {
 public:
  LaunchRecord(Inferior& inferior, std::string device)
      : inferior_(inferior), device_(std::move(device)) {}

  // Reads the stack of a thread that is waiting in the recorder. Returns the kernel's linker name.
  std::string take_launch_event(Address launch_event);
  void set_watch(bool follow, bool announce);

  // Oldest first.
  std::vector<Launch> launches();
  // The kernel that the thread is in the call to launch, if it is. These two need a halted process.
  std::string under_way(ThreadId thread);
  LaunchOrigin origin_of(const Launch& running);
  // Whether the program was started with launches that wait for their kernels.
  [[nodiscard]] bool is_serialized() const;

 private:
  struct KeptStack {
    std::vector<Frame> frames;
    std::optional<Frame> place;  // the user's innermost Python frame, or else native one
  };

  std::optional<Address> log();
  std::vector<launches::Record> records();
  [[nodiscard]] const KeptStack& stack_of(const launches::Record& record) const;
  [[nodiscard]] std::string name_of(const launches::Record& record) const;
  [[nodiscard]] bool may_be(const launches::Record& record, const Launch& running) const;

  Inferior& inferior_;
  std::string device_;
  std::map<std::uint64_t, KeptStack> stacks_;
  std::map<std::uint64_t, KeptStack> older_stacks_;  // from before the program last started afresh
};

}  // namespace sonde
