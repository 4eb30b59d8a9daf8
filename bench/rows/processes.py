"""What following children costs, and how the front end grows with the number of ranks."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from bench.debuggers import output_of, reported
from bench.fixtures import PROGRAMS, ROOT, SONDE, installed, marked, python
from bench.table import Row, Runs, Unavailable, medians, times_bare

SCRIPT = PROGRAMS / "many_processes.py"
SIMULATOR = ROOT / "build/tests/simulated_ranks"
SURVEY = ["all wait", "all print number", "all bt"]


def figure(tool: str, version: str, what: str, name: str) -> float:
    debugger = [SONDE, "--batch", "-b", str(marked(SCRIPT, "never"))] if tool == "Sonde" else []
    return reported(output_of([*debugger, python(version), str(SCRIPT), what]), name)


def both_ways(version: str, what: str, name: str = "seconds") -> Runs:
    return {tool: partial(figure, tool, version, what, name) for tool in ("bare", "Sonde")}


def real_ranks(count: int) -> float:
    job = [
        installed("mpi", "mpirun"),
        "-n",
        str(count),
        installed("mpi", "python"),
        str(SCRIPT),
        "rank",
    ]
    commands = [word for command in SURVEY for word in ("-x", command)]
    started = time.perf_counter()
    output = output_of([SONDE, "--batch", "-b", str(marked(SCRIPT, "rank")), *commands, *job])
    if f"ranks 0-{count - 1} are in rank" not in output:
        raise Unavailable(f"the ranks did not all stop: {output[-500:]}")
    return time.perf_counter() - started


def simulated_ranks(count: int) -> tuple[float, float]:
    """The front end's seconds of processor time, and its peak size in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "SONDE_SECRET_FILE": f"{folder}/secret"}
        pipe = subprocess.PIPE
        words = [SONDE, "--json", "--listen", "0"]
        front = subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, env=environment)
        assert front.stdin and front.stdout
        address = re.findall(r"127\.0\.0\.1:\d+", front.stdout.readline())[0]
        with subprocess.Popen(
            [SIMULATOR, address, str(count)], stdout=pipe, env=environment
        ) as job:
            assert job.stdout
            job.stdout.readline()
            front.stdin.write("\n".join([*SURVEY, "all continue\n"]))
            front.stdin.close()
            trees = [json.loads(line) for line in front.stdout if '"event":"tree"' in line]
        usage = os.wait4(front.pid, 0)[2]
    if not trees or f"ranks 0-{count - 2} wait" not in trees[0]["message"]:
        raise Unavailable("the simulated ranks did not all answer")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure(repeats: int) -> Iterator[Row]:
    epoch = times_bare(repeats, both_ways("3.13", "epoch"))
    yield Row("A DataLoader epoch, four workers", "x", epoch, 1.15)
    short = times_bare(repeats, both_ways("3.12", "subprocesses"))
    yield Row("200 short subprocesses", "x", short, 1.2)
    shells = times_bare(repeats, both_ways("3.12", "shells"))
    yield Row("200 empty shells, which carry the agent", "x", shells, 1.2)
    idle = medians(repeats, both_ways("3.12", "idle", "kilobytes"))
    yield Row(
        "Added by a followed process", "MB", {"Sonde": (idle["Sonde"] - idle["bare"]) / 1024}, 10
    )
    yield Row("64 MPI ranks: start, stop, survey and end", "s", {"Sonde": real_ranks(64)})

    output_of(["cmake", "--build", str(ROOT / "build"), "--target", SIMULATOR.name])
    for count in (256, 1024, 4096):
        seconds, megabytes = simulated_ranks(count)
        yield Row(f"Front end's time, {count:,} simulated ranks", "s", {"Sonde": seconds})
        yield Row(f"Front end's memory, {count:,} simulated ranks", "MB", {"Sonde": megabytes})
