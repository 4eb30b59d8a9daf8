"""The tiled product of kernels.cu, on Numba's simulator."""

import os
import sys
import time
from typing import Any

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy
from numba import cuda, float32

TILE = 16


@cuda.jit
def product(n: int, a: Any, b: Any, c: Any) -> None:
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    total = 0.0
    for start in range(0, n, TILE):
        left[y, x] = a[row, start + x]
        right[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


size = int(sys.argv[1])
matrices = [numpy.zeros((size, size), numpy.float32) for _ in range(3)]
started = time.perf_counter()
product[(size // TILE, size // TILE), (TILE, TILE)](size, *matrices)
print(f"seconds={time.perf_counter() - started:.6f}")
