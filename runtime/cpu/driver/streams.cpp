// Streams and events, which are the runtime API's.
#include "driver/status.h"

using namespace sonde_cpu::driver;

CUresult cuStreamCreate(CUstream* stream, unsigned int flags) {
  return in_context([&] { return cudaStreamCreateWithFlags(stream, flags); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned int flags, int priority) {
  return in_context([&] { return cudaStreamCreateWithPriority(stream, flags, priority); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return result_of(cudaStreamDestroy(stream));
}

CUresult cuStreamSynchronize(CUstream stream) {
  return result_of(cudaStreamSynchronize(stream));
}

CUresult cuStreamQuery(CUstream stream) {
  return result_of(cudaStreamQuery(stream));
}

CUresult cuStreamGetFlags(CUstream stream, unsigned int* flags) {
  return result_of(cudaStreamGetFlags(stream, flags));
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return result_of(cudaStreamGetPriority(stream, priority));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return result_of(cudaStreamGetId(stream, id));
}

// A stream works in every context, so its context is the caller's.
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  unsigned int flags = 0;
  if (const CUresult result = cuStreamGetFlags(stream, &flags)) return result;
  return in_context([&] { return answer(context, current_context()); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags) {
  return result_of(cudaStreamWaitEvent(stream, event, flags));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned int flags) {
  // The codes of kernels' faults are the same in both APIs.
  const auto same = reinterpret_cast<cudaStreamCallback_t>(reinterpret_cast<void (*)()>(callback));
  return result_of(cudaStreamAddCallback(stream, same, data, flags));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return result_of(cudaLaunchHostFunc(stream, function, data));
}

CUresult cuEventCreate(CUevent* event, unsigned int flags) {
  return in_context([&] { return cudaEventCreateWithFlags(event, flags); });
}

CUresult cuEventDestroy(CUevent event) {
  return result_of(cudaEventDestroy(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return result_of(cudaEventRecord(event, stream));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags) {
  return result_of(cudaEventRecordWithFlags(event, stream, flags));
}

CUresult cuEventQuery(CUevent event) {
  return result_of(cudaEventQuery(event));
}

CUresult cuEventSynchronize(CUevent event) {
  return result_of(cudaEventSynchronize(event));
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return result_of(cudaEventElapsedTime(milliseconds, start, end));
}
