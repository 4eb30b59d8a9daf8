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
  cudaGraph_t graph;
  bool owns_graph;
  bool has_failed = false;
};

// A point in a capture: what comes next depends on `nodes`.
struct Position {
  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> nodes{};
  bool blocks_default_stream = false;

  void add(std::span<const cudaGraphNode_t> more) {
    for (cudaGraphNode_t node : more) {
      if (std::ranges::count(nodes, node) == 0) nodes.push_back(node);
    }
  }
};

struct Captures {
  std::map<cudaStream_t, Position> streams;
  std::map<cudaEvent_t, Position> events;
  unsigned long long last_id = 0;
};

std::atomic<int> active = 0;
thread_local cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

// For the launch that is being captured: the copies that `sonde_cpu_keep` has made, and those of
// them that are the kernel's parameters.
thread_local std::vector<Owned> kept;
thread_local std::shared_ptr<std::vector<void*>> kept_parameters;

Owned copy_of(const void* bytes, size_t size) {
  constexpr size_t alignment = 256;
  Owned copy(std::aligned_alloc(alignment, (size / alignment + 1) * alignment), std::free);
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

// Whether each of `ends` is one of `last`, or comes before one.
bool is_joined(cudaGraph_t graph, const Position& ends, const Position& last) {
  std::set<std::size_t> earlier;
  with_graph(graph, [&](const Graph& found) {
    std::vector<std::size_t> open;
    for (cudaGraphNode_t node : last.nodes) open.push_back(index_of(node));
    while (!open.empty()) {
      const std::size_t node = open.back();
      open.pop_back();
      if (earlier.insert(node).second)
        open.insert(open.end(), found.nodes[node].after.begin(), found.nodes[node].after.end());
    }
    return cudaSuccess;
  });
  return std::ranges::all_of(
      ends.nodes, [&](cudaGraphNode_t node) { return earlier.contains(index_of(node)); });
}

cudaError_t validate_nodes(cudaGraph_t graph, const cudaGraphNode_t* nodes, size_t count) {
  if (nodes == nullptr && count > 0) return cudaErrorInvalidValue;
  const auto is_in_graph = [&](cudaGraphNode_t node) {
    cudaGraphNodeType type{};
    return graph_of(node) == graph && cudaGraphNodeGetType(node, &type) == cudaSuccess;
  };
  return require(std::ranges::all_of(std::span(nodes, count), is_in_graph));
}

// With no `graph`, it captures into a new one.
cudaError_t begin_capture(cudaStream_t stream, cudaGraph_t graph,
                          std::span<const cudaGraphNode_t> after, cudaStreamCaptureMode mode) {
  return with_stream(stream, [&] {
    if (is_default(stream)) return cudaErrorStreamCaptureUnsupported;
    if (mode > cudaStreamCaptureModeRelaxed) return cudaErrorInvalidValue;
    const bool blocks = is_blocking(stream);
    const Locked<Captures> captures;
    if (captures->streams.contains(stream)) return cudaErrorIllegalState;
    Capture begun = {++captures->last_id,        stream, mode,
                     std::this_thread::get_id(), graph,  graph == nullptr};
    if (begun.owns_graph) cudaGraphCreate(&begun.graph, 0);
    (captures->streams[stream] = {std::make_shared<Capture>(begun), {}, blocks}).add(after);
    ++active;
    return cudaSuccess;
  });
}

// Sets `ended` unless the capture goes on.
cudaError_t end_capture(cudaStream_t stream, std::shared_ptr<Capture>& ended) {
  const Locked<Captures> captures;
  const auto found = captures->streams.find(stream);
  if (found == captures->streams.end()) return cudaErrorIllegalState;
  const Position end = found->second;
  const Capture& capture = *end.capture;
  if (capture.origin != stream) return cudaErrorStreamCaptureUnmatched;
  if (capture.mode != cudaStreamCaptureModeRelaxed && capture.thread != std::this_thread::get_id())
    return cudaErrorStreamCaptureWrongThread;
  const auto is_its = [&](const auto& entry) { return entry.second.capture == end.capture; };
  const bool has_loose_end = std::ranges::any_of(captures->streams, [&](const auto& entry) {
    return is_its(entry) && !is_joined(capture.graph, entry.second, end);
  });
  std::erase_if(captures->streams, is_its);
  std::erase_if(captures->events, is_its);
  --active;
  ended = end.capture;
  if (capture.has_failed) return cudaErrorStreamCaptureInvalidated;
  return require(!has_loose_end, cudaErrorStreamCaptureUnjoined);
}

}  // namespace

bool is_capturing(cudaStream_t stream) {
  return active > 0 && Locked<Captures>()->streams.contains(stream);
}

cudaError_t capture(cudaStream_t stream, GraphNode& node) {
  return on_device([&] {
    const Locked<Captures> captures;
    const auto found = captures->streams.find(stream);
    if (found == captures->streams.end()) return cudaErrorIllegalState;
    auto& [capture, last, blocks] = found->second;
    if (capture->has_failed) return cudaErrorStreamCaptureInvalidated;
    cudaGraphNode_t added = nullptr;
    const cudaError_t error = add_node(&added, capture->graph, last.data(), last.size(), node);
    if (error == cudaSuccess) last = {added};
    return error;
  });
}

cudaError_t capture_one(const Work& call, GraphNode& node) {
  cudaStream_t stream = nullptr;
  if (const cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
    return error;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
  cudaError_t error = call(stream);
  cudaGraph_t graph = nullptr;
  cudaStreamEndCapture(stream, &graph);
  cudaStreamDestroy(stream);
  if (error == cudaSuccess)
    error = with_node(node_handle(graph, 0), [&](GraphNode& only) { return give(&node, only); });
  cudaGraphDestroy(graph);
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
      .first->second.add(from.nodes);
  return cudaSuccess;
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

void sonde_cpu_keep_parameters(cudaStream_t stream, const void* const* values,
                               const size_t* sizes) {
  kept_parameters = std::make_shared<std::vector<void*>>();
  for (; *values != nullptr; ++values, ++sizes)
    kept_parameters->push_back(sonde_cpu_keep(stream, *values, *sizes));
}

cudaError_t sonde_cpu_capture_launch(const Kernel* kernel, const Config* config, size_t size) {
  Kernel copy = *kernel;
  copy.closure = sonde_cpu_keep(config->stream, kernel->closure, size);
  GraphNode node(cudaGraphNodeTypeKernel, [copy, shape = *config](cudaStream_t stream) {
    Config in_stream = shape;
    in_stream.stream = stream;
    return sonde_cpu_launch(&copy, &in_stream);
  });
  node.name = kernel->name;
  node.owned = std::exchange(kept, {});
  if (const auto parameters = std::exchange(kept_parameters, nullptr)) {
    node.parameters.kernel = {const_cast<void*>(kernel->address),
                              config->grid,
                              config->block,
                              static_cast<unsigned int>(config->shared_bytes),
                              parameters->data(),
                              nullptr};
    node.owned.push_back(parameters);
  }
  if (config->cooperative) node.attributes[cudaLaunchAttributeCooperative].cooperative = 1;
  return capture(config->stream, node);
}

cudaError_t sonde_cpu_capture_work(cudaStream_t stream, const char* name, void* data,
                                   cudaError_t (*work)(void*, cudaStream_t),
                                   void (*release)(void*)) {
  GraphNode node(cudaGraphNodeTypeKernel, [=](cudaStream_t later) { return work(data, later); });
  node.name = name;
  node.owned.emplace_back(data, release);
  return capture(stream, node);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return begin_capture(stream, nullptr, {}, mode);
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* after,
                                          const cudaGraphEdgeData* /*edges*/, size_t count,
                                          cudaStreamCaptureMode mode) {
  size_t nodes = 0;
  if (cudaGraphGetNodes(graph, nullptr, &nodes) != cudaSuccess ||
      validate_nodes(graph, after, count) != cudaSuccess)
    return noted(cudaErrorInvalidValue);
  return begin_capture(stream, graph, {after, count}, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  std::shared_ptr<Capture> ended;
  const cudaError_t error = end_capture(stream, ended);
  const bool is_given = give(graph, error == cudaSuccess ? ended->graph : nullptr) == cudaSuccess;
  if (ended && ended->owns_graph && (error != cudaSuccess || !is_given))
    cudaGraphDestroy(ended->graph);
  return noted(error);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph,
                                     const cudaGraphNode_t** after, size_t* count) {
  return with_stream(stream, [&] {
    const Locked<Captures> captures;
    const auto found = captures->streams.find(stream);
    if (found == captures->streams.end()) return give(status, cudaStreamCaptureStatusNone);
    const Capture& capture = *found->second.capture;
    give(id, capture.id);
    give(graph, capture.graph);
    give(after, found->second.nodes.data());
    give(count, found->second.nodes.size());
    return give(status, capture.has_failed ? cudaStreamCaptureStatusInvalidated
                                           : cudaStreamCaptureStatusActive);
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* after,
                                                size_t count, unsigned int flags) {
  return with_stream(stream, [&] {
    const Locked<Captures> captures;
    const auto found = captures->streams.find(stream);
    if (found == captures->streams.end()) return cudaErrorIllegalState;
    Position& position = found->second;
    if (const cudaError_t error = validate_nodes(position.capture->graph, after, count))
      return error;
    // `after` may be what cudaStreamGetCaptureInfo gave.
    const std::vector given(after, after + count);
    if (flags == cudaStreamSetCaptureDependencies) position.nodes.clear();
    position.add(given);
    return cudaSuccess;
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
