// The debugger's side of runtime/cpu/replay_abi.h.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/kernel.h"
#include "runtime/cpu/replay_abi.h"
#include "target/memory.h"
#include "target/modules.h"

namespace sonde {

class CpuRecording {
 public:
  using State = sonde_cpu::abi::Recording;
  using Position = sonde_cpu::abi::Position;

  struct TrackedWrite {
    sonde_cpu::abi::Writer writer;
    bool is_unchanged = false;  // the bytes are as that writer left them
  };

  // While one lives, the functions that Sonde calls are no part of the launch.
  class Suspension {
   public:
    explicit Suspension(CpuRecording* recording);
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    ~Suspension();

   private:
    CpuRecording* recording_ = nullptr;
    Address counter_ = 0;
    std::uint64_t ticks_ = 0;
  };

  // Nothing for a runtime that keeps no recording, as in an older core.
  static std::optional<CpuRecording> find(Memory& memory, Module& runtime);

  // Empty once the process has ended.
  [[nodiscard]] State state() const;
  // Whether a launch is under way, and is being recorded.
  [[nodiscard]] bool is_open() const;
  [[nodiscard]] bool has_way_back() const;

  void set_request(const sonde_cpu::abi::TravelRequest& request);
  [[nodiscard]] std::vector<sonde_cpu::abi::Finding> findings() const;

  // The user has changed memory at this stop. `pc` is the running kernel thread's, if there is one.
  void note_change(Address pc, Address address, std::string_view before, std::string_view after);

  // The latest of the launch's writes, so far, to any of these bytes.
  [[nodiscard]] std::optional<sonde_cpu::abi::Write> last_write(AddressRange bytes,
                                                                std::uint64_t first = 0) const;
  // Whether the user has set them in this launch, after that write.
  [[nodiscard]] bool was_set_last(AddressRange bytes) const;
  // What --track-writes knows of them, from earlier launches and from the host.
  [[nodiscard]] std::optional<TrackedWrite> tracked_write(AddressRange bytes) const;

 private:
  CpuRecording(Memory& memory, Address address, Address pokes)
      : memory_(&memory), address_(address), pokes_(pokes) {}

  Memory* memory_;
  Address address_;
  Address pokes_;
};

}  // namespace sonde
