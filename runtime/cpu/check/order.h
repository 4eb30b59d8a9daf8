// The order that streams, events and synchronisation give to the device's work. The CPU device does
// all work at once; this says what a GPU would be free to overlap. Without a check it does nothing.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "check/history.h"
#include "debug_abi.h"
#include "driver_types.h"

namespace sonde_cpu::order {

using StreamId = std::uintptr_t;
// For each stream, the serial below which its work comes earlier.
using Clock = std::map<StreamId, Serial>;

// A launch, a copy, a fill, a free, a callback or one of PyTorch's operators.
struct Work {
  Serial first, end;
  StreamId stream;
  std::string what;    // "kernel fill"
  std::string origin;  // the lines that started it
  Clock clock;
  Serial horizon;  // all work below this comes earlier
};
using WorkPtr = std::shared_ptr<const Work>;

// The host has waited for all work below this.
extern std::atomic<Serial> host_horizon;

WorkPtr begin(cudaStream_t stream, std::string what, std::string origin, Serial count = 1);
// For a launch from a kernel, which comes after all that has run.
WorkPtr begin_child(Serial count);

// The work that has this serial, if it may still be running when `now` runs. Null `now` is the
// host.
WorkPtr overlapping(Serial serial, const Work* now);

// The run of serials around this one, of which `overlapping` says the same.
std::pair<Serial, Serial> serials_like(Serial serial);

// "kernel fill in stream 0x101, from fill.cu:7"
std::string describe(const Work& work);

void record(cudaEvent_t event, cudaStream_t stream);
void forget(cudaEvent_t event);
void stream_waits(cudaStream_t stream, cudaEvent_t event);
void host_waits(cudaStream_t stream);
void host_waits(cudaEvent_t event);
void host_waits_for_all();

// While one lives, this thread's host code is a stream's callback.
class Callback {
 public:
  explicit Callback(cudaStream_t stream);
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;
  ~Callback();

  static const Work* running();

 private:
  WorkPtr work_;
};

}  // namespace sonde_cpu::order
