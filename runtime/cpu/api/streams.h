// All work is done before its call returns, so a stream is only a handle that must be valid.
#pragma once

#include "api/status.h"

namespace sonde_cpu {

bool is_stream(cudaStream_t stream);
void destroy_all_streams_and_events();

template <class Call>
cudaError_t in_stream(cudaStream_t stream, Call call) {
  return on_device([&] { return is_stream(stream) ? call() : cudaErrorInvalidResourceHandle; });
}

}  // namespace sonde_cpu
