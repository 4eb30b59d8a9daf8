"""Loading a large framework while breakpoints wait, and the memory that takes."""

import subprocess
from collections.abc import Iterator
from functools import partial

from bench.debuggers import launched, output_under, peak_megabytes, reported, under_gdb
from bench.fixtures import PROGRAMS, Line, marked, python, small_library
from bench.table import Figures, Row, Unavailable, medians, ratios

SCRIPT = PROGRAMS / "import_torch.py"


def seconds(tool: str, native: Line) -> float:
    in_python = marked(SCRIPT, "call")
    lines = {"Sonde": [in_python, native], "debugpy": [in_python], "gdb": [native]}
    output = output_under(tool, [python("3.13"), str(SCRIPT)], *lines.get(tool, []))
    return reported(output, "seconds")


def megabytes(tool: str, program: list[str], line: Line) -> float:
    with launched(tool, program, line) as adapter:
        adapter.look(adapter.event("stopped")["threadId"])
        return peak_megabytes(adapter.process.pid, adapter.event("process")["systemProcessId"])


def gdb_megabytes(program: list[str], line: Line) -> float:
    report = "shell sed -n 's/VmHWM:[^0-9]*/kilobytes=/p' /proc/$PPID/status"
    command = under_gdb(program, f"break {line}", "run", "backtrace", report)
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    if "Breakpoint 1, " not in output:
        raise Unavailable("gdb didn't stop")
    return reported(output, "kilobytes") / 1024


def measure(repeats: int) -> Iterator[Row]:
    built, native = small_library()
    bare, target = partial(seconds, "bare", native), 1.15
    times: Figures = {"Sonde": ratios(repeats, partial(seconds, "Sonde", native), bare, target)}
    for peer in ("debugpy", "gdb"):
        times[peer] = ratios(min(repeats, 2), partial(seconds, peer, native), bare)
    yield Row("`import torch`, breakpoints waiting", "x", times, target)

    program = [python("3.13"), str(SCRIPT), str(built)]
    runs = {
        "Sonde": partial(megabytes, "Sonde", program, native),
        "gdb": partial(gdb_megabytes, program, native),
    }
    # Sizes hardly vary.
    yield Row("Memory at a native stop after that", "MB", medians(1, runs), 200)
