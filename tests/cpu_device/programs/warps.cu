// Warp operations, barriers and waiting, at any warp size. Each kernel asserts in every thread.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <hip/hip_runtime.h>

#include "expect.h"

namespace cg = cooperative_groups;
using Mask = decltype(__ballot(0));
constexpr Mask all = ~Mask{0} >> (8 * sizeof(Mask) - warpSize);
constexpr Mask even = all / 3;

__global__ void shuffle_kernel() {
  const int lane = threadIdx.x % warpSize;
  assert(__shfl_sync(all, lane, 3) == 3);
  assert(__shfl_sync(all, lane + 0.5, 9, 8) == lane / 8 * 8 + 1.5);
  assert(__shfl_up_sync(all, lane, 2, 16) == (lane % 16 < 2 ? lane : lane - 2));
  assert(__shfl_down_sync(all, lane, 5) == (lane + 5 < warpSize ? lane + 5 : lane));
  assert(__shfl_xor_sync(all, 1LL << lane, 1) == 1LL << (lane ^ 1));
  if (lane % 2 == 0) {
    assert(__shfl_sync(even, lane, 4) == 4);
  } else {
    assert(__shfl_sync(even << 1, lane, 5) == 5);
  }
}

__global__ void vote_kernel() {
  const int lane = threadIdx.x % warpSize;
  int same = 0;
  assert(__ballot_sync(all, lane % 2 == 0) == even);
  assert(__any_sync(all, lane == 7) && !__all_sync(all, lane != 7) && __uni_sync(all, 0));
  assert(__match_any_sync(all, lane % 2) == even << lane % 2);
  assert(__match_all_sync(all, 1.5f, &same) == all && same);
  assert(__match_all_sync(all, lane, &same) == 0 && !same);
  assert(__reduce_add_sync(all, lane) == warpSize * (warpSize - 1) / 2);
  assert(__reduce_min_sync(all, lane - 3) == -3 && __reduce_max_sync(all, lane - 3U) == ~0U);
  assert(__reduce_xor_sync(all, 1U) == 0 && __reduce_or_sync(all, lane + 0U) == warpSize - 1);
  assert(__syncthreads_count(lane == 0) == blockDim.x / warpSize);
  assert(__syncthreads_or(threadIdx.x == 70) && !__syncthreads_and(threadIdx.x != 70));
  if (lane >= 5) return;
  assert(__ballot_sync(all, 1) == 31);
}

__device__ Mask active() {
  return __activemask();
}

__global__ void divergence_kernel() {
  const int lane = threadIdx.x % warpSize;
  if (lane % 2 == 0) {
    assert(active() == even);
    assert(__ballot(lane < 4) == 5);
  }
  assert(active() == all);
  for (int round = 0; round < lane; ++round) assert(active() == (all & all << round << 1));
  assert(__shfl_down(lane, 1) == min(lane + 1, warpSize - 1));
}

// The old way, which counts on the lanes of a warp moving together.
__global__ void lockstep_kernel() {
  __shared__ int partial[64];
  partial[threadIdx.x] = threadIdx.x;
  __syncthreads();
  volatile int* sums = partial;
  if (threadIdx.x >= 32) return;
  for (int step = 32; step > 0; step /= 2) sums[threadIdx.x] += sums[threadIdx.x + step];
  if (threadIdx.x == 0) assert(partial[0] == 63 * 32);
}

// Each block waits for the next one, and each thread for the last of its block.
__global__ void waiting_kernel(int* done, int* total) {
  __shared__ int lock, sum;
  if (threadIdx.x == 0) lock = sum = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  __threadfence_block();
  sum += 1;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  if (threadIdx.x != 0) return;
  while (blockIdx.x + 1 < gridDim.x && atomicAdd(&done[blockIdx.x + 1], 0) == 0) {
  }
  *total = *total * 2 + sum;
  __threadfence();
  atomicExch(&done[blockIdx.x], 1);
}

__global__ void group_kernel() {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int rank = block.thread_rank();
  assert(tile.meta_group_rank() == rank / 8 && tile.meta_group_size() == 32);
  assert(tile.shfl(rank, 2) == rank / 8 * 8 + 2 && tile.ballot(rank % 8 == 1) == 2);
  assert(tile.shfl_down(rank, 3) == (rank % 8 < 5 ? rank + 3 : rank));
  assert(cg::reduce(tile, rank, cg::greater<int>()) == (rank | 7));
  assert(cg::inclusive_scan(tile, 2) == rank % 8 * 2 + 2 &&
         cg::exclusive_scan(tile, 2) == rank % 8 * 2);
  assert(cg::reduce(cg::tiled_partition<128>(block), 1, cg::plus<int>()) == 128);
  assert(cg::tiled_partition(block, 4).thread_rank() == rank % 4);
  assert(cg::binary_partition(tile, rank % 8 < 3).size() == (rank % 8 < 3 ? 3 : 5));
  if (rank % 4 == 1) {
    const cg::coalesced_group lanes = cg::coalesced_threads();
    assert(lanes.size() == warpSize / 4 && lanes.shfl(rank, 1) == rank / warpSize * warpSize + 5);
  }
  cg::sync(block);
}

__global__ void grid_kernel(int* values) {
  const cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < 3; ++round) {
    const int next = values[(grid.thread_rank() + 64) % grid.size()];
    grid.sync();
    values[grid.thread_rank()] = next + blockIdx.x;
    grid.sync();
  }
}

void shuffles() {
  hipLaunchKernelGGL(shuffle_kernel, 2, 128, 0, 0);
}
void votes() {
  vote_kernel<<<2, 128>>>();
}
void divergence() {
  divergence_kernel<<<2, 128>>>();
}
void lockstep() {
  lockstep_kernel<<<2, 64>>>();
}
void groups() {
  group_kernel<<<2, 256>>>();
}

void waiting() {
  int* total = managed<int>(1);
  waiting_kernel<<<5, 64>>>(managed<int>(5), total);
  EXPECT(*total == 64 * 31);
}

void grids() {
  int* values = managed<int>(3 * 64);
  void* arguments[] = {&values};
  OK(hipLaunchCooperativeKernel(reinterpret_cast<void*>(grid_kernel), 3, 64, arguments, 0, 0));
  for (int i = 0; i < 3 * 64; ++i) EXPECT(values[i] == 3);
  EXPECT(hipLaunchCooperativeKernel(grid_kernel, 1 << 20, 64, arguments, 0, 0) ==
         hipErrorCooperativeLaunchTooLarge);
}

void width() {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  EXPECT(device.warpSize == warpSize && warpSize == EXPECTED_WARP_SIZE);
  EXPECT(make_int2(1, 2) * 2 + make_int2(1, 1) == make_int2(3, 5));
  EXPECT(std::strcmp(hipGetErrorName(hipErrorOutOfMemory), "hipErrorOutOfMemory") == 0);
}

int main(int count, char** words) {
  return run_cases(count, words,
                   {CASE(shuffles), CASE(votes), CASE(divergence), CASE(lockstep), CASE(groups),
                    CASE(waiting), CASE(grids), CASE(width)});
}
