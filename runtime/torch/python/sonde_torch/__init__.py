"""Lets Sonde's CPU device stand in for "cuda" in a PyTorch that was built without it.

Every Python process under `--device cpu` imports this file, so it imports next to nothing.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

SUPPORT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
TOOLKIT = os.path.join(SUPPORT, "cpu")
RUNTIME = os.path.join(SUPPORT, "libsonde_cpu.so")
# The modules of this package whose `install` is given each of these, once it has been imported.
CHANGERS = {
    "numpy": ["arrays"],
    "torch": ["legacy_types", "fused_cells", "views", "version"],
    "torch.cuda": ["cuda"],
    "torch.utils.cpp_extension": ["extensions"],
    "torch._inductor.compile_fx": ["compiler"],
}


def say(text: str) -> None:
    print(f"sonde: {text}", file=sys.stderr, flush=True)


def is_checking() -> bool:
    return os.environ.get("SONDE_CPU_CHECK", "0") not in ("", "0", "false")


class Watcher:
    """A finder that acts as PyTorch and NumPy are imported, and finds nothing by itself."""

    def __init__(self) -> None:
        self.standing_in = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "torch._C" and path and not self.standing_in:
            from . import backend

            self.standing_in = backend.start(path[0])
        if name not in CHANGERS or (name == "numpy" and not is_checking()):
            return None
        others = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_change(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and (self.standing_in or name == "numpy"):
                for changer in CHANGERS[name]:
                    __import__(f"{__name__}.{changer}", fromlist=["install"]).install(module)

        spec.loader.exec_module = execute_and_change  # type: ignore[assignment]
        return spec


def wait_for_torch() -> None:
    sys.meta_path.insert(0, Watcher())
