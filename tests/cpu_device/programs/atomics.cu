// libcu++'s atomics.
#include <cuda/atomic>
#include <cuda/std/atomic>

#include "expect.h"

using Counter = cuda::atomic<int, cuda::thread_scope_device>;

__global__ void gather(Counter* count, float* sum, long* highest, int** cursor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  ++*count;
  cuda::atomic_ref<float>(*sum).fetch_add(0.5F, cuda::memory_order_relaxed);
  cuda::atomic_ref<long, cuda::thread_scope_device>(*highest).fetch_max(i % 77);
  *cuda::std::atomic_ref<int*>(*cursor)++ = 1;
}

void every_thread_counts() {
  auto* count = managed<Counter>(1);
  auto* sum = managed<float>(1);
  auto* highest = managed<long>(1);
  int* slots = managed<int>(512);
  int** cursor = managed<int*>(1);
  *cursor = slots;
  gather<<<8, 64>>>(count, sum, highest, cursor);
  OK(cudaDeviceSynchronize());
  EXPECT(count->load() == 512 && *sum == 256 && *highest == 76 && *cursor == slots + 512);
  for (int i = 0; i < 512; ++i) EXPECT(slots[i] == 1);
}

// The first thread to run has to wait for the last.
__global__ void hand_over(int* out) {
  __shared__ cuda::atomic<bool, cuda::thread_scope_block> ready;
  __shared__ alignas(16) int message;
  if (threadIdx.x == 0) ready = false;
  __syncthreads();
  if (threadIdx.x == 63) {
    message = 42;
    ready.store(true, cuda::std::memory_order_release);
  }
  ready.wait(false, cuda::memory_order_acquire);
  out[threadIdx.x] = message;
}

void a_flag_hands_data_over() {
  int* out = managed<int>(64);
  hand_over<<<1, 64>>>(out);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 64; ++i) EXPECT(out[i] == 42);
}

__global__ void add_under_lock(cuda::std::atomic_flag* lock, int* total) {
  while (lock->test_and_set(cuda::std::memory_order_acquire)) {
  }
  const int before = *total;
  __nanosleep(1);
  *total = before + 1;
  lock->clear(cuda::std::memory_order_release);
}

void a_lock_excludes() {
  int* total = managed<int>(1);
  add_under_lock<<<4, 32>>>(managed<cuda::std::atomic_flag>(1), total);
  OK(cudaDeviceSynchronize());
  EXPECT(*total == 128);
}

void operations_give_what_the_standard_says() {
  cuda::std::atomic<int> value(cuda::std::numeric_limits<int>::max());
  EXPECT(++value == cuda::std::numeric_limits<int>::min());
  EXPECT((value = 12) == 12 && (value &= 6) == 4 && (value |= 1) == 5 && (value ^= 4) == 1);
  int expected = 2;
  EXPECT(!value.compare_exchange_strong(expected, 9) && expected == 1);
  EXPECT(value.compare_exchange_weak(expected, 9) && value.exchange(3) == 9);
  EXPECT(value.fetch_min(-1) == 3 && value-- == -1 && value == -2);
}

int main(int count, char** arguments) {
  return run_cases(count, arguments,
                   {CASE(every_thread_counts), CASE(a_flag_hands_data_over), CASE(a_lock_excludes),
                    CASE(operations_give_what_the_standard_says)});
}
