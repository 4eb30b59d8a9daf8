"""CuPy's sorts, Fourier transforms and factorisations, done by NumPy on the host."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy

from .device_memory import read, to_device, to_host, write

# The functions of cupy.linalg that call cuSOLVER. The others are made of these and of kernels.
FACTORISATIONS = "cholesky qr svd eig eigh eigvals eigvalsh det slogdet solve inv"


def replace_sorts(thrust: Any) -> None:
    """Thrust's sorts are stable, and put NaNs last as NumPy's do."""

    def sort(dtype: Any, data: int, keys: int, shape: Sequence[int]) -> None:
        write(data, numpy.sort(read(data, shape, dtype), kind="stable"), dtype)

    def argsort(dtype: Any, order: int, data: int, keys: int, shape: Sequence[int]) -> None:
        write(order, numpy.argsort(read(data, shape, dtype), kind="stable"), numpy.intp)

    def lexsort(dtype: Any, order: int, keys: int, count: int, size: int) -> None:
        write(order, numpy.lexsort(read(keys, (count, size), dtype)), numpy.intp)

    vars(thrust).update(sort=sort, argsort=argsort, lexsort=lexsort)


def replace_transforms(fft: Any) -> None:
    """Every transform of cupy.fft and cupyx.scipy.fft is then made of these, one for each axis."""
    cufft = vars(sys.modules["cupy.cuda"])["cufft"] = sys.modules["cupy.cuda.cufft"]

    def along_axis(
        a: Any,
        direction: int,
        value_type: str,
        norm: Any,
        axis: int,
        overwrite_x: bool,
        out_size: int | None = None,
        out: Any = None,
        plan: object = None,
    ) -> Any:
        is_forward = direction == cufft.CUFFT_FORWARD
        ways: dict[str, Any] = {"R2C": numpy.fft.rfft, "C2R": numpy.fft.irfft}
        transform = ways.get(value_type, numpy.fft.fft if is_forward else numpy.fft.ifft)
        values = transform(a.get(), out_size if value_type == "C2R" else None, axis, norm)
        dtype = a.real.dtype if value_type == "C2R" else numpy.result_type(a.dtype, "complex64")
        result = to_device(values.astype(dtype, copy=False))
        target = a if overwrite_x and value_type == "C2C" else out
        if target is None:
            return result
        target[...] = result
        return target

    vars(fft).update(_exec_fft=along_axis, _default_fft_func=lambda *_, **__: fft._fft)


def on_host(original: Any, name: str) -> Any:
    @functools.wraps(original)
    def call(*arguments: Any, **named: Any) -> Any:
        matrices = [each for each in arguments[:1] if not hasattr(each, "__cuda_array_interface__")]
        if matrices:
            raise numpy.linalg.LinAlgError("cupy.linalg only supports cupy.ndarray")
        named = {key: to_host(value) for key, value in named.items()}
        return to_device(getattr(numpy.linalg, name)(*to_host(arguments), **named))

    return call


def replace_factorisations(linalg: Any) -> None:
    for name in FACTORISATIONS.split():
        if original := getattr(linalg, name, None):
            for owner in (linalg, sys.modules[original.__module__]):
                setattr(owner, name, on_host(original, name))
