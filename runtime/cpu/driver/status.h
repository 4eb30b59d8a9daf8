// What every call of the driver API has in common.
#pragma once

#include <cstdint>
#include <string>

#include "cuda.h"
#include "cuda_runtime_api.h"

namespace sonde_cpu::driver {

// The driver's code for what a call of the runtime API returned.
CUresult result_of(cudaError_t error);

// A code says too little when the cause is the CPU device, so this also says why on stderr.
CUresult refuse(CUresult result, const std::string& why);

// The calling thread's context, or null.
CUcontext current_context();

// Runs a call that needs a context, and that returns a code of either API.
template <class Call>
CUresult in_context(Call call) {
  if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if constexpr (std::is_same_v<decltype(call()), CUresult>) {
    return call();
  } else {
    return result_of(call());
  }
}

template <class T, class Value>
CUresult answer(T* out, const Value& value) {
  if (out == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *out = value;
  return CUDA_SUCCESS;
}

inline void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

// Frees what was allocated while a context was current, as its destruction does.
void free_memory_of(CUcontext context);

}  // namespace sonde_cpu::driver
