"""A step back in a launch of a million threads, and what keeping the way back costs."""

import sys
import time
from collections.abc import Iterator
from functools import partial

from bench.debuggers import launched
from bench.fixtures import SONDE, marked
from bench.rows.cpu_device import MILLION, SOURCE, built, figure, ratio
from bench.table import Row, medians


def step_back(program: str) -> float:
    """In milliseconds, from the last thread's last line until an editor has the locals."""
    command = [sys.executable, program, "saxpy", str(MILLION), "1"]
    last = f"i == {MILLION - 1}"
    with launched("Sonde", command, marked(SOURCE, "body"), condition=last) as adapter:
        thread = adapter.event("stopped")["threadId"]
        line = adapter.look(thread)["line"]
        started = time.perf_counter()
        adapter.request("stepBack", threadId=thread)
        frame = adapter.look(adapter.event("stopped")["threadId"])
        elapsed = time.perf_counter() - started
    assert frame["line"] == line - 1, frame
    return 1000 * elapsed


def measure(repeats: int) -> Iterator[Row]:
    program = built("kernels-debug", "-g", "-G")
    figures = medians(repeats, {"Sonde": partial(step_back, program)})
    yield Row("Step back in a launch of a million threads", "ms", figures, target=200)

    # A breakpoint that is never hit makes it a debugged launch, and a command makes it recorded.
    debugged: list[object] = [
        SONDE,
        "--batch",
        "-b",
        f"{marked(SOURCE, 'body')} if i < 0",
        "-x",
        "bt",
    ]
    unrecorded = [*debugged, "--history", 0]
    for work, count in (("saxpy", MILLION), ("product", 128)):
        words = [program, work, count, 2]
        times = ratio(repeats, [*debugged, *words], [*unrecorded, *words], 1.5)
        yield Row(
            f"Keeping the way back in {work}, over a debugged launch", "x", {"Sonde": times}, 1.5
        )
        times = ratio(repeats, [SONDE, "--batch", "-x", "bt", *words], words)
        yield Row(f"The same in {work}, over a launch with no debugger", "x", {"Sonde": times})

    words = [program, "saxpy", MILLION, 1]
    grown = figure("kibibytes", *debugged, *words) - figure("kibibytes", *unrecorded, *words)
    yield Row("Its memory for a million writes", "MB", {"Sonde": 1024 * grown / 1e6}, 48)
