"""A PyTorch training loop: left alone, and stopped at a function inside libtorch."""

from collections.abc import Iterator
from functools import partial

from bench.debuggers import milliseconds_until, under_gdb
from bench.fixtures import PROGRAMS, SONDE, marked, python, small_library
from bench.side_by_side import times_bare
from bench.table import Row, medians

SCRIPT = PROGRAMS / "train.py"
FUNCTION = "at::native::linear"


def measure(repeats: int) -> Iterator[Row]:
    program, target = [python("3.13"), str(SCRIPT)], 1.03
    waiting = [marked(SCRIPT, "never"), small_library()[1]]
    times = times_bare("Sonde", program, *waiting, pairs=repeats, target=target)
    yield Row("A training loop, nothing hit", "x", {"Sonde": times}, target)

    program = [python("3.13"), "-c", "import torch; torch.nn.Linear(2, 2)(torch.ones(2))"]
    in_sonde = [SONDE, "--batch", "-b", FUNCTION, "-x", "quit", *program]
    in_gdb = under_gdb(program, f"break {FUNCTION}", "run")
    runs = {
        "Sonde": partial(milliseconds_until, "Stopped at breakpoint 1", in_sonde),
        "gdb": partial(milliseconds_until, "Breakpoint 1, ", in_gdb),
    }
    figures = medians(repeats, runs)
    yield Row(f"From the start to a stop at `{FUNCTION}`", "ms", figures, figures["gdb"] / 5)
