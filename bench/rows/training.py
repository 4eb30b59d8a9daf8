"""A PyTorch training loop: left alone, and stopped at a function inside libtorch."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import milliseconds_until, output_under, reported, under_gdb
from bench.fixtures import PROGRAMS, SONDE, marked, python, small_library
from bench.table import Row, medians, times_bare

SCRIPT = PROGRAMS / "train.py"
FUNCTION = "at::native::linear"


def seconds(tool: str) -> float:
    waiting = [marked(SCRIPT, "never"), small_library()[1]]
    return reported(output_under(tool, [python("3.13"), str(SCRIPT)], *waiting), "seconds")


def measure(repeats: int) -> Iterator[Row]:
    figures = times_bare(repeats, {tool: partial(seconds, tool) for tool in ("bare", "Sonde")})
    yield Row("A training loop, nothing hit", "x", figures, 1.03)

    program = [python("3.13"), "-c", "import torch; torch.nn.Linear(2, 2)(torch.ones(2))"]
    in_sonde = [SONDE, "--batch", "-b", FUNCTION, "-x", "quit", *program]
    in_gdb = under_gdb(program, f"break {FUNCTION}", "run")
    runs = {
        "Sonde": partial(milliseconds_until, "Stopped at breakpoint 1", in_sonde),
        "gdb": partial(milliseconds_until, "Breakpoint 1, ", in_gdb),
    }
    figures = medians(repeats, runs)
    yield Row(f"From the start to a stop at `{FUNCTION}`", "ms", figures, figures["gdb"] / 5)
