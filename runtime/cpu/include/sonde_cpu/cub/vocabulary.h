// CUB's operators, iterators and small types.
#pragma once

#include <limits>

#include "../../cuda_runtime.h"
#include "../bits.h"
#include "../iterators.h"
#include "../warp.h"

#define CUB_VERSION 200300
#define CUB_PTX_WARP_THREADS 32
#define CUB_MAX(a, b) (((b) > (a)) ? (b) : (a))
#define CUB_MIN(a, b) (((b) < (a)) ? (b) : (a))
#define CubDebug(error) (error)

namespace cub {

struct NullType {};

template <int value>
struct Int2Type {
  enum { VALUE = value };
};

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;

  KeyValuePair() = default;
  KeyValuePair(const K& first, const V& second) : key(first), value(second) {}

  K key;
  V value;
};

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current = nullptr, T* alternate = nullptr) : d_buffers{current, alternate} {}
  T* Current() const { return d_buffers[selector]; }
  T* Alternate() const { return d_buffers[selector ^ 1]; }

  T* d_buffers[2];
  int selector = 0;
};

#define SONDE_CPU_OPERATION(name, Result, result)     \
  struct name {                                       \
    template <class A, class B>                       \
    Result operator()(const A& a, const B& b) const { \
      return result;                                  \
    }                                                 \
  };
SONDE_CPU_OPERATION(Sum, auto, a + b)
SONDE_CPU_OPERATION(Difference, auto, a - b)
SONDE_CPU_OPERATION(Max, auto, a < b ? b : a)
SONDE_CPU_OPERATION(Min, auto, b < a ? b : a)
SONDE_CPU_OPERATION(Equality, bool, a == b)
SONDE_CPU_OPERATION(Inequality, bool, a != b)
SONDE_CPU_OPERATION(ArgMax, A, b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a)
SONDE_CPU_OPERATION(ArgMin, A, b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a)
#undef SONDE_CPU_OPERATION

template <class T, class Offset = std::ptrdiff_t>
using CountingInputIterator = sonde_cpu::CountingIterator<T>;
template <class T, class Offset = std::ptrdiff_t>
using ConstantInputIterator = sonde_cpu::ConstantIterator<T>;
template <class Offset = std::ptrdiff_t>
using DiscardOutputIterator = sonde_cpu::DiscardIterator;
template <class Value, class Function, class Base, class Offset = std::ptrdiff_t>
using TransformInputIterator = sonde_cpu::TransformIterator<Function, Base, Value>;

inline unsigned int LaneId() {
  return sonde_cpu::lane();
}
inline unsigned int WarpId() {
  return sonde_cpu::linear_thread() / warpSize;
}

// It caches nothing, so that a check sees each allocation's own lifetime.
struct CachingDeviceAllocator {
  template <class... Tuning>
  CachingDeviceAllocator(Tuning...) {}
  cudaError_t DeviceAllocate(void** pointer, size_t size, cudaStream_t stream = nullptr) {
    return cudaMallocAsync(pointer, size, stream);
  }
  cudaError_t DeviceFree(void* pointer) { return cudaFree(pointer); }
  cudaError_t DeviceAllocate(int, void** pointer, size_t size, cudaStream_t stream = nullptr) {
    return DeviceAllocate(pointer, size, stream);
  }
  cudaError_t DeviceFree(int, void* pointer) { return DeviceFree(pointer); }
  cudaError_t SetMaxCachedBytes(size_t) { return cudaSuccess; }
  cudaError_t FreeAllCached() { return cudaSuccess; }
};

namespace detail {

// Orders keys as a radix sort does: by the bits [begin, end) of a form that sorts as unsigned.
struct RadixOrder {
  int begin, end;
  bool is_descending;

  template <class Key>
  unsigned long long digits(const Key& key) const {
    static_assert(sizeof key <= 8, "a radix key has at most 64 bits");
    constexpr unsigned long long sign = 1ULL << (8 * sizeof key - 1);
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &key, sizeof key);
    if (!std::is_integral<Key>::value && bits == sign) bits = 0;
    if (!std::is_integral<Key>::value && (bits & sign) != 0) {
      bits = ~bits & (sign - 1);
    } else if (!std::is_unsigned<Key>::value) {
      bits ^= sign;
    }
    return end <= begin
               ? 0
               : bits << (64 - (end < 64 ? end : 64)) >> (64 - (end < 64 ? end : 64)) >> begin;
  }

  template <class Key>
  bool operator()(const Key& a, const Key& b) const {
    return is_descending ? digits(b) < digits(a) : digits(a) < digits(b);
  }
};

}  // namespace detail
}  // namespace cub
