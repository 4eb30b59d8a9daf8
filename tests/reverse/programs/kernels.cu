// Kernels to go back in. The first argument chooses one.
#include <cooperative_groups.h>
#include <cassert>
#include <cstdio>
#include <cstring>

__device__ int twice(int value) {
  int doubled = 2 * value;  // @twice
  return doubled;           // @twice_return
}  // @twice_end

__global__ void lines(int* out) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;  // @first
  int x = t + 100;                                // @second
  out[t] = x;                                     // @store
  x = twice(x);                                   // @call
  for (int i = 0; i < 3; ++i)                     // @for
    out[t] += i + 1;                              // @body
  out[t] += x;                                    // @last
}  // @end

// Its result depends on the order of its atomics.
__global__ void tickets(int* out) {
  __shared__ int tile[64];
  int t = blockIdx.x * blockDim.x + threadIdx.x;  // @tickets
  int ticket = atomicAdd(&out[255], 1);           // @ticket
  tile[threadIdx.x] = ticket;                     // @tile
  __syncthreads();                                // @barrier
  int other = tile[63 - threadIdx.x];             // @other
  other += __shfl_xor_sync(~0u, other, 1);        // @shuffle
  if (t % 3 == 0) other = twice(other);
  int second = atomicAdd(&out[254], 1);  // @again
  out[t] = 1000 * other + second;        // @result
}

__global__ void outside(int* out) {
  long long now = clock64();                          // @clock
  int* own = static_cast<int*>(malloc(16));           // @malloc
  own[0] = 7 + threadIdx.x;                           // @fill
  printf("thread %d has %d\n", threadIdx.x, own[0]);  // @printf
  out[threadIdx.x] = own[0] + (now == 0);             // @use
  free(own);                                          // @free
  out[threadIdx.x] += 1;                              // @freed
}

__global__ void faults(int* out, int how) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  long index = t;                                  // @index
  if (t == 70) index = how == 0 ? 1L << 40 : 256;  // @spoil
  assert(how != 1 || index < 256);                 // @assert
  out[index] = t;                                  // @fault
}

__global__ void races(int* out) {
  int mine = 10 * blockIdx.x + threadIdx.x + 1;
  if (mine == 1) out[5] = mine;         // @race_write
  if (mine == 12) out[6] = out[5] + 1;  // @race_read
}

__global__ void rounds(int* out) {
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  out[t] = t;  // @before_sync
  cooperative_groups::this_grid().sync();
  int other = out[(t + 4) % 8];  // @after_sync
  out[8 + t] = other;            // @rounds_end
}

// It speaks from within the loop, so that a pause after that has turns to go back over.
__global__ void spins(int* out) {
  for (long turn = 0;; ++turn) {  // @spin
    float wave = sinf(turn);      // @wave
    out[1] = turn == 9 ? printf("spinning\n") + fflush(stdout) : wave > 2;
  }
}

__global__ void busy(int* out, int rounds) {
  for (int i = 0; i < rounds; ++i) out[threadIdx.x] += 1;  // @busy
  out[threadIdx.x] = -out[threadIdx.x];                    // @busy_end
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return strcmp(words[1], name) == 0; };
  int *out, *spare;
  int host[256];
  cudaMalloc(&out, sizeof host);
  cudaMalloc(&spare, sizeof host);  // @allocate
  cudaMemset(out, 0, sizeof host);  // @memset
  const int nine = 9;
  cudaMemcpy(out + 200, &nine, sizeof nine, cudaMemcpyHostToDevice);  // @copy
  if (is("lines")) {
    lines<<<2, 64>>>(out);  // @launch
    host[0] = 0;            // @after
  }
  if (is("twice")) {
    lines<<<2, 64>>>(out);  // @first_launch
    busy<<<1, 2>>>(out, 1);
  }
  if (is("tickets")) tickets<<<3, 64>>>(out);
  if (is("outside")) outside<<<1, 2>>>(out);
  if (is("wild")) faults<<<2, 64>>>(out, 0);
  if (is("assert")) faults<<<2, 64>>>(out, 1);
  if (is("overrun")) faults<<<2, 64>>>(out, 2);
  if (is("races")) races<<<2, 2>>>(out);
  if (is("spins")) spins<<<1, 1>>>(out);
  if (is("many")) busy<<<400, 8>>>(out, 20);
  if (is("long")) busy<<<1, 1>>>(out, 100000);
  void* arguments[] = {&out};
  if (is("rounds")) cudaLaunchCooperativeKernel((void*)rounds, 2, 4, arguments);
  if (cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;  // @read
  cudaMemset(out, 1, sizeof host);
  unsigned sum = 0;  // @late
  for (int each : host) sum = 31 * sum + each;
  printf("out[0] = %d, sum = %u\n", host[0], sum);
}
