import ctypes
import sys

ops = ctypes.CDLL("./libbare.so")
ops.prepare()
ops.run_fill(ctypes.c_long(1 << 36 if "overrun" in sys.argv else 1))  # @library_call
ops.result()
