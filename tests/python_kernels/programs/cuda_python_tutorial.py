"""What cuda-python's overview teaches. It fails by an assertion."""

import numpy
from cuda.bindings import driver, nvrtc

SOURCE = """\
extern "C" __global__ void shift(float by, float* values, size_t count) {
  size_t at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) values[at] += by;  // @shift
}
"""


def checked(returned):
    status, *values = returned
    assert status == 0, status
    return values[0] if values else None


checked(driver.cuInit(0))
device = checked(driver.cuDeviceGet(0))
attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
major = checked(driver.cuDeviceGetAttribute(attribute, device))
program = checked(nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"shift.cu", 0, [], []))
options = [b"--fmad=false", f"--gpu-architecture=compute_{major}0".encode()]
checked(nvrtc.nvrtcCompileProgram(program, len(options), options))
ptx = b" " * checked(nvrtc.nvrtcGetPTXSize(program))
checked(nvrtc.nvrtcGetPTX(program, ptx))

context = checked(driver.cuCtxCreate(driver.CUctxCreateParams(), 0, device))
image = numpy.array(ptx)
module = checked(driver.cuModuleLoadData(image.ctypes.data))
kernel = checked(driver.cuModuleGetFunction(module, b"shift"))
values = numpy.arange(50, dtype="float32")
on_device = checked(driver.cuMemAlloc(values.nbytes))
stream = checked(driver.cuStreamCreate(0))
checked(driver.cuMemcpyHtoDAsync(on_device, values.ctypes.data, values.nbytes, stream))
arguments = [numpy.float32([0.5]), numpy.uint64([int(on_device)]), numpy.uint64([50])]
pointers = numpy.uint64([each.ctypes.data for each in arguments])
checked(driver.cuLaunchKernel(kernel, 2, 1, 1, 32, 1, 1, 0, stream, pointers.ctypes.data, 0))
checked(driver.cuMemcpyDtoHAsync(values.ctypes.data, on_device, values.nbytes, stream))
checked(driver.cuStreamSynchronize(stream))
assert (values == numpy.arange(50) + 0.5).all()
checked(driver.cuStreamDestroy(stream))
checked(driver.cuMemFree(on_device))
checked(driver.cuModuleUnload(module))
checked(driver.cuCtxDestroy(context))
print("done")
