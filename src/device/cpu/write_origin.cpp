#include "device/cpu/write_origin.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace sonde {
namespace {

using Writer = WriteOrigin::Writer;
using sonde_cpu::abi::RecordingState;
using sonde_cpu::abi::Source;

std::string text_at(const Inferior& inferior, Address address) {
  return address != 0 ? inferior.memory.read_c_string(address) : "";
}

// The user's frames at a return address.
std::vector<Frame> frames_at(Inferior& inferior, Address site, FrameKind kind) {
  std::vector<Frame> frames;
  const ModulePtr module = site != 0 ? inferior.modules().at(site - 1) : nullptr;
  if (!module) return frames;
  for (const Scope& scope : module->scopes_at(site - 1)) {
    if (inferior.user_code.glue_of(*module, scope).empty())
      frames.push_back(
          {kind, scope.name, scope.file, scope.line, module->path(), site, scope.inlined});
  }
  return frames;
}

void add_callers(Inferior& inferior, const Source& source, std::vector<Frame>& frames) {
  std::ranges::move(frames_at(inferior, source.native_site, FrameKind::native),
                    std::back_inserter(frames));
  if (source.python.file == 0) return;
  frames.push_back({FrameKind::python, text_at(inferior, source.python_function),
                    inferior.python_path(text_at(inferior, source.python.file)),
                    static_cast<int>(source.python.line)});
}

WriteOrigin by_kernel(Inferior& inferior, const sonde_cpu::abi::Launch& launch, Address site,
                      sonde_cpu::abi::ThreadIndex index) {
  const KernelThread thread = inferior.cpu_runtime()->thread_in(launch, index);
  return {Writer::kernel,
          fmt::format("written by block {} thread {} of {}, in launch {}.", to_string(thread.block),
                      to_string(thread.thread), thread.launch.kernel, thread.launch.id),
          frames_at(inferior, site, FrameKind::device), thread};
}

WriteOrigin by_last_launch(Inferior& inferior, const sonde_cpu::abi::Write& write) {
  const CpuRecording& recording = *inferior.cpu_runtime()->recording();
  const CpuRecording::State state = recording.state();
  WriteOrigin origin = by_kernel(inferior, state.launch, write.site, {write.block, write.thread});
  origin.can_go_back = recording.has_way_back();
  if (state.state != RecordingState::running) {
    add_callers(inferior, inferior.memory.read<Source>(state.source), origin.frames);
    return origin;
  }
  const auto launcher = static_cast<ThreadId>(state.launch.launcher);
  for (const Frame& frame : inferior.stack({inferior.id, launcher}).plain_frames()) {
    if (frame.kind != FrameKind::device && !frame.hidden()) origin.frames.push_back(frame);
  }
  return origin;
}

WriteOrigin by_tracked(Inferior& inferior, const CpuRecording::TrackedWrite& write) {
  Source source = inferior.memory.read<Source>(write.writer.source);
  if (!write.is_unchanged) {
    return {Writer::host,
            "written by host code, or by a kernel that was built without -g -G, after any write "
            "that Sonde saw."};
  }
  WriteOrigin origin;
  source.launch.id = write.writer.launch;
  switch (source.kind) {
    case Source::Kind::kernel:
      origin = by_kernel(inferior, source.launch, write.writer.site, write.writer.thread);
      break;
    case Source::Kind::copy:
      origin = {Writer::copy, "written by a copy."};
      break;
    case Source::Kind::fill:
      origin = {Writer::fill, "written by a memset."};
      break;
    case Source::Kind::operation:
      origin = {Writer::host, "written by one of PyTorch's operators, which run as host code."};
      break;
    case Source::Kind::allocation:
      origin = {Writer::nothing, "nothing wrote it. It is as it was when it was allocated."};
  }
  add_callers(inferior, source, origin.frames);
  return origin;
}

// Whether the bytes that the ended launch wrote last are still there.
bool is_as_left(const Inferior& inferior, const sonde_cpu::abi::Write& write, AddressRange bytes) {
  const Address start = std::max(bytes.start, write.address);
  const Address end = std::min(bytes.end, write.address + write.size);
  const auto* left = reinterpret_cast<const char*>(&write.final_bytes) + (start - write.address);
  return inferior.memory.read_bytes(start, end - start) == std::string_view(left, end - start);
}

}  // namespace

WriteOrigin find_write_origin(Inferior& inferior, const ThreadRef& thread, AddressRange bytes) {
  CpuRuntime* runtime = inferior.cpu_runtime();
  const CpuRecording* recording = runtime != nullptr ? runtime->recording() : nullptr;
  if (recording == nullptr || inferior.core ||
      (recording->state().state == RecordingState::none && recording->state().tracks_writes == 0)) {
    throw Error(ErrorCode::unsupported, "no kernel's writes have been recorded",
                "They are on the CPU device, for kernels that are built with -g -G.");
  }
  const CpuRecording::State state = recording->state();
  const Stack& stack = inferior.stack(thread);
  if (stack.kernel_machine_frames > 0 && bytes.start >= stack.machine.front().registers.sp() &&
      bytes.start < stack.machine[stack.kernel_machine_frames - 1].registers.sp()) {
    throw Error(ErrorCode::unsupported, "this is a kernel thread's own variable",
                "`watch` it, and `reverse-continue` goes back to its last change.");
  }
  if (recording->was_set_last(bytes)) return {Writer::host, "set in the debugger."};

  const bool is_open = recording->is_open();
  const std::optional<sonde_cpu::abi::Write> write = recording->last_write(bytes);
  if (write && is_open) return by_last_launch(inferior, *write);
  const std::optional<CpuRecording::TrackedWrite> tracked = recording->tracked_write(bytes);
  const std::vector<Launch> launches = runtime->launches();
  const bool is_latest = !launches.empty() && state.launch.id == launches.back().id;
  const bool is_overtaken =
      tracked && tracked->writer.launch != static_cast<std::uint32_t>(state.launch.id);
  if (write && is_latest && !is_overtaken && is_as_left(inferior, *write, bytes))
    return by_last_launch(inferior, *write);
  // What the tracker has of a launch that is being replayed is its future.
  if (tracked && is_open && !is_overtaken && state.state == RecordingState::reentered)
    return {Writer::unknown,
            "not written yet in this launch. Its earlier writer is no longer known."};
  if (tracked) return by_tracked(inferior, *tracked);
  if (state.tracks_writes != 0)
    return {Writer::host, "no kernel and no copy wrote it, so host code did, or nothing did."};
  const char* part = state.first_write != 0 ? "the part of the launch that the history keeps"
                     : is_open              ? "this launch so far"
                                            : "the last launch, or it has changed since";
  return {Writer::unknown,
          fmt::format("not written in {}. With --track-writes, Sonde knows the whole run.", part)};
}

}  // namespace sonde
