"""Kernels on the CPU device: alone, checked, and under a breakpoint whose condition is false."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_of, reported, under_gdb
from bench.fixtures import PROGRAMS, SCRATCH, SONDE, marked
from bench.table import Median, Row, medians, ratios

SOURCE = PROGRAMS / "kernels.cu"
MILLION = 1_000_000
# gdb would need minutes for a million, and its cost for each hit is steady.
HITS_UNDER_GDB = 4096


def built(name: str, *flags: str) -> str:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    subprocess.run([SONDE, "cc", *flags, SOURCE, "-o", SCRATCH / name], check=True)
    return str(SCRATCH / name)


def figure(name: str, *command: object) -> float:
    return reported(output_of([str(word) for word in command]), name)


seconds = partial(figure, "seconds")


def ratio(
    repeats: int, command: list[object], baseline: list[object], target: float | None = None
) -> Median:
    return ratios(repeats, partial(seconds, *command), partial(seconds, *baseline), target)


def measure(repeats: int) -> Iterator[Row]:
    builds = {"-O2": built("kernels", "-O2"), "-g -G": built("kernels-debug", "-g", "-G")}
    for flags, program in builds.items():
        size = [4 * MILLION, 10]
        times = ratio(repeats, [program, "saxpy", *size], [program, "loop", *size], 3)
        yield Row(f"Kernel with no barrier, {flags}, over a plain loop", "x", {"Sonde": times}, 3)

    debug = builds["-g -G"]
    numba: list[object] = [sys.executable, PROGRAMS / "numba_product.py", 48]
    simulated = seconds(*numba)  # it takes seconds, and is hundreds of times slower
    times = Median.of([100 * seconds(debug, "product", 48, 1) / simulated for _ in range(repeats)])
    yield Row("Tiled product, -g -G, over Numba's simulator", "%", {"Sonde": times}, 0.5)

    first: list[object] = [debug, "saxpy", 4 * MILLION, 1]
    times = ratio(repeats, ["env", "SONDE_CPU_CHECK=1", *first], first)
    yield Row("`--check` on saxpy's first launch, over no check", "x", {"Sonde": times})

    small, large = (figure("kibibytes", debug, "idle", n * MILLION, 1) for n in (1, 100))
    yield Row("Memory for 100 million threads, over 1 million", "x", {"Sonde": large / small}, 1.1)

    line = marked(SOURCE, "body")
    for what, condition, share in (
        ("a variable", "y[i] > 0.5", 20),
        ("coordinates", "blockIdx.x == 9999 && threadIdx.x == 7", 200),
    ):
        place = f"{line} if {condition}"
        in_sonde = [SONDE, "--batch", "-b", place, debug, "saxpy", MILLION, 1]
        in_gdb = under_gdb([debug, "saxpy", str(HITS_UNDER_GDB), "1"], f"break {place}", "run")
        runs = {"Sonde": partial(seconds, *in_sonde), "gdb": partial(seconds, *in_gdb)}
        figures = medians(repeats, runs)
        figures["gdb"] *= MILLION / HITS_UNDER_GDB
        title = f"False condition on {what}, a million threads"
        yield Row(title, "s", figures, target=figures["gdb"] / share)
