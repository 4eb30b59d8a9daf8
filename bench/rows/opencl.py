"""The CPU device beside PoCL, which compiles kernels, and Oclgrind, which checks them."""

import shutil
from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_of, reported
from bench.fixtures import PROGRAMS, SCRATCH, SONDE
from bench.table import Figures, Row, Unavailable, medians, ratios

KERNELS = str(PROGRAMS / "peer_kernels.h")
SIZES = {"saxpy": 1 << 22, "product": 256, "reduce": 1 << 20}
CHECKED_SIZES = {"saxpy": 1 << 14, "product": 32, "reduce": 1 << 12}
# The most that the CPU device's time may be, over PoCL's.
TARGETS: dict[str, dict[str, float]] = {
    "-O3": {"saxpy": 1.2, "product": 2, "reduce": 4},
    "-g -G": {"saxpy": 4, "product": 4, "reduce": 6},
}
MOST_TIMES_UNCHECKED = 8


def seconds(*command: str) -> float:
    return reported(output_of(command), "seconds")


def milliseconds(repeats: int, commands: dict[str, list[str]]) -> Figures:
    sums = set()

    def run(command: list[str]) -> float:
        output = output_of(command)
        sums.add(reported(output, "sum"))
        return 1000 * reported(output, "seconds")

    figures = medians(repeats, {tool: partial(run, words) for tool, words in commands.items()})
    if len(sums) != 1:
        raise Unavailable(f"{' and '.join(commands)} gave different results: {sorted(sums)}")
    return figures


def measure(repeats: int) -> Iterator[Row]:
    if not shutil.which("oclgrind"):
        raise Unavailable("it needs the Debian packages in scripts/debian/bench.txt")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    opencl, cuda = str(SCRATCH / "peer-opencl"), str(SCRATCH / "peer-cuda")
    output_of(["g++", "-O2", str(PROGRAMS / "peer_host_opencl.cpp"), "-o", opencl, "-lOpenCL"])
    for flags, targets in TARGETS.items():
        output_of([SONDE, "cc", *flags.split(), str(PROGRAMS / "peer_host.cu"), "-o", cuda])
        for kernel, size in SIZES.items():
            work = [kernel, str(size), KERNELS]
            figures = milliseconds(repeats, {"Sonde": [cuda, *work], "PoCL": [opencl, *work]})
            yield Row(f"{kernel}, {flags}", "ms", figures, targets[kernel] * figures["PoCL"])
    for kernel, size in SIZES.items():
        plain = [cuda, kernel, str(size)]
        checked = partial(seconds, "env", "SONDE_CPU_CHECK=1", *plain)
        times = ratios(repeats, checked, partial(seconds, *plain), MOST_TIMES_UNCHECKED)
        yield Row(f"{kernel}, `--check` over -g -G", "x", {"Sonde": times}, MOST_TIMES_UNCHECKED)
    for kernel, size in CHECKED_SIZES.items():
        work = [kernel, str(size), KERNELS]
        commands = {
            "Sonde": ["env", "SONDE_CPU_CHECK=1", cuda, *work],
            "Oclgrind": ["oclgrind", "--data-races", "--uninitialized", opencl, *work],
        }
        yield Row(f"{kernel}, `--check`", "ms", milliseconds(repeats, commands))
