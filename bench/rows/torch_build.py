"""A debug build of a PyTorch extension's file, with and without its precompiled headers."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.debuggers import output_of
from bench.fixtures import PROGRAMS, SONDE, python
from bench.table import Row


def processor_seconds(command: list[str]) -> float:
    before = os.times()
    output_of(command)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def measure(repeats: int) -> Iterator[Row]:
    include = Path(python("3.13")).parent.parent / "include"
    toolkit = output_of([SONDE, "cc", "--home"]).strip()
    build = [SONDE, "cc", "-g", "-G", "-std=c++20", f"-I{toolkit}/torch/include"]
    for folder in (include, include / "torch/csrc/api/include", include / "python3.13"):
        build += ["-isystem", str(folder)]
    with tempfile.TemporaryDirectory() as cache:
        build += ["-c", str(PROGRAMS / "torch_extension.cu"), "-o", f"{cache}/extension.o"]
        plain = processor_seconds(["env", "-u", "HOME", "-u", "XDG_CACHE_HOME", *build])
        first, again = (processor_seconds(["env", f"XDG_CACHE_HOME={cache}", *build]) for _ in "12")
    yield Row("With no cache", "s", {"Sonde": plain})
    yield Row("The first time", "s", {"Sonde": first})
    yield Row("After that", "s", {"Sonde": again}, plain / 3)
