// <torch/extension.h> would do for all three, but takes several times as long to compile.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include "swish.h"

at::Tensor swish_forward(const at::Tensor& input) {
  const at::Tensor x = input.contiguous();
  at::Tensor y = at::empty_like(x);
  const int n = static_cast<int>(x.numel());
  const char* failure = launch_swish(n, x.data_ptr<float>(), y.data_ptr<float>());
  TORCH_CHECK(failure == nullptr, failure);
  return y;
}

at::Tensor swish_backward(const at::Tensor& grad_output, const at::Tensor& input) {
  const at::Tensor grad_y = grad_output.contiguous();
  const at::Tensor x = input.contiguous();
  at::Tensor grad_x = at::empty_like(x);
  const int n = static_cast<int>(x.numel());
  const char* failure =
      launch_swish_grad(n, grad_y.data_ptr<float>(), x.data_ptr<float>(), grad_x.data_ptr<float>());
  TORCH_CHECK(failure == nullptr, failure);
  return grad_x;
}

TORCH_LIBRARY(swish, library) {
  library.def("forward(Tensor x) -> Tensor", &swish_forward);
  library.def("backward(Tensor grad, Tensor x) -> Tensor", &swish_backward);
}
