// The less common parts of Thrust, CUB and the runtime, which public projects were found to use.
#include <cooperative_groups.h>
#include <cuda.h>
#include <sm_35_intrinsics.h>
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
#include <thrust/zip_function.h>

#include <algorithm>
#include <cassert>
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_for.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>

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
  OK(cudaCtxResetPersistingL2Cache());
  static_assert(CUDA_ERROR_MAP_FAILED == 205 && cudaErrorInvalidPc == 718, "the documented values");
  EXPECT(strcmp(cudaGetErrorName(cudaErrorInvalidPc), "cudaErrorInvalidPc") == 0);
}

__global__ void fill_kernel(int* values) {
  values[threadIdx.x] = -1;
}

void overrun() {
  int *first = managed<int>(1), *second = managed<int>(1);
  fill_kernel<<<1, 1024>>>(first);
  EXPECT(*second == 0);
  OK(cudaFree(second));
  OK(cudaFree(first));
}

int main(int count, char** arguments) {
  if (count > 1 && strcmp(arguments[1], "overrun") == 0) return overrun(), 0;
  return run_cases(
      count, arguments,
      {CASE(thrust_parts), CASE(cub_parts), CASE(launch_in_lambda), CASE(runtime_parts)});
}
