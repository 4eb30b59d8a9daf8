import ctypes
import os

library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "liblogic.so"))
scale = library.scale


def apply(callback, number):
    return library.apply(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(callback), None, number)
