// What PyTorch's profiler asks of a device: events to time it by, and NVTX's marks.
#pragma once

#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include "streams.h"

namespace sonde_torch {

struct Profiler final : torch::profiler::impl::ProfilerStubs {
  using Event = torch::profiler::impl::ProfilerVoidEventStub;

  // Work is done when its call returns, so an event is the time of day.
  void record(c10::DeviceIndex* device, Event* event, int64_t* nanoseconds) const override {
    const int64_t now = c10::getTime();
    if (device != nullptr) *device = 0;
    if (nanoseconds != nullptr) *nanoseconds = now;
    *event = std::make_shared<int64_t>(now);
  }
  float elapsed(const Event* start, const Event* end) const override {
    const auto time_of = [](const Event* event) { return *static_cast<int64_t*>(event->get()); };
    return static_cast<float>(time_of(end) - time_of(start)) / 1000;
  }

  bool enabled() const override { return true; }
  void onEachDevice(std::function<void(int)> visit) const override { visit(0); }
  void synchronize() const override { require(cudaDeviceSynchronize()); }
  void mark(const char*) const override {}
  void rangePush(const char*) const override {}
  void rangePop() const override {}
};

}  // namespace sonde_torch
