// CUB's block and warp collectives. The real nvcc compiles this too, which checks each size.
#include <cassert>
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_raking_layout.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_run_length_decode.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_shuffle.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_store.cuh>

#include "expect.h"

using namespace cub;

#define STORAGE(size, alignment, ...)                              \
  static_assert(sizeof(__VA_ARGS__::TempStorage) == size, "size"); \
  static_assert(alignof(__VA_ARGS__::TempStorage) == alignment, "alignment")
STORAGE(1, 1, BlockLoad<float, 128, 4>);
STORAGE(2048, 16, BlockLoad<float, 128, 4, BLOCK_LOAD_WARP_TRANSPOSE>);
STORAGE(2112, 16, BlockLoad<short, 128, 8, BLOCK_LOAD_TRANSPOSE>);
STORAGE(512, 16, BlockLoad<int, 128, 4, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>);
STORAGE(1, 1, BlockStore<float, 128, 4>);
STORAGE(2064, 16, BlockStore<float, 128, 4, BLOCK_STORE_WARP_TRANSPOSE>);
STORAGE(24, 4, BlockReduce<float, 128>);
STORAGE(296, 8, BlockReduce<float2, 1000>);
STORAGE(640, 16, BlockReduce<float, 128, BLOCK_REDUCE_RAKING>);
STORAGE(640, 16, BlockReduce<float, 128, BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>);
STORAGE(672, 16, BlockScan<int, 128>);
STORAGE(64, 16, BlockScan<float2, 128, BLOCK_SCAN_WARP_SCANS>);
STORAGE(1, 1, WarpReduce<int>);
STORAGE(1, 1, WarpScan<int>);
STORAGE(56, 4, WarpReduce<int, 7>);
STORAGE(44, 4, WarpScan<int, 7>);
STORAGE(4224, 16, BlockExchange<float, 128, 8>);
STORAGE(260, 4, WarpExchange<int, 4, 16>);
STORAGE(512, 4, BlockDiscontinuity<int, 64>);
STORAGE(256, 4, BlockShuffle<int, 64>);
STORAGE(2336, 16, BlockRadixSort<int, 64, 4>);
STORAGE(1028, 4, BlockMergeSort<int, 64, 4>);

// A range of numbers. Joining two is not commutative, and fails unless they are neighbours.
struct Join {
  __device__ int2 operator()(int2 a, int2 b) const {
    return a.y == b.x ? make_int2(a.x, b.y) : make_int2(-99, -77);
  }
};
struct Before {
  __device__ int2 operator()(int2 total) const { return make_int2(-total.y, 0); }
};
struct Differ {
  __device__ bool operator()(int a, int b) const { return a != b; }
};
struct Subtract {
  __device__ int operator()(int a, int b) const { return a - b; }
};
struct Less {
  __device__ bool operator()(int a, int b) const { return a < b; }
};
__device__ bool is(int2 range, int first, int end) {
  return range.x == first && range.y == end;
}

template <int threads, BlockReduceAlgorithm reducing, BlockScanAlgorithm scanning>
__global__ void combine_kernel() {
  using Reduce = BlockReduce<int2, threads, reducing>;
  using Scan = BlockScan<int2, threads, scanning>;
  __shared__ typename Reduce::TempStorage reduce;
  __shared__ typename Scan::TempStorage scan;
  const int t = threadIdx.x;
  int2 total = Reduce(reduce).Reduce(make_int2(t, t + 1), Join());
  assert(t != 0 || is(total, 0, threads));
  __syncthreads();
  total = Reduce(reduce).Reduce(make_int2(t, t + 1), Join(), threads - 5);
  assert(t != 0 || is(total, 0, threads - 5));

  int2 in[2] = {{2 * t, 2 * t + 1}, {2 * t + 1, 2 * t + 2}}, out[2];
  Scan(scan).InclusiveScan(in, out, Join(), total);
  assert(is(out[0], 0, 2 * t + 1) && is(out[1], 0, 2 * t + 2) && is(total, 0, 2 * threads));
  __syncthreads();
  Scan(scan).ExclusiveScan(in, out, make_int2(-1, 0), Join());
  assert(is(out[0], -1, 2 * t) && is(out[1], -1, 2 * t + 1));
  __syncthreads();
  Before before;
  Scan(scan).InclusiveScan(make_int2(t, t + 1), total, Join(), before);
  assert(is(total, -threads, t + 1));
}

void reductions_and_scans() {
  combine_kernel<128, BLOCK_REDUCE_WARP_REDUCTIONS, BLOCK_SCAN_WARP_SCANS><<<2, 128>>>();
  combine_kernel<100, BLOCK_REDUCE_WARP_REDUCTIONS, BLOCK_SCAN_RAKING><<<1, 100>>>();
  combine_kernel<70, BLOCK_REDUCE_RAKING, BLOCK_SCAN_WARP_SCANS><<<1, 70>>>();
  combine_kernel<16, BLOCK_REDUCE_RAKING, BLOCK_SCAN_RAKING><<<1, 16>>>();
}

template <int algorithm>
__global__ void transfer_kernel(const int* in, int* out, int count) {
  using Load = BlockLoad<int, 64, 8, BlockLoadAlgorithm(algorithm)>;
  using Store = BlockStore<int, 64, 8, BlockStoreAlgorithm(algorithm)>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Store::TempStorage store;
  } storage;
  int items[8];
  Load(storage.load).Load(in, items, count, -1);
  for (int i = 0; i < 8; ++i) {
    const int index = algorithm == BLOCK_LOAD_STRIPED ? 64 * i + threadIdx.x : 8 * threadIdx.x + i;
    assert(items[i] == (index < count ? index : -1));
  }
  __syncthreads();
  Store(storage.store).Store(out, items, count);
}

__global__ void warp_kernel(const int* in, int* out, int) {
  using Load = WarpLoad<int, 8, WARP_LOAD_TRANSPOSE, 16>;
  using Store = WarpStore<int, 8, WARP_STORE_TRANSPOSE, 16>;
  using Sort = WarpMergeSort<int, 8, 16>;
  __shared__ Load::TempStorage load[4];
  __shared__ Store::TempStorage store[4];
  __shared__ Sort::TempStorage sort[4];
  __shared__ WarpReduce<int>::TempStorage reduce[2];
  const int t = threadIdx.x, group = t / 16;
  int items[8];
  Load(load[group]).Load(in + 128 * group, items, 500 - 128 * group, 0);
  assert(t > 61 || items[3] == 8 * t + 3);
  Store(store[group]).Store(out + 128 * group, items, 500 - 128 * group);
  for (int i = 0; i < 8; ++i) items[i] = (8 * t + i) * 37 % 128;
  Sort(sort[group]).Sort(items, Less());
  assert(items[5] == (8 * t + 5) % 128);
  const int sum = WarpReduce<int>(reduce[t / 32]).HeadSegmentedSum(1, int(t % 32 % 5 == 0));
  assert(t % 32 % 5 != 0 || sum == (t % 32 == 30 ? 2 : 5));
}

void loads_and_stores() {
  for (auto kernel : {transfer_kernel<0>, transfer_kernel<1>, transfer_kernel<3>,
                      transfer_kernel<4>, transfer_kernel<5>, warp_kernel}) {
    int* in = managed<int>(500);
    int* out = managed<int>(500);
    for (int i = 0; i < 500; ++i) in[i] = i;
    kernel<<<1, 64>>>(in, out, 500);
    OK(cudaDeviceSynchronize());
    EXPECT(memcmp(in, out, 500 * sizeof(int)) == 0);
  }
}

__global__ void neighbours_kernel() {
  const int t = threadIdx.x;
  int items[2] = {2 * t, 2 * t + 1}, moved[2], ranks[2] = {127 - 2 * t, 126 - 2 * t};
  __shared__ BlockExchange<int, 64, 2, true>::TempStorage sliced;
  BlockExchange<int, 64, 2, true>(sliced).BlockedToStriped(items, moved);
  assert(moved[0] == t && moved[1] == t + 64);
  BlockExchange<int, 64, 2>().ScatterToBlocked(items, moved, ranks);
  assert(moved[0] == 127 - 2 * t);
  BlockShuffle<int, 64>().Rotate(t, moved[0], 3);
  assert(moved[0] == (t + 3) % 64);

  int thirds[2] = {2 * t / 3, (2 * t + 1) / 3}, heads[2], tails[2];
  BlockDiscontinuity<int, 64>().FlagHeadsAndTails(heads, tails, thirds, Differ());
  for (int i = 0; i < 2; ++i)
    assert(heads[i] == (items[i] % 3 == 0) && tails[i] == (items[i] % 3 == 2 || items[i] == 127));
  __syncthreads();
  BlockAdjacentDifference<int, 64>().SubtractLeft(items, items, Subtract(), -5);
  assert(items[0] == (t == 0 ? 5 : 1) && items[1] == 1);

  __shared__ unsigned histogram[64];
  BlockHistogram<int, 64, 2, 64>().Histogram(thirds, histogram);
  __syncthreads();
  assert(histogram[t] == (t < 42 ? 3 : t == 42 ? 2 : 0));
}

void neighbours() {
  neighbours_kernel<<<1, 64>>>();
}

STORAGE(288, 16, BlockRadixRankMatch<64, 3, false>);
STORAGE(1024, 16, BlockRunLengthDecode<int, 64, 2, 4>);

__global__ void ranks_kernel() {
  const int t = threadIdx.x;
  unsigned keys[2] = {3u - t % 4, 7};
  int ranks[2], prefixes[1];
  BlockRadixRank<64, 3, false>().RankKeys(keys, ranks, BFEDigitExtractor<unsigned>(0, 3), prefixes);
  assert(ranks[0] == 16 * keys[0] + t / 4 && ranks[1] == 64 + t);
  assert(t >= 8 || prefixes[0] == 16 * min(t, 4));
  // Here a warp's first keys all come before its second.
  unsigned same[2] = {5, t == 0 ? 0u : 5};
  __shared__ BlockRadixRankMatch<64, 3, false>::TempStorage storage;
  BlockRadixRankMatch<64, 3, false>(storage).RankKeys(same, ranks,
                                                      BFEDigitExtractor<unsigned>(0, 3));
  assert(ranks[0] == (t < 32 ? t + 1 : t + 32) &&
         ranks[1] == (t == 0 ? 0 : t + (t < 32 ? 32 : 64)));

  int values[1] = {100 + t}, lengths[1] = {3}, total, decoded[2], within[2];
  BlockRunLengthDecode<int, 64, 1, 2>(values, lengths, total).RunLengthDecode(decoded, within, 1);
  assert(total == 192 && decoded[1] == 100 + (2 * t + 2) / 3 && within[1] == (2 * t + 2) % 3);
}

void ranks_and_runs() {
  ranks_kernel<<<1, 64>>>();
}

__global__ void reuse_kernel(int* out) {
  __shared__ BlockReduce<int, 128>::TempStorage storage;
  const int first = BlockReduce<int, 128>(storage).Sum(1);
  out[threadIdx.x] = first + BlockReduce<int, 128>(storage).Sum(2);
}

int main(int count, char** arguments) {
  if (count > 1 && strcmp(arguments[1], "reuse") == 0)
    return reuse_kernel<<<1, 128>>>(managed<int>(128)), cudaDeviceSynchronize();
  return run_cases(
      count, arguments,
      {CASE(reductions_and_scans), CASE(loads_and_stores), CASE(neighbours), CASE(ranks_and_runs)});
}
