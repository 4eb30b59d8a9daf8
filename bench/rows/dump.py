"""Looking into a process that is training with PyTorch, and into its core."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.fixtures import PROGRAMS, SCRATCH, SONDE, installed, python
from bench.table import Row, Unavailable, medians

SCRIPT = PROGRAMS / "train_for_ever.py"


def milliseconds(*command: str, shows: str = SCRIPT.name) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    elapsed = time.perf_counter() - started
    if shows not in done.stdout:
        raise Unavailable(f"{command[0]} showed no stack: {done.stderr[-200:]}")
    return 1000 * elapsed


def paused(pid: str) -> float:
    report = json.loads(subprocess.check_output([SONDE, "dump", "--json", pid]))
    return float(report["paused_us"]) / 1000


def cold(pid: str, *command: str) -> float:
    """None of the tools keeps symbols on disk, so cold means that the libraries are not cached.

    The kernel keeps the pages that the program has mapped. Symbol tables are not among them.
    """
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    for path in {line.split(maxsplit=5)[-1] for line in lines}:
        if path.startswith("/") and Path(path).is_file():
            with open(path, "rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return milliseconds(*command)


def rows(repeats: int, pid: str, core: str) -> Iterator[Row]:
    dumps = {
        "Sonde": (SONDE, "dump", pid),
        "py-spy": (installed("stacks", "py-spy"), "dump", "--native", "--pid", pid),
        "pystack": (installed("stacks", "pystack"), "remote", "--native", pid),
    }
    runs = {tool: partial(milliseconds, *command) for tool, command in dumps.items()}
    runs["paused"] = partial(paused, pid)
    got = medians(repeats, runs)
    yield Row("`dump`", "ms", got, target=min(got["py-spy"], got["pystack"]) / 4)
    yield Row("The pause of that `dump`", "ms", {"Sonde": got["paused"]})

    got = medians(repeats, {tool: partial(cold, pid, *words) for tool, words in dumps.items()})
    yield Row(
        "The same, with the libraries not in the page cache",
        "ms",
        got,
        target=min(got["py-spy"], got["pystack"]),
    )

    gdb = ("gdb", "-nx", "-batch", "-p", pid, "-ex")
    runs = {
        "Sonde": partial(milliseconds, SONDE, "attach", "--batch", "-x", "bt", pid),
        "gdb": partial(milliseconds, *gdb, "bt", shows="#1"),
    }
    got = medians(repeats, runs)
    yield Row("Attach to PyTorch, show the stack and detach", "ms", got, target=got["gdb"] / 10)

    milliseconds(SONDE, "attach", "--batch", "-x", "bt", "-x", f"gcore {core}", pid)
    runs = {
        "Sonde": partial(milliseconds, SONDE, "core", "--batch", "-x", "bt", core),
        "pystack": partial(
            milliseconds, installed("stacks", "pystack"), "core", "--native", core, python("3.13")
        ),
    }
    got = medians(repeats, runs)
    yield Row("Open its core and show the stack", "ms", got, target=got["pystack"])


def measure(repeats: int) -> Iterator[Row]:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    core = SCRATCH / "torch.core"
    with subprocess.Popen([python("3.13"), SCRIPT], stdout=subprocess.PIPE) as program:
        try:
            if program.stdout is None or not program.stdout.readline():
                raise Unavailable("the program did not start")
            yield from rows(repeats, str(program.pid), str(core))
        finally:
            program.kill()
            core.unlink(missing_ok=True)
