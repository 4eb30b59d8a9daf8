"""Has PyCUDA compile for the CPU device, past its own cache, which is the GPU's."""

import warnings
from typing import Any

from sonde_torch import is_checking

from . import strings
from .driver import compile_source

# The modules that compile a source for their caller, and the ones of those that use a template.
TEMPLATES = ("pycuda.elementwise", "pycuda.reduction", "pycuda.scan")
COMPILERS = ("pycuda.compiler", "pycuda.tools", "pytools", *TEMPLATES)


def replace_compiler(compiler: Any) -> None:
    def compile_plain(source: str, options: list[str], *_: object, **__: object) -> bytes:
        from pycuda.driver import CompileError

        modules = [str(frame.f_globals.get("__name__")) for frame in strings.callers()]
        caller = next((name for name in modules if name not in COMPILERS), "")
        is_own = caller.startswith("pycuda.")
        source = str(source)
        places = {} if is_own else strings.locate(source, "pycuda")
        name = strings.file_name(source, is_own or bool(places and set(TEMPLATES) & set(modules)))
        words = ["-U__CUDACC_RTC__"]
        # PyCUDA's own headers are no code of the user's.
        own_headers = "-I" + compiler._find_pycuda_include_path()
        words += [f"-isystem={word[2:]}" if word == own_headers else word for word in options]
        if is_own:
            words += ["-w"] if is_checking() else ["-w", "--optimize=1"]
        image, log = compile_source(strings.with_line_marks(source, places), name, words)
        if not image:
            raise CompileError(
                f"compilation of {name} failed", ["sonde", "cc", *options], stderr=log
            )
        if log:
            warnings.warn(
                f"The CUDA compiler succeeded, but said the following:\n{log}", stacklevel=4
            )
        return image

    compiler.compile_plain = compile_plain


def bypass_pool(tools: Any) -> None:
    """Under --check each array gets an allocation of exactly its size, and none is used again."""
    if is_checking():
        from pycuda import driver

        tools.DeviceMemoryPool.allocate = lambda pool, size: driver.mem_alloc(size)
