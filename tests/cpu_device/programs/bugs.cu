// One planted bug for each name that the program may be given. A mark names each guilty line.
#include <string>

#include "expect.h"

struct Particle {
  float position[20];
};

__device__ int table[8];

__device__ float4 twice(float4 value) {
  return make_float4(2 * value.x, 0, 0, 0);
}

__device__ int descend(int depth) {
  char frame[1000] = {};
  return descend(depth + 1) + frame[depth % 1000];  // @overflow
}

__global__ void write_past_end(int* out, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= count) out[i] = i;  // @write_past_end
}

__global__ void read_before_start(int* data) {
  data[32 + threadIdx.x] = data[static_cast<int>(threadIdx.x) - 1];  // @read_before_start
}

__global__ void vector_past_end(float4* out) {
  out[threadIdx.x] = twice({});  // @vector_past_end
}

__global__ void structure_past_end(Particle* particles) {
  std::memset(&particles[threadIdx.x], 0, sizeof(Particle) * blockDim.y);  // @structure_past_end
}

__global__ void atomic_past_end(int* bins) {
  atomicAdd(&bins[threadIdx.x * 100], 1);  // @atomic_past_end
}

__global__ void variable_past_end() {
  table[threadIdx.x] = 1;  // @variable_past_end
}

template <class T>
__global__ void shared_past_end() {
  __shared__ T first[32], second[32];
  second[threadIdx.x] = 0;
  first[threadIdx.x + 1] = 0;  // @shared_past_end
}

__global__ void dynamic_past_end() {
  extern __shared__ short values[];
  values[threadIdx.x] = 0;  // @dynamic_past_end
}

__global__ void copy(int* to, const int* from) {
  to[threadIdx.x] = from[threadIdx.x];  // @copy
}

__global__ void shared_unwritten(int* out) {
  __shared__ int tile[32];
  if (blockIdx.x == 0 || threadIdx.x != 9) tile[threadIdx.x] = 1;
  __syncthreads();
  out[32 * blockIdx.x + threadIdx.x] = tile[31 - threadIdx.x];  // @shared_unwritten
}

__global__ void missing_barrier(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = threadIdx.x + 1;               // @race_write
  out[threadIdx.x] = tile[(threadIdx.x + 40) % 64];  // @race_read
}

__global__ void plain_sum() {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(&sum, 1);  // @sum_atomic
  if (threadIdx.x == 1) sum += 1;            // @sum_plain
}

__global__ void split_barrier(unsigned split) {
  if (threadIdx.x < split) {
    __syncthreads();  // @first_barrier
  } else {
    __syncthreads();  // @second_barrier
  }
}

__global__ void skipped_barrier(int* out) {
  if (threadIdx.x != 40) __syncthreads();  // @skipped_barrier
  out[threadIdx.x] = 1;
}

__global__ void misaligned_vector(float* in, float4* out) {
  *out = *reinterpret_cast<float4*>(in + 2 * threadIdx.x);  // @misaligned_vector
}

__global__ void misaligned_shared() {
  extern __shared__ char bytes[];
  *reinterpret_cast<int*>(bytes + 6) = 1;  // @misaligned_shared
}

__device__ void meet_if(bool wanted) {
  if (!wanted) return;
  __syncthreads();
}

// Each way to leave before a barrier on purpose.
__global__ void leave_early(int* out) {
  const int i = threadIdx.x;
  if (i == 0) return;
  if (i == 1) return void(out[i] = 1);
  if (i == 2) goto end;
  meet_if(i != 3);
end:;
}

// Their types ask for no more alignment than they have.
__global__ void loosely_aligned(char* bytes) {
  struct __attribute__((packed)) Packed {
    char tag;
    double value;
  };
  __shared__ char flag;
  __shared__ float tile[8];
  flag = 1;
  reinterpret_cast<float4*>(tile)[1] = make_float4(flag, 2, 3, 4);
  auto* triples = reinterpret_cast<float3*>(bytes + 4);
  triples[0] = make_float3(tile[4], 2, 3);
  triples[2] = triples[0];
  reinterpret_cast<Packed*>(bytes + 64)->value = 1;
  std::memcpy(bytes + 81, bytes + 65, 8);
}

__global__ void wide_mask() {
  if (threadIdx.x < 16) __shfl_sync(0xffffffff, 1, 0);  // @wide_mask
  __syncthreads();                                      // @after_mask
}

__global__ void narrow_mask() {
  __syncwarp(0x0000ffff);  // @narrow_mask
}

__global__ void failing_assert() {
  assert(blockIdx.x < 70 || threadIdx.x < 3);  // @assert
}

__global__ void trap() {
  if (threadIdx.x == 2) __trap();  // @trap
}

__global__ void overflow(int* out) {
  *out = descend(0);
}

// Legal, though it looks like each of the bugs above.
__global__ void innocent(Particle* particles, float* out) {
  struct Padded {
    char tag;
    int value;
  };
  __shared__ Padded padded[64];
  __shared__ char bytes[64];
  __shared__ float sine[64], cosine[64];
  __shared__ int flag;
  const int i = threadIdx.x;
  flag = 1;
  __syncthreads();
  bytes[i] = padded[i].tag = padded[i].value = flag;
  sincosf(i, &sine[i], &cosine[i]);
  __syncwarp();
  const Padded neighbour = padded[i ^ 1];
  for (float& part : particles[i].position) part = sine[i ^ 1] + bytes[i ^ 1];
  const Particle mine = particles[i];
  out[i] = mine.position[19] + neighbour.value;
}

template <class T>
T* device(size_t count) {
  T* memory = nullptr;
  OK(cudaMalloc(&memory, count * sizeof(T)));
  return memory;
}

extern "C" int plant(const char* bug) {
  const std::string name = bug;
  int* small = device<int>(32);
  if (name == "write_past_end")
    write_past_end<<<400, 256>>>(device<int>(100000), 100000);  // @launch
  if (name == "read_before_start") read_before_start<<<1, 32>>>(managed<int>(64));
  if (name == "vector_past_end") vector_past_end<<<1, 4>>>(device<float4>(3));
  if (name == "structure_past_end") structure_past_end<<<1, 4>>>(device<Particle>(3));
  if (name == "atomic_past_end") atomic_past_end<<<1, 2>>>(managed<int>(32));
  if (name == "variable_past_end") variable_past_end<<<1, 9>>>();
  if (name == "shared_past_end") shared_past_end<double><<<1, 32>>>();
  if (name == "dynamic_past_end") dynamic_past_end<<<1, 32, 62>>>();
  if (name == "use_after_free" && cudaFree(small) == cudaSuccess)
    copy<<<1, 32>>>(device<int>(32), small);
  if (name == "unwritten" && cudaMemset(small, 0, 32) == cudaSuccess) copy<<<1, 32>>>(small, small);
  if (name == "shared_unwritten") shared_unwritten<<<2, 32>>>(device<int>(64));
  if (name == "missing_barrier") missing_barrier<<<1, 64>>>(device<int>(64));
  if (name == "plain_sum") plain_sum<<<1, 32>>>();
  if (name == "split_warp") split_barrier<<<1, 64>>>(16);
  if (name == "split_block") split_barrier<<<1, 64>>>(32);
  if (name == "skipped_barrier") skipped_barrier<<<1, 64>>>(device<int>(64));
  if (name == "misaligned_vector")
    misaligned_vector<<<1, 2>>>(managed<float>(8), device<float4>(1));
  if (name == "misaligned_shared") misaligned_shared<<<1, 1, 16>>>();
  if (name == "leave_early") leave_early<<<2, 32>>>(small);
  if (name == "loosely_aligned") loosely_aligned<<<1, 1>>>(device<char>(128));
  if (name == "wide_mask") wide_mask<<<1, 32>>>();
  if (name == "narrow_mask") narrow_mask<<<1, 32>>>();
  if (name == "host_read") return small[1];                                      // @host_read
  if (name == "library_read") return std::puts(reinterpret_cast<char*>(small));  // @library_read
  if (name == "assert") failing_assert<<<100, 4>>>();
  if (name == "trap") trap<<<1, 4>>>();
  if (name == "null") copy<<<1, 1>>>(small, nullptr);
  if (name == "overflow") overflow<<<1, 1>>>(small);
  if (name == "innocent") innocent<<<1, 64>>>(device<Particle>(64), device<float>(64));

  const cudaError_t error = cudaDeviceSynchronize();
  EXPECT(cudaGetLastError() == error && cudaMalloc(&small, 4) == error);
  OK(cudaDeviceReset());
  copy<<<1, 32>>>(managed<int>(32), managed<int>(32));
  OK(cudaDeviceSynchronize());
  std::printf("%s\n", cudaGetErrorName(error));
  return 0;
}

int main(int, char** words) {
  return plant(words[1]);
}
