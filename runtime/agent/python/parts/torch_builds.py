"""Gives debug information to what the user builds with PyTorch's `load` and `load_inline`."""

# The parts' types are in comments.
# ruff: noqa: F401

import functools

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable
    from typing import Any

    from helper import is_users

BUILDER = "torch.utils.cpp_extension"


def add_debug_flags(builder, options):
    # type: (Any, dict[str, Any]) -> None
    kernel_flags = list(options.get("extra_cuda_cflags") or ())
    is_covered = builder.torch.version.hip or {"-G", "--device-debug"} & set(kernel_flags)
    options["extra_cuda_cflags"] = kernel_flags + (["-g"] if is_covered else ["-g", "-lineinfo"])
    options["extra_cflags"] = [*(options.get("extra_cflags") or ()), "-g"]
    # In a folder of the user's choice, Ninja sees the new flags and builds again.
    if not options.get("build_directory"):
        name, verbose = options["name"] + "-sonde", options.get("verbose", False)
        options["build_directory"] = builder._get_build_directory(name, verbose)


def for_debugging(builder, load):
    # type: (Any, Callable[..., object]) -> Callable[..., object]
    @functools.wraps(load)
    def build(*arguments, **options):
        # type: (object, object) -> object
        # An installed package's own extensions take minutes to build, and steps keep out of them.
        if not is_users(sys._getframe(1).f_code):
            return load(*arguments, **options)
        named = dict(sys.modules["inspect"].signature(load).bind(*arguments, **options).arguments)
        add_debug_flags(builder, named)
        return load(**named)

    return build


class AfterImport:
    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, object) -> Any
        if name != BUILDER:
            return None
        sys.meta_path.remove(self)
        spec = next(filter(None, (each.find_spec(name, path) for each in sys.meta_path)), None)
        if spec is None or spec.loader is None:
            return spec
        loader = spec.loader  # type: Any
        execute = loader.exec_module

        def exec_module(module):
            # type: (Any) -> None
            loader.exec_module = execute
            execute(module)
            # The CPU device's stand-in has flags and a folder of its own.
            if "sonde_torch.extensions" not in sys.modules:
                module.load = for_debugging(module, module.load)
                module.load_inline = for_debugging(module, module.load_inline)

        loader.exec_module = exec_module
        return spec


finder = AfterImport()


def expect_import():
    # type: () -> None
    if finder not in sys.meta_path:
        sys.meta_path.insert(0, finder)
