"""What a Python breakpoint costs each time its condition is false."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_under, reported
from bench.fixtures import PROGRAMS, marked, python
from bench.table import Row, medians

SCRIPT = PROGRAMS / "false_condition.py"


def microseconds(tool: str, version: str) -> float:
    program = [python(version), str(SCRIPT)]
    output = output_under(tool, program, marked(SCRIPT, "body"), condition="turn == -HITS")
    return reported(output, "microseconds")


def measure(repeats: int) -> Iterator[Row]:
    for version in ("3.11", "3.12", "3.13"):
        runs = {tool: partial(microseconds, tool, version) for tool in ("Sonde", "debugpy")}
        figures = medians(repeats, runs)
        title = f"A hit whose condition is false, Python {version}"
        yield Row(title, "us", figures, target=figures["debugpy"] / 5)
