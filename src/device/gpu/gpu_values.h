#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/gpu/vendor_gdb.h"
#include "inspect/frame_values.h"

namespace sonde {

class KernelArray;
namespace values {
struct Shown;
}

// The values in a GPU thread's own frames. None is kept in gdb, where it could outlive the focus
// that it was made under.
class GpuValues final : public FrameValues {
 public:
  GpuValues(VendorGdb& gdb, ProcessId process) : gdb_(gdb), process_(process) {}

  [[nodiscard]] bool has_handle(std::uint64_t handle) const override {
    return (handle & gpu_bit) != 0;
  }
  std::vector<Variable> locals(const FrameRef& frame) override;
  std::vector<Variable> globals(const FrameRef& frame) override;
  std::vector<Variable> registers(const FrameRef& frame) override;
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override;
  Value evaluate(const FrameRef& frame, const std::string& typed, bool may_assign) override;
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override;
  std::string gdb_command(const FrameRef& frame, const std::string& command) override;

  // Before the GPU runs.
  void forget_handles();

 private:
  struct Openable {
    FrameRef frame;
    std::string expression;
    bool indexed = false;
    std::function<std::vector<Variable>(std::size_t start, std::size_t count)> rows;  // of an array
  };

  std::string select(const FrameRef& frame);
  std::uint64_t handle_for(Openable openable);
  std::shared_ptr<KernelArray> array_reader(const FrameRef& frame);
  Value describe(const std::shared_ptr<KernelArray>& reader, const values::Shown& shown);
  std::optional<Value> describe_array(const FrameRef& frame, const std::string& expression);
  std::optional<std::string> call_on_array(const FrameRef& frame, const std::string& expression,
                                           bool may_have_effects);
  Value describe(const FrameRef& frame, const std::string& options, const std::string& expression);
  std::vector<Variable> describe_all(const FrameRef& frame, const std::vector<std::string>& names);
  void collect_members(const std::string& object, const std::string& range,
                       std::vector<gdb::MiValue>& members);

  VendorGdb& gdb_;
  ProcessId process_;
  std::vector<Openable> openables_;
  std::uint64_t first_handle_ = 0;
};

}  // namespace sonde
