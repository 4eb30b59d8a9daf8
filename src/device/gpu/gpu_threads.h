#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/gpu/vendor_gdb.h"
#include "model/model.h"

namespace sonde {

class KernelArray;
namespace values {
struct Shown;
}

// Unlike one on the CPU device, such a thread has no host thread under it.
inline bool is_on_gpu(const ThreadRef& thread) {
  return thread.kernel && thread.kernel->launch.device != "cpu";
}

// Where on the host a kernel was launched.
struct Origin {
  std::vector<Frame> frames;
  ThreadId waiting = 0;  // the host thread that is still in the launch: `frames` are its own
  std::string caveat;
};

// The stacks and values of the kernel threads on a halted GPU, live or in a core.
class GpuThreads {
 public:
  GpuThreads(VendorGdb& device, ProcessId process) : device_(device), process_(process) {}

  std::function<Origin(const Launch&)> origin_of = [](const Launch&) { return Origin{}; };

  // The thread's own frames, and then those of its launch.
  std::vector<Frame> stack(const ThreadRef& thread);
  std::vector<Frame> own_frames(const KernelThread& thread);
  // The same frame as a host thread's, or nothing if it is the kernel thread's own. Throws for one
  // that was recorded.
  std::optional<FrameRef> on_host(const FrameRef& frame);

  std::vector<RunningKernel> kernels();
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread);

  // These take a kernel thread's own frames, and are as in `Session`.
  std::vector<Variable> locals(const FrameRef& frame);
  std::vector<Variable> globals(const FrameRef& frame);
  std::vector<Variable> registers(const FrameRef& frame);
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_assign);
  std::string gdb_command(const FrameRef& frame, const std::string& command);
  // Nothing if the handle is a host value's.
  static std::optional<ProcessId> owner_of(std::uint64_t handle);
  std::vector<Variable> children(std::uint64_t handle, std::size_t start, std::size_t count);
  // Whether the address is in a kernel whose stack has been shown.
  [[nodiscard]] bool has_code_near(Address address) const { return near(address) != nullptr; }
  std::vector<Instruction> disassemble(Address address, int offset, int count);

  // Before the GPU runs.
  void forget();

 private:
  struct Openable {
    FrameRef frame;
    std::string expression;
    bool indexed = false;
    std::function<std::vector<Variable>(std::size_t start, std::size_t count)> rows;  // of an array
  };
  struct Known {
    KernelThread thread;
    std::vector<Frame> frames;
  };

  [[nodiscard]] const Known* near(Address address) const;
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

  VendorGdb& device_;
  ProcessId process_;
  std::vector<Known> known_;
  std::vector<Openable> openables_;
  std::uint64_t first_handle_ = 0;
};

}  // namespace sonde
