"""CuPy against NumPy. Prints the name of each operation that differs, and then how many ran."""

import sys

import cupy
import numpy

random = numpy.random.default_rng(1)
X = random.standard_normal((6, 6)).astype("float32")
OPERATIONS = {
    "arithmetic": lambda xp, x: xp.exp(x) * 2 + xp.arange(6),
    "strided copy": lambda xp, x: x[::2, ::-1].T.copy(),
    "sum": lambda xp, x: x.sum(axis=0),
    "argmax": lambda xp, x: x.argmax(),
    "cumsum": lambda xp, x: x.ravel().cumsum(),
    "mask": lambda xp, x: x[x > 0],
    "half": lambda xp, x: x.astype("float16") + x.astype("float16"),
    "complex": lambda xp, x: abs(x * 1j + 1),
    "sort": lambda xp, x: xp.sort(x),
    "argsort": lambda xp, x: xp.argsort(x.ravel()),
    "lexsort": lambda xp, x: xp.lexsort(x),
    "matmul": lambda xp, x: x[:4] @ x.T,
    "batches": lambda xp, x: x.reshape(2, 3, 6) @ x.reshape(2, 6, 3),
    "broadcast batches": lambda xp, x: x.reshape(2, 1, 3, 6) @ x.reshape(1, 2, 6, 3),
    "by columns": lambda xp, x: xp.asfortranarray(x[:4]),
    "fft": lambda xp, x: xp.fft.ifft(xp.fft.fft2(x), norm="ortho"),
    "real fft": lambda xp, x: xp.fft.irfft(xp.fft.rfft(x)),
    "solve": lambda xp, x: xp.linalg.solve(x, x[0]),
    "svd": lambda xp, x: xp.linalg.svd(x)[1],
    "det": lambda xp, x: xp.linalg.det(x),
}

chosen = {name: OPERATIONS[name] for name in sys.argv[1:]} or OPERATIONS
for name, operation in chosen.items():
    found, expected = operation(cupy, cupy.asarray(X)).get(), operation(numpy, X)
    if found.dtype != expected.dtype or not numpy.allclose(found, expected, atol=1e-4):
        print(name, found, expected)
print(len(chosen), "ran")
