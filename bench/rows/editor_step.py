"""Step Over in an editor: the step, then the stack, the scopes and the locals."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

from bench.debuggers import launched
from bench.fixtures import PROGRAMS, marked, python
from bench.table import Row, Unavailable, medians

SCRIPT = PROGRAMS / "stepped_loop.py"
STEPS = 20


def milliseconds(tool: str) -> float:
    times = []
    with launched(tool, [python("3.12"), str(SCRIPT)], marked(SCRIPT, "start")) as adapter:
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


def measure(repeats: int) -> Iterator[Row]:
    figures = medians(repeats, {tool: partial(milliseconds, tool) for tool in ("Sonde", "debugpy")})
    title = "Step over a Python line, then stack, scopes and locals"
    yield Row(title, "ms", figures, target=figures["debugpy"] / 10)
