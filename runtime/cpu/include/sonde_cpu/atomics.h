// Atomics. Each is one function with no callee that touches the address, so that a report on it
// finds the user's line one frame up.
#pragma once

#include "../device_launch_parameters.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
// An operation that changes nothing may be a thread waiting for another, which must get to run.
#define SONDE_CPU_FETCH(name, T, builtin, is_poll)           \
  inline T name(T* address, T value) {                       \
    const T old = builtin(address, value, __ATOMIC_SEQ_CST); \
    if (is_poll) sonde_cpu_poll();                           \
    return old;                                              \
  }

#define SONDE_CPU_UPDATE(name, T, next_value)                                          \
  inline T name(T* address, T value) {                                                 \
    T old, next;                                                                       \
    __builtin_memset(static_cast<void*>(&old), 0, sizeof old);                         \
    do {                                                                               \
      next = (next_value);                                                             \
    } while (!__atomic_compare_exchange(address, &old, &next, false, __ATOMIC_SEQ_CST, \
                                        __ATOMIC_SEQ_CST));                            \
    return old;                                                                        \
  }

#define SONDE_CPU_SWAP(name, T)                                                         \
  inline T name(T* address, T expected, T value) {                                      \
    if (!__atomic_compare_exchange(address, &expected, &value, false, __ATOMIC_SEQ_CST, \
                                   __ATOMIC_SEQ_CST)) {                                 \
      sonde_cpu_poll();                                                                 \
    }                                                                                   \
    return expected;                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define SONDE_CPU_INTEGER_ATOMICS(scope, T)                                \
  SONDE_CPU_FETCH(atomicAdd##scope, T, __atomic_fetch_add, value == 0)     \
  SONDE_CPU_FETCH(atomicSub##scope, T, __atomic_fetch_sub, value == 0)     \
  SONDE_CPU_FETCH(atomicOr##scope, T, __atomic_fetch_or, value == 0)       \
  SONDE_CPU_FETCH(atomicAnd##scope, T, __atomic_fetch_and, false)          \
  SONDE_CPU_FETCH(atomicXor##scope, T, __atomic_fetch_xor, false)          \
  SONDE_CPU_FETCH(atomicExch##scope, T, __atomic_exchange_n, value == old) \
  SONDE_CPU_UPDATE(atomicMin##scope, T, value < old ? value : old)         \
  SONDE_CPU_UPDATE(atomicMax##scope, T, value > old ? value : old)         \
  SONDE_CPU_SWAP(atomicCAS##scope, T)

#define SONDE_CPU_ATOMICS(scope)                                                              \
  SONDE_CPU_INTEGER_ATOMICS(scope, int)                                                       \
  SONDE_CPU_INTEGER_ATOMICS(scope, unsigned int)                                              \
  SONDE_CPU_INTEGER_ATOMICS(scope, unsigned long long)                                        \
  SONDE_CPU_UPDATE(atomicMin##scope, long long, value < old ? value : old)                    \
  SONDE_CPU_UPDATE(atomicMax##scope, long long, value > old ? value : old)                    \
  SONDE_CPU_FETCH(atomicAnd##scope, long long, __atomic_fetch_and, false)                     \
  SONDE_CPU_FETCH(atomicOr##scope, long long, __atomic_fetch_or, value == 0)                  \
  SONDE_CPU_FETCH(atomicXor##scope, long long, __atomic_fetch_xor, false)                     \
  SONDE_CPU_UPDATE(atomicInc##scope, unsigned int, old >= value ? 0 : old + 1)                \
  SONDE_CPU_UPDATE(atomicDec##scope, unsigned int, old == 0 || old > value ? value : old - 1) \
  SONDE_CPU_UPDATE(atomicAdd##scope, float, old + value)                                      \
  SONDE_CPU_UPDATE(atomicAdd##scope, double, old + value)                                     \
  SONDE_CPU_UPDATE(atomicExch##scope, float, value)                                           \
  SONDE_CPU_SWAP(atomicCAS##scope, unsigned short)                                            \
  inline float2 atomicAdd##scope(float2* address, float2 value) {                             \
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};                \
  }                                                                                           \
  inline float4 atomicAdd##scope(float4* address, float4 value) {                             \
    return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),                 \
            atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};                \
  }

SONDE_CPU_ATOMICS()
SONDE_CPU_ATOMICS(_block)
SONDE_CPU_ATOMICS(_system)
