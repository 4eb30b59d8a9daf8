// Bugs other than races, and their innocent twins. A mark names each guilty line.
#include <cuda_fp16.h>
#include <string>
#include <vector>

#include "expect.h"

__global__ void fill(float* out) {
  out[threadIdx.x] = 5;  // @fill
}

__global__ void fill_every_other(float* out, int first) {
  out[2 * threadIdx.x + first] = first;
}

__global__ void twice(float* out, const float* in) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // @twice
}

__global__ void local_array(float* out, int count) {
  float keep = 7, sums[4];
  for (int i = 0; i < count; ++i) sums[i] = i;  // @local_array
  *out = keep + sums[0];
  REQUIRE(keep == 7);
}

__global__ void local_matrix(float* out, int rows) {
  float tile[2][3] = {};
  for (int i = 0; i < rows; ++i) *out += tile[i][0];  // @local_matrix
}

__device__ void clear(float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = 0;  // @clear
}

__global__ void local_by_pointer(float* out, int count) {
  float values[5];
  clear(values, count);
  *out = values[0];
}

template <class T>
__global__ void accumulate(T* out) {
  T sum;
  for (int i = 0; i < 4; ++i) sum += 1;  // @accumulate
  out[threadIdx.x] = sum;                // @accumulated
}

__global__ void set_on_one_path(int* out) {
  int best;
  if (threadIdx.x == 0) best = 1;
  if (best > 0) *out = 1;  // @one_path
}

__global__ void half_set_array(float* out) {
  float values[4];
  for (int i = 0; i < 2; ++i) values[i] = 1;
  out[threadIdx.x] = values[threadIdx.x];  // @half_set
}

__global__ void careful_locals(float4* out) {
  float4 partly;
  partly.x = partly.y = 1;
  out[threadIdx.x] = partly;
  float sine, cosine, maybe;
  sincosf(1, &sine, &cosine);
  if (threadIdx.x == 0) maybe = 1;
  const float copy = maybe;
  out[threadIdx.x].z = threadIdx.x == 0 ? copy : sine + cosine;
}

template <class T>
__global__ void scan_with_idle_lanes(T* out, int used) {
  __shared__ T sums[32];
  if (threadIdx.x < 4) sums[threadIdx.x] = 1;
  __syncthreads();
  T sum = sums[threadIdx.x];  // @idle_lanes
  const T before = __shfl_up_sync(~0U, sum, 1);
  if (threadIdx.x > 0) sum += before;
  if (threadIdx.x < used) out[threadIdx.x] = sum;  // @scanned
}

__global__ void histogram() {
  __shared__ int bins[4];
  atomicAdd(&bins[threadIdx.x % 4], 1);  // @histogram
}

__global__ void first_exchange(int* out) {
  atomicExch(out, 1);
}

struct Rows {
  float* values;
};

__global__ void through_structure(const Rows* rows) {
  rows->values[0] = 1;  // @structure
}

__global__ void own_memory(float* out) {
  static const float table[] = {1, 2};
  auto* scratch = static_cast<float*>(malloc(8));
  scratch[1] = table[threadIdx.x] + "ab"[threadIdx.x];
  out[threadIdx.x] = scratch[1];
  free(scratch);
}

template <class T>
T* device(size_t count) {
  T* memory = nullptr;
  OK(cudaMalloc(&memory, count * sizeof(T)));  // @allocate
  return memory;
}

void plant_in_streams(const std::string& name) {
  cudaStream_t one, two, free_running;
  cudaEvent_t event;
  cudaStreamCreate(&one), cudaStreamCreate(&two), cudaEventCreate(&event);
  cudaStreamCreateWithFlags(&free_running, cudaStreamNonBlocking);
  float *a = managed<float>(64), *b = managed<float>(64), *pinned;
  cudaMallocHost(&pinned, 4);
  if (name == "stream_interleaved") {
    fill_every_other<<<1, 32, 0, one>>>(a, 0);
    fill_every_other<<<1, 32, 0, two>>>(a, 1);
    return;
  }
  if (name == "stream_copy_first") cudaMemsetAsync(b, 0, 4, two);  // @memset
  fill<<<1, 32, 0, one>>>(a);                                      // @first
  if (name == "stream_event" || name == "stream_host_event") cudaEventRecord(event, one);
  if (name == "stream_event") cudaStreamWaitEvent(two, event);
  if (name == "stream_host_event") cudaEventSynchronize(event);
  if (name == "stream_wrong_wait") cudaStreamSynchronize(two);
  if (name == "stream_free") return void(cudaFreeAsync(a, two));                // @free
  if (name == "stream_copy") cudaMemcpyAsync(b, a, 4, cudaMemcpyDefault, two);  // @copy
  if (name == "stream_host_read") REQUIRE(*a == 5);                             // @host_read
  if (name == "stream_callback_wakes_host") {
    static bool is_done;
    cudaLaunchHostFunc(
        one, [](void*) { __atomic_store_n(&is_done, true, __ATOMIC_RELEASE); }, nullptr);
    while (!__atomic_load_n(&is_done, __ATOMIC_ACQUIRE)) {
    }
    REQUIRE(*a == 5);
  }
  if (name == "stream_callback")
    cudaLaunchHostFunc(
        one, [](void* data) { REQUIRE(*static_cast<float*>(data) == 5); }, a);
  cudaStream_t second = two;
  if (name == "stream_default") second = nullptr;
  if (name == "stream_callback" || name == "stream_copy_first" || name == "stream_pinned")
    second = one;
  twice<<<1, 32, 0, second>>>(b, a);  // @second
  if (name == "stream_pinned") {
    cudaMemcpyAsync(pinned, b, 4, cudaMemcpyDeviceToHost, one);  // @download
    REQUIRE(*pinned == 10);                                      // @pinned_read
  }
}

int main(int, char** words) {
  const std::string name = words[1];
  float* out = managed<float>(64);
  std::vector<float> on_heap(32);
  float on_stack[32];
  if (name.rfind("stream_", 0) == 0) plant_in_streams(name);
  if (name == "local_array") local_array<<<1, 1>>>(out, 7);
  if (name == "local_matrix") local_matrix<<<1, 1>>>(out, 3);
  if (name == "local_by_pointer") local_by_pointer<<<1, 1>>>(out, 6);
  if (name == "locals_in_bounds") {
    local_array<<<1, 1>>>(out, 4);
    local_matrix<<<1, 1>>>(out, 2);
    local_by_pointer<<<1, 1>>>(out, 5);
  }
  if (name == "unset_float") accumulate<<<1, 2>>>(out);
  if (name == "unset_double") accumulate<<<1, 2>>>(managed<double>(2));
  if (name == "unset_int") accumulate<<<1, 2>>>(managed<int>(2));
  if (name == "unset_long") accumulate<<<1, 2>>>(managed<long>(2));
  if (name == "one_path") set_on_one_path<<<1, 2>>>(managed<int>(1));
  if (name == "half_set") half_set_array<<<1, 4>>>(out);
  if (name == "careful_locals") careful_locals<<<1, 2>>>(managed<float4>(2));
  if (name == "unused_int") scan_with_idle_lanes<<<1, 32>>>(managed<int>(32), 4);
  if (name == "unused_float") scan_with_idle_lanes<<<1, 32>>>(out, 4);
  if (name == "used_int") scan_with_idle_lanes<<<1, 32>>>(managed<int>(32), 5);
  if (name == "used_float") scan_with_idle_lanes<<<1, 32>>>(out, 5);
  if (name == "histogram") histogram<<<1, 32>>>();
  if (name == "first_exchange") first_exchange<<<1, 1>>>(device<int>(1));
  if (name == "unwritten_in_large") twice<<<1, 1>>>(out, device<float>(1 << 24) + 12345678);
  if (name == "heap_pointer") fill<<<1, 32>>>(on_heap.data());
  if (name == "stack_pointer") fill<<<1, 32>>>(on_stack);
  if (name == "nested_pointer") {
    Rows* rows = managed<Rows>(1);
    rows->values = on_heap.data();
    through_structure<<<1, 1>>>(rows);
  }
  if (name == "registered" && cudaHostRegister(on_heap.data(), 128, 0) == cudaSuccess)
    fill<<<1, 32>>>(on_heap.data());
  if (name == "own_memory") own_memory<<<1, 2>>>(out);
  if (name == "too_many_threads") fill<<<1, dim3(64, 32)>>>(out);  // @too_many_threads
  if (name == "empty_grid") fill<<<0, 32>>>(out);                  // @empty_grid
  if (name == "too_much_shared") fill<<<1, 32, 64 << 10>>>(out);   // @too_much_shared
  if (name == "leak") device<char>(100), device<char>(20);
  if (name == "no_leak") cudaFree(device<char>(100));
  if (name == "two_faults") {
    for (int turn = 0; turn < 3; ++turn) fill<<<4, 33>>>(managed<float>(32));
    local_array<<<1, 1>>>(out, 7);
  }
  if (name == "untouched") {
    fill<<<1, 32>>>(device<float>(1 << 28));
    // getrusage's peak would count the process that this one was forked from.
    FILE* status = std::fopen("/proc/self/status", "r");
    long peak = -1;
    for (char line[256]; std::fgets(line, sizeof line, status);)
      std::sscanf(line, "VmHWM: %ld", &peak);
    std::printf("%ld ", peak);
  }
  OK(cudaFree(out));
  std::printf("done\n");
}
