// The error state that every call of the runtime API goes through.
#pragma once

#include "cuda_runtime_api.h"
#include "replay/launches.h"

namespace sonde_cpu {

// Remembers a failure for cudaGetLastError, and returns it.
cudaError_t noted(cudaError_t error, const char* detail = nullptr);

// After a kernel's fault, every call that needs the device fails until cudaDeviceReset.
cudaError_t sticky_error();
void set_sticky_error(cudaError_t error);

template <class Call>
cudaError_t on_device(Call call) {
  replay::note_unrepeatable();
  const cudaError_t sticky = sticky_error();
  return noted(sticky != cudaSuccess ? sticky : call());
}

inline cudaError_t require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue) {
  return condition ? cudaSuccess : otherwise;
}

template <class T, class Value>
cudaError_t give(T* out, const Value& value) {
  if (out == nullptr) return cudaErrorInvalidValue;
  *out = value;
  return cudaSuccess;
}

}  // namespace sonde_cpu
