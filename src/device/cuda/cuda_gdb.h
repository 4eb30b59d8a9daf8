#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/vendor_gdb.h"

namespace sonde {

// cuda-gdb has one focus, which is a host thread or a kernel thread. `--thread` would silently move
// a command to the host, so kernel threads are reached only by switching the focus.
class CudaGdb final : public VendorGdb {
 public:
  using VendorGdb::VendorGdb;

  static bool tells_of_failed_attach(std::string_view line);

  void prepare(bool precise_faults) override;
  DeviceHalt open_core(const std::string& path, const std::string& executable) override;
  std::optional<DeviceHalt> read_halt(const gdb::MiValue& stop) override;
  [[nodiscard]] DeviceTrouble trouble_in(std::string_view line) const override;
  std::vector<ActiveWarp> warps_at_breakpoints(const DeviceHalt& halt) override;
  std::vector<ResidentKernel> kernels() override;
  bool has_kernels() override { return !rows_of("kernels").empty(); }
  bool has_thread(const KernelThread& thread) override;
  std::vector<std::string> parameter_bytes(const Launch& launch, std::size_t size) override;
  std::string select(const KernelThread& thread, std::size_t level) override;
  void check_can_step() override;
  bool stop_at_entries(bool wanted) override;
  bool stop_at_failed_calls(bool wanted) override;

 private:
  [[nodiscard]] std::string_view global_byte_type() const override {
    return "@global unsigned char";
  }
  std::vector<gdb::MiValue> rows_of(const std::string& table);
  std::vector<Launch> launches();
  std::vector<ThreadSpan> threads_of(const Launch& launch);
  KernelThread thread_at(const gdb::MiValue& focus);
};

}  // namespace sonde
