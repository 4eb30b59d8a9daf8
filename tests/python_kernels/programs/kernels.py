"""Each way to write a kernel in CuPy, and what surrounds kernels. It fails by an assertion."""

import cupy
import numpy
from cupyx import jit

x = cupy.asarray(numpy.arange(8, dtype="float32"))

module = cupy.RawModule(
    code="""
    __constant__ float weights[2];
    template <class T> __global__ void weigh(const T* x, T* y, long long shift) {
      extern __shared__ T tile[];
      tile[threadIdx.x] = x[threadIdx.x];
      __syncthreads();
      y[threadIdx.x] = tile[7 - threadIdx.x] * weights[1] + shift;
    }""",
    name_expressions=["weigh<float>"],
)
cupy.ndarray(2, "float32", module.get_global("weights")).set(numpy.float32([0, 3]))
y = cupy.empty_like(x)
with cupy.cuda.Stream(non_blocking=True) as stream:
    start = stream.record(cupy.cuda.Event())
    module.get_function("weigh<float>")((1,), (8,), (x, y, 1), shared_mem=32)
    calls = []
    stream.launch_host_func(calls.append, "called")
    end = stream.record(cupy.cuda.Event())
    end.synchronize()
assert y.get().tolist() == [22, 19, 16, 13, 10, 7, 4, 1]
assert calls == ["called"] and cupy.cuda.get_elapsed_time(start, end) >= 0

gap = cupy.ElementwiseKernel("T a, T b", "T c", "c = (a - b) * (a - b)")  # named `kernel`
assert gap(x, 2).get().tolist() == [4, 1, 0, 1, 4, 9, 16, 25]
length = cupy.ReductionKernel("T a", "T b", "a * a", "a + b", "b = sqrt(a)", "0", "length")
assert length(x[3:5]).get() == 5


@jit.rawkernel()
def twice(values):
    values[jit.threadIdx.x] *= 2


twice((1,), (8,), (x,))
assert x.get()[7] == 14

first, second = (cupy.random.default_rng(3).standard_normal(500).get() for _ in range(2))
assert (first == second).all() and abs(first.std() - 1) < 0.2
cupy.random.seed(4)
drawn = cupy.random.rand(500).get()
assert 0 <= drawn.min() and drawn.max() < 1 and abs(drawn.mean() - 0.5) < 0.1


def failure(action):
    try:
        action()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError("nothing was raised")


texture = cupy.cuda.texture
channels = texture.ChannelFormatDescriptor(32, 0, 0, 0, 2)
assert "cudaMalloc3DArray can't be used" in failure(lambda: texture.CUDAarray(channels, 4))
assert "cusparse.create can't be used" in failure(lambda: cupy.cuda.Device().cusparse_handle)
assert "OutOfMemoryError" in failure(lambda: cupy.empty(2**50, "int8"))
assert "cudaErrorInvalidDevice" in failure(cupy.cuda.Device(1).use)
wrong = cupy.RawKernel(
    """
    extern "C" __global__ void wrong(int* out) {
      *out = misspelt;
    }""",
    "wrong",
)
with open(__file__) as file:
    line = next(n for n, text in enumerate(file, 1) if text.strip() == "*out = misspelt;")
assert f"{__file__}:{line}:" in failure(wrong.compile)
assert cupy.cuda.runtime.getDeviceProperties(0)["name"] == b"Sonde CPU device"
print("done")
