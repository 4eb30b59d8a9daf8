// CUB's reductions and scans for a warp and for a block. Their storage has CUB's size and
// alignment, and they use it between the same barriers, so --check sees the races that CUB has.
#pragma once

#include "threads.h"

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

// One value for each thread, in segments that the first warp's threads each work through.
template <class T, int threads, int = 0>
struct BlockRakingLayout {
  static constexpr int SHARED_ELEMENTS = threads;
  static constexpr int MAX_RAKING_THREADS = detail::least(threads, warpSize);
  static constexpr int SEGMENT_LENGTH = detail::ceiling(threads, MAX_RAKING_THREADS);
  static constexpr int RAKING_THREADS = detail::ceiling(threads, SEGMENT_LENGTH);
  static constexpr bool USE_SEGMENT_PADDING = SEGMENT_LENGTH % 2 == 0 && SEGMENT_LENGTH > 2;
  static constexpr int GRID_ELEMENTS = RAKING_THREADS * (SEGMENT_LENGTH + USE_SEGMENT_PADDING);
  static constexpr bool UNGUARDED = threads % RAKING_THREADS == 0;

  struct alignas(16) Grid {
    T values[GRID_ELEMENTS];
  };
  struct TempStorage : Uninitialized<Grid> {};

  static T* RakingPtr(TempStorage& storage, unsigned int thread) {
    return storage.Alias().values + thread * (SEGMENT_LENGTH + USE_SEGMENT_PADDING);
  }
  static T* PlacementPtr(TempStorage& storage, unsigned int thread) {
    return RakingPtr(storage, thread / SEGMENT_LENGTH) + thread % SEGMENT_LENGTH;
  }
};

namespace detail {

// A logical warp. One whose width is no power of two is the start of a real one.
template <int width>
struct Warp {
  static int lane() { return static_cast<int>(LaneId()) % (1 << log2_above(width)); }
  static sonde_cpu::Lanes mask() { return WarpMask<width>(LaneId() / width); }
  template <class T>
  static T read(T value, int source) {
    return ShuffleIndex<width>(value, source, mask());
  }

  // Each lane gets the total from itself to the lane before `end`.
  template <class T, class Combine>
  static T reduce(T value, Combine combine, int end) {
    for (int distance = 1; distance < width; distance *= 2) {
      const bool has_more = lane() + distance < least(end, width);
      const T more = read(value, has_more ? lane() + distance : lane());
      if (has_more) value = combine(value, more);
    }
    return value;
  }

  template <class T, class Combine>
  static T scan(T value, Combine combine) {
    for (int distance = 1; distance < width; distance *= 2) {
      const T before = read(value, lane() >= distance ? lane() - distance : lane());
      if (lane() >= distance) value = combine(before, value);
    }
    return value;
  }

  template <class T>
  static T previous(T value) {
    return read(value, lane() > 0 ? lane() - 1 : 0);
  }
};

// CUB shuffles where it can. For another width it has room for a warp and a half.
constexpr int warp_cells(int width) {
  return width + (1 << log2_above(width)) / 2;
}
template <class T, int width>
struct WarpReduceCells {
  T values[warp_cells(width)];
  unsigned char flags[warp_cells(width)];
};
template <class T, int width>
using WarpReduceLayout =
    std::conditional_t<is_power_of_two(width), NullType, WarpReduceCells<T, width>>;
template <class T, int width>
using WarpScanLayout = std::conditional_t<is_power_of_two(width), NullType, T[warp_cells(width)]>;

template <class T, int threads, BlockReduceAlgorithm algorithm>
struct BlockReduceLayout {
  using Raking = BlockRakingLayout<T, threads>;
  union Shared {
    Uninitialized<WarpReduceLayout<T, Raking::RAKING_THREADS>> warp;
    typename Raking::TempStorage grid;
  } shared;

  template <class Combine>
  T reduce(T value, Combine combine, int count) {
    using First = Warp<Raking::RAKING_THREADS>;
    if (Raking::SEGMENT_LENGTH == 1) return First::reduce(value, combine, count);
    *Raking::PlacementPtr(shared.grid, thread()) = value;
    __syncthreads();
    if (thread() >= Raking::RAKING_THREADS) return value;
    const T* segment = Raking::RakingPtr(shared.grid, thread());
    const int first = thread() * Raking::SEGMENT_LENGTH;
    value = segment[0];
    for (int i = 1; i < Raking::SEGMENT_LENGTH && first + i < count; ++i)
      value = combine(value, segment[i]);
    return First::reduce(value, combine, ceiling(count, Raking::SEGMENT_LENGTH));
  }
};

template <class T, int threads>
struct BlockReduceLayout<T, threads, BLOCK_REDUCE_WARP_REDUCTIONS> {
  static constexpr int width = least(threads, warpSize);
  static constexpr int warps = ceiling(threads, warpSize);
  Uninitialized<WarpReduceLayout<T, width>> warp[warps];
  T totals[warps];
  T prefix;

  template <class Combine>
  T reduce(T value, Combine combine, int count) {
    value = Warp<width>::reduce(value, combine, count - thread() / width * width);
    if (thread() % width == 0) totals[thread() / width] = value;
    __syncthreads();
    for (int i = 1; thread() == 0 && i * width < count; ++i) value = combine(value, totals[i]);
    return value;
  }
};

// What comes before a scan's first item: nothing, a value, or what a function makes of the total.
// The first warp calls the function.
struct NoSeed {
  static constexpr bool exists = false, needs_total = false;
  template <class T>
  T operator()(const T& total) const {
    return total;
  }
};
template <class T>
struct ValueSeed {
  static constexpr bool exists = true, needs_total = false;
  T value;
  T operator()(const T&) const { return value; }
};
template <class Callback>
struct CallbackSeed {
  static constexpr bool exists = true, needs_total = true;
  Callback& callback;
  template <class T>
  T operator()(const T& total) const {
    return callback(total);
  }
};

// Each `scan` returns what comes before the thread, which for the first is only the seed.
template <class T, int width>
struct WarpScanner {
  Uninitialized<WarpScanLayout<T, width>> unused;

  static int rank() { return Warp<width>::lane(); }
  template <class Combine, class Seed>
  static T scan(T value, Combine combine, Seed seed, T* total) {
    const T inclusive = Warp<width>::scan(value, combine);
    const T before = Warp<width>::previous(inclusive);
    if (total != nullptr || Seed::needs_total) value = Warp<width>::read(inclusive, width - 1);
    if (total != nullptr) *total = value;
    if (!Seed::exists) return before;
    const T first = Seed::needs_total ? Warp<width>::read(seed(value), 0) : seed(value);
    return rank() == 0 ? first : static_cast<T>(combine(first, before));
  }
};

template <class T, int threads, bool by_warps>
struct BlockScanner {
  using Raking = BlockRakingLayout<T, threads>;
  using First = WarpScanner<T, Raking::RAKING_THREADS>;
  First warp;
  typename Raking::TempStorage grid;
  T shared_total;

  static int rank() { return thread(); }
  template <class Combine, class Seed>
  T scan(T value, Combine combine, Seed seed, T* total) {
    if (Raking::SEGMENT_LENGTH == 1) return First::scan(value, combine, seed, total);
    *Raking::PlacementPtr(grid, thread()) = value;
    __syncthreads();
    if (thread() < Raking::RAKING_THREADS) {
      T* segment = Raking::RakingPtr(grid, thread());
      const int count = least(Raking::SEGMENT_LENGTH, threads - thread() * Raking::SEGMENT_LENGTH);
      T sum = segment[0];
      for (int i = 1; i < count; ++i) sum = combine(sum, segment[i]);
      T running = First::scan(sum, combine, seed, &sum);
      for (int i = 0; i < count; ++i) {
        const T item = segment[i];
        segment[i] = running;
        const bool is_first = !Seed::exists && thread() == 0 && i == 0;
        running = is_first ? item : static_cast<T>(combine(running, item));
      }
      if (total != nullptr && thread() == 0) shared_total = sum;
    }
    __syncthreads();
    if (total != nullptr) *total = shared_total;
    return *Raking::PlacementPtr(grid, thread());
  }
};

template <class T, int threads>
struct alignas(32) BlockScanner<T, threads, true> {
  static constexpr int warps = threads / warpSize;
  T totals[warps];
  NullType warp[warps];
  T prefix;

  static int rank() { return thread(); }
  template <class Combine, class Seed>
  T scan(T value, Combine combine, Seed seed, T* total) {
    const T inclusive = Warp<warpSize>::scan(value, combine);
    T before = Warp<warpSize>::previous(inclusive);
    if (LaneId() == warpSize - 1) totals[WarpId()] = inclusive;
    __syncthreads();
    T sum = totals[0];
    for (unsigned int i = 1; i < warps; ++i) {
      if (i == WarpId()) before = LaneId() == 0 ? sum : static_cast<T>(combine(sum, before));
      sum = combine(sum, totals[i]);
    }
    if (total != nullptr) *total = sum;
    if (!Seed::exists) return before;
    if (!Seed::needs_total || WarpId() == 0) sum = seed(sum);
    if (Seed::needs_total) {
      if (thread() == 0) prefix = sum;
      __syncthreads();
      sum = prefix;
    }
    return thread() == 0 ? sum : static_cast<T>(combine(sum, before));
  }
};

// `In` and `Out` are a T or arrays of T. The last argument, if any, is a T that receives the total,
// or a function that is given the total and returns what comes before the block.
template <class T, class Layout>
struct Scanner : Collective<Layout> {
  using Collective<Layout>::Collective;

#define SONDE_CPU_COMBINES \
  class = decltype(std::declval<Combine&>()(std::declval<T&>(), std::declval<T&>()))
  template <class In, class Out, class Combine, class... Last, SONDE_CPU_COMBINES>
  void InclusiveScan(const In& in, Out& out, Combine combine, Last&... last) {
    start(in, out, combine, true, NoSeed(), last...);
  }
  template <class In, class Out, class Combine, class... Last, SONDE_CPU_COMBINES>
  void InclusiveScan(const In& in, Out& out, T initial, Combine combine, Last&... last) {
    start(in, out, combine, true, ValueSeed<T>{initial}, last...);
  }
  template <class In, class Out, class Combine, class... Last, SONDE_CPU_COMBINES>
  void ExclusiveScan(const In& in, Out& out, T initial, Combine combine, Last&... last) {
    start(in, out, combine, false, ValueSeed<T>{initial}, last...);
  }
  template <class In, class Out, class Combine, class... Last, SONDE_CPU_COMBINES>
  void ExclusiveScan(const In& in, Out& out, Combine combine, Last&... last) {
    start(in, out, combine, false, NoSeed(), last...);
  }
#undef SONDE_CPU_COMBINES
  template <class In, class Out, class... Last>
  void InclusiveSum(const In& in, Out& out, Last&... last) {
    start(in, out, cub::Sum(), true, NoSeed(), last...);
  }
  template <class In, class Out, class... Last>
  void ExclusiveSum(const In& in, Out& out, Last&... last) {
    start(in, out, cub::Sum(), false, ValueSeed<T>{T()}, last...);
  }

 private:
  struct Items {
    const T* in;
    T* out;
    int count;
  };

  static Items items(const T& in, T& out) {
    return {&in, &out, 1};
  }
  template <int count>
  static Items items(const T (&in)[count], T (&out)[count]) {
    return {in, out, count};
  }

  template <class In, class Out, class Combine, class Seed>
  void start(const In& in, Out& out, Combine combine, bool is_inclusive, Seed seed, T& total) {
    start(in, out, combine, is_inclusive, seed, &total);
  }
  template <class In, class Out, class Combine, class Seed, class Callback,
            class = decltype(std::declval<Callback&>()(std::declval<T&>()))>
  void start(const In& in, Out& out, Combine combine, bool is_inclusive, Seed, Callback& callback) {
    start(in, out, combine, is_inclusive, CallbackSeed<Callback>{callback});
  }
  template <class In, class Out, class Combine, class Seed>
  void start(const In& in, Out& out, Combine combine, bool is_inclusive, Seed seed,
             T* total = nullptr) {
    const std::conditional_t<std::is_array<In>::value, const In&, T> given = in;
    const Items mine = items(given, out);
    T running = mine.in[0];
    for (int i = 1; i < mine.count; ++i) running = combine(running, mine.in[i]);
    running = this->storage.scan(running, combine, seed, total);
    for (int i = 0; i < mine.count; ++i) {
      const bool is_first = !Seed::exists && i == 0 && Layout::rank() == 0;
      const T next = is_first ? mine.in[i] : static_cast<T>(combine(running, mine.in[i]));
      mine.out[i] = is_inclusive ? next : running;
      running = next;
    }
  }
};

// `Self::reduce` combines the first `count` threads' values. Only the first thread gets the total.
template <class T, class Layout, class Self>
struct Reducer : Collective<Layout> {
  using Collective<Layout>::Collective;

  template <class Combine>
  T Reduce(T value, Combine combine, int count = all_items) {
    return static_cast<Self*>(this)->reduce(value, combine, count);
  }
  template <int items, class Combine>
  T Reduce(T (&values)[items], Combine combine) {
    return Reduce(ThreadReduce(values, combine), combine);
  }
  T Sum(T value, int count = all_items) { return Reduce(value, cub::Sum(), count); }
  template <int items>
  T Sum(T (&values)[items]) {
    return Reduce(values, cub::Sum());
  }
};

}  // namespace detail

template <class T, int width = warpSize, int = 0>
struct WarpReduce : detail::Reducer<T, detail::WarpReduceLayout<T, width>, WarpReduce<T, width>> {
  using WarpReduce::Reducer::Reducer;

  T Max(T value, int count = width) { return reduce(value, cub::Max(), count); }
  T Min(T value, int count = width) { return reduce(value, cub::Min(), count); }
  template <class Combine, class Flag>
  T TailSegmentedReduce(T value, Flag is_tail, Combine combine) {
    const sonde_cpu::Lanes tails = __ballot_sync(Lanes::mask(), is_tail) >> LaneId();
    return reduce(value, combine, tails == 0 ? width : Lanes::lane() + __builtin_ffsll(tails));
  }
  template <class Combine, class Flag>
  T HeadSegmentedReduce(T value, Flag is_head, Combine combine) {
    return TailSegmentedReduce(
        value, Lanes::read(is_head, detail::least(Lanes::lane() + 1, width - 1)), combine);
  }
  template <class Flag>
  T TailSegmentedSum(T value, Flag is_tail) {
    return TailSegmentedReduce(value, is_tail, cub::Sum());
  }
  template <class Flag>
  T HeadSegmentedSum(T value, Flag is_head) {
    return HeadSegmentedReduce(value, is_head, cub::Sum());
  }

  template <class Combine>
  static T reduce(T value, Combine combine, int count) {
    return Lanes::reduce(value, combine, count);
  }

 private:
  using Lanes = detail::Warp<width>;
};

template <class T, int width = warpSize, int = 0>
struct WarpScan : detail::Scanner<T, detail::WarpScanner<T, width>> {
  using WarpScan::Scanner::Scanner;

  T Broadcast(T value, unsigned int source) {
    return detail::Warp<width>::read(value, static_cast<int>(source));
  }
  // The last arguments are the operator, or an initial value and the operator.
  template <class... Last>
  void Scan(T value, T& inclusive, T& exclusive, Last... last) {
    this->InclusiveScan(value, inclusive, last...);
    this->ExclusiveScan(value, exclusive, last...);
  }
};

template <class T, int x, BlockReduceAlgorithm algorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int y = 1,
          int z = 1, int = 0>
struct BlockReduce : detail::Reducer<T, detail::BlockReduceLayout<T, x * y * z, algorithm>,
                                     BlockReduce<T, x, algorithm, y, z>> {
  using BlockReduce::Reducer::Reducer;

  template <class Combine>
  T reduce(T value, Combine combine, int count) {
    return this->storage.reduce(value, combine, detail::least(count, x * y * z));
  }
};

template <class T, int x, BlockScanAlgorithm algorithm = BLOCK_SCAN_RAKING, int y = 1, int z = 1,
          int = 0>
using BlockScan = detail::Scanner<
    T, detail::BlockScanner<T, x * y * z,
                            algorithm == BLOCK_SCAN_WARP_SCANS && x * y * z % warpSize == 0>>;

}  // namespace cub
