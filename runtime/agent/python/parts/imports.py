"""Waits for the program to import a library."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable
    from typing import Any

awaited = {}  # type: dict[str, Callable[[], None]]


class AfterImport:
    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> Any
        if name not in awaited:
            return None
        others = (each.find_spec(name, None) for each in sys.meta_path if each is not self)
        spec = next((each for each in others if each is not None), None)  # type: Any
        if spec is None:
            return None

        def exec_module(module):
            # type: (Any) -> None
            del spec.loader.exec_module
            start = awaited.pop(name)
            if not awaited:
                sys.meta_path.remove(self)
            spec.loader.exec_module(module)
            start()

        spec.loader.exec_module = exec_module
        return spec


def after_import(name, start):
    # type: (str, Callable[[], None]) -> None
    if not awaited:
        sys.meta_path.insert(0, AfterImport())
    awaited[name] = start
