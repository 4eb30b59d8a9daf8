// The runtime API, with its errors.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "expect.h"

#define FAILS(error, ...) \
  EXPECT((__VA_ARGS__) == error && cudaGetLastError() == error && cudaGetLastError() == cudaSuccess)

__global__ void count_threads(int* count) {
  atomicAdd(count, 1);
}

void allocations() {
  char* device = nullptr;
  char* pinned = nullptr;
  char plain[64] = "text";
  cudaPointerAttributes found;
  OK(cudaMalloc(&device, 64));
  OK(cudaMallocHost(&pinned, 64));
  EXPECT(reinterpret_cast<uintptr_t>(device) % 256 == 0);
  OK(cudaMemcpy(device, plain, 64, cudaMemcpyHostToDevice));
  OK(cudaMemset(device + 1, 'a', 1));
  OK(cudaMemcpy(pinned, device, 64, cudaMemcpyDefault));
  EXPECT(std::strcmp(pinned, "taxt") == 0);

  const auto type_of = [&](void* pointer) {
    return cudaPointerGetAttributes(&found, pointer), found.type;
  };
  EXPECT(type_of(device + 63) == cudaMemoryTypeDevice && type_of(pinned) == cudaMemoryTypeHost);
  EXPECT(type_of(plain) == cudaMemoryTypeUnregistered &&
         type_of(managed<int>(1)) == cudaMemoryTypeManaged);
  OK(cudaHostRegister(plain, 64, 0));
  FAILS(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(plain + 8, 8, 0));
  OK(cudaHostUnregister(plain));
  FAILS(cudaErrorHostMemoryNotRegistered, cudaHostUnregister(plain));

  FAILS(cudaErrorInvalidValue, cudaMemcpy(device + 1, plain, 64, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidValue, cudaMemcpy(plain, device, 64, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidValue, cudaMemset(nullptr, 0, 1));
  FAILS(cudaErrorInvalidValue, cudaFree(pinned));
  FAILS(cudaErrorInvalidValue, cudaFree(device + 1));
  OK(cudaFree(device));
  FAILS(cudaErrorInvalidValue, cudaFree(device));
  FAILS(cudaErrorMemoryAllocation, cudaMalloc(&device, ~size_t{0}));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(nullptr));
}

void pitched_memory() {
  int host[2][3][5];
  int back[3][2] = {};
  for (int i = 0; i < 30; ++i) host[i / 15][i / 5 % 3][i % 5] = i;
  cudaMemcpy3DParms copy = {};
  copy.extent = make_cudaExtent(sizeof host[0][0], 3, 2);
  copy.srcPtr = make_cudaPitchedPtr(host, sizeof host[0][0], 5, 3);
  copy.kind = cudaMemcpyHostToDevice;
  OK(cudaMalloc3D(&copy.dstPtr, copy.extent));
  OK(cudaMemcpy3D(&copy));
  const size_t pitch = copy.dstPtr.pitch;
  char* second_slice = static_cast<char*>(copy.dstPtr.ptr) + 3 * pitch;
  OK(cudaMemset2D(second_slice, pitch, 0, sizeof(int), 2));
  OK(cudaMemcpy2D(back, sizeof back[0], second_slice, pitch, sizeof back[0], 3,
                  cudaMemcpyDeviceToHost));
  EXPECT(back[0][0] == 0 && back[0][1] == 16 && back[1][0] == 0 && back[2][0] == 25);
  FAILS(cudaErrorInvalidPitchValue,
        cudaMemcpy2D(back, 4, second_slice, pitch, 8, 3, cudaMemcpyDeviceToHost));
}

void streams_and_events() {
  cudaStream_t stream;
  cudaEvent_t start, end;
  float elapsed = -1;
  int* count = managed<int>(1);
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventRecord(start, stream));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&elapsed, start, end));
  count_threads<<<2, 3, 0, stream>>>(count);
  OK(cudaLaunchHostFunc(
      stream, [](void* data) { *static_cast<int*>(data) *= 10; }, count));
  OK(cudaStreamAddCallback(
      stream, [](cudaStream_t, cudaError_t, void* data) { ++*static_cast<int*>(data); }, count, 0));
  OK(cudaEventRecord(end, stream));
  OK(cudaStreamWaitEvent(nullptr, end));
  OK(cudaEventElapsedTime(&elapsed, start, end));
  EXPECT(*count == 61 && elapsed > 0);
  OK(cudaStreamDestroy(stream));
  FAILS(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(stream));
}

void configurations() {
  int* count = managed<int>(1);
  for (const dim3 block : {dim3(0), dim3(1025), dim3(32, 33), dim3(1, 1, 65)}) {
    count_threads<<<1, block>>>(count);
    FAILS(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
  }
  count_threads<<<dim3(1, 65536), 1>>>(count);
  std::thread([] { OK(cudaGetLastError()); }).join();
  FAILS(cudaErrorInvalidConfiguration, cudaPeekAtLastError());
  count_threads<<<1, 1, 64 * 1024>>>(count);
  FAILS(cudaErrorInvalidValue, cudaPeekAtLastError());
  EXPECT(*count == 0);
  OK(cudaFuncSetAttribute(count_threads, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 * 1024));
  count_threads<<<1, 1, 64 * 1024>>>(count);
  EXPECT(*count == 1);
}

void properties() {
  cudaDeviceProp device;
  int value = 0, grid = 0;
  OK(cudaGetDeviceProperties(&device, 0));
  OK(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0));
  EXPECT(std::strstr(device.name, "CPU") != nullptr && value == 32);
  FAILS(cudaErrorInvalidDevice, cudaSetDevice(1));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, count_threads, 256, 40 * 1024));
  EXPECT(value == 4);
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &value, count_threads));
  EXPECT(value == 1024 && grid == 2 * device.multiProcessorCount);
  OK(cudaFuncSetAttribute(count_threads, cudaFuncAttributePreferredSharedMemoryCarveout, 5));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, count_threads, 32, 7 * 1024));
  EXPECT(value == 2);
  EXPECT(std::strcmp(cudaGetErrorString(cudaErrorInvalidValue), "invalid argument") == 0);
}

void forking() {
  int* count = managed<int>(1);
  count_threads<<<500, 8>>>(count);
  const pid_t child = fork();
  count_threads<<<500, 8>>>(count);
  if (child == 0) _exit(cudaDeviceSynchronize() == cudaSuccess && *count == 8000 ? 0 : 1);
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0 && *count == 8000);
}

int main(int count, char** words) {
  return run_cases(count, words,
                   {CASE(allocations), CASE(pitched_memory), CASE(streams_and_events),
                    CASE(configurations), CASE(properties), CASE(forking)});
}
