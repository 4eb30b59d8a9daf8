#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu/vendor_gdb.h"

namespace sonde {

// To rocgdb each wave is a thread, and a kernel thread is one of its lanes. This follows ROCgdb's
// source and has not been run against it.
//
// A GPU holds thousands of waves, and rocgdb unwinds each one that it lists, and each lane. So
// waves are found by their names, and lanes worked out from the wave's place in its work-group.
class RocmGdb final : public VendorGdb {
 public:
  using VendorGdb::VendorGdb;

  void prepare(bool precise_faults) override;
  void prepare_to_resume(bool has_sites) override;
  void forget_stop() override;
  DeviceHalt open_core(const std::string& path, const std::string& executable) override;
  std::optional<DeviceHalt> read_halt(const gdb::MiValue& stop) override;
  std::vector<ActiveWarp> warps_at_breakpoints(const DeviceHalt& halt) override;
  [[nodiscard]] DeviceTrouble trouble_in(std::string_view line) const override;
  std::vector<ResidentKernel> kernels() override;
  bool has_kernels() override { return !find_waves("").empty(); }
  bool has_thread(const KernelThread& thread) override { return wave_of(thread).has_value(); }
  std::optional<KernelThread> first_thread_in(const SourceFilter& is_wanted) override;
  std::string select(const KernelThread& thread, std::size_t level) override;
  [[nodiscard]] std::string caveat_for(const Launch& launch) const override;
  [[nodiscard]] bool can_test(std::string_view condition) const override;
  [[nodiscard]] std::string translate(const std::string& expression,
                                      const KernelThread& thread) const override;
  bool stop_at_entries(bool /*wanted*/) override { return false; }
  bool stop_at_failed_calls(bool wanted) override;

 private:
  [[nodiscard]] std::string_view global_byte_type() const override { return "unsigned char"; }

  struct Wave {
    int id = 0;  // gdb's
    std::uint64_t launch = 0;
    Coordinates block{};
    std::size_t index = 0;  // in its work-group
    std::string file;
    int line = 0;
  };

  static std::optional<Wave> parse_wave(int id, std::string_view target_id);
  // With their lines. All of them, if `thread` is empty.
  std::vector<Wave> waves(const std::string& thread);
  // Without their lines: those whose ids and position match the pattern.
  std::vector<Wave> find_waves(const std::string& pattern);
  std::optional<Wave> wave_of(const KernelThread& thread);
  std::vector<std::uint64_t> active_lanes(const std::vector<Wave>& waves);
  const Launch& launch_of(const Wave& wave);
  // Without a lane, the first that is active.
  KernelThread thread_in(const Wave& wave, std::optional<std::size_t> lane);
  void read_code_objects();

  int error_catchpoint_ = 0;
  bool has_precise_faults_ = false;
  bool reads_all_symbols_ = false;
  bool has_read_code_objects_ = false;
  bool is_halted_in_wave_ = false;
  bool displaces_steps_ = false;
  // These two last until the GPU runs.
  std::map<std::uint64_t, Launch> launches_;
  std::map<std::string, std::vector<Wave>> found_;
};

}  // namespace sonde
