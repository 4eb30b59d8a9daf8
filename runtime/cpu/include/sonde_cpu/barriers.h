// Barriers, fences, clocks and traps.
#pragma once

#include "../device_launch_parameters.h"

// The runtime's own function, with no frame between: it goes straight on in the next thread's
// kernel.
__attribute__((noplt)) void __syncthreads(SONDE_CPU_HERE) noexcept __asm__("sonde_cpu_syncthreads");

inline int __syncthreads_count(int vote, SONDE_CPU_HERE) {
  return static_cast<int>(sonde_cpu_block_barrier(vote, sonde_cpu_place) & 0xffff);
}

inline int __syncthreads_or(int vote, SONDE_CPU_HERE) {
  return __syncthreads_count(vote, sonde_cpu_place) != 0;
}

inline int __syncthreads_and(int vote, SONDE_CPU_HERE) {
  return __syncthreads_count(!vote, sonde_cpu_place) == 0;
}

inline void __threadfence_block() {
  sonde_cpu_block_fence();
}
inline void __threadfence() {
  sonde_cpu_fence();
}
inline void __threadfence_system() {
  sonde_cpu_fence();
}
inline void __nanosleep(unsigned int) {
  sonde_cpu_poll();
}
inline long long clock64() {
  return sonde_cpu_clock();
}
inline long long wall_clock64() {
  return sonde_cpu_clock();
}

[[noreturn]] inline void __trap(SONDE_CPU_HERE) {
  sonde_cpu_trap("__trap()", sonde_cpu_place);
}
[[noreturn]] inline void __brkpt(SONDE_CPU_HERE) {
  sonde_cpu_trap("__brkpt()", sonde_cpu_place);
}

// These let a launch overlap the one before it, and here none do.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}
