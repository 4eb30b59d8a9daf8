"""`sonde build` around make, beside the same build with its flags given by hand."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.fixtures import SCRATCH, SONDE
from bench.table import Row, medians

HOST_FILES = 8
HOST = """#include <numeric>
#include <vector>
int sum{0}(int n) {{
  std::vector<int> values(n, {0});
  return std::accumulate(values.begin(), values.end(), 0);
}}
"""
KERNEL = """__global__ void fill(int* out) { out[threadIdx.x] = 1; }
void launch(int* out) { fill<<<1, 32>>>(out); }
"""
MAKEFILE = """libops.so: $(patsubst %.cpp,%.o,$(wildcard *.cpp)) fill.o
\t$(NVCC) -shared $^ -o $@
%.o: %.cpp
\tg++ -O2 -fPIC $(HOST_FLAGS) -c $< -o $@
%.o: %.cu
\t$(NVCC) -O2 $(KERNEL_FLAGS) -c $< -o $@
"""
WITH_SONDE = [SONDE, "build", "--device", "cpu", "--", "make", "NVCC=nvcc"]
BY_HAND = ["make", f"NVCC='{SONDE}' cc", "HOST_FLAGS=-g", "KERNEL_FLAGS=-g -G"]


def fresh_project() -> Path:
    folder = SCRATCH / "project"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number in range(HOST_FILES):
        (folder / f"sum{number}.cpp").write_text(HOST.format(number))
    (folder / "fill.cu").write_text(KERNEL)
    (folder / "Makefile").write_text(MAKEFILE)
    return folder


def files_compiled(command: list[str], folder: Path) -> int:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.count(" -c ")


def seconds(command: list[str]) -> float:
    folder = fresh_project()
    start = time.perf_counter()
    files_compiled(command, folder)
    return time.perf_counter() - start


def share_compiled_again(command: list[str]) -> float:
    folder = fresh_project()
    first = files_compiled(command, folder)
    return 100 * files_compiled(command, folder) / first


def measure(repeats: int) -> Iterator[Row]:
    runs = {"Sonde": partial(seconds, WITH_SONDE), "by hand": partial(seconds, BY_HAND)}
    figures = medians(repeats, runs)
    times = figures["Sonde"] / figures["by hand"]
    yield Row("`sonde build`, over the same flags by hand", "x", {"Sonde": times}, 1.1)
    again = {"Sonde": share_compiled_again(WITH_SONDE)}
    yield Row(
        "Files that a second `sonde build` compiles", "%", again, share_compiled_again(BY_HAND)
    )
