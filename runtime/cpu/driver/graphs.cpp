// Stream capture and graphs, which are the runtime API's.
#include "driver/status.h"

using namespace sonde_cpu::driver;

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return result_of(cudaStreamBeginCapture(stream, static_cast<cudaStreamCaptureMode>(mode)));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return result_of(cudaStreamEndCapture(stream, graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  cudaStreamCaptureStatus found = cudaStreamCaptureStatusNone;
  if (const CUresult result = result_of(cudaStreamIsCapturing(stream, &found))) return result;
  return answer(status, static_cast<CUstreamCaptureStatus>(found));
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return result_of(cudaGraphGetNodes(graph, nodes, count));
}

CUresult cuGraphDestroy(CUgraph graph) {
  return result_of(cudaGraphDestroy(graph));
}

CUresult cuGraphInstantiate(CUgraphExec* exec, CUgraph graph, unsigned long long flags) {
  return result_of(cudaGraphInstantiate(exec, graph, flags));
}

CUresult cuGraphUpload(CUgraphExec exec, CUstream stream) {
  return result_of(cudaGraphUpload(exec, stream));
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream) {
  return result_of(cudaGraphLaunch(exec, stream));
}

CUresult cuGraphExecDestroy(CUgraphExec exec) {
  return result_of(cudaGraphExecDestroy(exec));
}
