"""Step Over in an editor: the step, then the stack, the scopes and the locals."""

import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.debuggers import launched
from bench.fixtures import PROGRAMS, Line, marked, native_loops, python
from bench.table import Figures, Row, Unavailable, medians

SCRIPT = PROGRAMS / "stepped_loop.py"
STEPS = 20


def milliseconds(tool: str, program: list[str], start: Line) -> float:
    times = []
    with launched(tool, program, start) as adapter:
        thread = adapter.event("stopped")["threadId"]
        line = adapter.look(thread)["line"]
        for _ in range(STEPS):
            started = time.perf_counter()
            adapter.request("next", threadId=thread)
            before, line = line, adapter.look(adapter.event("stopped")["threadId"])["line"]
            times.append(time.perf_counter() - started)
            if line == before:
                raise Unavailable(f"{tool} stayed on line {line}")
    return 1000 * statistics.median(times)


def beside(peer: str, repeats: int, program: list[str], source: Path) -> Figures:
    step = partial(milliseconds, program=program, start=marked(source, "start"))
    return medians(repeats, {tool: partial(step, tool) for tool in ("Sonde", peer)})


def measure(repeats: int) -> Iterator[Row]:
    figures = beside("debugpy", repeats, [python("3.12"), str(SCRIPT)], SCRIPT)
    yield Row("Step over a Python line", "ms", figures, target=figures["debugpy"] / 20)

    program = [python("3.12"), str(PROGRAMS / "call_loops.py"), str(native_loops()), "step"]
    figures = beside("gdb 18", repeats, program, PROGRAMS / "native_loops.cpp")
    yield Row("Step over a C++ line", "ms", figures, target=figures["gdb 18"])
