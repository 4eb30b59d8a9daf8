"""A DLPack tensor at the address where the synthetic cores have `data`."""

import ctypes
import mmap
import struct

DATA = 0x6000_2000_0000
shape = (ctypes.c_int64 * 2)(2, 2)
fields = struct.pack("<Q3i2BH3Q", DATA, 2, 0, 2, 2, 32, 1, ctypes.addressof(shape), 0, 0)
name = b"dltensor"


def on_the_gpu():
    # As the driver does, keep the host off those addresses. Through /proc they read as zeros.
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    ctypes.CDLL(None).mmap(ctypes.c_void_p(DATA), 4096, 0, flags, -1, ctypes.c_long(0))
    ctypes.pythonapi.PyCapsule_New.restype = ctypes.py_object
    return ctypes.pythonapi.PyCapsule_New(fields, name, None)
