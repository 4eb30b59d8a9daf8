"""What the record of a GPU's launches adds to each, against a stand-in for the driver."""

import os
import subprocess
from collections.abc import Iterator

from bench.debuggers import reported
from bench.fixtures import PROGRAMS, SONDE, installed, library, python
from bench.table import Row, Unavailable, medians

# The launch's last argument is how long it is to take.
DRIVER = """#include <time.h>
static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}
int cuLaunchKernel(void* kernel, int gx, int gy, int gz, int bx, int by, int bz, int shared,
                   void* stream, void* values, long nanoseconds) {
  for (long end = nanoseconds ? now() + nanoseconds : 0; end && now() < end;) {}
  return 0;
}
extern typeof(cuLaunchKernel) unrecorded __attribute__((alias("cuLaunchKernel")));
int dispatch(int depth, int recorded, int nanoseconds) {
  if (depth > 0) return dispatch(depth - 1, recorded, nanoseconds);
  return (recorded ? cuLaunchKernel : unrecorded)(
      dispatch, 1, 1, 1, 64, 1, 1, 0, 0, 0, nanoseconds);
}
"""
# With the loop around it, about what a small PyTorch operator costs the host.
LAUNCH_NANOSECONDS = 6000


def added_and_plain(nanoseconds: int) -> tuple[float, float]:
    built, _ = library("driver", DRIVER)
    program = [python("3.13"), str(PROGRAMS / "launch_loop.py"), str(built), str(nanoseconds)]
    output = subprocess.run(
        [SONDE, "--batch", "--device", "cuda", *program],
        env={**os.environ, "SONDE_GDB": installed("cuda-gdb", "cuda-gdb")},
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    if reported(output, "missed") != 0:
        raise Unavailable("not every launch was recorded")
    return reported(output, "added"), reported(output, "plain")


def percent_added() -> float:
    added, plain = added_and_plain(LAUNCH_NANOSECONDS)
    return 100 * added / plain


def measure(repeats: int) -> Iterator[Row]:
    cost = medians(repeats, {"Sonde": lambda: added_and_plain(0)[0] * 1e9})
    yield Row("Recording a launch", "ns", cost)
    yield Row(
        "That, in a loop of 6 µs launches", "%", medians(repeats, {"Sonde": percent_added}), 2
    )
