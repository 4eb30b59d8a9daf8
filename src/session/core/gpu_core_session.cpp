#include "session/core/gpu_core_session.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "device/gpu/device_memory.h"
#include "device/rocm/rocm_core.h"
#include "session/core/core_session.h"
#include "session/core/read_only_session.h"
#include "session/with_gpu.h"

namespace sonde {
namespace {

// A GPU's core doesn't say which process it was.
constexpr ProcessId unknown_process = 1;

Vendor maker_of(const Descriptor& file) {
  Elf64_Ehdr header{};
  if (pread(file.get(), &header, sizeof header, 0) != sizeof header || header.e_type != ET_CORE) {
    return Vendor::none;
  }
  if (header.e_machine == EM_CUDA) return Vendor::cuda;
  return header.e_machine == EM_AMDGPU ? Vendor::rocm : Vendor::none;
}

Descriptor open_file(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

// All but the kernel threads, which `WithGpu` adds.
class HostSide : public ReadOnlySession {
 public:
  HostSide(EventLoop& loop, Listener& listener, const std::string& path,
           const std::optional<CoreRequest>& host)
      : ReadOnlySession(loop),
        listener_(listener),
        path_(path),
        memory_([this](Address at, std::size_t size) { return device_->read_global(at, size); }),
        file_(open_file(path)) {
    if (!file_) {
      throw Error(ErrorCode::usage, system_error("cannot open " + path).cause(), "Check the path.");
    }
    if (host) host_ = open_core(loop, listener, *host, &memory_);
    if (host) process_ = host_->processes().front().id;
    Vendor vendor = maker_of(file_);
    if (vendor == Vendor::rocm && !host) {
      throw Error(ErrorCode::usage, "an AMD GPU's core can be read only together with the host's",
                  "Open both: sonde core HOST_CORE --gpu-core " + path);
    }
    if (vendor == Vendor::rocm) file_ = merge_amd_cores(host->path, path);
    if (vendor == Vendor::none && has_amd_gpu_state(file_)) vendor = Vendor::rocm;
    if (vendor == Vendor::none) {
      throw Error(ErrorCode::usage, path + " is not a GPU's core",
                  "`sonde run --gpu-core FILE` makes a GPU write one when it faults.");
    }
    open_in_gdb(vendor);
  }

  ProcessId attach(ProcessId any) override {
    if (!halt_.thread) return host().attach(any);
    Stop stop{.description = halt_.description};
    if (halt_.kind == DeviceHalt::Kind::fault) stop.reason = StopReason::fault;
    stop.frame.thread = {process_, process_, halt_.thread};
    later([this, stop] { listener_.on_stop(stop); });
    return process_;
  }
  void terminate() override {
    later([this] { listener_.on_exit({process_}); });
  }

  std::vector<RunningKernel> kernels(ProcessId /*process*/) override { return {}; }
  std::vector<Launch> launches(ProcessId /*process*/) override { return {}; }
  std::vector<ProcessInfo> processes() override {
    if (host_) return host_->processes();
    return {{.id = process_, .command = path_, .stopped = true}};
  }
  std::vector<ThreadInfo> threads(ProcessId process) override { return host().threads(process); }
  std::vector<Library> libraries(ProcessId process) override { return host().libraries(process); }
  std::vector<Frame> stack(const ThreadRef& thread) override { return host().stack(thread); }
  std::vector<Task> tasks(const ThreadRef& thread) override { return host().tasks(thread); }
  std::string source(const FrameRef& frame) override { return host().source(frame); }
  std::vector<Variable> locals(const FrameRef& frame) override { return host().locals(frame); }
  std::vector<Variable> globals(const FrameRef& frame) override { return host().globals(frame); }
  std::vector<Variable> registers(const FrameRef& frame) override {
    return host().registers(frame);
  }
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    return host().children(handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override {
    return host().evaluate(frame, expression, may_run_code);
  }
  std::vector<Instruction> disassemble(ProcessId process, Address address, int offset,
                                       int count) override {
    return host().disassemble(process, address, offset, count);
  }
  std::string read_memory(ProcessId process, Address address, std::size_t size) override {
    return host().read_memory(process, address, size);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    return host().gdb_command(frame, command);
  }

 protected:
  GpuThreads* gpu_of(ProcessId /*process*/) { return threads_ ? &*threads_ : nullptr; }
  static bool holds_gpu(ProcessId /*process*/) { return false; }

 private:
  void open_in_gdb(Vendor vendor) {
    client_.emplace(find_vendor_gdb(vendor));
    client_->send("-gdb-set auto-load off");
    client_->send("-gdb-set max-value-size 16777216");
    device_ = VendorGdb::create(vendor, *client_);
    if (!device_) {
      throw Error(ErrorCode::usage, "a GPU's core needs its vendor's gdb",
                  "Unset SONDE_GDB, or set it to that.");
    }
    // The executable is mapped below every library.
    const std::vector<Library> mapped = host_ ? host_->libraries(process_) : std::vector<Library>{};
    try {
      // gdb would split a path at its spaces.
      halt_ = device_->open_core(file_.path(), mapped.empty() ? "" : mapped.front().path);
    } catch (const Error& error) {
      throw Error(ErrorCode::usage,
                  fmt::format("{} can't read {}: {}", gdb_name(vendor), path_, trim(error.cause())),
                  "It may be cut short, or from a newer driver. A host's core opens without it.");
    }
    threads_.emplace(*device_, process_);
  }
  Session& host() {
    if (host_) return *host_;
    throw Error(ErrorCode::wrong_state, "a GPU's core holds nothing of the host",
                "Open both: sonde core HOST_CORE --gpu-core GPU_CORE");
  }
  Listener& listener_;
  std::string path_;
  DeviceMemory memory_;
  std::unique_ptr<Session> host_;
  ProcessId process_ = unknown_process;
  Descriptor file_;
  std::optional<gdb::Client> client_;
  std::unique_ptr<VendorGdb> device_;
  std::optional<GpuThreads> threads_;
  DeviceHalt halt_;
};

}  // namespace

bool is_gpu_core(const std::string& path) {
  return maker_of(open_file(path)) != Vendor::none;
}

bool holds_gpu_too(const std::string& path) {
  return has_amd_gpu_state(open_file(path));
}

std::unique_ptr<Session> open_gpu_core(EventLoop& loop, Listener& listener, const std::string& path,
                                       const std::optional<CoreRequest>& host) {
  return std::make_unique<WithGpu<HostSide>>(loop, listener, path, host);
}

}  // namespace sonde
