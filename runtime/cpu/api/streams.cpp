#include "api/streams.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "check/order.h"
#include "engine/locked.h"
#include "sonde_cpu/entry_points.h"

namespace sonde_cpu {
namespace {

constexpr int greatest_priority = -5;

struct Stream {
  unsigned int flags = 0;
  int priority = 0;
  cudaAccessPolicyWindow window{};  // a hint to a cache, which only reads back
};

struct Event {
  unsigned int flags = 0;
  std::optional<long long> nanoseconds;
};

// A handle is a number that is never used twice, so a stale one is always refused.
struct Handles {
  std::map<cudaStream_t, Stream> streams;
  std::map<cudaEvent_t, Event> events;
  Stream default_stream;
  std::uintptr_t last = 0x100;
};

std::optional<Stream> find_stream(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread)
    return Locked<Handles>()->default_stream;
  const Locked<Handles> handles;
  const auto found = handles->streams.find(stream);
  return found != handles->streams.end() ? std::optional(found->second) : std::nullopt;
}

template <class Use>
cudaError_t with_event(cudaEvent_t event, Use use) {
  return on_device([&] {
    const Locked<Handles> handles;
    const auto found = handles->events.find(event);
    if (found == handles->events.end()) return cudaErrorInvalidResourceHandle;
    use(found->second);
    return cudaSuccess;
  });
}

}  // namespace

bool is_stream(cudaStream_t stream) {
  return find_stream(stream).has_value();
}

void destroy_all_streams_and_events() {
  const Locked<Handles> handles;
  handles->streams.clear();
  handles->events.clear();
  handles->default_stream = {};
}

}  // namespace sonde_cpu

using namespace sonde_cpu;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned int flags, int priority) {
  return on_device([&] {
    if (stream == nullptr || flags > cudaStreamNonBlocking) return cudaErrorInvalidValue;
    const Locked<Handles> handles;
    *stream = reinterpret_cast<cudaStream_t>(++handles->last);
    handles->streams[*stream] = {flags, std::clamp(priority, greatest_priority, 0)};
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned int flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return on_device([&] {
    return require(Locked<Handles>()->streams.erase(stream) == 1, cudaErrorInvalidResourceHandle);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return in_stream(stream, [&] {
    order::host_waits(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned int* flags) {
  return with_stream(stream,
                     [&] { return give(flags, find_stream(stream).value_or(Stream{}).flags); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return with_stream(
      stream, [&] { return give(priority, find_stream(stream).value_or(Stream{}).priority); });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue* value) {
  return with_stream(stream, [&] {
    if (value == nullptr) return cudaErrorInvalidValue;
    const Locked<Handles> handles;
    const auto found = handles->streams.find(stream);
    Stream& changed = found != handles->streams.end() ? found->second : handles->default_stream;
    if (attribute == cudaStreamAttributePriority)
      return give(&changed.priority, std::clamp(value->priority, greatest_priority, 0));
    return attribute == cudaStreamAttributeAccessPolicyWindow
               ? give(&changed.window, value->accessPolicyWindow)
               : cudaErrorInvalidValue;
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   cudaStreamAttrValue* value) {
  return with_stream(stream, [&] {
    const Stream found = find_stream(stream).value_or(Stream{});
    if (attribute == cudaStreamAttributePriority)
      return give(value, cudaStreamAttrValue{.priority = found.priority});
    return attribute == cudaStreamAttributeAccessPolicyWindow
               ? give(value, cudaStreamAttrValue{.accessPolicyWindow = found.window})
               : cudaErrorInvalidValue;
  });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return with_stream(stream, [&] { return give(device, 0); });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return with_stream(stream, [&] { return give(id, reinterpret_cast<std::uintptr_t>(stream)); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
  if (flags == cudaEventWaitExternal && is_capturing(stream)) {
    GraphNode node(cudaGraphNodeTypeWaitEvent,
                   [=](cudaStream_t later) { return cudaStreamWaitEvent(later, event); });
    node.parameters.eventWait.event = event;
    return capture(stream, node);
  }
  if (const auto captured = capture_wait(stream, event)) return noted(*captured);
  return in_stream(stream, [&] {
    order::stream_waits(stream, event);
    return with_event(event, [](const Event&) {});
  });
}

// Unlike other work, a callback runs after a fault too, and is told of it.
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned int flags) {
  if (!is_stream(stream)) return noted(cudaErrorInvalidResourceHandle);
  if (const cudaError_t error = forbid_capture(stream)) return noted(error);
  if (callback == nullptr || flags != 0) return noted(cudaErrorInvalidValue);
  const order::Callback in_order(stream);
  callback(stream, sticky_error(), data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  if (is_capturing(stream)) {
    GraphNode node(cudaGraphNodeTypeHost,
                   [=](cudaStream_t later) { return cudaLaunchHostFunc(later, function, data); });
    node.parameters.host = {function, data};
    return capture(stream, node);
  }
  return in_stream(stream, [&] {
    const order::Callback in_order(stream);
    if (function != nullptr) function(data);
    return require(function != nullptr);
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  give(least, 0);
  give(greatest, greatest_priority);
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int flags) {
  return on_device([&] {
    constexpr unsigned int known =
        cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    if (event == nullptr || (flags & ~known) != 0) return cudaErrorInvalidValue;
    const Locked<Handles> handles;
    *event = reinterpret_cast<cudaEvent_t>(++handles->last);
    handles->events[*event] = {flags};
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, 0);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return on_device([&] {
    order::forget(event);
    return require(Locked<Handles>()->events.erase(event) == 1, cudaErrorInvalidResourceHandle);
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (const auto captured = capture_record(event, stream)) return noted(*captured);
  return in_stream(stream, [&] {
    order::record(event, stream);
    return with_event(event, [](Event& found) { found.nanoseconds = sonde_cpu_clock(); });
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags) {
  if (flags != cudaEventRecordExternal || !is_capturing(stream))
    return cudaEventRecord(event, stream);
  GraphNode node(cudaGraphNodeTypeEventRecord,
                 [=](cudaStream_t later) { return cudaEventRecord(event, later); });
  node.parameters.eventRecord.event = event;
  return capture(stream, node);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  order::host_waits(event);
  return with_event(event, [](const Event&) {});
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto time_of = [](cudaEvent_t event) {
    std::optional<long long> time;
    with_event(event, [&](const Event& found) {
      if ((found.flags & cudaEventDisableTiming) == 0) time = found.nanoseconds;
    });
    return time;
  };
  return on_device([&] {
    const std::optional<long long> from = time_of(start);
    const std::optional<long long> to = time_of(end);
    if (!from || !to) return cudaErrorInvalidResourceHandle;
    return give(milliseconds, static_cast<float>(static_cast<double>(*to - *from) / 1e6));
  });
}
