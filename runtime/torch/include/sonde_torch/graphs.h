// at::cuda::CUDAGraph, over the CPU device's stream capture.
#pragma once

#include <sonde_torch/aten_cuda.h>

#include <string>
#include <utility>

namespace at::cuda {

// Graphs share no memory here, so a pool is only a name.
using MempoolId_t = std::pair<unsigned long long, unsigned long long>;
inline MempoolId_t graph_pool_handle() {
  return {0, 1};
}

class CUDAGraph {
 public:
  explicit CUDAGraph(bool /*keep_graph*/ = false) {}
  CUDAGraph(const CUDAGraph&) = delete;
  CUDAGraph& operator=(const CUDAGraph&) = delete;
  ~CUDAGraph() { reset(); }

  void capture_begin(MempoolId_t pool = {0, 0},
                     cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    TORCH_CHECK(graph_ == nullptr,
                "This CUDAGraph already has a capture. Make another, or reset it.");
    pool_ = pool;
    C10_CUDA_CHECK(cudaStreamBeginCapture(getCurrentCUDAStream(), mode));
  }
  void capture_end() { C10_CUDA_CHECK(cudaStreamEndCapture(getCurrentCUDAStream(), &graph_)); }
  void instantiate() {
    if (instance_ != nullptr) cudaGraphExecDestroy(std::exchange(instance_, nullptr));
    C10_CUDA_CHECK(cudaGraphInstantiate(&instance_, graph_));
  }
  void replay() {
    if (instance_ == nullptr) instantiate();
    C10_CUDA_CHECK(cudaGraphLaunch(instance_, getCurrentCUDAStream()));
  }
  void reset() {
    if (instance_ != nullptr) cudaGraphExecDestroy(std::exchange(instance_, nullptr));
    if (graph_ != nullptr) cudaGraphDestroy(std::exchange(graph_, nullptr));
  }
  MempoolId_t pool() const { return pool_; }
  void enable_debug_mode() {}
  void debug_dump(const std::string& path) {
    C10_CUDA_CHECK(cudaGraphDebugDotPrint(graph_, path.c_str(), 0));
  }
  cudaGraph_t raw_cuda_graph() const { return graph_; }

 private:
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t instance_ = nullptr;
  MempoolId_t pool_{};
};

}  // namespace at::cuda
