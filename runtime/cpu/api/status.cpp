#include "api/status.h"

#include <atomic>

#include "engine/debugger.h"
#include "engine/text.h"

namespace sonde_cpu {
namespace {

std::atomic<cudaError_t> sticky = cudaSuccess;
__thread cudaError_t last __attribute__((tls_model("initial-exec")));

}  // namespace

cudaError_t noted(cudaError_t error, const char* detail) {
  if (error == cudaSuccess) return error;
  last = error;
  if (debugger::fresh(sonde_cpu_debug.catches_failed_calls) != 0 && !sonde_cpu_on_device()) {
    const std::string description = format("a call failed with %s: %s", cudaGetErrorName(error),
                                           detail != nullptr ? detail : cudaGetErrorString(error));
    debugger::raise({.kind = abi::EventKind::failed_call,
                     .description = reinterpret_cast<std::uint64_t>(description.c_str())});
  }
  return error;
}

cudaError_t sticky_error() {
  return sticky;
}

void set_sticky_error(cudaError_t error) {
  last = sticky = error;
}

}  // namespace sonde_cpu

cudaError_t cudaPeekAtLastError() {
  const cudaError_t sticky = sonde_cpu::sticky;
  return sticky != cudaSuccess ? sticky : sonde_cpu::last;
}

cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  sonde_cpu::last = cudaSuccess;
  return error;
}

#define SONDE_CPU_OTHER_NAME(name, value) \
  case cudaError##name:                   \
    return "cudaError" #name;
#define SONDE_CPU_LOOK_UP(answer)                                                          \
  switch (error) { SONDE_CPU_ERRORS(answer) SONDE_CPU_OTHER_ERRORS(SONDE_CPU_OTHER_NAME) } \
  return "unrecognized error code"
#define SONDE_CPU_CUDA_NAME(cuda_name, hip_name, value, message) \
  case cuda##cuda_name:                                          \
    return "cuda" #cuda_name;
#define SONDE_CPU_HIP_NAME(cuda_name, hip_name, value, message) \
  case cuda##cuda_name:                                         \
    return "hip" #hip_name;
#define SONDE_CPU_MESSAGE(cuda_name, hip_name, value, message) \
  case cuda##cuda_name:                                        \
    return message;

const char* cudaGetErrorName(cudaError_t error) {
  SONDE_CPU_LOOK_UP(SONDE_CPU_CUDA_NAME);
}
const char* cudaGetErrorString(cudaError_t error) {
  SONDE_CPU_LOOK_UP(SONDE_CPU_MESSAGE);
}
extern "C" const char* hipGetErrorName(cudaError_t error) {
  SONDE_CPU_LOOK_UP(SONDE_CPU_HIP_NAME);
}
