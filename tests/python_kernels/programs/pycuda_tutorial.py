"""What PyCUDA's tutorial teaches. It fails by an assertion."""

import numpy
import pycuda.autoinit  # noqa: F401
from pycuda import cumath, driver, gpuarray
from pycuda.compiler import SourceModule
from pycuda.elementwise import ElementwiseKernel

module = SourceModule("""
    __global__ void scale(float* grid, float by) {
      int at = threadIdx.y * 3 + threadIdx.x;
      grid[at] *= by;  // @scale
    }
""")
scale = module.get_function("scale")
grid = numpy.arange(9, dtype="float32").reshape(3, 3)
on_device = driver.mem_alloc(grid.nbytes)
driver.memcpy_htod(on_device, grid)
scale(on_device, numpy.float32(2), block=(3, 3, 1))
scale.prepare("Pf").prepared_call((1, 1), (3, 3, 1), on_device, 5)
result = driver.from_device_like(on_device, grid)
scale(driver.InOut(result), numpy.float32(0.5), block=(3, 3, 1))
assert (result == grid * 5).all()

array = gpuarray.to_gpu(grid)
assert ((2 * array + 1).get() == 2 * grid + 1).all()
assert gpuarray.sum(array).get() == 36
assert numpy.allclose(cumath.sin(array).get(), numpy.sin(grid))
ElementwiseKernel("float* x", "x[i] = -x[i]", "negate")(array)
assert (array.get() == -grid).all()
try:
    SourceModule("__global__ void k() { misspelt(); }")
except driver.CompileError as error:
    assert "misspelt" in str(error)
    print("done")
