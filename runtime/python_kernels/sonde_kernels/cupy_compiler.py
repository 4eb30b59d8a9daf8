"""Has CuPy compile for the CPU device, with the lines of the user's own files."""

import ast
import functools
import inspect
import os
import re
from types import ModuleType
from typing import Any

from sonde_torch import TOOLKIT, is_checking

from . import strings
from .driver import HOME

# CuPy's kernels that are built from Cython, where no frame tells whose they are.
OWN_KERNEL = re.compile(r"^_*(cupy|feistel|tensordot)")
# How each source starts that CuPy made from a template.
TEMPLATE = "#include <cupy/complex.cuh>\n#include <cupy/carray.cuh>\n#include <cupy/atomics.cuh>\n"
JIT_TAG = re.compile(r"/\*@(\d+)\*/")
jit_places: list[strings.Place] = []


def use_toolkit(environment: Any) -> None:
    environment._cuda_path = TOOLKIT
    environment._nvcc_path = os.path.join(TOOLKIT, "bin/nvcc")
    environment._get_include_dir_from_conda_or_wheel = lambda *_: []
    environment._preload_library = lambda *_: None


def is_cupys_own(source: str) -> bool:
    if JIT_TAG.search(source):
        return False
    caller = next(
        (f for f in strings.callers() if f.f_globals.get("__name__") != "cupy.cuda.compiler"), None
    )
    names = strings.KERNEL_NAME.findall(source)
    if names and all(map(OWN_KERNEL.match, names)) and source.startswith(TEMPLATE):
        return True
    is_called_by_cupy = caller is not None and strings.package_of(caller) in ("cupy", "cupyx")
    # These run a function of the user's.
    is_for_user = caller is not None and str(caller.f_globals.get("__name__")).startswith(
        ("cupyx.profiler", "cupy.testing", "cupy._functional")
    )
    return (is_called_by_cupy and not is_for_user) or "_tensordot_core_int" in source


def placed(source: str) -> tuple[str, str]:
    """The source with its line marks, and its name."""
    places = {
        index: jit_places[int(tag[1])]
        for index, line in enumerate(source.split("\n"))
        if (tag := JIT_TAG.search(line))
    }
    source = JIT_TAG.sub("", source)
    places = places or strings.locate(source, "cupy")
    is_template = bool(places) and source.startswith(TEMPLATE)
    return strings.with_line_marks(source, places), strings.file_name(source, is_template)


def for_cpu_device(option: str) -> list[str]:
    """CuPy's copies of Thrust, CUB and libcu++ are for GPUs, and the CPU device has its own."""
    if option.startswith("-I") and "/cupy/_core/include" in option:
        is_bundled = "/_cccl/" in option or "/_cuda/" in option
        return [] if is_bundled else [f"-isystem={HOME}/include", f"-isystem={option[2:]}"]
    return [option]


def install(compiler: Any) -> None:
    create, build = compiler._NVRTCProgram.__init__, compiler._NVRTCProgram.compile
    with_cache = compiler._compile_with_cache_cuda

    def create_placed(
        self: Any, src: str | bytes, name: str = "", *rest: Any, **named: Any
    ) -> None:
        source = src.decode() if isinstance(src, bytes) else src
        self.is_cupys_own = is_cupys_own(source)
        text, kept = (
            (source, strings.file_name(source, True)) if self.is_cupys_own else placed(source)
        )
        create(self, text, kept, *rest, **named)
        self.src = source

    def build_for_cpu(self: Any, options: tuple[str, ...] = (), log_stream: Any = None) -> Any:
        words = [word for option in options for word in for_cpu_device(option)]
        if self.is_cupys_own:
            words += ["-w"] if is_checking() else ["-w", "--optimize=1"]
        return build(self, tuple(words), log_stream)

    @functools.wraps(with_cache)
    def past_cupys_cache(*arguments: Any, **named: Any) -> Any:
        """That cache is the GPU's. `sonde cc` has one of its own."""
        call = inspect.signature(with_cache).bind(*arguments, **named)
        if call.arguments.get("backend") == "nvcc":
            call.arguments["options"] += ("-U__CUDACC_RTC__",)
            call.arguments["backend"] = "nvrtc"
        call.arguments["cache_in_memory"] = True
        return with_cache(*call.args, **call.kwargs)

    compiler._NVRTCProgram.__init__ = create_placed
    compiler._NVRTCProgram.compile = build_for_cpu
    compiler._compile_with_cache_cuda = past_cupys_cache
    # This only makes a part of that cache's key.
    compiler._preprocess = lambda *_: ""
    # Jitify supplies the standard headers that NVRTC lacks, and GCC has them.
    compiler._jitify_prep = lambda source, options, path: (options, (), ())


def mark_jit_lines(transpiler: ModuleType) -> None:
    """Tags the C++ of each statement of a cupyx.jit function with the statement's place."""
    parse, transpile = transpiler._parse_function_object, transpiler._transpile_stmt

    def parse_with_places(function: Any) -> Any:
        tree, source = parse(function)
        code = getattr(function, "__code__", None)
        if code is not None and not code.co_filename.startswith("<"):
            first = (
                min(node.lineno for node in [tree, *tree.decorator_list])
                if code.co_name != "<lambda>"
                else 0
            )
            for node in ast.walk(tree) if first else ():
                if isinstance(node, ast.stmt):
                    line = code.co_firstlineno + node.lineno - first
                    vars(node)["sonde_place"] = (os.path.abspath(code.co_filename), line)
        return tree, source

    def transpile_tagged(statement: Any, *rest: Any, **named: Any) -> Any:
        codes = transpile(statement, *rest, **named)
        if not hasattr(statement, "sonde_place"):
            return codes
        if statement.sonde_place not in jit_places:
            jit_places.append(statement.sonde_place)
        tag = f"/*@{jit_places.index(statement.sonde_place)}*/"

        def tagged(code: Any) -> Any:
            if isinstance(code, str):
                return "\n".join(
                    line if line.startswith("#") else tag + line for line in code.split("\n")
                )
            code._head = tagged(code._head)
            return code

        return [tagged(code) for code in codes]

    vars(transpiler).update(
        _parse_function_object=parse_with_places, _transpile_stmt=transpile_tagged
    )
