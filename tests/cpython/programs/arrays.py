import sys

import numpy as np


def show():
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3).T / 2
    long = np.arange(1000)
    empty = np.zeros((0, 4), dtype=bool)
    scalar = np.array(-3, dtype=np.int8)
    words = np.array(["a", "b"])
    print("{}", flush=True)
    sys.stdin.readline()


show()
