#include "check/order.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "check/arena.h"
#include "check/origin.h"
#include "cuda_runtime_api.h"
#include "engine/context.h"
#include "engine/locked.h"
#include "engine/options.h"
#include "engine/text.h"

namespace sonde_cpu::order {

std::atomic<Serial> host_horizon = 1;

namespace {

// A GPU's queue is far shorter, so older work has finished by the time more is accepted.
constexpr std::size_t most_pending = 1 << 16;
constexpr StreamId legacy = 0;
constexpr StreamId per_thread_bit = StreamId{1} << 62;

__thread const Work* running_callback;

struct Queue {
  bool is_blocking = true;
  Clock clock;
  std::deque<Serial> pending;
};

struct Stream {
  StreamId id = legacy;
  bool is_blocking = true;
};

Stream identify(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return {};
  if (handle == cudaStreamPerThread)
    return {per_thread_bit | static_cast<StreamId>(syscall(SYS_gettid))};
  unsigned int flags = 0;
  cudaStreamGetFlags(handle, &flags);
  return {reinterpret_cast<StreamId>(handle), (flags & cudaStreamNonBlocking) == 0};
}

void join(Clock& clock, const Clock& other) {
  for (const auto& [stream, serial] : other) clock[stream] = std::max(clock[stream], serial);
}

Serial time_in(const Clock& clock, StreamId stream) {
  const auto found = clock.find(stream);
  return found != clock.end() ? found->second : 0;
}

// Sonde can't see how host threads wait for each other, so they count as one host.
struct Device {
  Serial next = 1;
  std::map<Serial, WorkPtr> pending;  // the work for which the host has not waited
  std::map<StreamId, Queue> queues;
  std::map<cudaEvent_t, Clock> events;

  // The queue, brought up to date for its next entry. The default stream and the blocking streams
  // wait for each other.
  Queue& enter(Stream stream) {
    Queue& queue = queues[stream.id];
    queue.is_blocking = stream.is_blocking;
    if (stream.id == legacy) {
      for (const auto& [id, other] : queues) {
        if (other.is_blocking && id != legacy) join(queue.clock, other.clock);
      }
    } else if (const auto found = queues.find(legacy);
               stream.is_blocking && found != queues.end()) {
      join(queue.clock, found->second.clock);
    }
    return queue;
  }

  [[nodiscard]] Serial horizon(const Clock& clock) const {
    Serial least = next;
    for (const auto& [id, queue] : queues) {
      const auto unordered = std::ranges::lower_bound(queue.pending, time_in(clock, id));
      if (unordered != queue.pending.end()) least = std::min(least, *unordered);
    }
    return least;
  }

  void finish(const Clock& clock) {
    for (auto& [id, queue] : queues) {
      for (; !queue.pending.empty() && queue.pending.front() < time_in(clock, id);
           queue.pending.pop_front())
        pending.erase(queue.pending.front());
    }
    for (auto& [id, queue] : queues) {
      std::erase_if(queue.clock, [&](const auto& time) {
        const auto of = queues.find(time.first);
        return of == queues.end() || of->second.pending.empty() ||
               of->second.pending.front() >= time.second;
      });
    }
    std::erase_if(queues, [](const auto& each) { return each.second.clock.empty(); });
    host_horizon = pending.empty() ? next : pending.begin()->first;
  }
};

// A kernel's own streams and events order only its children, which are not checked for order.
bool is_tracked() {
  return options().check && sonde_cpu_running == nullptr;
}

template <class Finish>
void host_waits_until(Finish finish) {
  finish(*Locked<Device>());
  arena::reopen_idle();
}

}  // namespace

WorkPtr begin(cudaStream_t stream, std::string what, std::string origin, Serial count) {
  const Stream known = identify(stream);
  const Locked<Device> device;
  if (device->pending.size() > most_pending) {
    const Work& oldest = *std::next(device->pending.begin(), most_pending / 2)->second;
    device->finish(Clock(oldest.clock));
  }
  Queue& queue = device->enter(known);
  const Serial first = device->next;
  const Serial horizon = device->horizon(queue.clock);
  queue.clock[known.id] = device->next += count;
  queue.pending.push_back(first);
  return device->pending[first] =
             std::make_shared<Work>(Work{first, device->next, known.id, std::move(what),
                                         std::move(origin), queue.clock, horizon});
}

WorkPtr begin_child(Serial count) {
  const Locked<Device> device;
  const Serial first = std::exchange(device->next, device->next + count);
  return std::make_shared<Work>(Work{.first = first, .end = device->next, .horizon = first});
}

WorkPtr overlapping(Serial serial, const Work* now) {
  if (now != nullptr && (serial < now->horizon || serial >= now->first)) return nullptr;
  const Locked<Device> device;
  const auto after = device->pending.upper_bound(serial);
  if (after == device->pending.begin()) return nullptr;
  const WorkPtr& work = std::prev(after)->second;
  const bool is_earlier = now != nullptr && time_in(now->clock, work->stream) > serial;
  return serial < work->end && !is_earlier ? work : nullptr;
}

std::pair<Serial, Serial> serials_like(Serial serial) {
  const Locked<Device> device;
  const auto after = device->pending.upper_bound(serial);
  const Serial next = after != device->pending.end() ? after->first : device->next;
  if (after == device->pending.begin()) return {0, next};
  const Work& before = *std::prev(after)->second;
  return serial < before.end ? std::pair(before.first, before.end) : std::pair(before.end, next);
}

std::string describe(const Work& work) {
  std::string stream = format("stream %#lx", work.stream);
  if (work.stream == legacy) stream = "the default stream";
  if ((work.stream & per_thread_bit) != 0)
    stream = format("the stream of host thread %lu", work.stream & ~per_thread_bit);
  return work.what + " in " + stream + (work.origin.empty() ? "" : ", from " + work.origin);
}

void record(cudaEvent_t event, cudaStream_t stream) {
  if (!is_tracked()) return;
  const Stream known = identify(stream);
  const Locked<Device> device;
  device->events[event] = device->enter(known).clock;
}

void forget(cudaEvent_t event) {
  if (is_tracked()) Locked<Device>()->events.erase(event);
}

void stream_waits(cudaStream_t stream, cudaEvent_t event) {
  if (!is_tracked()) return;
  const Stream known = identify(stream);
  const Locked<Device> device;
  join(device->enter(known).clock, device->events[event]);
}

void host_waits(cudaStream_t stream) {
  if (!is_tracked()) return;
  const Stream known = identify(stream);
  host_waits_until([&](Device& device) { device.finish(Clock(device.enter(known).clock)); });
}

void host_waits(cudaEvent_t event) {
  if (!is_tracked()) return;
  host_waits_until([&](Device& device) { device.finish(device.events[event]); });
}

void host_waits_for_all() {
  if (!is_tracked()) return;
  host_waits_until([](Device& device) {
    device.pending.clear();
    device.queues.clear();
    host_horizon = device.next;
  });
}

// A callback may wake the host in ways that can't be seen, so it counts as the host's waiting.
Callback::Callback(cudaStream_t stream) {
  host_waits(stream);
  if (is_tracked()) work_ = begin(stream, "a host callback", find_origin());
  running_callback = work_.get();
}

Callback::~Callback() {
  running_callback = nullptr;
}

const Work* Callback::running() {
  return running_callback;
}

}  // namespace sonde_cpu::order
