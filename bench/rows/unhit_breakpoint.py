"""What a Python breakpoint costs a program that never reaches it."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_under, reported
from bench.fixtures import PROGRAMS, marked, python
from bench.table import Row, times_bare

SCRIPT = PROGRAMS / "hot_loop.py"
PLACES = {"elsewhere": "elsewhere", "hot": "in the hot function"}
# Without sys.monitoring, the lines of a function with a breakpoint have to be traced.
TRACED = {"elsewhere": 1.3, "hot": 3.0}
MONITORED = {"elsewhere": 1.05, "hot": 1.1}
TARGETS = {"3.9": TRACED, "3.10": TRACED, "3.11": TRACED, "3.12": MONITORED, "3.13": MONITORED}


def seconds(tool: str, version: str, mark: str) -> float:
    program = [python(version), str(SCRIPT)]
    return reported(output_under(tool, program, marked(SCRIPT, mark)), "seconds")


def measure(repeats: int) -> Iterator[Row]:
    for version, targets in TARGETS.items():
        for mark, place in PLACES.items():
            runs = {t: partial(seconds, t, version, mark) for t in ("bare", "Sonde", "debugpy")}
            figures = times_bare(repeats, runs)
            yield Row(f"Unhit breakpoint {place}, Python {version}", "x", figures, targets[mark])
