// CUB and Thrust, against the standard library.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <cub/cub.cuh>

#include "expect.h"

constexpr int count = 256;

int* scrambled() {
  int* values = managed<int>(count);
  for (int i = 0; i < count; ++i) values[i] = i * 37 % count - 100;
  return values;
}

struct Carry {
  int total;
  __device__ int operator()(int tile) { return (total += tile) - tile; }
};

__global__ void collective_kernel(int* values, int* sums) {
  using Scan = cub::BlockScan<int, 64>;
  using Sort = cub::BlockRadixSort<int, 64, 4>;
  __shared__ union {
    Scan::TempStorage scan;
    Sort::TempStorage sort;
    cub::BlockReduce<int, 64>::TempStorage reduce;
    cub::WarpReduce<int, 8>::TempStorage warps[8];
  } storage;
  const int thread = threadIdx.x;
  int items[4], scanned[4], total, one;
  cub::BlockLoad<int, 64, 4>().Load(values, items);
  Scan(storage.scan).ExclusiveSum(items, scanned, total);
  cub::BlockStore<int, 64, 4>().Store(sums, scanned);
  assert(total == 255 * 128 - 25600);
  __syncthreads();
  Sort(storage.sort).SortBlockedToStriped(items);
  cub::StoreDirectStriped<64>(thread, values, items);

  Carry carry = {5};
  __syncthreads();
  Scan(storage.scan).InclusiveSum(1, one, carry);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(1, one, carry);
  assert(one == 5 + 64 + thread + 1);
  __syncthreads();
  Scan(storage.scan).ExclusiveScan(thread, one, 10, cub::Max());
  assert(one == max(10, thread - 1));
  __syncthreads();
  one = cub::BlockReduce<int, 64>(storage.reduce).Sum(thread, 10);
  assert(thread != 0 || one == 45);
  one = cub::WarpReduce<int, 8>(storage.warps[thread / 8]).Reduce(thread, cub::Max());
  assert(thread % 8 != 0 || one == thread + 7);
}

void cub_collectives() {
  int* values = scrambled();
  int* sums = managed<int>(count);
  collective_kernel<<<1, 64>>>(values, sums);
  const int* before = scrambled();
  for (int i = 0; i < count; ++i)
    EXPECT(values[i] == i - 100 && sums[i] == std::accumulate(before, before + i, 0));
}

#define TWICE(algorithm, ...)                                   \
  do {                                                          \
    size_t size = 0;                                            \
    OK(cub::algorithm(nullptr, size, __VA_ARGS__));             \
    OK(cub::algorithm(managed<char>(size), size, __VA_ARGS__)); \
  } while (false)

void cub_device() {
  int* in = scrambled();
  int* out = managed<int>(count);
  int* offsets = managed<int>(3);
  TWICE(DeviceScan::InclusiveSum, in, out, count);
  EXPECT(out[9] == std::accumulate(in, in + 10, 0));
  TWICE(DeviceScan::ExclusiveSum, in, out, count);
  EXPECT(out[0] == 0 && out[9] == std::accumulate(in, in + 9, 0));
  TWICE(DeviceReduce::Min, in, out, count);
  EXPECT(*out == -100);
  auto* best = managed<cub::KeyValuePair<int, int>>(1);
  TWICE(DeviceReduce::ArgMax, in, best, count);
  EXPECT(in[best->key] == 155 && best->value == 155);
  TWICE(DeviceSelect::If, in, out, offsets, count, [] __device__(int x) { return x < 0; });
  EXPECT(*offsets == 100);

  float* keys = managed<float>(2 * count);
  for (int i = 0; i < count; ++i) keys[i] = in[i] / 4.f;
  TWICE(DeviceRadixSort::SortPairsDescending, keys, keys + count, in, out, count);
  for (int i = 0; i < count; ++i) EXPECT(out[i] == 155 - i && keys[count + i] == out[i] / 4.f);
  cub::DoubleBuffer<int> buffer(out, managed<int>(count));
  TWICE(DeviceRadixSort::SortKeys, buffer, count, 0, 1);
  EXPECT(buffer.Current()[0] == 154 && buffer.Current()[128] == 155);

  offsets[0] = 0, offsets[1] = 3, offsets[2] = count;
  TWICE(DeviceSegmentedRadixSort::SortKeysDescending, in, out, count, 2, offsets, offsets + 1);
  EXPECT(out[0] == -26 && out[2] == -100 && out[3] == 155);
  TWICE(DeviceSegmentedReduce::Sum, in, out, 2, offsets, offsets + 1);
  EXPECT(out[0] == -189);
}

void thrust_algorithms() {
  const int* in = scrambled();
  thrust::device_vector<int> keys(in, in + count);
  thrust::device_vector<int> order(count);
  thrust::sequence(order.begin(), order.end());
  thrust::sort_by_key(keys.begin(), keys.end(), order.begin(), thrust::greater<int>());
  const thrust::host_vector<int> sorted = order;
  for (int i = 0; i < count; ++i) EXPECT(in[sorted[i]] == 155 - i && keys[i] == 155 - i);
  EXPECT(thrust::reduce(keys.begin(), keys.end()) == std::accumulate(in, in + count, 0));
  EXPECT(*thrust::max_element(order.begin(), order.end()) == count - 1);

  int* raw = thrust::raw_pointer_cast(order.data());
  const thrust::counting_iterator<int> index(0);
  thrust::transform(thrust::device, index, index + count, raw,
                    [] __device__(int i) { return i / 100; });
  thrust::device_vector<int> runs(3), sizes(3);
  thrust::reduce_by_key(order.begin(), order.end(), thrust::make_constant_iterator(1), runs.begin(),
                        sizes.begin());
  thrust::exclusive_scan(thrust::cuda::par.on(nullptr), sizes.begin(), sizes.end(), sizes.begin(),
                         7);
  EXPECT(sizes == std::vector<int>{7, 107, 207});

  const auto zipped = thrust::make_zip_iterator(thrust::make_tuple(order.begin(), keys.begin()));
  thrust::sort(zipped, zipped + count);
  EXPECT(keys[0] == 56 && keys[255] == -45);
  order.erase(thrust::unique(order.begin(), order.end()), order.end());
  order.push_back(9);
  EXPECT(order == std::vector<int>{0, 1, 2, 9});

  const auto ones = thrust::make_constant_iterator(1.f);
  EXPECT(thrust::transform_reduce(ones, ones + 1000, thrust::negate<float>(), 0.f,
                                  thrust::plus<float>()) == -1000);

  const thrust::system_error error(cudaErrorInvalidValue, thrust::cuda_category(), "copy");
  EXPECT(error.code().value() == cudaErrorInvalidValue);
  EXPECT(std::string(error.what()) == "copy: cudaErrorInvalidValue: invalid argument");
}

int main(int count, char** words) {
  return run_cases(count, words,
                   {CASE(cub_collectives), CASE(cub_device), CASE(thrust_algorithms)});
}
