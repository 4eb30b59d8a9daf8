"""Tells --check where each of CuPy's arrays ends, and what it holds."""

import ctypes
import sys
from ctypes import c_int, c_long, c_size_t
from typing import Any

from . import cython_api, strings
from .driver import runtime

# These two are as in runtime/cpu/include/sonde_cpu/memory_names.h.
ELEMENT_TYPES = {"float16": 1, "bfloat16": 2, "float32": 3, "float64": 4, "int32": 5, "int64": 6}
MOST_DIMENSIONS = 16

OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation


class View(ctypes.Structure):
    _fields_ = (
        ("data", c_size_t),
        ("element_size", c_size_t),
        ("type", c_int),
        ("type_name", ctypes.c_char * 24),
        ("dimensions", c_int),
        ("sizes", c_long * MOST_DIMENSIONS),
        ("strides", c_long * MOST_DIMENSIONS),
    )


def pass_view(array: Any) -> None:
    """An array that has no such form is checked against its allocation only."""
    size, name = array.itemsize, array.dtype.name
    is_regular = array.nbytes and all(step >= 0 and step % size == 0 for step in array.strides)
    if is_regular and array.ndim <= MOST_DIMENSIONS:
        strides = tuple(step // size for step in array.strides)
        kind = ELEMENT_TYPES.get(name, 0)
        view = View(
            array.data.ptr, size, kind, name.encode()[:23], array.ndim, array.shape, strides
        )
        runtime.sonde_cpu_pass_view(ctypes.byref(view))


def pass_views(cupy: Any) -> None:
    """A raw kernel gets an array's bare address, whatever its strides and its dtype."""
    launch = cupy.cuda.Function.__call__

    def launch_with_views(function: Any, *given: Any, **named: Any) -> Any:
        if strings.package_of(next(strings.callers())) not in ("cupy", "cupyx"):
            for each in given[2] if len(given) > 2 else named.get("args", ()):
                if isinstance(each, cupy.ndarray):
                    pass_view(each)
        return launch(function, *given, **named)

    cython_api.redirect_call(cupy.cuda.Function, launch_with_views)


def share_with_pytorch(ndarray: Any) -> None:
    """PyTorch's `cuda` operators are host code here, which --check keeps out of device memory."""

    def exposing(export: Any) -> Any:
        def expose_and_export(array: Any, *arguments: Any, **named: Any) -> Any:
            if "torch" in sys.modules:
                runtime.sonde_cpu_expose(c_size_t(array.data.ptr))
            return export(array, *arguments, **named)

        return expose_and_export

    ndarray.__dlpack__, ndarray.toDlpack = exposing(ndarray.__dlpack__), exposing(ndarray.toDlpack)
    ndarray.__cuda_array_interface__ = property(exposing(ndarray.__cuda_array_interface__.__get__))


def bypass_pools(cupy: Any) -> None:
    memory = cupy.cuda.memory
    set_allocator, set_for_thread = memory.set_allocator, memory._set_thread_local_allocator

    def as_a_pool_would(allocate: Any) -> Any:
        def allocate_or_raise(size: int) -> Any:
            try:
                return allocate(size)
            except cupy.cuda.runtime.CUDARuntimeError as error:
                if error.status != OUT_OF_MEMORY:
                    raise
                free, total = cupy.cuda.runtime.memGetInfo()
                raise memory.OutOfMemoryError(size, total - free) from None

        return allocate_or_raise

    def unpooled(allocator: Any) -> Any:
        """Each array gets an allocation of exactly its size, which is not soon used again."""
        pool = getattr(allocator, "__self__", None)
        if isinstance(pool, memory.MemoryAsyncPool):
            return as_a_pool_would(memory._malloc)
        if not isinstance(pool, memory.MemoryPool):
            return allocator
        # A pool doesn't say what it allocates with.
        kind = cupy.cuda.runtime.pointerGetAttributes(pool.malloc(1).ptr).type
        pool.free_all_blocks()
        is_managed = kind == cupy.cuda.runtime.memoryTypeManaged
        return as_a_pool_would(memory.malloc_managed if is_managed else memory._malloc)

    cupy.cuda.set_allocator = memory.set_allocator = lambda allocator=None: set_allocator(
        unpooled(allocator)
    )
    memory._set_thread_local_allocator = lambda allocator: set_for_thread(unpooled(allocator))
    set_allocator(as_a_pool_would(memory._malloc))


def install(cupy: Any) -> None:
    bypass_pools(cupy)
    pass_views(cupy)
    share_with_pytorch(cupy.ndarray)
