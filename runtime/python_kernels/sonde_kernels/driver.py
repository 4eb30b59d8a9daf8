"""The CPU device's runtime, which is also its driver and its NVRTC."""

import ctypes
import functools
import os
from collections.abc import Callable
from typing import Any, NoReturn

from sonde_torch import RUNTIME, TOOLKIT, say

HOME = os.path.join(TOOLKIT, "python")
runtime = ctypes.CDLL(RUNTIME)


@functools.cache
def stand_in() -> None:
    """The loader reuses a library that has the name asked for, so NVIDIA's are then never read."""
    for name in ("libcuda.so.1", "libnvrtc.so.12", "libnvrtc.so.13"):
        ctypes.CDLL(os.path.join(HOME, name))
        if ctypes.CDLL(name)._handle != ctypes.CDLL(os.path.join(HOME, name))._handle:
            raise ImportError(
                f"NVIDIA's {name} is already loaded, so Sonde's CPU device can't stand in for it. "
                "Import this package before whatever loads that, or leave --device cpu out."
            )
    # Once, and not again in each worker.
    if not os.environ.get("SONDE_DRIVER_ANNOUNCED"):
        os.environ["SONDE_DRIVER_ANNOUNCED"] = "1"
        say("the CPU device stands in for the CUDA driver. No GPU is used.")


def refusing(name: str, instead: str = "Use a GPU for this part.") -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise NotImplementedError(f"{name} can't be used on Sonde's CPU device. {instead}")

    return refuse


def compile_source(source: str, name: str, options: list[str]) -> tuple[bytes, str]:
    """The module's image, which is empty after a failure, and the compiler's messages."""
    program = ctypes.c_void_p()
    runtime.nvrtcCreateProgram(ctypes.byref(program), source.encode(), name.encode(), 0, None, None)

    def output(size_of: Any, get: Any) -> bytes:
        size = ctypes.c_size_t()
        size_of(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        get(program, text)
        return text.value

    try:
        words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        runtime.nvrtcCompileProgram(program, len(options), words)
        log = output(runtime.nvrtcGetProgramLogSize, runtime.nvrtcGetProgramLog)
        return output(runtime.nvrtcGetCUBINSize, runtime.nvrtcGetCUBIN), log.decode(
            errors="replace"
        )
    finally:
        runtime.nvrtcDestroyProgram(ctypes.byref(program))
