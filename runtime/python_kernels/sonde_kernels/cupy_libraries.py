"""Stands in for CuPy's wrappers of NVIDIA's binary libraries.

The matrix products of cuBLAS and the generators of cuRAND are done by NumPy. Any other function
raises an error that names it.
"""

import ctypes
import functools
import sys
from types import ModuleType
from typing import Any

import numpy
from numpy.lib.stride_tricks import as_strided

from . import cupy_random
from .device_memory import read, write
from .driver import refusing

LETTERS = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}
DATA_TYPES = {
    0: "float32",
    1: "float64",
    2: "float16",
    4: "complex64",
    5: "complex128",
    14: "bfloat16",
}
CONSTANTS = {
    "CUBLAS_OP_N": 0,
    "CUBLAS_OP_T": 1,
    "CUBLAS_OP_C": 2,
    "CUFFT_FORWARD": -1,
    "CUFFT_INVERSE": 1,
}


class StandIn(ModuleType):
    """CuPy reads a library's constants as it is imported, so each has some value of its own."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name.startswith("CU") and "_" in name:
            value: Any = CONSTANTS.get(name, 1000 + len(vars(self)))
        else:
            value = refusing(f"{self.__name__.rpartition('.')[2]}.{name}")
            if name[0].isupper():
                base = RuntimeError if name.endswith("Error") else object
                value = type(name, (base,), {"__init__": value})
        setattr(self, name, value)
        return value


def span(rows: int, columns: int, leading: int) -> tuple[int]:
    return ((columns - 1) * leading + rows if rows and columns else 0,)


def by_columns(flat: Any, rows: int, columns: int, leading: int) -> Any:
    return as_strided(flat, (rows, columns), (flat.itemsize, leading * flat.itemsize))


def operand(pointer: int, dtype: Any, rows: int, columns: int, leading: int, operation: int) -> Any:
    """A matrix of `rows` by `columns` once it has been transposed as `operation` says."""
    shape = (columns, rows) if operation else (rows, columns)
    stored = by_columns(read(pointer, span(*shape, leading), dtype), *shape, leading)
    matrix = stored.astype(working_type(dtype))
    return (matrix, matrix.T, matrix.T.conj())[operation]


def working_type(dtype: Any) -> Any:
    return numpy.dtype("float32" if numpy.dtype(dtype).itemsize == 2 else dtype)


def scalar(pointer: int, dtype: Any) -> Any:
    kind = working_type(dtype)
    return numpy.frombuffer(ctypes.string_at(pointer, kind.itemsize), kind)[0]


def store(pointer: int, dtype: Any, leading: int, values: Any, beta: Any = 0) -> None:
    rows, columns = values.shape
    flat = read(pointer, span(rows, columns, leading), dtype)
    target = by_columns(flat, rows, columns, leading)
    target[...] = values + beta * target if beta else values
    write(pointer, flat, dtype)


@numpy.errstate(all="ignore")
def gemm(dtype: Any, _: int, op_a: int, op_b: int, m: int, n: int, k: int, *rest: int) -> None:
    alpha, a, lda, b, ldb, beta, c, ldc = rest
    product = operand(a, dtype, m, k, lda, op_a) @ operand(b, dtype, k, n, ldb, op_b)
    store(c, dtype, ldc, scalar(alpha, dtype) * product, scalar(beta, dtype))


def one_type(*codes: int) -> Any:
    if len(set(codes)) > 1 or codes[0] not in DATA_TYPES:
        refusing("cublas.gemmEx with mixed or integer types")()
    return numpy.dtype(DATA_TYPES[codes[0]])


def gemm_ex(*given: int) -> None:
    *head, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, _, _ = given
    gemm(one_type(a_type, b_type, c_type), *head, a, lda, b, ldb, beta, c, ldc)


def gemm_strided(*given: int) -> None:
    head, (a, a_type, lda, a_step, b, b_type, ldb, b_step) = given[:7], given[7:15]
    beta, c, c_type, ldc, c_step, count = given[15:21]
    dtype = one_type(a_type, b_type, c_type)
    for at in range(0, count * dtype.itemsize, dtype.itemsize):
        gemm(dtype, *head, a + at * a_step, lda, b + at * b_step, ldb, beta, c + at * c_step, ldc)


def gemm_batched(dtype: Any, *given: int) -> None:
    *head, a, lda, b, ldb, beta, c, ldc, count = given
    tables = (read(table, (count,), numpy.uintp).tolist() for table in (a, b, c))
    for one_a, one_b, one_c in zip(*tables, strict=True):
        gemm(dtype, *head, one_a, lda, one_b, ldb, beta, one_c, ldc)


def geam(dtype: Any, _: int, op_a: int, op_b: int, m: int, n: int, *rest: int) -> None:
    alpha, a, lda, beta, b, ldb, c, ldc = rest
    values = numpy.zeros((m, n), dtype)
    for factor, matrix, leading, operation in ((alpha, a, lda, op_a), (beta, b, ldb, op_b)):
        if (weight := scalar(factor, dtype)) != 0:
            term = operand(matrix, dtype, m, n, leading, operation)
            values = values + weight * term if values.any() or weight != 1 else term
    store(c, dtype, ldc, values)


def cublas_functions() -> dict[str, Any]:
    functions: dict[str, Any] = {"create": lambda: 1, "destroy": lambda handle: None}
    functions |= {"gemmEx": gemm_ex, "gemmStridedBatchedEx": gemm_strided}
    typed: dict[str, Any] = {"gemm": gemm, "gemmBatched": gemm_batched, "geam": geam}
    for letter, dtype in LETTERS.items():
        for name, function in typed.items():
            functions[letter + name] = functools.partial(function, dtype)
    return functions


def stand_in(name: str, functions: dict[str, Any]) -> ModuleType:
    module = sys.modules[name] = StandIn(name)
    vars(module).update(functions)
    return module


def install(libraries: ModuleType) -> None:
    known: dict[str, dict[str, Any]] = {
        "cublas": cublas_functions(),
        "curand": cupy_random.CURAND,
        "cusolver": {},
        "cusparse": {},
    }
    for name, functions in known.items():
        setattr(libraries, name, stand_in(f"{libraries.__name__}.{name}", functions))
    stand_in("cupy.cuda.cufft", {"get_current_plan": lambda: None})
