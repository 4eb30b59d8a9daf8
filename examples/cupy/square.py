"""A CuPy program. Under `sonde --device cpu` it runs unchanged, with no GPU."""

import cupy

SOURCE = """
extern "C" __global__ void square(const float* x, float* y) {
  int i = threadIdx.x;
  y[i] = x[i] * x[i];
}
"""

x = cupy.array([1, 2, 3, 4], dtype=cupy.float32)
y = cupy.empty_like(x)
cupy.RawKernel(SOURCE, "square")((1,), (4,), (x, y))
print(y)
