"""Runs the checks for `sonde doctor --gpu`: a line for each, and one report."""

from __future__ import annotations

import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import TextIO

from .bench import Bench
from .checks import Check, checks_for
from .process import PATIENCE, Failure

REPORT_FORMAT = 1
# No check is begun after this, so that the last has ended within five minutes.
SECONDS_FOR_CHECKS = 300 - 2 * PATIENCE


def version_of(*words: str) -> str:
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=10
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{words[0]}: {error}"
    return f"$ {' '.join(words)}\n{done.stdout}"


def describe_machine(sonde: str, device: str, compiler: str, gdb: str) -> str:
    vendors_tools: dict[str, list[tuple[str, ...]]] = {
        "cpu": [],
        "cuda": [
            (compiler, "--version"),
            ("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"),
        ],
        "rocm": [(compiler, "--version"), ("rocm_agent_enumerator",)],
    }
    tools = [(sonde, "--version"), (gdb, "--version"), *vendors_tools[device]]
    lines = [f"device: {device}", platform.platform(), f"Python {platform.python_version()}"]
    return "\n".join([*lines, *(version_of(*each) for each in tools)])


def attempt(bench: Bench, check: Check, title: str, report: TextIO) -> bool:
    problem = ""
    try:
        check(bench)
    except (Failure, subprocess.TimeoutExpired) as failure:
        problem = str(failure)
    except (LookupError, StopIteration, OSError, ValueError) as error:
        problem = f"an answer was not as expected: {error!r}"
    finally:
        bench.close()
    line = f"FAILED {title}: {problem}" if problem else f"ok     {title}"
    print(line, flush=True)
    mi = bench.gdb_log.read_text(errors="replace") if bench.gdb_log.exists() else ""
    print(f"\n=== {line}", *bench.transcript, "--- GDB/MI", mi, sep="\n", file=report, flush=True)
    return not problem


def examine(sonde: str, device: str, compiler: str, gdb: str, report: TextIO) -> bool:
    deadline = time.monotonic() + SECONDS_FOR_CHECKS
    print(f"sonde doctor --gpu, report format {REPORT_FORMAT}", file=report)
    print(describe_machine(sonde, device, compiler, gdb), file=report)
    with tempfile.TemporaryDirectory(prefix="sonde-doctor-") as temporary:
        root = Path(temporary).resolve()

        def run(check: Check, title: str) -> bool:
            scratch = Path(tempfile.mkdtemp(dir=root))
            bench = Bench(sonde, device, compiler, gdb, root / "program", scratch)
            return attempt(bench, check if time.monotonic() < deadline else too_late, title, report)

        if not run(Bench.build, f"the kernels build for the {device} device"):
            return False
        results = [run(each, each.__name__.replace("_", " ")) for each in checks_for(device)]
    print(f"{sum(results)} of {len(results)} checks passed on the {device} device.")
    return all(results)


def too_late(bench: Bench) -> None:
    raise Failure("it was not run, because the checks before it used up the time")


def main(sonde: str, device: str, compiler: str, gdb: str, output: str) -> None:
    try:
        report = open(output, "w", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
    except OSError as error:
        sys.exit(f"sonde: cannot write {output}: {error.strerror}. Choose a file with --output.")
    try:
        with report:
            passed = examine(sonde, device, compiler, gdb, report)
    except KeyboardInterrupt:
        sys.exit(130)
    print(f"The report is in {output}.")
    sys.exit(0 if passed else 1)
