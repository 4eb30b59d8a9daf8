"""What a Python breakpoint costs a program that never reaches it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.debuggers import output_under, reported
from bench.fixtures import PROGRAMS, marked, python
from bench.table import Row, times_bare

SCRIPT = PROGRAMS / "hot_loop.py"
PLACES = {"elsewhere": "elsewhere", "hot": "in the hot function"}
# Without sys.monitoring, the lines of a function with a breakpoint have to be traced.
TRACED = {"elsewhere": 1.3, "hot": 3.0}
MONITORED = {"elsewhere": 1.05, "hot": 1.1}
TARGETS = {"3.9": TRACED, "3.10": TRACED, "3.11": TRACED, "3.12": MONITORED, "3.13": MONITORED}


def seconds(tool: str, version: str, mark: str, script: Path = SCRIPT) -> float:
    program = [python(version), str(script)]
    return reported(output_under(tool, program, marked(script, mark)), "seconds")


def measure(repeats: int) -> Iterator[Row]:
    for version, targets in TARGETS.items():
        for mark, place in PLACES.items():
            runs = {t: partial(seconds, t, version, mark) for t in ("bare", "Sonde", "debugpy")}
            figures = times_bare(repeats, runs)
            yield Row(f"Unhit breakpoint {place}, Python {version}", "x", figures, targets[mark])
    small = PROGRAMS / "small_function.py"
    runs = {t: partial(seconds, t, "3.13", "never", small) for t in ("bare", "Sonde")}
    title = "Unhit breakpoint in a small function, Python 3.13"
    yield Row(title, "x", times_bare(repeats, runs), 1.05)
