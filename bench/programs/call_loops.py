"""Work that a tracer can slow down: short threads, and C++ exceptions that are caught."""

import ctypes
import sys
import threading

from turns import take_turns

loops = ctypes.CDLL(sys.argv[1])


def threads() -> None:
    for _ in range(100):
        thread = threading.Thread(target=int)
        thread.start()
        thread.join()


def exceptions() -> None:
    assert loops.catch_many(5000) == 5000


if sys.argv[2] == "threads":
    take_turns(threads, on_one_core=False)
elif sys.argv[2] == "exceptions":
    take_turns(exceptions)
else:
    loops.accumulate(1000)
