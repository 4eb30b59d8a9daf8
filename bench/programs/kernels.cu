// Times one piece of work, named by the argument, and prints `seconds=...`.
#include <chrono>
#include <string>

constexpr int tile = 16;

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];  // @body
}

__attribute__((noipa)) void saxpy_loop(int n, float a, const float* x, float* y) {
  for (int i = 0; i < n; ++i) y[i] = a * x[i] + y[i];
}

// numba_product.py has the same kernel.
__global__ void product(int n, const float* a, const float* b, float* c) {
  __shared__ float left[tile][tile], right[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * tile + x, row = blockIdx.y * tile + y;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

float* zeros(size_t count, bool for_host) {
  float* memory = nullptr;
  for_host ? cudaMallocHost(&memory, count * sizeof(float))
           : cudaMalloc(&memory, count * sizeof(float));
  cudaMemset(memory, 0, count * sizeof(float));
  return memory;
}

int main(int, char** words) {
  const std::string work = words[1];
  const int n = std::stoi(words[2]);
  const int rounds = std::stoi(words[3]);
  const size_t count = work == "product" ? n * n : work == "idle" ? 1 : n;
  float *a = zeros(count, work == "loop"), *b = zeros(count, work == "loop"),
        *c = zeros(count, false);

  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < rounds; ++round) {
    if (work == "loop") saxpy_loop(n, 2, a, b);
    if (work == "saxpy" || work == "idle") saxpy<<<(n + 255) / 256, 256>>>(count, 2, a, b);
    if (work == "product") product<<<dim3(n / tile, n / tile), dim3(tile, tile)>>>(n, a, b, c);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  // getrusage's peak includes that of the process which started this one.
  long kibibytes = 0;
  FILE* status = fopen("/proc/self/status", "r");
  for (char line[256]; fgets(line, sizeof line, status);) sscanf(line, "VmHWM: %ld", &kibibytes);
  printf("seconds=%.9f kibibytes=%ld\n", elapsed.count() / rounds, kibibytes);
  return cudaDeviceSynchronize();
}
