// Races, and the same patterns done right. The argument names a case, and a mark each guilty line.
#include <cooperative_groups.h>

#include <cuda/atomic>
#include <string>

#include "expect.h"

__device__ int counter, ticket, lock;
__device__ volatile int flag;

__global__ void plain_sum(float* sum) {
  *sum += 1;  // @plain_sum
}

__global__ void variable_sum() {
  counter++;  // @variable_sum
}

__global__ void volatile_sum(volatile int* sum) {
  *sum = *sum + 1;  // @volatile_sum
}

__global__ void all_write(int* out, int step) {
  *out = 7 + step * threadIdx.x;  // @all_write
}

__global__ void read_beside_idle_write(int* data) {
  if (threadIdx.x == 0) data[0] = 0;        // @idle_write
  if (threadIdx.x == 1) data[1] = data[0];  // @idle_read
}

__global__ void zero_then_add(int* sum) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *sum = 0;  // @zero
  __syncthreads();
  atomicAdd(sum, 1);  // @add
}

__global__ void guarded_max(int* best) {
  const int mine = threadIdx.x + 1;
  const int seen = *best;                  // @guard
  if (seen < mine) atomicMax(best, mine);  // @guarded
}

__global__ void cas_loop(int* total) {
  int old = *total, assumed;
  do {
    assumed = old;
    old = atomicCAS(total, assumed, assumed + 1);
  } while (old != assumed);
}

__global__ void block_atomic(int* sum) {
  atomicAdd_block(sum, 1);  // @block_atomic
}

__global__ void block_atomic_ref(int* sum) {
  cuda::atomic_ref<int, cuda::thread_scope_block>(*sum).fetch_add(1);  // @block_atomic_ref
}

// The earlier reader is in another warp than the writer, and the latest is the writer itself.
__global__ void many_readers(int* data) {
  data[1 + threadIdx.x] = data[0];  // @many_read
  __syncwarp();
  if (threadIdx.x == 63) data[0] = 1;  // @many_write
}

__global__ void neighbouring_halves(short* halves, int reach) {
  halves[threadIdx.x] = 1;                                   // @half_write
  if (threadIdx.x == 1) halves[32] = halves[1 - reach] + 1;  // @half_read
}

enum Meeting { ballot, shuffle, whole_warp, half_warp };

__global__ void exchange(int* out, Meeting meeting) {
  __shared__ int slot[32];
  slot[threadIdx.x] = 1;  // @slot_write
  if (meeting == ballot) __ballot_sync(~0U, 1);
  if (meeting == shuffle) __shfl_xor_sync(~0U, 1, 1);
  if (meeting == whole_warp) __syncwarp();
  if (meeting == half_warp) __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
  out[threadIdx.x] = slot[threadIdx.x ^ 1];
  out[threadIdx.x] = slot[31 - threadIdx.x];  // @slot_read
}

enum Fence { no_fence, block_fence, device_fence };

__device__ void fence(Fence kind) {
  if (kind == block_fence) __threadfence_block();
  if (kind == device_fence) __threadfence();
}

__global__ void message(int* data, Fence kind, bool is_late) {
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    data[0] = 1;  // @message
    fence(kind);
    if (is_late) data[0] = 2;  // @late_message
    flag = 1;
  } else if (blockIdx.x == gridDim.x - 1 && threadIdx.x == blockDim.x - 1) {
    while (flag == 0) {
    }
    data[1] = data[0];  // @receive
  }
}

__global__ void locked_sum(int* sum, Fence after_lock, Fence before_unlock) {
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  fence(after_lock);
  *sum += 1;  // @locked
  fence(before_unlock);
  atomicExch(&lock, 0);
}

// Only one block's fence is wrong, and that block may have the lock first or second.
__global__ void one_careless_block(int* sum, int careless, Fence after_lock) {
  while (atomicAdd(&ticket, 0) != blockIdx.x) {
  }
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  atomicAdd(&ticket, 1);
  fence(blockIdx.x == careless ? after_lock : device_fence);
  *sum += 1;  // @careless
  __threadfence();
  atomicExch(&lock, 0);
}

// The first to claim the slot fills it, and the other takes it over once it is full.
__global__ void claimed_slot(int* value) {
  if (atomicCAS(&lock, 0, 1) == 0) {
    *value = 1;
    __threadfence();
    atomicExch(&lock, 2);
    return;
  }
  while (atomicCAS(&lock, 2, 3) != 2) {
  }
  __threadfence();
  *value += 1;
}

// The block that finishes last adds up the others' parts, and resets the ticket.
__global__ void last_block_sums(int* parts, Fence kind) {
  __shared__ bool is_last;
  parts[blockIdx.x * blockDim.x + threadIdx.x] = 1;  // @part
  fence(kind);
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(&ticket, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last || threadIdx.x != 1) return;
  int sum = 0;
  for (int i = 0; i < gridDim.x * blockDim.x; ++i) sum += parts[i];  // @parts
  parts[0] = sum, ticket = 0;
}

// Each block waits for the one before, and reads what the first one wrote.
__global__ void chain(int* data, int* done) {
  const int turn = atomicAdd(&ticket, 1);
  while (turn > 0 && atomicAdd(&done[turn - 1], 0) == 0) {
  }
  data[turn] = data[0] + 1;
  __threadfence();
  atomicExch(&done[turn], 1);
}

__global__ void phases(int* data, bool meets_again) {
  const auto grid = cooperative_groups::this_grid();
  data[blockIdx.x] = 1;
  grid.sync();
  data[2 + blockIdx.x] = data[1 - blockIdx.x];  // @phase_read
  if (meets_again) grid.sync();
  data[blockIdx.x] = 2;  // @phase_write
}

void launch_phases(int* data, bool meets_again) {
  void* arguments[] = {&data, &meets_again};
  OK(cudaLaunchCooperativeKernel((void*)phases, 2, 1, arguments));
}

int main(int, char** words) {
  const std::string name = words[1];
  int* data = managed<int>(4096);
  if (name == "lanes") plain_sum<<<1, 2>>>(managed<float>(1));
  if (name == "blocks") plain_sum<<<2, 1>>>(managed<float>(1));
  if (name == "variable") variable_sum<<<1, 2>>>();
  if (name == "volatile") volatile_sum<<<2, 1>>>(data);
  if (name == "unequal_writes") all_write<<<1, 2>>>(data, 1);
  if (name == "equal_writes") all_write<<<4, 64>>>(data, 0);
  if (name == "idle_write") read_beside_idle_write<<<1, 2>>>(data);
  if (name == "zero_in_kernel") zero_then_add<<<2, 32>>>(data);
  if (name == "zero_in_one_block") zero_then_add<<<1, 64>>>(data);
  if (name == "guard") guarded_max<<<1, 2>>>(data);
  if (name == "cas_loop") cas_loop<<<4, 64>>>(data);
  if (name == "block_atomic") block_atomic<<<2, 1>>>(data);
  if (name == "block_atomic_ref") block_atomic_ref<<<2, 1>>>(data);
  if (name == "block_atomic_alone") block_atomic<<<1, 64>>>(data);
  if (name == "many_readers") many_readers<<<1, 64>>>(data);
  if (name == "same_half") neighbouring_halves<<<1, 4>>>(managed<short>(33), 1);
  if (name == "own_half") neighbouring_halves<<<1, 4>>>(managed<short>(33), 0);
  if (name == "ballot") exchange<<<1, 32>>>(data, ballot);
  if (name == "shuffle") exchange<<<1, 32>>>(data, shuffle);
  if (name == "half_warp") exchange<<<1, 32>>>(data, half_warp);
  if (name == "whole_warp") exchange<<<1, 32>>>(data, whole_warp);
  if (name == "no_fence") message<<<2, 1>>>(data, no_fence, false);
  if (name == "narrow_fence") message<<<2, 1>>>(data, block_fence, false);
  if (name == "late_write") message<<<2, 1>>>(data, device_fence, true);
  if (name == "device_fence") message<<<2, 1>>>(data, device_fence, false);
  if (name == "block_fence") message<<<1, 64>>>(data, block_fence, false);
  if (name == "lock") locked_sum<<<4, 32>>>(data, device_fence, device_fence);
  if (name == "block_lock") locked_sum<<<1, 64>>>(data, block_fence, block_fence);
  if (name == "lock_without_acquire") locked_sum<<<2, 1>>>(data, no_fence, device_fence);
  if (name == "lock_without_release") locked_sum<<<2, 1>>>(data, device_fence, no_fence);
  if (name == "first_without_acquire") one_careless_block<<<2, 1>>>(data, 0, no_fence);
  if (name == "first_narrow_acquire") one_careless_block<<<2, 1>>>(data, 0, block_fence);
  if (name == "second_narrow_acquire") one_careless_block<<<2, 1>>>(data, 1, block_fence);
  if (name == "claimed_slot") claimed_slot<<<2, 1>>>(data);
  if (name == "last_block") last_block_sums<<<64, 32>>>(data, device_fence);
  if (name == "last_block_unfenced") last_block_sums<<<64, 32>>>(data, no_fence);
  if (name == "chain") chain<<<100, 1>>>(data, managed<int>(100));
  if (name == "grid_barriers") launch_phases(data, true);
  if (name == "one_grid_barrier") launch_phases(data, false);
  OK(cudaDeviceSynchronize());
  std::printf("done\n");
}
