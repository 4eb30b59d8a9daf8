// Blocks whose threads keep to the same barriers, and blocks that stop doing so at each thread.
#include "expect.h"

constexpr int threads = 96;
enum Turn { none, leave, leave_alone, vote, shuffle, other_barrier, spin, turn_count };

// Rotates the values twice. In between, the threads from `first` on take the turn.
__global__ void rotate(int* out, Turn turn, int first) {
  __shared__ int values[threads];
  const int own = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out += blockIdx.x * threads;
  values[own] = own;
  __syncthreads();
  int value = values[(own + 1) % threads];
  __syncthreads();
  values[own] = out[own] = value;
  if ((turn == leave && own >= first) || (turn == leave_alone && own == first)) return;
  if (turn == shuffle && own / 32 >= first / 32) value = __shfl_xor_sync(~0U, value, 1);
  if (turn == spin && own >= first) {
    for (int i = 0; i < 20; ++i) __nanosleep(1);
  }
  if (turn == vote) {
    if (__syncthreads_count(own >= first) != threads - first) return;
  } else if (turn == other_barrier && own / 32 >= first / 32) {
    __syncthreads();
  } else {
    __syncthreads();
  }
  const int again = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[again] = values[(again + 1) % threads] + 1000 * value;
}

int expected(Turn turn, int first, int own) {
  if ((turn == leave && own >= first) || (turn == leave_alone && own == first))
    return (own + 1) % threads;
  const int source = turn == shuffle && own / 32 >= first / 32 ? own ^ 1 : own;
  return (own + 2) % threads + 1000 * ((source + 1) % threads);
}

void every_turn_at_every_thread() {
  constexpr int blocks = 3;
  int* out = managed<int>(blocks * threads);
  for (const dim3 shape : {dim3(threads), dim3(8, 4, 3), dim3(1, threads)}) {
    for (int turn = 0; turn < turn_count; ++turn) {
      for (int first = 0; first < threads; ++first) {
        rotate<<<blocks, shape>>>(out, Turn(turn), first);
        OK(cudaDeviceSynchronize());
        for (int i = 0; i < blocks * threads; ++i)
          REQUIRE(out[i] == expected(Turn(turn), first, i % threads));
      }
    }
  }
}

int main(int count, char** arguments) {
  return run_cases(count, arguments, {CASE(every_turn_at_every_thread)});
}
