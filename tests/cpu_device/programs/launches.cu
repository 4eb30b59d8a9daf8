// The ways in which a launch may be written, and what a kernel may declare.
#include <thread>
#include <vector>

#include "expect.h"

namespace math {
template <class T, int step = 1>
__global__ void add(T* out, T amount) {
  out[threadIdx.x] += amount * step;
}
}  // namespace math

__global__ void overloaded(int* out) {
  *out = 1;
}
__global__ void overloaded(float* out) {
  *out = 2;
}
__global__ void defaults(int* out, const int* absent = nullptr, int2 pair = {3, 4}) {
  *out = (absent == nullptr) * pair.y;
}

template <class T>
struct Box {
  T value;
};

struct Buffer {
  int* data = managed<int>(1);
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  operator int*() const { return data; }
};

#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

template <class T>
void launch_in_template(T* out) {
  math::add<T, (3 > 2)><<<1, 1>>>(out, 10);
}

void spellings() {
  int* out = managed<int>(4);
  // clang-format off
  math::add<< <1, 4 >> >(out, 1);
  ::math::add<int, 2><<<
      dim3(1),
      sizeof(Box<Box<char>>) << 1>>>
      (out, 1);
  OK(cudaDeviceSynchronize());
  if (out[0] == 3) (math::add<int, 100>)<<<1, 8 >> 3>>>(out, 1); else math::add<<<1, 1>>>(out, -1);
  // clang-format on
  LAUNCH(math::add, out, 1000);
  launch_in_template(out);
  EXPECT(out[0] == 1113 && out[1] == 3 && out[3] == 1);
  EXPECT(std::strlen("a<<<1, 1>>>()") == 13 && std::strlen(R"x(")<<<)x") == 5);

  void (*table[])(int*) = {overloaded};
  table[0]<<<1, 1>>>(out);
  EXPECT(*out == 1);
  float* real = managed<float>(1);
  overloaded<<<1, 1>>>(real);
  EXPECT(*real == 2);
}

void arguments() {
  int* out = managed<int>(64);
  defaults<<<1, 1>>>(out);
  EXPECT(*out == 4);
  defaults<<<1, 1>>>(out, 0, {5, 6});
  EXPECT(*out == 6);
  defaults<<<1, 1>>>(out, NULL);
  EXPECT(*out == 4);
  const Buffer buffer;
  defaults<<<1, 1>>>(buffer);
  EXPECT(*buffer.data == 4);

  int calls = 0;
  math::add<<<1, 64>>>(out, ++calls);
  OK(cudaDeviceSynchronize());
  math::add<<<1, 64>>>(out, out[0]);
  EXPECT(calls == 1 && out[0] == 10 && out[63] == 6);

  int amount = 7;
  void* pointers[] = {&out, &amount};
  void* by_address = (void*)math::add<int>;
  OK(cudaLaunchKernel(by_address, 1, 1, pointers));
  OK(cudaLaunchKernel(math::add<int, 2>, 1, 1, pointers));
  EXPECT(out[0] == 31);
}

__global__ void count_visits(int* visits) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  if (thread == 17) __syncwarp(1U << 17);
  atomicAdd(&visits[block * blockDim.x * blockDim.y * blockDim.z + thread], 1);
}

void three_dimensions() {
  const int total = 5 * 7 * 9 * 3 * 4 * 5;
  int* visits = managed<int>(total);
  count_visits<<<dim3(5, 7, 9), dim3(3, 4, 5)>>>(visits);
  for (int i = 0; i < total; ++i) EXPECT(visits[i] == 1);
}

extern __shared__ unsigned char raw_bytes[];

template <class T>
__global__ void rotate(T* values, int count) {
  extern __shared__ __align__(16) T dynamic[];
  extern __shared__ T rows[][4];
  static volatile __shared__ int offset, other;
  if (threadIdx.x >= count) return;
  if (threadIdx.x == 0) offset = other = 1;
  dynamic[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  const int next = (threadIdx.x + offset) % count;
  values[threadIdx.x] = static_cast<void*>(raw_bytes) == dynamic ? rows[next / 4][next % 4] : 0;
}

void shared_memory() {
  double* values = managed<double>(1000);
  for (int i = 0; i < 1000; ++i) values[i] = i;
  rotate<<<1, 1024, 1000 * sizeof(double)>>>(values, 1000);
  for (int i = 0; i < 1000; ++i) EXPECT(values[i] == (i + 1) % 1000);
}

__constant__ float weights[4] = {1, 2, 3, 4};
static __device__ int counter;
__device__ int* pointer;
__managed__ float weighted;

__global__ void use_variables() {
  atomicAdd(&weighted, weights[threadIdx.x]);
  atomicAdd(&counter, *pointer);
}

void variables() {
  const float last[] = {30, 40};
  int* five = managed<int>(1);
  *five = 5;
  OK(cudaMemcpyToSymbol(weights, last, sizeof last, sizeof last));
  OK(cudaMemcpyToSymbol(pointer, &five, sizeof five));
  use_variables<<<1, 4>>>();
  int count = 0;
  size_t size = 0;
  OK(cudaMemcpyFromSymbol(&count, counter, sizeof count));
  OK(cudaGetSymbolSize(&size, weights));
  EXPECT(weighted == 73 && count == 20 && size == 16);
  EXPECT(cudaMemcpyToSymbol(weights, last, sizeof last, 12) == cudaErrorInvalidValue);
  EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
}

#ifdef __device__
static inline __device__ __forceinline__ int square(int value) {
  return value * value;
}
#endif

template <class Function>
__global__ void apply(Function function) {
  function(threadIdx.x);
}

__global__ void parent(int* out) {
  math::add<<<1, 2>>>(out + 2 * threadIdx.x, 1);
}

void lambdas_and_nested_launches() {
  int* out = managed<int>(8);
  apply<<<1, 8>>>([=] __device__(int i) { out[i] = square(i); });
  parent<<<1, 4>>>(out);
  for (int i = 0; i < 8; ++i) EXPECT(out[i] == i * i + 1);
}

#if __CUDA_ARCH__ < 600
__device__ double atomicAdd(double*, double) {
  return 0;
}
#endif

__host__ __device__ int architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  asm("nop");
  return 0;
#endif
}

#ifndef __CUDA_ARCH__
int only_on_host() {
  return architecture();
}
#else
__device__ int only_on_device() {
  return architecture();
}
#endif

__global__ void read_architecture(int* out) {
#if __CUDA_ARCH__ >= 700
  *out = only_on_device();
#endif
}

void both_passes() {
  int* out = managed<int>(1);
  read_architecture<<<1, 1>>>(out);
#ifndef __CUDA_ARCH__
  EXPECT(*out == 800 && only_on_host() == 0);
#else
  EXPECT(false);
#endif
}

struct Counted {
  explicit Counted(int* given) : counts(given) {}
  __host__ __device__ Counted(const Counted& other) : counts(other.counts) { ++counts[0]; }
  __host__ __device__ ~Counted() { ++counts[1]; }
  int* counts;
  int own = 1;
};

__global__ void take_object(int scale, Counted object) {
  atomicAdd(&object.counts[2], scale * object.own++);
}

template <class T>
__global__ void take_any(T object) {
  atomicAdd(&object.counts[2], object.own++);
}

// The host makes at most one copy for a launch, and no thread makes or destroys another.
void objects_as_arguments() {
  int* counts = managed<int>(3);
  counts[0] = counts[1] = counts[2] = 0;
  Counted object(counts);
  take_object<<<1, 8>>>(100, object);
  cudaDeviceSynchronize();
  take_any<<<1, 8>>>(object);
  cudaDeviceSynchronize();
  void* arguments[] = {&object};
  cudaLaunchKernel(take_any<Counted>, 1, 8, arguments);
  cudaDeviceSynchronize();
  EXPECT(counts[2] == 816 && counts[0] <= 3 && counts[1] == counts[0]);
}

void host_threads() {
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([] {
      for (int round = 0; round < 3; ++round) shared_memory();
      three_dimensions();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

int main(int count, char** words) {
  return run_cases(count, words,
                   {CASE(spellings), CASE(arguments), CASE(three_dimensions), CASE(shared_memory),
                    CASE(variables), CASE(lambdas_and_nested_launches), CASE(both_passes),
                    CASE(host_threads), CASE(objects_as_arguments)});
}
