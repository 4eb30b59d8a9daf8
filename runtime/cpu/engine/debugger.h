// The runtime's side of debug_abi.h.
#pragma once

#include <cstdint>

#include "debug_abi.h"

extern "C" sonde_cpu::abi::Debug sonde_cpu_debug;

namespace sonde_cpu::debugger {

// The debugger writes these behind the compiler's back.
template <class T>
T fresh(const T& field) {
  return *static_cast<const volatile T*>(&field);
}

inline bool has_order() {
  return fresh(sonde_cpu_debug.control.order) != abi::Order::none;
}

inline bool is_watching() {
  return fresh(sonde_cpu_debug.stepping) != 0 || fresh(sonde_cpu_debug.site_count) != 0;
}

abi::Control control();
void clear_order();
bool is_armed(std::uint64_t pad);
// Whether a warp is being gathered at this pad or, for 0, at any.
bool is_awaited(std::uint64_t pad = 0);

// Gives the launch its id.
void record(abi::Launch& launch);

void add(abi::Worker& worker);
void remove(abi::Worker& worker);

// Returns whether a debugger took it.
bool raise(const abi::Event& event);

// `survivor` is the worker of the thread that forked, if it has one.
void reset_after_fork(abi::Worker* survivor);

}  // namespace sonde_cpu::debugger
