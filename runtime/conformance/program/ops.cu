// The kernels that the conformance checks debug. A mark, such as @fill, names its line.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMalloc hipMalloc
#define cudaMallocHost hipHostMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaFree hipFree
#define cudaStream_t hipStream_t
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamNonBlocking hipStreamNonBlocking
#endif
#include <assert.h>

__device__ __noinline__ int twice(int value) {
  return 2 * value;  // @twice
}

__global__ void fill(int* out, long stride) {
  __shared__ int tile[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;                     // @index
  tile[threadIdx.x] = i + 1000;                                      // @fill
  __syncthreads();                                                   // @barrier
  int doubled = twice(i);                                            // @double
  out[i == 70 ? i * stride : i] = doubled + tile[63 - threadIdx.x];  // @store
  tile[threadIdx.x] += 0;                                            // @last
}  // @end

__global__ void branch(int* out) {
  int near[3];
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // @position
  for (int k = 0; k < 3; ++k) {                   // @loop
    near[k] = i + k;                              // @near
  }
  if (i % 2 == 1) {    // @test
    out[i] = near[1];  // @odd
  } else {
    out[i] = near[2];  // @even
  }
  out[i] += 1;  // @join
}

__global__ void verify(int unwanted) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // @which
  assert(i != unwanted);                          // @assert
}

__global__ void spin(volatile int* flags) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // @spinner
  flags[1] = 1;                                   // @started
  while (flags[0] <= i) continue;                 // @spin
}

static int* out = nullptr;
static volatile int* flags = nullptr;  // whether `spin` may end, and whether it has begun
static cudaStream_t aside;

extern "C" int prepare() {
  if (cudaMalloc((void**)&out, 128 * sizeof(int)) != 0) return 1;
  if (cudaMallocHost((void**)&flags, 2 * sizeof(int)) != 0) return 1;
  flags[0] = flags[1] = 0;
  return cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking);
}

extern "C" void run_fill(long stride) {
  fill<<<2, 64>>>(out, stride);  // @launch
}  // @launched

extern "C" void run_branch() {
  branch<<<2, 64>>>(out);  // @launch_branch
}

extern "C" void run_verify(int unwanted) {
  verify<<<2, 64>>>(unwanted);
}

extern "C" void run_spin() {
  spin<<<1, 64, 0, aside>>>(flags);  // @launch_spin
}

extern "C" void release() {
  flags[0] = 1000;
}

extern "C" int is_spinning() {
  return flags[1];
}

extern "C" int free_wrongly() {
  return cudaFree((void*)8);  // @free
}

// Returns element 70, or the runtime's error, negated.
extern "C" int result() {
  if (const int status = cudaDeviceSynchronize()) return -status;
  int element = 0;
  (void)cudaMemcpy(&element, out + 70, sizeof(int), cudaMemcpyDeviceToHost);
  return element;
}
