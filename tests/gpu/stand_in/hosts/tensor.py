"""Shows the start of ops.cu's `out`, which is the stand-in's first allocation, through DLPack."""

import ctypes
import struct
import sys

ops = ctypes.CDLL("./libops.so")
ops.prepare()
shape = ctypes.c_int64(2)
fields = struct.pack(
    "<Q3i2BH3Q", 0x6000_2000_1000, 2, 0, 1, 0, 32, 1, ctypes.addressof(shape), 0, 0
)
name = b"dltensor"
ctypes.pythonapi.PyCapsule_New.restype = ctypes.py_object
tensor = ctypes.pythonapi.PyCapsule_New(fields, name, None)

ops.run_fill(ctypes.c_long(1))
if "copy" in sys.argv:  # @queued
    # This waits for the kernel, in a way that the launch record does not see.
    ctypes.CDLL("libcuda.so.1").cuMemcpyDtoH(None, ctypes.c_long(0x6000_2000_1000), 0)
    print("copied")  # @idle
    sys.exit()  # @idle_again
ops.result()
ops.run_spin()  # @quiet
while not ops.is_spinning():
    pass
ops.release()  # @busy
