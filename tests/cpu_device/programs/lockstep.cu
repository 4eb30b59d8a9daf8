// Races on shared memory that a GPU's debug build never loses, since lanes move together.
#include "expect.h"

// The next round's write has no barrier before it, as in furthest point sampling.
__global__ void winner(int* out) {
  __shared__ int s[128];
  int t = threadIdx.x;
  for (int round = 0; round < 3; ++round) {
    s[t] = round + 1;
    __syncthreads();
    out[blockIdx.x * 128 + t] += s[0];
  }
}

__global__ void scan(int* out) {
  __shared__ int s[32];
  int t = threadIdx.x;
  s[t] = 1;
  for (int d = 1; d < 32; d *= 2) {  // @loop
    if (t >= d) {
      s[t] += s[t - d];  // @add
    }
  }
  out[t] = s[t];  // @after
}

__device__ void put(int* to, int value) {
  *to = value;  // @put
}

// Lanes wait for a branch of any length, whichever lane takes it.
__global__ void broadcast(int* out) {
  extern __shared__ int words[];
  int t = threadIdx.x;
  if (t == 0) {
    for (int i = 0; i < 4; ++i) put(&words[i], i + 1);
  }
  int x = words[3];
  if (t == 31) {
    words[4] = 10 * x;  // @last
  }
  out[t] = x + words[4];
}

__device__ int* cells() {
  __shared__ int s[32];
  return s;
}

__device__ void add(int* to, const int* from) {
  const int value = *from;
  *to += value;
}

// Neither the kernel nor `add` names shared memory, and another kernel gives `add` none.
__global__ void borrowed(int* out) {
  int* const s = cells();
  int t = threadIdx.x;
  s[t] = t;
  add(&s[t], &s[(t + 31) % 32]);
  out[t] = s[(t + 1) % 32];
}

__global__ void doubled(int* out) {
  add(&out[threadIdx.x], &out[threadIdx.x]);
}

// The lanes that spin must not keep the one that they wait for from its write.
__global__ void handoff(int* out) {
  __shared__ int value, flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 5) {
    value = 7;
    __threadfence_block();
    atomicExch(&flag, 1);
  }
  while (atomicAdd(&flag, 0) == 0) {
  }
  out[threadIdx.x] = value;
}

// The tail of a reduction. Its sum goes to lanes that spin earlier in the code than its writer.
__global__ void tail(int* out) {
  __shared__ volatile int s[64], sum;
  int t = threadIdx.x;
  s[t] = t;  // @fill
  if (t == 0) sum = 0;
  __syncthreads();
  for (int d = 32; d > 0 && t < 32; d /= 2) {
    s[t] += s[t + d];  // @fold
  }
  while (t > 0 && sum == 0) {
  }
  if (t == 0) sum = s[0];
  out[t] = sum;
}

// Comparisons and reals are in registers while their threads wait for the others.
__global__ void registers(double* out) {
  __shared__ double s[64];
  __shared__ int picks[64];
  int t = threadIdx.x;
  double* const mine = &s[t];
  const double x = t;
  *mine = (x + 1) * ((x + 2) * ((x + 3) * ((x + 4) * ((x + 5) * (x + 6)))));
  picks[t] = t % 2;
  out[t] = (x + 1) + ((x + 2) + ((x + 3) + ((x + 4) + ((x + 5) + ((x + 6) + *mine)))));
  *mine = x / 2;
  picks[t] = picks[t] > 0;
  out[t] += picks[t] + *mine;
}

void run_tail() {
  int* out = managed<int>(64);
  tail<<<1, 64>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 64; ++t) EXPECT(out[t] == 2016);
}

void run_winner() {
  int* out = managed<int>(256);
  winner<<<2, 128>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 256; ++t) EXPECT(out[t] == 6);
}

void run_scan() {
  int* out = managed<int>(32);
  scan<<<1, 32>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 32; ++t) EXPECT(out[t] == t + 1);
}

void run_broadcast() {
  int* out = managed<int>(32);
  broadcast<<<1, 32, 5 * sizeof(int)>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 32; ++t) EXPECT(out[t] == 44);
}

void run_borrowed() {
  int* out = managed<int>(32);
  borrowed<<<1, 32>>>(out);
  doubled<<<1, 32>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 32; ++t) EXPECT(out[t] == 2 * (t + (t + 1) % 32));
}

void run_handoff() {
  int* out = managed<int>(32);
  handoff<<<1, 32>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 32; ++t) EXPECT(out[t] == 7);
}

void run_registers() {
  double* out = managed<double>(64);
  registers<<<1, 64>>>(out);
  OK(cudaDeviceSynchronize());
  for (int t = 0; t < 64; ++t) {
    const double product = (t + 1.0) * (t + 2) * (t + 3) * (t + 4) * (t + 5) * (t + 6);
    EXPECT(out[t] == product + 6 * t + 21 + t % 2 + t / 2.0);
  }
}

int main(int count, char** arguments) {
  return run_cases(count, arguments,
                   {{"winner", run_winner},
                    {"scan", run_scan},
                    {"broadcast", run_broadcast},
                    {"borrowed", run_borrowed},
                    {"handoff", run_handoff},
                    {"tail", run_tail},
                    {"registers", run_registers}});
}
