"""CuPy's random numbers, drawn by NumPy. A seed repeats its numbers, but they are not cuRAND's."""

import functools
import inspect
import itertools
from typing import Any

import numpy

from .device_memory import to_device, to_host, write

generators: dict[int, Any] = {}
handles = itertools.count(1)


def create(kind: int) -> int:
    handle = next(handles)
    seed(handle, 0)
    return handle


def seed(handle: int, value: int) -> None:
    generators[handle] = numpy.random.default_rng(int(value))


def bits(dtype: Any, handle: int, pointer: int, count: int) -> None:
    values = generators[handle].integers(
        numpy.iinfo(dtype).max, size=count, dtype=dtype, endpoint=True
    )
    write(pointer, values, dtype)


def uniform(dtype: Any, handle: int, pointer: int, count: int) -> None:
    """cuRAND leaves out 0, and may give 1."""
    write(pointer, 1 - generators[handle].random(count, dtype), dtype)


def shaped(name: str, dtype: Any, handle: int, pointer: int, count: int, *shape: float) -> None:
    write(pointer, getattr(generators[handle], name)(*map(float, shape), count), dtype)


CURAND = {
    "createGenerator": create,
    "destroyGenerator": lambda handle: generators.pop(handle, None),
    "setPseudoRandomGeneratorSeed": seed,
    "setGeneratorOffset": lambda handle, offset: generators[handle].bit_generator.advance(offset),
    "generate": functools.partial(bits, numpy.uint32),
    "generateLongLong": functools.partial(bits, numpy.uint64),
    "generateUniform": functools.partial(uniform, numpy.float32),
    "generateUniformDouble": functools.partial(uniform, numpy.float64),
    "generateNormal": functools.partial(shaped, "normal", numpy.float32),
    "generateNormalDouble": functools.partial(shaped, "normal", numpy.float64),
    "generateLogNormal": functools.partial(shaped, "lognormal", numpy.float32),
    "generateLogNormalDouble": functools.partial(shaped, "lognormal", numpy.float64),
}


def replace_bit_generators(module: Any) -> None:
    def start(self: Any, seed: Any = None, *, size: int = -1) -> None:
        module.BitGenerator.__init__(self, seed)
        self.on_host = numpy.random.default_rng(seed)

    def random_raw(self: Any, size: Any = None, output: bool = True) -> Any:
        values = self.on_host.integers(2**32, size=size, dtype=numpy.uint32)
        return to_device(values.view(numpy.int32)) if output else None

    module._cuRANDGenerator.__init__ = start
    module._cuRANDGenerator.random_raw = random_raw


def drawn_on_host(name: str) -> Any:
    def draw(self: Any, *arguments: Any, **named: Any) -> Any:
        method = getattr(self.bit_generator.on_host, name)
        # CuPy's `uniform` alone has a parameter that NumPy's lacks.
        dtype = None
        if name == "uniform":
            dtype, arguments = named.pop("dtype", (*arguments[3:], None)[0]), arguments[:3]
        out = named.pop("out", None)
        named = {key: to_host(value) for key, value in named.items()}
        if out is not None:
            method(*to_host(arguments), **named, out=(values := numpy.empty(out.shape, out.dtype)))
            out[...] = to_device(values)
            return out
        return to_device(numpy.asarray(method(*to_host(arguments), **named), dtype))

    return draw


def replace_generator(module: Any) -> None:
    for name, method in list(vars(module.Generator).items()):
        if inspect.isroutine(method) and not name.startswith("_"):
            setattr(module.Generator, name, functools.wraps(method)(drawn_on_host(name)))
