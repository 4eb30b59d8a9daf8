"""From starting the debugger to its first stop."""

import time
from collections.abc import Iterator
from functools import partial

from bench.debuggers import launched, milliseconds_until, under_gdb
from bench.fixtures import PROGRAMS, Line, marked, python, small_library
from bench.table import Row, Runs, medians

SCRIPT = PROGRAMS / "call_library.py"


def through_adapter(tool: str, program: list[str], line: Line) -> float:
    with launched(tool, program, line) as adapter:
        adapter.event("stopped")
        return 1000 * (time.perf_counter() - adapter.started)


def measure(repeats: int) -> Iterator[Row]:
    built, native = small_library()
    program = [python("3.12"), str(SCRIPT), str(built)]

    line = marked(SCRIPT, "first")
    runs: Runs = {
        tool: partial(through_adapter, tool, program, line) for tool in ("Sonde", "debugpy")
    }
    figures = medians(repeats, runs)
    yield Row("First stop, in Python", "ms", figures, target=figures["debugpy"] / 4)

    runs = {
        "Sonde": partial(through_adapter, "Sonde", program, native),
        "gdb": partial(
            milliseconds_until, "Breakpoint 1, ", under_gdb(program, f"break {native}", "run")
        ),
    }
    yield Row("First stop, in a C library", "ms", medians(repeats, runs))
