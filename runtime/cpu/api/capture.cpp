#include "api/capture.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "api/streams.h"
#include "engine/locked.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {
namespace {

struct Capture {
  unsigned long long id;
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  GraphNodes nodes{};
  std::set<void*> allocations{};
  bool has_failed = false;
};

// A point in a capture: what comes next depends on `nodes`.
struct Position {
  std::shared_ptr<Capture> capture;
  std::set<std::size_t> nodes{};
  bool blocks_default_stream = false;
};

struct Captures {
  std::map<cudaStream_t, Position> streams;
  std::map<cudaEvent_t, Position> events;
  unsigned long long last_id = 0;
};

std::atomic<int> active = 0;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

using Bytes = std::shared_ptr<void>;
// The copies that `sonde_cpu_keep` has made for the launch that is being captured.
thread_local std::vector<Bytes> kept;

Bytes copy_of(const void* bytes, size_t size) {
  constexpr size_t alignment = 256;
  Bytes copy(std::aligned_alloc(alignment, (size / alignment + 1) * alignment), std::free);
  std::memcpy(copy.get(), bytes, size);
  return copy;
}

bool is_default(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy;
}

bool is_blocking(cudaStream_t stream) {
  unsigned int flags = 0;
  cudaStreamGetFlags(stream, &flags);
  return flags != cudaStreamNonBlocking;
}

// Whether every node is one of `last`, or comes before one.
bool is_joined(const GraphNodes& nodes, std::set<std::size_t> last) {
  for (std::size_t node = nodes.size(); node-- > 0;) {
    if (!last.contains(node)) return false;
    last.insert(nodes[node].after.begin(), nodes[node].after.end());
  }
  return true;
}

cudaError_t end_capture(cudaStream_t stream, GraphNodes& nodes) {
  const Locked<Captures> captures;
  const auto found = captures->streams.find(stream);
  if (found == captures->streams.end()) return cudaErrorIllegalState;
  const Position end = found->second;
  Capture& capture = *end.capture;
  if (capture.origin != stream) return cudaErrorStreamCaptureUnmatched;
  if (capture.mode != cudaStreamCaptureModeRelaxed && capture.thread != std::this_thread::get_id())
    return cudaErrorStreamCaptureWrongThread;
  const auto is_its = [&](const auto& entry) { return entry.second.capture == end.capture; };
  std::erase_if(captures->streams, is_its);
  std::erase_if(captures->events, is_its);
  --active;
  nodes = std::move(capture.nodes);
  if (capture.has_failed) return cudaErrorStreamCaptureInvalidated;
  return require(is_joined(nodes, end.nodes), cudaErrorStreamCaptureUnjoined);
}

cudaError_t nothing(cudaStream_t /*stream*/) {
  return cudaSuccess;
}

}  // namespace

bool is_capturing(cudaStream_t stream) {
  return active > 0 && Locked<Captures>()->streams.contains(stream);
}

cudaError_t capture(cudaStream_t stream, cudaGraphNodeType type, Work work) {
  return on_device([&] {
    const Locked<Captures> captures;
    const auto found = captures->streams.find(stream);
    if (found == captures->streams.end()) return cudaErrorIllegalState;
    auto& [capture, last, blocks] = found->second;
    if (capture->has_failed) return cudaErrorStreamCaptureInvalidated;
    capture->nodes.push_back({type, std::move(work), {last.begin(), last.end()}});
    last = {capture->nodes.size() - 1};
    return cudaSuccess;
  });
}

cudaError_t capture_one(const Work& call, GraphNode& node) {
  cudaStream_t stream = nullptr;
  if (const cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
    return error;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  const cudaError_t error = call(stream);
  GraphNodes nodes;
  end_capture(stream, nodes);
  cudaStreamDestroy(stream);
  if (error == cudaSuccess) node = std::move(nodes.at(0));
  return error;
}

cudaError_t forbid_capture(cudaStream_t stream) {
  if (active == 0) return cudaSuccess;
  cudaError_t error = cudaSuccess;
  const Locked<Captures> captures;
  for (const auto& [capturing, position] : captures->streams) {
    if (capturing != stream && !(is_default(stream) && position.blocks_default_stream)) continue;
    position.capture->has_failed = true;
    error =
        capturing == stream ? cudaErrorStreamCaptureUnsupported : cudaErrorStreamCaptureImplicit;
  }
  return error;
}

cudaError_t forbid_during_capture(bool always) {
  if (active == 0 || (!always && thread_mode == cudaStreamCaptureModeRelaxed)) return cudaSuccess;
  cudaError_t error = cudaSuccess;
  const Locked<Captures> captures;
  for (const auto& [stream, position] : captures->streams) {
    Capture& capture = *position.capture;
    const bool is_strict = capture.thread == std::this_thread::get_id()
                               ? capture.mode != cudaStreamCaptureModeRelaxed
                               : capture.mode == cudaStreamCaptureModeGlobal &&
                                     thread_mode == cudaStreamCaptureModeGlobal;
    if (!always && !is_strict) continue;
    capture.has_failed = true;
    error = cudaErrorStreamCaptureUnsupported;
  }
  return error;
}

std::optional<cudaError_t> capture_record(cudaEvent_t event, cudaStream_t stream) {
  if (active == 0) return std::nullopt;
  const Locked<Captures> captures;
  captures->events.erase(event);
  const auto found = captures->streams.find(stream);
  if (found == captures->streams.end()) return std::nullopt;
  captures->events[event] = found->second;
  return cudaSuccess;
}

std::optional<cudaError_t> capture_wait(cudaStream_t stream, cudaEvent_t event) {
  if (active == 0 || !is_stream(stream)) return std::nullopt;
  const bool blocks = is_blocking(stream);
  const Locked<Captures> captures;
  const auto recorded = captures->events.find(event);
  const auto waiter = captures->streams.find(stream);
  if (recorded == captures->events.end()) {
    // All that the event waits for is done already.
    return waiter != captures->streams.end() ? std::optional(cudaSuccess) : std::nullopt;
  }
  const Position& from = recorded->second;
  if (is_default(stream) ||
      (waiter != captures->streams.end() && waiter->second.capture != from.capture)) {
    from.capture->has_failed = true;
    return is_default(stream) ? cudaErrorStreamCaptureImplicit : cudaErrorStreamCaptureMerge;
  }
  captures->streams.try_emplace(stream, Position{from.capture, {}, blocks})
      .first->second.nodes.insert(from.nodes.begin(), from.nodes.end());
  return cudaSuccess;
}

cudaError_t capture_allocation(void** pointer, size_t size, cudaStream_t stream) {
  const cudaStreamCaptureMode mode = std::exchange(thread_mode, cudaStreamCaptureModeRelaxed);
  const cudaError_t error = cudaMalloc(pointer, size);
  thread_mode = mode;
  if (error != cudaSuccess) return error;
  Locked<Captures>()->streams.at(stream).capture->allocations.insert(*pointer);
  return capture(stream, cudaGraphNodeTypeMemAlloc, nothing);
}

cudaError_t capture_free(void* pointer, cudaStream_t stream) {
  if (Locked<Captures>()->streams.at(stream).capture->allocations.erase(pointer) == 0)
    return noted(require(pointer == nullptr));
  const Bytes memory(pointer, [](void* start) {
    const cudaStreamCaptureMode mode = std::exchange(thread_mode, cudaStreamCaptureModeRelaxed);
    cudaFree(start);
    thread_mode = mode;
  });
  return capture(stream, cudaGraphNodeTypeMemFree, [memory](cudaStream_t) { return cudaSuccess; });
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

bool sonde_cpu_is_capturing(cudaStream_t stream) {
  return is_capturing(stream);
}

void* sonde_cpu_keep(cudaStream_t stream, const void* bytes, size_t size) {
  if (!is_capturing(stream)) return const_cast<void*>(bytes);
  return kept.emplace_back(copy_of(bytes, size)).get();
}

cudaError_t sonde_cpu_capture_launch(const Kernel* kernel, const Config* config, size_t size) {
  Kernel copy = *kernel;
  copy.closure = sonde_cpu_keep(config->stream, kernel->closure, size);
  return capture(config->stream, cudaGraphNodeTypeKernel,
                 [copy, shape = *config, bytes = std::exchange(kept, {})](cudaStream_t stream) {
                   Config in_stream = shape;
                   in_stream.stream = stream;
                   return sonde_cpu_launch(&copy, &in_stream);
                 });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return with_stream(stream, [&] {
    if (is_default(stream)) return cudaErrorStreamCaptureUnsupported;
    if (mode > cudaStreamCaptureModeRelaxed) return cudaErrorInvalidValue;
    const bool blocks = is_blocking(stream);
    const Locked<Captures> captures;
    if (captures->streams.contains(stream)) return cudaErrorIllegalState;
    const Capture begun = {++captures->last_id, stream, mode, std::this_thread::get_id()};
    captures->streams[stream] = {std::make_shared<Capture>(begun), {}, blocks};
    ++active;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  GraphNodes nodes;
  const cudaError_t error = end_capture(stream, nodes);
  give(graph, error == cudaSuccess && graph != nullptr ? add_graph(std::move(nodes)) : nullptr);
  return noted(error);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id) {
  return with_stream(stream, [&] {
    const Locked<Captures> captures;
    const auto found = captures->streams.find(stream);
    if (found == captures->streams.end()) return give(status, cudaStreamCaptureStatusNone);
    const Capture& capture = *found->second.capture;
    give(id, capture.id);
    return give(status, capture.has_failed ? cudaStreamCaptureStatusInvalidated
                                           : cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  if (mode == nullptr || *mode > cudaStreamCaptureModeRelaxed) return noted(cudaErrorInvalidValue);
  std::swap(*mode, thread_mode);
  return cudaSuccess;
}
