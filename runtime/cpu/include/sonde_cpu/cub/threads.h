// What CUB has for one thread: its place in the block, raw storage, shuffles, and loads and stores
// of its items.
#pragma once

#include "../group.h"
#include "vocabulary.h"

#define CUB_WARP_THREADS(arch) warpSize
#define CUB_LOG_WARP_THREADS(arch) (::cub::Log2<warpSize>::VALUE)
#define CUB_PTX_LOG_WARP_THREADS CUB_LOG_WARP_THREADS(0)
#define HIPCUB_WARP_THREADS warpSize

namespace cub {
namespace detail {

constexpr int all_items = std::numeric_limits<int>::max();
constexpr int warp_threads = warpSize;

constexpr int log2_above(int number) {
  return number <= 1 ? 0 : 1 + log2_above((number + 1) / 2);
}
constexpr bool is_power_of_two(int number) {
  return (number & (number - 1)) == 0;
}
constexpr int least(int a, int b) {
  return a < b ? a : b;
}
constexpr int ceiling(int a, int b) {
  return (a + b - 1) / b;
}
inline int thread() {
  return static_cast<int>(sonde_cpu::linear_thread());
}

}  // namespace detail

template <int number>
struct Log2 {
  static constexpr int VALUE = detail::log2_above(number);
};
template <int number>
struct PowerOfTwo {
  static constexpr bool VALUE = detail::is_power_of_two(number);
};

template <class T>
struct Uninitialized {
  alignas(alignof(T) < 16 ? alignof(T) : 16) unsigned char storage[sizeof(T)];
  T& Alias() { return reinterpret_cast<T&>(*this); }
};

namespace detail {

// What every collective has: its storage, which is the caller's or else a static one.
template <class Layout>
struct Collective {
  struct TempStorage : Uninitialized<Layout> {};

  Collective() : storage(private_storage()) {}
  Collective(TempStorage& given) : storage(given.Alias()) {}

 protected:
  static Layout& private_storage() {
    __shared__ TempStorage cub_storage;
    return cub_storage.Alias();
  }

  Layout& storage;
};

}  // namespace detail

inline int RowMajorTid(int width, int height, int depth) {
  return static_cast<int>((depth == 1 ? 0 : threadIdx.z * width * height) +
                          (height == 1 ? 0 : threadIdx.y * width) + threadIdx.x);
}
inline void CTA_SYNC(SONDE_CPU_HERE) {
  __syncthreads(sonde_cpu_place);
}
inline void WARP_SYNC(sonde_cpu::Lanes mask, SONDE_CPU_HERE) {
  __syncwarp(mask, sonde_cpu_place);
}
inline sonde_cpu::LaneMask LaneMaskLt() {
  return (sonde_cpu::LaneMask{1} << LaneId()) - 1;
}
inline sonde_cpu::LaneMask LaneMaskLe() {
  return LaneMaskLt() << 1 | 1;
}
inline sonde_cpu::LaneMask LaneMaskGt() {
  return ~LaneMaskLe();
}
inline sonde_cpu::LaneMask LaneMaskGe() {
  return ~LaneMaskLt();
}

template <int width, int = 0>
sonde_cpu::LaneMask WarpMask(unsigned int logical_warp) {
  const bool is_one_of_many = detail::is_power_of_two(width) && width != warpSize;
  return static_cast<sonde_cpu::LaneMask>(
      ~sonde_cpu::Lanes{0} >> (64 - width) << (is_one_of_many ? logical_warp * width : 0));
}

template <int width, class T>
T ShuffleIndex(T value, int source, sonde_cpu::Lanes mask, SONDE_CPU_HERE) {
  return __shfl_sync(mask, value, source, 1 << Log2<width>::VALUE, sonde_cpu_place);
}
template <int width, class T>
T ShuffleUp(T value, int distance, int first, sonde_cpu::Lanes mask, SONDE_CPU_HERE) {
  const int lane = static_cast<int>(LaneId()) % (1 << Log2<width>::VALUE);
  return ShuffleIndex<width>(value, lane - distance < first ? lane : lane - distance, mask,
                             sonde_cpu_place);
}
template <int width, class T>
T ShuffleDown(T value, int distance, int last, sonde_cpu::Lanes mask, SONDE_CPU_HERE) {
  const int lane = static_cast<int>(LaneId()) % (1 << Log2<width>::VALUE);
  return ShuffleIndex<width>(value, lane + distance > last ? lane : lane + distance, mask,
                             sonde_cpu_place);
}

// Hints to caches that a CPU does not have.
enum CacheLoadModifier {
  LOAD_DEFAULT,
  LOAD_CA,
  LOAD_CG,
  LOAD_CS,
  LOAD_CV,
  LOAD_LDG,
  LOAD_VOLATILE
};
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };

template <CacheLoadModifier modifier, class In>
sonde_cpu::ValueOf<In> ThreadLoad(In in) {
  if (modifier == LOAD_CG || modifier == LOAD_CV || modifier == LOAD_VOLATILE) sonde_cpu_poll();
  return *in;
}
template <CacheStoreModifier, class Out, class T>
void ThreadStore(Out out, T value) {
  *out = value;
}
template <CacheLoadModifier, class T, class Offset = std::ptrdiff_t>
using CacheModifiedInputIterator = const T*;
template <CacheStoreModifier, class T, class Offset = std::ptrdiff_t>
using CacheModifiedOutputIterator = T*;

template <class T, int items, class Combine>
T ThreadReduce(const T (&values)[items], Combine combine) {
  T total = values[0];
  for (int i = 1; i < items; ++i) total = combine(total, values[i]);
  return total;
}

namespace detail {

// A thread's items lie at `first`, `first + step` and so on in the tile.
struct Arrangement {
  int first, step;
  int operator[](int item) const { return first + item * step; }
};
inline Arrangement blocked(int thread, int items) {
  return {thread * items, 1};
}
inline Arrangement striped(int thread, int threads) {
  return {thread, threads};
}
inline Arrangement warp_striped(int thread, int items, int width = warpSize) {
  return {thread / width * width * items + thread % width, width};
}

template <class In, class T, int items>
void load(Arrangement at, In in, T (&values)[items], int count = all_items) {
  for (int i = 0; i < items && at[i] < count; ++i) values[i] = in[at[i]];
}
template <class In, class T, int items, class Default>
void load(Arrangement at, In in, T (&values)[items], int count, Default otherwise) {
  for (T& value : values) value = otherwise;
  load(at, in, values, count);
}
template <class Out, class T, int items>
void store(Arrangement at, Out out, T (&values)[items], int count = all_items) {
  for (int i = 0; i < items && at[i] < count; ++i) out[at[i]] = values[i];
}

}  // namespace detail

// After the items may come how many of the tile's are valid, and for a load, the value of the rest.
#define SONDE_CPU_COMMA ,
#define SONDE_CPU_DIRECT(name, move, first_parameter, arrangement)            \
  template <first_parameter class Memory, class T, int items, class... Limit> \
  void name(int thread, Memory memory, T(&values)[items], Limit... limit) {   \
    detail::move(detail::arrangement, memory, values, limit...);              \
  }
SONDE_CPU_DIRECT(LoadDirectBlocked, load, , blocked(thread, items))
SONDE_CPU_DIRECT(LoadDirectBlockedVectorized, load, , blocked(thread, items))
SONDE_CPU_DIRECT(LoadDirectStriped, load, int threads SONDE_CPU_COMMA, striped(thread, threads))
SONDE_CPU_DIRECT(LoadDirectWarpStriped, load, , warp_striped(thread, items))
SONDE_CPU_DIRECT(StoreDirectBlocked, store, , blocked(thread, items))
SONDE_CPU_DIRECT(StoreDirectBlockedVectorized, store, , blocked(thread, items))
SONDE_CPU_DIRECT(StoreDirectStriped, store, int threads SONDE_CPU_COMMA, striped(thread, threads))
SONDE_CPU_DIRECT(StoreDirectWarpStriped, store, , warp_striped(thread, items))
#undef SONDE_CPU_DIRECT
#undef SONDE_CPU_COMMA

}  // namespace cub
