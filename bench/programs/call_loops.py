"""Work that a tracer can slow down: short threads, and C++ exceptions that are caught."""

import ctypes
import sys
import threading
import time

loops = ctypes.CDLL(sys.argv[1])
started = time.perf_counter()
if sys.argv[2] == "threads":
    for _ in range(2000):
        thread = threading.Thread(target=int)
        thread.start()
        thread.join()
elif sys.argv[2] == "exceptions":
    assert loops.catch_many(100_000) == 100_000
else:
    loops.accumulate(1000)
print(f"seconds={time.perf_counter() - started:.6f}")
