"""Threads and C++ exceptions, while a native breakpoint is bound and so gdb is attached."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_under, reported
from bench.fixtures import PROGRAMS, marked, native_loops, python
from bench.table import Figures, Row, times_bare


def seconds(tool: str, program: list[str]) -> float:
    never = marked(PROGRAMS / "native_loops.cpp", "never")
    return reported(output_under(tool, program, never), "seconds")


def beside_bare(repeats: int, work: str) -> Figures:
    program = [python("3.12"), str(PROGRAMS / "call_loops.py"), str(native_loops()), work]
    runs = {tool: partial(seconds, tool, program) for tool in ("bare", "Sonde", "gdb")}
    return times_bare(repeats, runs, closely=("Sonde", "gdb"))


def measure(repeats: int) -> Iterator[Row]:
    threads = beside_bare(repeats, "threads")
    yield Row("2,000 short threads", "x", threads, target=threads["gdb"])
    yield Row("100,000 C++ exceptions, caught", "x", beside_bare(repeats, "exceptions"), 1.1)
