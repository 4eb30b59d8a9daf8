"""Copies between CuPy's memory and NumPy's, for the work that is done on the host."""

import math
from collections.abc import Sequence
from typing import Any

import numpy

ANY_DIRECTION = 4  # cudaMemcpyDefault


def copy(to: int, source: int, size: int) -> None:
    """In the current stream, so that the order is that of the kernel which this replaces."""
    from cupy import cuda

    stream = cuda.get_current_stream()
    if stream.is_capturing():
        raise NotImplementedError(
            "On Sonde's CPU device this operation runs on the host, so a graph can't capture it."
        )
    cuda.runtime.memcpyAsync(to, source, size, ANY_DIRECTION, stream.ptr)
    stream.synchronize()


def read(pointer: int, shape: Sequence[int], dtype: Any) -> Any:
    values = numpy.empty(math.prod(shape), dtype)
    copy(values.ctypes.data, pointer, values.nbytes)
    return values.reshape(shape)


def write(pointer: int, values: Any, dtype: Any) -> None:
    values = numpy.ascontiguousarray(values, dtype)
    copy(pointer, values.ctypes.data, values.nbytes)


def to_host(value: Any) -> Any:
    import cupy

    if isinstance(value, list | tuple):
        return type(value)(map(to_host, value))
    return value.get() if isinstance(value, cupy.ndarray) else value


def to_device(value: Any) -> Any:
    import cupy

    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(to_device, value))
    return cupy.asarray(value) if isinstance(value, numpy.ndarray | numpy.generic) else value
