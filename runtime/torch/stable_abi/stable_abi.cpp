// The CUDA functions of PyTorch's stable C interface, which a CPU-only PyTorch leaves out.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <sonde_cpu/memory_names.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace {

enum Status : std::int32_t { success, failure };

Status status_of(bool has_succeeded) {
  return has_succeeded ? success : failure;
}

// -1 is the current device.
bool is_device(std::int32_t index) {
  return index == 0 || index == -1;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Status aoti_torch_get_current_cuda_stream(std::int32_t device, void** stream) {
  *stream = *sonde_cpu_current_stream();
  return status_of(is_device(device));
}

Status torch_set_current_cuda_stream(void* stream, std::int32_t device) {
  if (is_device(device)) *sonde_cpu_current_stream() = static_cast<cudaStream_t>(stream);
  return status_of(is_device(device));
}

Status torch_get_cuda_stream_from_pool(bool /*is_urgent*/, std::int32_t device, void** stream) {
  static const auto pool = [] {
    std::array<cudaStream_t, 32> made{};
    for (cudaStream_t& each : made) cudaStreamCreateWithFlags(&each, cudaStreamNonBlocking);
    return made;
  }();
  static std::atomic<std::size_t> next = 0;
  *stream = pool[next++ % pool.size()];
  return status_of(is_device(device) && *stream != nullptr);
}

Status torch_cuda_stream_synchronize(void* stream, std::int32_t device) {
  return status_of(is_device(device) &&
                   cudaStreamSynchronize(static_cast<cudaStream_t>(stream)) == cudaSuccess);
}

// With one device, a guard has nothing to restore.
Status aoti_torch_create_cuda_guard(std::int32_t device, void** guard) {
  static char only;
  *guard = &only;
  return status_of(is_device(device));
}

Status aoti_torch_cuda_guard_set_index(void* /*guard*/, std::int32_t device) {
  return status_of(is_device(device));
}

Status aoti_torch_delete_cuda_guard(void* /*guard*/) {
  return success;
}

Status aoti_torch_create_cuda_stream_guard(void* stream, std::int32_t device,
                                           cudaStream_t** guard) {
  if (!is_device(device)) return failure;
  *guard = new cudaStream_t(
      std::exchange(*sonde_cpu_current_stream(), static_cast<cudaStream_t>(stream)));
  return success;
}

Status aoti_torch_delete_cuda_stream_guard(cudaStream_t* guard) {
  *sonde_cpu_current_stream() = *guard;
  delete guard;
  return success;
}

Status aoti_torch_cuda_caching_allocator_raw_alloc(std::uint64_t size, void** data) {
  return status_of(cudaMalloc(data, size) == cudaSuccess);
}

Status aoti_torch_cuda_caching_allocator_raw_delete(void* data) {
  return status_of(cudaFree(data) == cudaSuccess);
}

Status torch_get_current_cuda_blas_handle(void** handle) {
  static thread_local cublasHandle_t own = nullptr;
  if (own == nullptr && cublasCreate(&own) != CUBLAS_STATUS_SUCCESS) return failure;
  *handle = own;
  return status_of(cublasSetStream(own, *sonde_cpu_current_stream()) == CUBLAS_STATUS_SUCCESS);
}

Status torch_c10_cuda_check_msg(std::int32_t error, const char* file, const char* function,
                                std::uint32_t line, bool /*with_assertions*/, char** message) {
  *message = nullptr;
  if (error == cudaSuccess) return success;
  cudaGetLastError();
  const char* text = cudaGetErrorString(static_cast<cudaError_t>(error));
  return status_of(
      asprintf(message, "CUDA error: %s, in %s at %s:%u", text, function, file, line) >= 0);
}

void torch_c10_cuda_free_error_msg(char* message) {
  std::free(message);
}
}
#pragma GCC visibility pop
