"""Lets the libraries that compile kernels at run time use Sonde's CPU device.

Every Python process under `--device cpu` imports this file, so it imports next to nothing.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# These load the driver or NVRTC by name, so the CPU device's must be there first.
NEED_DRIVER = ("cupy", "pycuda", "cuda.bindings", "cuda.cuda", "cuda.nvrtc")
# The function of this package that is given each of these modules, once it has been imported.
ADAPTERS = {
    "cupy._environment": "cupy_compiler.use_toolkit",
    "cupy_backends.cuda.api.runtime": "cupy_runtime.install",
    "cupy_backends.cuda.libs": "cupy_libraries.install",
    "cupy.cuda.compiler": "cupy_compiler.install",
    "cupy.cuda.thrust": "cupy_fallbacks.replace_sorts",
    "cupy.fft._fft": "cupy_fallbacks.replace_transforms",
    "cupy.linalg": "cupy_fallbacks.replace_factorisations",
    "cupy.random._bit_generator": "cupy_random.replace_bit_generators",
    "cupy.random._generator_api": "cupy_random.replace_generator",
    "cupy": "cupy_runtime.finish",
    "cupyx.jit._compile": "cupy_compiler.mark_jit_lines",
    "pycuda.compiler": "pycuda_hooks.replace_compiler",
    "pycuda.tools": "pycuda_hooks.bypass_pool",
    "numba.cuda.simulator.kernel": "numba_hooks.install",
    "triton.runtime.interpreter": "triton_hooks.install",
    "triton.runtime.autotuner": "triton_driver.skip_tuning",
    "triton.backends.nvidia.driver": "triton_driver.install",
    "cuda.bindings.nvrtc": "cuda_python.install",
}


class Finder:
    """Acts as those modules are imported, and finds nothing by itself."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS and name not in NEED_DRIVER:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            if module.__name__ == name and name in NEED_DRIVER:
                from . import driver

                driver.stand_in()
            execute(module)
            if module.__name__ == name and name in ADAPTERS:
                part, function = ADAPTERS[name].split(".")
                getattr(__import__(f"{__name__}.{part}", fromlist=[function]), function)(module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[assignment]
        return spec


def wait_for_libraries() -> None:
    sys.meta_path.insert(0, Finder())
