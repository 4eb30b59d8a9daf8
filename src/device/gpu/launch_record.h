#pragma once

#include <cstdint>
#include <functional>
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
  // `running` may lack its geometry. `gdb` reads the arguments that the kernel has.
  LaunchOrigin origin_of(const Launch& running, VendorGdb& gdb);
  // Whether a launch may be waiting its turn. Call it at a halt with no kernel on the GPU.
  bool may_have_queued_kernels();
  // For each stop. The function says whether the GPU has a kernel.
  void note_stop(const std::function<bool()>& has_kernels);
  // Whether the program was started with launches that wait for their kernels.
  [[nodiscard]] bool is_serialized() const;

 private:
  struct KeptStack {
    std::vector<Frame> frames;
    std::optional<Frame> place;           // the user's innermost Python frame, or else native one
    std::optional<Frame> backward_place;  // the user's call of `backward`, on another thread
  };

  std::optional<Address> log();
  std::vector<launches::Record> records();
  // Without those that the program has waited for.
  std::vector<launches::Record> unfinished(std::vector<launches::Record> records);
  void add_backward_caller(KeptStack& kept, Address thread_state) const;
  [[nodiscard]] const KeptStack& stack_of(const launches::Record& record) const;
  [[nodiscard]] std::string name_of(const launches::Record& record) const;
  [[nodiscard]] bool may_be(const launches::Record& record, const Launch& running) const;

  void keep_same_arguments(std::vector<launches::Record>& candidates, const Launch& running,
                           VendorGdb& gdb) const;

  Inferior& inferior_;
  mutable std::map<Address, std::string> names_;  // the recorder never frees one
  std::string device_;
  // A stop can fall between two kernels. So launches count as finished only once the GPU has been
  // idle at two stops in a row. These are the latest such launch, and the latest idle at one stop.
  std::uint64_t settled_ = 0;
  std::uint64_t idle_once_ = 0;
  std::map<std::uint64_t, KeptStack> stacks_;
  std::map<std::uint64_t, KeptStack> older_stacks_;  // from before the program last started afresh
};

}  // namespace sonde
