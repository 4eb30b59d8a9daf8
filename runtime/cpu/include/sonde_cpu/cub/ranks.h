// CUB's radix ranks and run-length decoding for a block.
#pragma once

#include "sorts.h"

namespace cub {

template <class Key>
struct BFEDigitExtractor {
  explicit BFEDigitExtractor(unsigned int first = 0, unsigned int count = 0)
      : bit_start(first), num_bits(count) {}

  unsigned int Digit(unsigned long long key) const {
    return static_cast<unsigned int>(key >> bit_start & ((1ULL << num_bits) - 1));
  }

  unsigned int bit_start, num_bits;
};
template <class Key>
using ShiftDigitExtractor = BFEDigitExtractor<Key>;

namespace detail {

template <int threads, int digit_bits, BlockScanAlgorithm algorithm>
struct MatchLayout {
  typename BlockScan<int, threads, algorithm>::TempStorage scan;
  alignas(16) int counters[threads][ceiling((ceiling(threads, 32) | 1) << digit_bits, threads) | 1];
};

// Equal digits keep their order, which is blocked or, if `is_striped`, striped within each warp.
template <int threads, int digit_bits, bool is_descending, bool is_striped, class Layout>
struct Ranker : Collective<Layout> {
  using Collective<Layout>::Collective;
  static constexpr int BINS_TRACKED_PER_THREAD = ceiling(1 << digit_bits, threads);

  // `prefixes` gets, for each digit that this thread tracks, how many keys come before it.
  template <class Key, int items, class Extractor>
  void RankKeys(Key (&keys)[items], int (&ranks)[items], Extractor extractor,
                int (&prefixes)[BINS_TRACKED_PER_THREAD]) {
    int unused[BINS_TRACKED_PER_THREAD];
    rank(keys, ranks, extractor, prefixes, unused);
  }

  template <class Key, int items, class Extractor>
  void RankKeys(Key (&keys)[items], int (&ranks)[items], Extractor extractor) {
    int unused[BINS_TRACKED_PER_THREAD];
    RankKeys(keys, ranks, extractor, unused);
  }

 protected:
  template <class Key, int items, class Extractor>
  void rank(Key (&keys)[items], int (&ranks)[items], Extractor extractor, int* prefixes,
            int* counts) {
    constexpr int digits = 1 << digit_bits;
    const auto in_order = [](int digit) { return is_descending ? digits - 1 - digit : digit; };
    struct Part {
      int *ranks, *prefixes, *counts;
    } mine = {ranks, prefixes, counts};
    for (int i = 0; i < items; ++i) ranks[i] = in_order(extractor.Digit(keys[i]));
    const auto work = [&](Part** parts, int size) {
      std::vector<int> next(digits + 1);
      for (int i = 0; i < size * items; ++i) ++next[parts[i / items]->ranks[i % items] + 1];
      for (int digit = 0; digit < digits; ++digit) next[digit + 1] += next[digit];
      for (int bin = 0; bin < digits; ++bin) {
        const Part& tracker = *parts[bin / BINS_TRACKED_PER_THREAD];
        tracker.prefixes[bin % BINS_TRACKED_PER_THREAD] = next[in_order(bin)];
        tracker.counts[bin % BINS_TRACKED_PER_THREAD] =
            next[in_order(bin) + 1] - next[in_order(bin)];
      }
      for (int i = 0; i < size * items; ++i) {
        const int first = i / (32 * items) * 32;
        const int lanes = std::min(size - first, 32);
        const int within = i - first * items;
        int& rank = is_striped ? parts[first + within % lanes]->ranks[within / lanes]
                               : parts[i / items]->ranks[i % items];
        rank = next[rank]++;
      }
    };
    // CUB starts by clearing its counters, and ends by reading them.
    this->storage.counters[detail::thread()][0] = 0;
    sonde_cpu::Group::block().pool(mine, work, {__FILE__, __LINE__});
    ranks[0] += this->storage.counters[(detail::thread() + 1) % threads][0];
  }
};

template <class T, class Offset, int count, class Scan>
union RunLayout {
  typename Scan::TempStorage scan;
  struct {
    T values[count];
    Offset starts[count];
  } runs;
};

}  // namespace detail

template <int x, int digit_bits, bool is_descending, bool = true,
          BlockScanAlgorithm algorithm = BLOCK_SCAN_WARP_SCANS,
          cudaSharedMemConfig = cudaSharedMemBankSizeFourByte, int y = 1, int z = 1, int = 0>
struct BlockRadixRank : detail::Ranker<x * y * z, digit_bits, is_descending, false,
                                       detail::RankLayout<x * y * z, digit_bits, algorithm>> {
  using BlockRadixRank::Ranker::Ranker;
};

template <int x, int digit_bits, bool is_descending,
          BlockScanAlgorithm algorithm = BLOCK_SCAN_WARP_SCANS, int y = 1, int z = 1, int = 0>
struct BlockRadixRankMatch : detail::Ranker<x * y * z, digit_bits, is_descending, true,
                                            detail::MatchLayout<x * y * z, digit_bits, algorithm>> {
  using BlockRadixRankMatch::Ranker::Ranker;
};

enum WarpMatchAlgorithm { WARP_MATCH_ANY, WARP_MATCH_ATOMIC_OR };

template <int x, int digit_bits, bool is_descending,
          BlockScanAlgorithm algorithm = BLOCK_SCAN_WARP_SCANS, WarpMatchAlgorithm = WARP_MATCH_ANY,
          int = 1>
struct BlockRadixRankMatchEarlyCounts
    : BlockRadixRankMatch<x, digit_bits, is_descending, algorithm> {
  using Base = BlockRadixRankMatch<x, digit_bits, is_descending, algorithm>;
  using Base::Base;
  using Base::RankKeys;
  static constexpr int BINS_PER_THREAD = Base::BINS_TRACKED_PER_THREAD;

  // `told` gets how many keys have each digit that this thread tracks.
  template <class Key, int items, class Extractor, class Callback>
  void RankKeys(Key (&keys)[items], int (&ranks)[items], Extractor extractor,
                int (&prefixes)[BINS_PER_THREAD], Callback told) {
    int counts[BINS_PER_THREAD] = {};
    this->rank(keys, ranks, extractor, prefixes, counts);
    told(counts);
  }
};

template <class T, int x, int runs, int items, class Offset = unsigned int, int y = 1, int z = 1,
          class Scan = BlockScan<Offset, x, BLOCK_SCAN_RAKING_MEMOIZE, y, z>,
          class Base = detail::Collective<detail::RunLayout<T, Offset, x * y * z * runs, Scan>>>
struct BlockRunLengthDecode : Base {
  template <class Start>
  BlockRunLengthDecode(typename Base::TempStorage& given, T (&values)[runs], Start (&starts)[runs])
      : Base(given) {
    keep(values, starts);
  }
  template <class Start>
  BlockRunLengthDecode(T (&values)[runs], Start (&starts)[runs]) {
    keep(values, starts);
  }
  template <class Length, class Total>
  BlockRunLengthDecode(typename Base::TempStorage& given, T (&values)[runs],
                       Length (&lengths)[runs], Total& total)
      : Base(given) {
    total = keep_by_lengths(values, lengths);
  }
  template <class Length, class Total>
  BlockRunLengthDecode(T (&values)[runs], Length (&lengths)[runs], Total& total) {
    total = keep_by_lengths(values, lengths);
  }

  template <class Within>
  void RunLengthDecode(T (&decoded)[items], Within (&within_run)[items], Offset from = 0) {
    const auto& kept = this->storage.runs;
    for (int i = 0; i < items; ++i) {
      const Offset at = from + detail::thread() * items + i;
      const auto run = std::upper_bound(kept.starts + 1, std::end(kept.starts), at) - 1;
      decoded[i] = kept.values[run - kept.starts];
      within_run[i] = at - *run;
    }
  }
  void RunLengthDecode(T (&decoded)[items], Offset from = 0) {
    Offset unused[items];
    RunLengthDecode(decoded, unused, from);
  }

 private:
  template <class Start>
  void keep(T (&values)[runs], Start (&starts)[runs]) {
    std::copy_n(values, runs, this->storage.runs.values + detail::thread() * runs);
    std::copy_n(starts, runs, this->storage.runs.starts + detail::thread() * runs);
    __syncthreads();
  }
  template <class Length>
  Offset keep_by_lengths(T (&values)[runs], Length (&lengths)[runs]) {
    Offset starts[runs];
    Offset total;
    std::copy_n(lengths, runs, starts);
    Scan(this->storage.scan).ExclusiveSum(starts, starts, total);
    __syncthreads();
    keep(values, starts);
    return total;
  }
};

}  // namespace cub
