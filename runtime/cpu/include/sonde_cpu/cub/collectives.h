// CUB's primitives for a warp and for a block. They pool values through sonde_cpu::Group, so their
// temporary storage holds nothing, and the choice of algorithm changes only the layout of items.
#pragma once

#include "../group.h"
#include "../serial.h"
#include "vocabulary.h"

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
enum BlockLoadAlgorithm {
  BLOCK_LOAD_DIRECT,
  BLOCK_LOAD_STRIPED,
  BLOCK_LOAD_VECTORIZE,
  BLOCK_LOAD_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE,
  BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED
};
enum BlockStoreAlgorithm {
  BLOCK_STORE_DIRECT,
  BLOCK_STORE_STRIPED,
  BLOCK_STORE_VECTORIZE,
  BLOCK_STORE_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE,
  BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED
};

namespace detail {

constexpr int all_items = std::numeric_limits<int>::max();

// A width of 0 is the whole block.
template <int width>
struct Collective {
  struct TempStorage {
    char unused;
  };

  Collective() = default;
  Collective(TempStorage&) {}

 protected:
  static sonde_cpu::Group group() {
    return width == 0 ? sonde_cpu::Group::block() : sonde_cpu::Group::tile(width);
  }
};

template <class T, int width>
struct Reducer : Collective<width> {
  using Collective<width>::Collective;

  template <class Combine>
  T Reduce(T value, Combine combine, int count = all_items, SONDE_CPU_HERE) {
    return this->group().reduce(value, combine, sonde_cpu_place, count);
  }
  template <int items, class Combine>
  T Reduce(T (&values)[items], Combine combine, SONDE_CPU_HERE) {
    return Reduce(sonde_cpu::serial::total_of<T>(&values[0], items, combine), combine, all_items,
                  sonde_cpu_place);
  }
  T Sum(T value, int count = all_items, SONDE_CPU_HERE) {
    return Reduce(value, cub::Sum(), count, sonde_cpu_place);
  }
  template <int items>
  T Sum(T (&values)[items], SONDE_CPU_HERE) {
    return Reduce(values, cub::Sum(), sonde_cpu_place);
  }
};

// `In` and `Out` are a T or arrays of T. The last argument, if any, is a T that receives the total,
// or a function that is given the total and returns what comes before the block.
template <class T, int width>
struct Scanner : Collective<width> {
  using Collective<width>::Collective;

  template <class In, class Out, class Combine, class... Last>
  void InclusiveScan(const In& in, Out& out, Combine combine, Last&... last) {
    scan(in, out, combine, true, nullptr, last...);
  }
  template <class In, class Out, class Combine, class... Last,
            class = decltype(std::declval<Combine&>()(std::declval<T&>(), std::declval<T&>()))>
  void ExclusiveScan(const In& in, Out& out, T initial, Combine combine, Last&... last) {
    scan(in, out, combine, false, &initial, last...);
  }
  template <class In, class Out, class Combine, class... Last,
            class = decltype(std::declval<Combine&>()(std::declval<T&>(), std::declval<T&>()))>
  void ExclusiveScan(const In& in, Out& out, Combine combine, Last&... last) {
    scan(in, out, combine, false, nullptr, last...);
  }
  template <class In, class Out, class... Last>
  void InclusiveSum(const In& in, Out& out, Last&... last) {
    scan(in, out, cub::Sum(), true, nullptr, last...);
  }
  template <class In, class Out, class... Last>
  void ExclusiveSum(const In& in, Out& out, Last&... last) {
    const T zero = T();
    scan(in, out, cub::Sum(), false, &zero, last...);
  }
  T Broadcast(T value, unsigned int source, SONDE_CPU_HERE) {
    return this->group().broadcast(value, source, sonde_cpu_place);
  }

 private:
  struct Items {
    const T* in;
    T* out;
    int count;
  };

  static Items items(const T& in, T& out) { return {&in, &out, 1}; }
  template <int count>
  static Items items(const T (&in)[count], T (&out)[count]) {
    return {in, out, count};
  }

  // Each returns whether it has set `prefix`.
  static bool finish(const T&, T&) { return false; }
  static bool finish(const T& total, T&, T& receiver) {
    receiver = total;
    return false;
  }
  template <class Callback>
  bool finish(const T& total, T& prefix, Callback& callback) {
    if (sonde_cpu::linear_thread() < warpSize) prefix = callback(total);
    prefix = Broadcast(prefix, 0);
    return true;
  }

  template <class In, class Out, class Combine, class... Last>
  void scan(const In& in, Out& out, Combine combine, bool is_inclusive, const T* initial,
            Last&... last) {
    const std::conditional_t<std::is_array<In>::value, const In&, T> given = in;
    const Items mine = items(given, out);
    const auto parts =
        this->group().scan(sonde_cpu::serial::total_of<T>(mine.in, mine.count, combine), combine,
                           {__FILE__, __LINE__});
    T running = initial != nullptr ? *initial : parts.exclusive;
    bool has_running = finish(parts.total, running, last...) || initial != nullptr;
    if (this->group().rank() > 0) {
      if (has_running) running = combine(running, parts.exclusive);
      has_running = true;
    }
    for (int i = 0; i < mine.count; ++i, has_running = true) {
      const T next = has_running ? static_cast<T>(combine(running, mine.in[i])) : mine.in[i];
      mine.out[i] = is_inclusive ? next : running;
      running = next;
    }
  }
};

// Where a thread's item lies in the block's tile.
inline int tile_index(bool is_striped, int items, int item) {
  const int thread = static_cast<int>(sonde_cpu::linear_thread());
  return is_striped ? item * static_cast<int>(sonde_cpu::Group::block().size()) + thread
                    : thread * items + item;
}

template <class Key, class Value, int items>
struct Sorter : Collective<0> {
  using Collective<0>::Collective;

 protected:
  struct Part {
    Key* keys;
    Value* values;  // or null
  };

  template <class Less>
  void sort(Part mine, Less less, bool to_striped, int count = all_items) {
    const auto work = [&](Part** parts, int threads) {
      std::vector<Key> keys;
      std::vector<Value> values(threads * items);
      for (int i = 0; i < threads * items && i < count; ++i) {
        keys.push_back(parts[i / items]->keys[i % items]);
        if (mine.values != nullptr) values[i] = parts[i / items]->values[i % items];
      }
      sonde_cpu::serial::stable_sort_by_key(keys.begin(), keys.end(), values.begin(), less);
      for (int i = 0; i < static_cast<int>(keys.size()); ++i) {
        const Part& part = *parts[to_striped ? i % threads : i / items];
        const int item = to_striped ? i / threads : i % items;
        part.keys[item] = keys[i];
        if (mine.values != nullptr) part.values[item] = values[i];
      }
    };
    group().pool(mine, work, {__FILE__, __LINE__});
  }
};

}  // namespace detail

template <class T, int width = warpSize, int = 0>
using WarpReduce = detail::Reducer<T, width>;
template <class T, int width = warpSize, int = 0>
using WarpScan = detail::Scanner<T, width>;
template <class T, int, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int = 1, int = 1,
          int = 0>
using BlockReduce = detail::Reducer<T, 0>;
template <class T, int, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int = 1, int = 1, int = 0>
using BlockScan = detail::Scanner<T, 0>;

template <class T, int, int items, BlockLoadAlgorithm algorithm = BLOCK_LOAD_DIRECT, int = 1,
          int = 1, int = 0>
struct BlockLoad : detail::Collective<0> {
  using detail::Collective<0>::Collective;

  template <class In>
  void Load(In in, T (&values)[items], int count = detail::all_items) {
    for (int i = 0; i < items; ++i) {
      const int index = detail::tile_index(algorithm == BLOCK_LOAD_STRIPED, items, i);
      if (index < count) values[i] = in[index];
    }
  }
  template <class In, class Default>
  void Load(In in, T (&values)[items], int count, Default otherwise) {
    for (T& value : values) value = otherwise;
    Load(in, values, count);
  }
};

template <class T, int, int items, BlockStoreAlgorithm algorithm = BLOCK_STORE_DIRECT, int = 1,
          int = 1, int = 0>
struct BlockStore : detail::Collective<0> {
  using detail::Collective<0>::Collective;

  template <class Out>
  void Store(Out out, T (&values)[items], int count = detail::all_items) {
    for (int i = 0; i < items; ++i) {
      const int index = detail::tile_index(algorithm == BLOCK_STORE_STRIPED, items, i);
      if (index < count) out[index] = values[i];
    }
  }
};

template <int threads, class In, class T, int items>
void LoadDirectStriped(int thread, In in, T (&values)[items], int count = detail::all_items) {
  for (int i = 0; i < items && i * threads + thread < count; ++i)
    values[i] = in[i * threads + thread];
}

template <int threads, class Out, class T, int items>
void StoreDirectStriped(int thread, Out out, T (&values)[items], int count = detail::all_items) {
  for (int i = 0; i < items && i * threads + thread < count; ++i)
    out[i * threads + thread] = values[i];
}

template <class In, class T, int items>
void LoadDirectBlocked(int thread, In in, T (&values)[items], int count = detail::all_items) {
  LoadDirectStriped<1>(0, in + thread * items, values, count - thread * items);
}

template <class Out, class T, int items>
void StoreDirectBlocked(int thread, Out out, T (&values)[items], int count = detail::all_items) {
  StoreDirectStriped<1>(0, out + thread * items, values, count - thread * items);
}

template <class Key, int, int items, class Value = NullType, int = 4, bool = true,
          BlockScanAlgorithm = BLOCK_SCAN_WARP_SCANS,
          cudaSharedMemConfig = cudaSharedMemBankSizeFourByte, int = 1, int = 1>
struct BlockRadixSort : detail::Sorter<Key, Value, items> {
  using detail::Sorter<Key, Value, items>::Sorter;

#define SONDE_CPU_SORT(name, is_descending, to_striped)                                           \
  void name(Key(&keys)[items], int begin = 0, int end = 8 * sizeof(Key)) {                        \
    this->sort({keys, nullptr}, detail::RadixOrder{begin, end, is_descending}, to_striped);       \
  }                                                                                               \
  void name(Key(&keys)[items], Value(&values)[items], int begin = 0, int end = 8 * sizeof(Key)) { \
    this->sort({keys, values}, detail::RadixOrder{begin, end, is_descending}, to_striped);        \
  }
  SONDE_CPU_SORT(Sort, false, false)
  SONDE_CPU_SORT(SortDescending, true, false)
  SONDE_CPU_SORT(SortBlockedToStriped, false, true)
  SONDE_CPU_SORT(SortDescendingBlockedToStriped, true, true)
#undef SONDE_CPU_SORT
};

template <class Key, int, int items, class Value = NullType, int = 1, int = 1>
struct BlockMergeSort : detail::Sorter<Key, Value, items> {
  using detail::Sorter<Key, Value, items>::Sorter;

#define SONDE_CPU_SORT(name)                                                                    \
  template <class Less>                                                                         \
  void name(Key(&keys)[items], Less less, int count = detail::all_items, Key = Key()) {         \
    this->sort({keys, nullptr}, less, false, count);                                            \
  }                                                                                             \
  template <class Less>                                                                         \
  void name(Key(&keys)[items], Value(&values)[items], Less less, int count = detail::all_items, \
            Key = Key()) {                                                                      \
    this->sort({keys, values}, less, false, count);                                             \
  }
  SONDE_CPU_SORT(Sort)
  SONDE_CPU_SORT(StableSort)
#undef SONDE_CPU_SORT
};

}  // namespace cub
