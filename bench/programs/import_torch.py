import ctypes
import importlib
import sys
import time

started = time.perf_counter()
importlib.import_module("torch")
print(f"seconds={time.perf_counter() - started:.6f}")
if len(sys.argv) > 1:
    ctypes.CDLL(sys.argv[1]).entry(1)  # @call
