#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/vendor_gdb.h"

namespace sonde {

// To rocgdb each wave is a thread, and a kernel thread is one of its lanes. This follows ROCgdb's
// manual and has not been run against it.
class RocmGdb final : public VendorGdb {
 public:
  using VendorGdb::VendorGdb;

  void prepare(bool precise_faults) override;
  DeviceHalt open_core(const std::string& path, const std::string& executable) override;
  std::optional<DeviceHalt> read_halt(const gdb::MiValue& stop) override;
  [[nodiscard]] DeviceTrouble trouble_in(std::string_view line) const override;
  std::vector<ResidentKernel> kernels() override;
  std::string select(const KernelThread& thread, std::size_t level) override;
  bool stop_at_entries(bool /*wanted*/) override { return false; }
  bool stop_at_failed_calls(bool wanted) override;

 private:
  [[nodiscard]] std::string_view global_byte_type() const override { return "unsigned char"; }

  struct Wave {
    int id = 0;
    std::uint64_t dispatch = 0;
    Coordinates block{};
    std::string file;
    int line = 0;
  };
  struct Lane {
    int id = 0;
    Coordinates thread{};
    bool active = false;
  };

  // All of them, if `thread` is empty.
  std::vector<Wave> waves(const std::string& thread);
  std::vector<Lane> lanes_of(const Wave& wave);
  Launch launch_of(const Wave& wave);
  KernelThread thread_in(const Wave& wave, const gdb::MiValue& lane);

  int error_catchpoint_ = 0;
};

}  // namespace sonde
