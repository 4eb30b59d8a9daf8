"""Launches through the driver, as Triton and CuPy do, and through HIP."""

import ctypes
import os
import sys
from ctypes import byref, c_int, c_long, c_void_p

driver = ctypes.CDLL(os.path.abspath("libcuda.so.1"))
received = c_long.in_dll(driver, "received")
kernel = c_void_p()
places = {}


class Dim3(ctypes.Structure):
    _fields_ = [("x", c_int), ("y", c_int), ("z", c_int)]


def launch(blocks):
    tail = [c_long(0x40), c_long(100), c_long(1000)]
    driver.cuLaunchKernel(kernel, blocks, 2, 3, 4, 5, 6, 7, *tail)  # @by_sizes


if sys.argv[1] == "hip":
    kernel = c_void_p(0x1234)
    driver["__hipRegisterFunction"](None, kernel, None, b"_Z5scalePfi")
    tail = [c_long(100), c_long(1000), c_long(0)]
    driver.hipLaunchKernel(kernel, Dim3(2, 1, 1), Dim3(64, 1, 1), *tail)  # @by_hip
    driver.hipStreamSynchronize(None)
    print(received.value)
elif sys.argv[1] == "places":
    for line in list(range(int(sys.argv[2]))) * 2:
        code = "\n" * (100 + line) + "driver.cuGraphLaunch(None, None)"
        exec(places.setdefault(line, compile(code, __file__, "exec")))
elif sys.argv[1] == "fail":
    driver.cuMemFree(c_long(1))  # @failing
else:
    driver.cuModuleGetFunction(byref(kernel), None, b"_ZN2nn4reluEPf")
    for blocks in range(1, int(sys.argv[1]) + 1):
        launch(blocks)
    print(received.value)
    how = (c_int * 12)(9, 1, 1, 32, 1, 1)
    driver.cuLaunchKernelEx(how, kernel, None, None)  # @by_configuration
    driver.cuGraphLaunch(c_long(1), None)  # @by_graph
print("launched")  # @launched
