// What old extensions use of THC, which PyTorch has dropped piece by piece.
#pragma once

#include <c10/macros/Macros.h>

#include <ATen/cuda/Atomic.cuh>

template <class T>
C10_HOST_DEVICE T THCCeilDiv(T a, T b) {
  return (a + b - 1) / b;
}

template <class T>
C10_HOST_DEVICE T THCRoundUp(T a, T b) {
  return THCCeilDiv(a, b) * b;
}
