#include <torch/extension.h>

__global__ void double_each(float* values, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] *= 2;
}

torch::Tensor doubled(torch::Tensor values) {
  TORCH_CHECK(values.is_contiguous(), "the values must be contiguous");
  const torch::Tensor result = values.clone();
  double_each<<<(result.numel() + 255) / 256, 256>>>(result.data_ptr<float>(), result.numel());
  return result;
}

PYBIND11_MODULE(doubling, module) {
  module.def("doubled", &doubled);
}
