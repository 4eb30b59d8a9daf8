// CUB's sorts and histogram for a warp and for a block. One thread sorts for all.
#pragma once

#include "../serial.h"
#include "collectives.h"
#include "exchange.h"

namespace cub {

enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };

namespace detail {

template <class A, class B>
union Either {
  Uninitialized<A> a;
  Uninitialized<B> b;
};

template <int threads, int digit_bits, BlockScanAlgorithm algorithm>
struct RankLayout {
  unsigned int counters[threads][(1 << digit_bits) / 2 + 1];
  alignas(16) typename BlockScan<unsigned int, threads, algorithm>::TempStorage scan;
};

template <class Key, class Value, int threads, int items, int digit_bits,
          BlockScanAlgorithm algorithm>
using RadixSortLayout =
    Either<RankLayout<threads, digit_bits, algorithm>,
           Either<BlockTile<Key, threads, items, false>, BlockTile<Value, threads, items, false>>>;

template <class Key, class Value, int threads, int items, class Layout>
struct Sorter : Collective<Layout> {
  using Collective<Layout>::Collective;

 protected:
  struct Part {
    Key* keys;
    Value* values;  // or null
  };

  template <class Less>
  void sort(Part mine, Less less, bool to_striped, int count = all_items) {
    const auto work = [&](Part** parts, int size) {
      std::vector<Key> keys;
      std::vector<Value> values(size * items);
      for (int i = 0; i < size * items && i < count; ++i) {
        keys.push_back(parts[i / items]->keys[i % items]);
        if (mine.values != nullptr) values[i] = parts[i / items]->values[i % items];
      }
      sonde_cpu::serial::stable_sort_by_key(keys.begin(), keys.end(), values.begin(), less);
      for (int i = 0; i < static_cast<int>(keys.size()); ++i) {
        const Part& part = *parts[to_striped ? i % size : i / items];
        const int item = to_striped ? i / size : i % items;
        part.keys[item] = keys[i];
        if (mine.values != nullptr) part.values[item] = values[i];
      }
    };
    const sonde_cpu::Group group = threads < warpSize && is_power_of_two(threads)
                                       ? sonde_cpu::Group::tile(threads)
                                   : threads == warpSize ? sonde_cpu::Group::tile(warpSize)
                                                         : sonde_cpu::Group::block();
    // CUB's sort starts by writing its storage, and ends by reading what other threads wrote.
    unsigned char* const bytes = reinterpret_cast<unsigned char*>(&this->storage);
    bytes[group.rank()] = static_cast<unsigned char>(to_striped);
    group.pool(mine, work, {__FILE__, __LINE__});
    to_striped = bytes[(group.rank() + 1) % threads] != 0;
  }
};

template <class Key, class Value, int threads, int items>
struct MergeSorter : Sorter<Key, Value, threads, items,
                            Either<Key[threads * items + 1], Value[threads * items + 1]>> {
  using MergeSorter::Sorter::Sorter;

#define SONDE_CPU_SORT(name)                                                            \
  template <class Less>                                                                 \
  void name(Key(&keys)[items], Less less, int count = all_items, Key = Key()) {         \
    this->sort({keys, nullptr}, less, false, count);                                    \
  }                                                                                     \
  template <class Less>                                                                 \
  void name(Key(&keys)[items], Value(&values)[items], Less less, int count = all_items, \
            Key = Key()) {                                                              \
    this->sort({keys, values}, less, false, count);                                     \
  }
  SONDE_CPU_SORT(Sort)
  SONDE_CPU_SORT(StableSort)
#undef SONDE_CPU_SORT
};

template <class T, int threads, int items, int bins>
struct HistogramLayout {
  struct Runs {
    Edges<T, threads> edges;
    unsigned int begin[bins], end[bins];
  };
  Either<RadixSortLayout<T, NullType, threads, items, 4, BLOCK_SCAN_WARP_SCANS>, Runs> unused;
};

}  // namespace detail

template <class Key, int x, int items, class Value = NullType, int digit_bits = 4, bool = true,
          BlockScanAlgorithm algorithm = BLOCK_SCAN_WARP_SCANS,
          cudaSharedMemConfig = cudaSharedMemBankSizeFourByte, int y = 1, int z = 1, int = 0>
struct BlockRadixSort
    : detail::Sorter<Key, Value, x * y * z, items,
                     detail::RadixSortLayout<Key, Value, x * y * z, items, digit_bits, algorithm>> {
  using BlockRadixSort::Sorter::Sorter;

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

template <class Key, int x, int items, class Value = NullType, int y = 1, int z = 1>
using BlockMergeSort = detail::MergeSorter<Key, Value, x * y * z, items>;
template <class Key, int items, int width = warpSize, class Value = NullType, int = 0>
using WarpMergeSort = detail::MergeSorter<Key, Value, width, items>;

template <class T, int x, int items, int bins, BlockHistogramAlgorithm algorithm = BLOCK_HISTO_SORT,
          int y = 1, int z = 1, int = 0>
struct BlockHistogram
    : detail::Collective<
          std::conditional_t<algorithm == BLOCK_HISTO_SORT,
                             detail::HistogramLayout<T, x * y * z, items, bins>, NullType>> {
  using BlockHistogram::Collective::Collective;

  template <class Counter>
  void InitHistogram(Counter* histogram) {
    for (int bin = detail::thread(); bin < bins; bin += x * y * z) histogram[bin] = 0;
  }
  template <class Counter>
  void Composite(T (&values)[items], Counter* histogram) {
    // The sorting algorithm has barriers before it counts, and leaves each bin to the thread that
    // would have cleared it.
    if (algorithm == BLOCK_HISTO_SORT) __syncthreads();
    for (const T value : values) __atomic_fetch_add(&histogram[value], 1, __ATOMIC_RELAXED);
    if (algorithm == BLOCK_HISTO_SORT) __syncthreads();
  }
  template <class Counter>
  void Histogram(T (&values)[items], Counter* histogram) {
    InitHistogram(histogram);
    __syncthreads();
    Composite(values, histogram);
  }
};

}  // namespace cub
