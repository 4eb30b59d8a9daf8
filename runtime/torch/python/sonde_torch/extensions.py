"""Makes torch.utils.cpp_extension build CUDA extensions for the CPU device."""

import os
import shlex
from pathlib import Path
from types import ModuleType
from typing import Any

from . import TOOLKIT


def precompile_headers(ninja_file: Path) -> None:
    """Sends the C++ files through the cache that `sonde cc` has for torch/extension.h."""
    launcher = shlex.quote(os.path.join(TOOLKIT, "bin/nvcc")).replace("$", "$$")
    rules = ninja_file.read_bytes()
    ninja_file.write_bytes(
        rules.replace(b"= $cxx -MMD", b"= %s --host $cxx -MMD" % os.fsencode(launcher))
    )


def install(module: ModuleType) -> None:
    extension: Any = module
    extension.CUDA_HOME = TOOLKIT
    include_paths = extension.include_paths
    build_directory = extension._get_build_directory
    write_ninja_file = extension._write_ninja_file

    def ours_first(*arguments: Any, **options: Any) -> list[str]:
        ours = [os.path.join(TOOLKIT, "torch/include"), os.path.join(TOOLKIT, "include")]
        return [*ours, *include_paths(*arguments, **options)]

    def apart_from_normal_builds(name: str, verbose: bool) -> str:
        return build_directory(f"{name}-sonde-cpu", verbose)

    # `load` and `load_inline` come through here with no `sonde build` around them.
    def with_debug_flags(**options: Any) -> None:
        options["cflags"] = [*options["cflags"], "-g"]
        if options["cuda_cflags"] is not None:
            options["cuda_cflags"] = [*options["cuda_cflags"], "-g", "-G"]
        write_ninja_file(**options)
        # Under `sonde build` the compiler is a stand-in, which must see the source itself.
        if not os.environ.get("SONDE_BUILD"):
            precompile_headers(Path(options["path"]))

    extension.include_paths = ours_first
    extension._get_build_directory = apart_from_normal_builds
    extension._write_ninja_file = with_debug_flags
