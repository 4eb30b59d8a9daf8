import os

import cffi

ffi = cffi.FFI()
ffi.cdef("int scale(int); int apply(int (*)(int), void*, int);")
library = ffi.dlopen(os.path.join(os.path.dirname(__file__), "liblogic.so"))
scale = library.scale


def apply(callback, number):
    return library.apply(ffi.callback("int(int)", callback), ffi.NULL, number)
