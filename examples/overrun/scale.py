"""Calls a kernel that gives the right numbers, but goes one element past its array."""

import ctypes
from pathlib import Path

library = ctypes.CDLL(str(Path(__file__).resolve().with_name("libscale.so")))


def double(values: list[float]) -> list[float]:
    array = (ctypes.c_float * len(values))(*values)
    library.scale(array, len(array), ctypes.c_float(2))
    return list(array)


if __name__ == "__main__":
    print(sum(double([1.0] * 100)))
