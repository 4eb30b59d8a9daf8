"""What a breakpoint in C costs each time its condition is false."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_of, reported, under_gdb
from bench.fixtures import PROGRAMS, SCRATCH, SONDE, marked
from bench.table import Row, medians

SOURCE = PROGRAMS / "false_condition.c"
CONDITIONS = {"a local": "i == 1000000", "a pointer's target": "i == *limit"}
HITS = 1_000_000
# gdb would need a minute for a million, and its cost for each hit is steady.
HITS_UNDER_GDB = 5000


def microseconds(command: list[str]) -> float:
    return reported(output_of(command), "microseconds")


def measure(repeats: int) -> Iterator[Row]:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    program = str(SCRATCH / "false_condition")
    output_of(["gcc", "-g", str(SOURCE), "-o", program])
    for what, condition in CONDITIONS.items():
        place = f"{marked(SOURCE, 'body')} if {condition}"
        commands = {
            "Sonde": [SONDE, "--batch", "-b", place, program, str(HITS)],
            "gdb": under_gdb([program, str(HITS_UNDER_GDB)], f"break {place}", "run"),
        }
        figures = medians(repeats, {t: partial(microseconds, c) for t, c in commands.items()})
        yield Row(f"A false condition on {what}, in C", "us", figures, figures["gdb"] / 50)
