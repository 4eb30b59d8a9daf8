"""One step, until an editor has the stack and the locals to show."""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.debuggers import launched
from bench.fixtures import PROGRAMS, SCRATCH, marked, python
from bench.table import Row, Unavailable, medians

SCRIPT = PROGRAMS / "call_library.py"
FUNCTIONS = 100_000


def large_library() -> Path:
    """It is built once, from files of a thousand functions each."""
    built, folder = SCRATCH / "libmany.so", SCRATCH / "many"
    if built.exists():
        return built
    folder.mkdir(parents=True, exist_ok=True)
    names = [*(f"f{number}" for number in range(FUNCTIONS - 1)), "entry"]
    for first in range(0, FUNCTIONS, 1000):
        bodies = (
            f"int {name}(int x) {{\n  return x + 1;\n}}\n" for name in names[first : first + 1000]
        )
        (folder / f"from{first}.c").write_text("".join(bodies))
    subprocess.run(["gcc", "-g", "-shared", "-fPIC", *folder.glob("*.c"), "-o", built], check=True)
    return built


def milliseconds(
    tool: str, program: list[str], mark: str, arrives_in: str, with_locals: bool = True
) -> float:
    with launched(tool, program, marked(SCRIPT, mark)) as adapter:
        thread = adapter.event("stopped")["threadId"]
        adapter.look(thread)
        started = time.perf_counter()
        adapter.request("stepIn", threadId=thread)
        thread = adapter.event("stopped")["threadId"]
        frame = adapter.look(thread) if with_locals else adapter.innermost_frame(thread)
        elapsed = time.perf_counter() - started
    if arrives_in not in frame["name"]:
        raise Unavailable(f"{tool} stepped into {frame['name']}, not {arrives_in}")
    return 1000 * elapsed


def measure(repeats: int) -> Iterator[Row]:
    built = large_library()
    step = partial(milliseconds, program=[python("3.12"), str(SCRIPT), str(built)])
    runs = {
        "Sonde": partial(step, "Sonde", mark="python", arrives_in="double"),
        "debugpy": partial(step, "debugpy", mark="python", arrives_in="double"),
        "native": partial(step, "Sonde", mark="native", arrives_in="entry", with_locals=False),
        "locals": partial(step, "Sonde", mark="native", arrives_in="entry"),
    }
    figures = medians(repeats, runs)
    yield Row("Step into a Python function, with the stack and locals", "ms", figures)
    title = f"Step into a C library of {FUNCTIONS:,} functions, with the stack"
    yield Row(title, "ms", {"Sonde": figures["native"]}, target=figures["debugpy"])
    yield Row(
        "The same, and then its locals", "ms", {"Sonde": figures["locals"]}, figures["debugpy"]
    )
