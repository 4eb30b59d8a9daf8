// The less common parts of Thrust, CUB and the runtime, which public projects were found to use.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda.h>
#include <cuda_fp16.h>
#include <sm_35_intrinsics.h>
#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/gather.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/random.h>
#include <thrust/replace.h>
#include <thrust/shuffle.h>
#include <thrust/unique.h>
#include <thrust/universal_vector.h>
#include <thrust/zip_function.h>

#include <algorithm>
#include <cassert>
#include <cub/cub.cuh>
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_for.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cuda/atomic>
#include <cuda/cmath>
#include <cuda/functional>
#include <cuda/std/bit>
#include <cuda/std/span>
#include <nv/target>

#include "expect.h"

using Vector = thrust::device_vector<int>;

template <class Values>
bool holds(Values values, std::initializer_list<int> wanted) {
  return std::equal(wanted.begin(), wanted.end(), values);
}

struct Add {
  __device__ void operator()(int& sum, int more) const { sum += more; }
};

void thrust_parts() {
  using namespace thrust::placeholders;
  Vector values = {1, 2, 3, 4}, stencil = {0, 1, 0, 1}, out(4), more(4);
  EXPECT(thrust::partition(values.begin(), values.end(), stencil.begin(), _1 != 0) ==
         values.begin() + 2);
  thrust::replace_if(values.begin(), values.end(), stencil.begin(), !_1, 9);
  EXPECT(holds(values.begin(), {9, 4, 9, 3}));
  thrust::transform(values.begin(), values.end(), stencil.begin(),
                    thrust::make_transform_output_iterator(out.begin(), -_1), 2 * _1 + _2);
  thrust::for_each(out.begin(), out.end(), _1 += 20);
  EXPECT(holds(out.begin(), {2, 11, 2, 13}));
  const auto zipped = thrust::make_zip_iterator(out.begin(), stencil.begin());
  thrust::for_each(zipped, zipped + 4, thrust::make_zip_function(Add()));
  thrust::gather_if(stencil.begin(), stencil.end(), stencil.begin(), values.begin(), out.begin());
  EXPECT(holds(out.begin(), {2, 4, 2, 4}));
  thrust::merge_by_key(stencil.begin(), stencil.begin() + 2, stencil.begin() + 2, stencil.end(),
                       values.begin(), values.begin() + 2, out.begin(), more.begin());
  EXPECT(holds(out.begin(), {0, 0, 1, 1}) && holds(more.begin(), {9, 9, 4, 3}));
  Vector many(thrust::counting_iterator<int>(0), thrust::counting_iterator<int>(50)), before = many;
  thrust::shuffle(many.begin(), many.end(), thrust::default_random_engine());
  EXPECT(many != before && thrust::reduce(many.begin(), many.end()) == 1225);
  thrust::device_free(thrust::device_malloc(16));
  const thrust::universal_vector<int> shared = more;
  EXPECT(thrust::unique_count(shared.begin(), shared.end()) == 3 && *shared.data().get() == 9);
}

#define TWICE(algorithm, ...)                                   \
  do {                                                          \
    size_t size = 0;                                            \
    OK(cub::algorithm(nullptr, size, __VA_ARGS__));             \
    OK(cub::algorithm(managed<char>(size), size, __VA_ARGS__)); \
  } while (false)

void cub_parts() {
  int *in = managed<int>(6), *out = managed<int>(6), *levels = managed<int>(3);
  OK(cub::DeviceFor::Bulk(6, [=] __device__(int i) { in[i] = i * i; }));
  TWICE(DeviceHistogram::HistogramEven, in, out, 4, 1, 25, 6);
  EXPECT(holds(out, {2, 2, 0}));
  levels[1] = 4, levels[2] = 26;
  TWICE(DeviceHistogram::HistogramRange, in, out, 3, levels, 6);
  EXPECT(holds(out, {2, 4}));
  TWICE(DevicePartition::If, in, out, levels, 6, [] __device__(int x) { return x % 2 == 1; });
  EXPECT(*levels == 3 && holds(out, {1, 9, 25, 16, 4, 0}));
  TWICE(DeviceAdjacentDifference::SubtractRight, in, 6);
  EXPECT(holds(in, {-1, -3, -5, -7, -9, 25}));
  OK(cub::DeviceTransform::Transform(cuda::std::make_tuple(in, out), out, 6, cuda::minimum<>()));
  TWICE(DeviceScan::InclusiveScanInit, out, in, cuda::maximum<>(), -2, 6);
  EXPECT(holds(in, {-1, -1, -1, -1, -1, 0}));
  TWICE(DeviceRunLengthEncode::NonTrivialRuns, in, out, out + 1, levels, 6);
  EXPECT(*levels == 1 && holds(out, {0, 5}));
  TWICE(DeviceMerge::MergeKeys, levels, 2, in + 4, 2, out);
  EXPECT(holds(out, {-1, 0, 1, 4}));
}

__global__ void block_kernel() {
  using Rank = cub::BlockRadixRankMatchEarlyCounts<32, 5, false>;
  using Exchange = cub::BlockExchange<int, 32, 1>;
  __shared__ Rank::TempStorage ranking;
  __shared__ Exchange::TempStorage exchanging;
  const int thread = threadIdx.x;
  unsigned keys[] = {unsigned(31 - thread) / 8};
  int ranks[1], prefixes[1], count = -1;
  Rank(ranking).RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(0, 5), prefixes,
                         [&](int(&counts)[1]) { count = counts[0]; });
  assert(ranks[0] == 8 * keys[0] + thread % 8 && count == (thread < 4 ? 8 : 0));
  int values[] = {-1}, is_valid[] = {1};
  Exchange(exchanging).ScatterToStripedFlagged(values, values, ranks, is_valid);
  __syncthreads();
  values[0] = thread, is_valid[0] = thread % 2;
  Exchange(exchanging).ScatterToStripedFlagged(values, values, ranks, is_valid);
  assert(values[0] == (thread % 2 == 1 ? ranks[0] : -1));

  const int sorted[] = {1, 3, 3, 7};
  assert(cub::LowerBound(sorted, 4, 3) == 1 && cub::UpperBound(sorted, 4, 3) == 3);
  assert(cub::MergePath(sorted, sorted + 1, 4, 3, 4, cuda::std::less<>()) == 3);
  assert(cub::Traits<float>::TwiddleIn(__float_as_uint(-1)) == 0x407fffff);
}

namespace cg = cooperative_groups;

__global__ void group_kernel(int* totals) {
  using Total = cuda::atomic_ref<int, cuda::thread_scope_device>;
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  cg::reduce_update_async(tile, Total(totals[0]), int(threadIdx.x), cg::plus<int>());
  const int place = cg::exclusive_scan_update(tile, Total(totals[1]), 2);
  assert(place % 16 == 2 * tile.thread_rank());
  block.barrier_wait(block.barrier_arrive());
  assert(totals[0] == 120 && totals[1] == 32);
}

__host__ __device__ int side(cuda::std::span<const int> values) {
  NV_DISPATCH_TARGET(NV_NO_TARGET, (absent();), NV_IS_DEVICE,
                     (int a = 1, b = 0; return values[a + b];))
  NV_IF_TARGET(NV_IS_HOST, return values.back();)
  return 0;
}

__global__ void side_kernel(int* out) {
  const int values[] = {1, 2, 3};
  *out = side(values) + cuda::ceil_div(7, 2) + cuda::std::bit_ceil(9u);
}

void device_parts() {
  int* totals = managed<int>(3);
  block_kernel<<<1, 32>>>();
  group_kernel<<<1, 16>>>(totals);
  side_kernel<<<1, 1>>>(totals + 2);
  const int values[] = {1, 2, 3};
  EXPECT(totals[2] == 22 && side(values) == 3);
}

// Not the library's function of this name.
__device__ int reduce(cooperative_groups::thread_group group, int* values, int index) {
  return values[index] + group.size();
}

__global__ void device_kernel(int* values) {
  assert(reduce(cooperative_groups::this_thread(), values, 0) == 1);
  assert(__vimax3_s32(-1, 5, 2) == 5 && __viaddmin_s32_relu(-4, 1, 2) == 0);
  assert(__viaddmax_s16x2(0x0001ffff, 0x00010003, 0x00050001) == 0x00050002);
  bool high, low;
  assert(__vibmin_u16x2(0x00010009, 0x00010002, &high, &low) == 0x00010002 && high && !low);
}

template <int a, int b>
__global__ void sum_kernel(int* out) {
  *out += a + b;
}

void launch_in_lambda() {
  const int a = 1, b = 2;
  int* out = managed<int>(1);
  [&] {
    sum_kernel<a, b><<<1, 1>>>(out);
    (sum_kernel<b, b>)<<<1, 1>>>(out);
  }();
  EXPECT(*out == 7);
}

void runtime_parts() {
  int* values = managed<int>(1);
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  cudaStreamAttrValue given = {}, found;
  given.accessPolicyWindow = {values, 4, 0.5f, cudaAccessPropertyPersisting,
                              cudaAccessPropertyStreaming};
  OK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &given));
  OK(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &found));
  EXPECT(found.accessPolicyWindow.hitRatio == 0.5f);
  OK(cudaMemPrefetchAsync(values, 4, {cudaMemLocationTypeDevice, 0}, 0, stream));
  device_kernel<<<1, 1, 0, stream>>>(values);
  CUgraph graph;
  CUgraphExec exec;
  OK(cudaStreamSynchronize(stream));
  REQUIRE(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  sum_kernel<1, 2><<<1, 1, 0, stream>>>(values);
  REQUIRE(!cuStreamEndCapture(stream, &graph) && !cuGraphInstantiate(&exec, graph, 0));
  REQUIRE(!cuGraphLaunch(exec, stream) && !cuGraphLaunch(exec, stream));
  EXPECT(*values == 6);
  OK(cudaCtxResetPersistingL2Cache());
  static_assert(CUDA_ERROR_MAP_FAILED == 205 && cudaErrorInvalidPc == 718, "the documented values");
  EXPECT(strcmp(cudaGetErrorName(cudaErrorInvalidPc), "cudaErrorInvalidPc") == 0);
}

__global__ void fill_kernel(int* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = -1;
}

// By a block, and by a size that lacks its `sizeof`.
void overrun() {
  for (const int count : {1, 8192}) {
    int *first = managed<int>(count), *second = managed<int>(count);
    fill_kernel<<<1 + 4 * count / 1024, 1024>>>(first);
    EXPECT(*second == 0);
    OK(cudaFree(second));
    OK(cudaFree(first));
  }
}

int main(int count, char** arguments) {
  if (count > 1 && strcmp(arguments[1], "overrun") == 0) return overrun(), 0;
  return run_cases(count, arguments,
                   {CASE(thrust_parts), CASE(cub_parts), CASE(device_parts), CASE(launch_in_lambda),
                    CASE(runtime_parts)});
}
