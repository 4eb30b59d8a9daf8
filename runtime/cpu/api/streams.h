// All work is done before its call returns, so a stream is only a handle that must be valid.
#pragma once

#include "api/capture.h"
#include "api/status.h"

namespace sonde_cpu {

bool is_stream(cudaStream_t stream);
void destroy_all_streams_and_events();

template <class Call>
cudaError_t with_stream(cudaStream_t stream, Call call) {
  return on_device([&] { return is_stream(stream) ? call() : cudaErrorInvalidResourceHandle; });
}

// For work and for waits, which a stream that is being captured refuses.
template <class Call>
cudaError_t in_stream(cudaStream_t stream, Call call) {
  return with_stream(stream, [&] {
    const cudaError_t error = forbid_capture(stream);
    return error != cudaSuccess ? error : call();
  });
}

}  // namespace sonde_cpu
