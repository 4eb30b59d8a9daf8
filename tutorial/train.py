"""A loss that turns into NaN."""

import ctypes
from pathlib import Path

ops = ctypes.CDLL(str(Path(__file__).resolve().with_name("libentropy.so")))
terms = (ctypes.c_float * 4)()

for batch in ([2, 2, 3, 1], [4, 1, 0, 3]):
    counts = (ctypes.c_float * 4)(*batch)
    ops.entropy_terms(counts, ctypes.c_float(sum(batch)), terms, len(batch))
    loss = sum(terms)
    print("loss", loss)
