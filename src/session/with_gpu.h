#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "device/gpu/gpu_threads.h"
#include "session/session.h"

namespace sonde {

// Adds the kernel threads of a GPU to a session that knows only the host's. `Host` has
// `GpuThreads* gpu_of(ProcessId)`, null with no GPU, and `bool holds_gpu(ProcessId)`: whether a
// kernel is stopped in mid-run, so that no code may be run in the process.
template <class Host>
class WithGpu : public Host {
 public:
  using Host::Host;

  Breakpoint add_breakpoint(const BreakpointRequest& request,
                            const std::optional<FrameRef>& frame) override {
    if (request.location.kind != Location::Kind::watch || !frame)
      return Host::add_breakpoint(request, frame);
    if (const std::optional<FrameRef> host = on_host(*frame))
      return Host::add_breakpoint(request, host);
    throw Error(ErrorCode::unsupported, "a variable on a GPU can't be watched",
                "Give a breakpoint a condition, or build for the CPU device.");
  }
  std::vector<Frame> stack(const ThreadRef& thread) override {
    return is_on_gpu(thread) ? gpu(thread).stack(thread) : Host::stack(thread);
  }
  std::string source(const FrameRef& frame) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? Host::source(*host) : std::string();
  }
  std::vector<Task> tasks(const ThreadRef& thread) override {
    return Host::tasks(is_on_gpu(thread) ? ThreadRef{thread.process, thread.thread} : thread);
  }
  std::vector<RunningKernel> kernels(ProcessId process) override {
    GpuThreads* threads = Host::gpu_of(process);
    std::vector<RunningKernel> kernels;
    if (threads != nullptr) kernels = threads->kernels();
    return kernels.empty() ? Host::kernels(process) : kernels;
  }
  ThreadRef focus(const ThreadRef& from, Coordinates block, Coordinates thread) override {
    return is_on_gpu(from) ? gpu(from).focus(from, block, thread)
                           : Host::focus(from, block, thread);
  }
  std::vector<Variable> locals(const FrameRef& frame) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? Host::locals(*host) : gpu(frame.thread).locals(frame);
  }
  std::vector<Variable> globals(const FrameRef& frame) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? Host::globals(*host) : gpu(frame.thread).globals(frame);
  }
  std::vector<Variable> registers(const FrameRef& frame) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? Host::registers(*host) : gpu(frame.thread).registers(frame);
  }
  std::vector<Variable> children(std::uint64_t handle, std::size_t start,
                                 std::size_t count) override {
    const std::optional<ProcessId> owner = GpuThreads::owner_of(handle);
    return owner ? gpu({*owner}).children(handle, start, count)
                 : Host::children(handle, start, count);
  }
  Value evaluate(const FrameRef& frame, const std::string& expression, bool may_run_code) override {
    const std::optional<FrameRef> host = on_host(frame);
    if (!host) return gpu(frame.thread).evaluate(frame, expression, may_run_code);
    if (!Host::holds_gpu(frame.thread.process))
      return Host::evaluate(*host, expression, may_run_code);
    try {
      return Host::evaluate(*host, expression, false);
    } catch (const WouldRunCode&) {
      refuse_code();
    }
  }
  Value assign(const FrameRef& frame, const std::string& target,
               const std::string& expression) override {
    const std::optional<FrameRef> host = on_host(frame);
    if (!host) return evaluate(frame, "(" + target + ") = (" + expression + ")", true);
    if (Host::holds_gpu(frame.thread.process)) refuse_code();
    return Host::assign(*host, target, expression);
  }
  std::vector<Instruction> disassemble(ProcessId process, Address address, int offset,
                                       int count) override {
    GpuThreads* threads = Host::gpu_of(process);
    return threads != nullptr && threads->has_code_near(address)
               ? threads->disassemble(address, offset, count)
               : Host::disassemble(process, address, offset, count);
  }
  std::string gdb_command(const FrameRef& frame, const std::string& command) override {
    const std::optional<FrameRef> host = on_host(frame);
    return host ? Host::gdb_command(*host, command) : gpu(frame.thread).gdb_command(frame, command);
  }

 private:
  GpuThreads& gpu(const ThreadRef& thread) {
    if (GpuThreads* threads = Host::gpu_of(thread.process)) return *threads;
    throw Error(ErrorCode::wrong_state, "that process has no kernel stopped on a GPU");
  }
  std::optional<FrameRef> on_host(const FrameRef& frame) {
    return is_on_gpu(frame.thread) ? gpu(frame.thread).on_host(frame) : frame;
  }
  [[noreturn]] static void refuse_code() {
    throw Error(ErrorCode::evaluation,
                "no code can run on the host while a kernel is stopped on the GPU",
                "Names, attributes and subscripts can still be read.");
  }
};

}  // namespace sonde
