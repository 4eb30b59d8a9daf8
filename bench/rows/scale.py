"""Whole sessions at ten times the usual size, each beside one that is a tenth as large."""

import itertools
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from bench.debuggers import launched, output_of, peak_megabytes
from bench.fixtures import PROGRAMS, SCRATCH, SONDE, library, marked, python, small_library
from bench.table import Row, Unavailable, medians

SCRIPT = PROGRAMS / "oversized.py"
STEPS = 100_000


def program(*arguments: object) -> list[str]:
    return [python("3.12"), str(SCRIPT), *map(str, arguments)]


def batch(places: list[object], commands: list[str], words: list[str], shows: str) -> float:
    options = [f"--break={place}" for place in places] + [f"--ex={each}" for each in commands]
    started = time.perf_counter()
    output = output_of([SONDE, "--batch", *options, *words])
    if shows not in output:
        raise Unavailable(f"Sonde didn't show '{shows}': {output[-500:]}")
    return time.perf_counter() - started


def threads(count: int) -> float:
    places: list[object] = [marked(SCRIPT, "arrived")]
    return batch(places, ["threads", "next", "bt"], program("threads", count), "Condition.wait")


def frames(count: int) -> float:
    places: list[object] = [marked(SCRIPT, "arrived")]
    return batch(places, ["next", "bt"], program("frames", count), f"#{count + 2} ")


def breakpoints(count: int) -> float:
    """Half are in Python and half in C. One of each is reached."""
    names = [f"f{number}" for number in range(count // 2)]
    built, source = library(
        f"of{count}", "".join(f"int {name}() {{ return 1; }}\n" for name in names)
    )
    script = SCRATCH / f"of{count}.py"
    call = f"import ctypes\nf0()\nctypes.CDLL({str(built)!r}).f0()\n"
    script.write_text("".join(f"def {name}():\n    return 1\n" for name in names) + call)
    places: list[object] = [f"{source}:{number + 1}" for number in range(len(names))]
    places += [f"{script}:{2 * number + 2}" for number in range(len(names))]
    return batch(places, ["continue", "bt"], [python("3.12"), str(script)], f"{source.name}:1 ")


def libraries(count: int) -> float:
    folder = SCRATCH / "copies"
    folder.mkdir(parents=True, exist_ok=True)
    original, _ = library("other", "int other(int x) {\n  return x;\n}\n")
    for number in range(count):
        if not (copy := folder / f"lib{number}.so").exists():
            shutil.copy(original, copy)
    last, line = small_library()
    return batch([line], ["bt", "print x"], program("libraries", count, folder, last), "entry")


def output(megabytes: int) -> float:
    with launched("Sonde", program("output", megabytes)) as adapter:
        adapter.event("terminated")
        if adapter.output.count("x") < megabytes * 990_000:
            raise Unavailable("some of the output was lost")
        return time.perf_counter() - adapter.started


def steps(count: int) -> tuple[float, float]:
    """The seconds, and the peak size in megabytes of Sonde and its gdb."""
    words = [SONDE, "--json", "-b", str(marked(SCRIPT, "start")), *program("steps", count)]
    script = SCRATCH / "steps.txt"
    script.write_text("next\n" * count)
    pipe = subprocess.PIPE
    started = time.perf_counter()
    # Its input stays open until the sizes have been read.
    with (
        subprocess.Popen(["cat", script, "-"], stdin=pipe, stdout=pipe) as typist,
        subprocess.Popen(words, stdin=typist.stdout, stdout=pipe) as session,
    ):
        assert typist.stdin and session.stdout
        stops = (line for line in session.stdout if b'"reason":"step"' in line)
        last = next(itertools.islice(stops, count - 1, None), None)
        seconds = time.perf_counter() - started
        megabytes = peak_megabytes(session.pid, json.loads(last)["pid"]) if last else 0
        typist.stdin.close()
        session.communicate()
    if last is None:
        raise Unavailable("some of the steps were not made")
    return seconds, megabytes


def measure(repeats: int) -> Iterator[Row]:
    sizes: list[tuple[Callable[[int], float], int, str]] = [
        (threads, 1000, "threads"),
        (frames, 10_000, "frames"),
        (breakpoints, 1000, "breakpoints"),
        (libraries, 1000, "libraries"),
        (output, 100, "MB of output to an editor"),
    ]
    for run, size, name in sizes:
        figures = medians(repeats, {"Sonde": partial(run, size), "tenth": partial(run, size // 10)})
        yield Row(f"{size:,} {name}", "s", figures, target=10 * figures["tenth"])
    tenth, whole = steps(STEPS // 10), steps(STEPS)
    yield Row(f"{STEPS:,} steps", "s", {"Sonde": whole[0]}, target=11 * tenth[0])
    yield Row(
        "Memory of Sonde and gdb after those", "MB", {"Sonde": whole[1]}, target=1.1 * tenth[1]
    )
