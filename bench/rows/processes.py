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
from bench.side_by_side import times_bare
from bench.table import Row, Unavailable, medians

SCRIPT = PROGRAMS / "many_processes.py"
SIMULATOR = ROOT / "build/tests/simulated_ranks"
SURVEY = ["all wait", "all print number", "all bt"]


def idle_kilobytes(tool: str) -> float:
    debugger = [SONDE, "--batch", "-b", str(marked(SCRIPT, "never"))] if tool == "Sonde" else []
    return reported(output_of([*debugger, python("3.12"), str(SCRIPT), "idle"]), "kilobytes")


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
    for title, version, work, target in (
        ("A DataLoader epoch, four workers", "3.13", "epoch", 1.15),
        ("Short subprocesses", "3.12", "subprocesses", 1.2),
        ("Empty shells, which carry the agent", "3.12", "shells", 1.2),
    ):
        program = [python(version), str(SCRIPT), work]
        times = times_bare("Sonde", program, marked(SCRIPT, "never"), pairs=repeats, target=target)
        yield Row(title, "x", {"Sonde": times}, target)
    idle = medians(repeats, {tool: partial(idle_kilobytes, tool) for tool in ("bare", "Sonde")})
    yield Row(
        "Added by a followed process", "MB", {"Sonde": (idle["Sonde"] - idle["bare"]) / 1024}, 10
    )
    yield Row("64 MPI ranks: start, stop, survey and end", "s", {"Sonde": real_ranks(64)})

    output_of(["cmake", "--build", str(ROOT / "build"), "--target", SIMULATOR.name])
    for count in (256, 1024, 4096):
        seconds, megabytes = simulated_ranks(count)
        yield Row(f"Front end's time, {count:,} simulated ranks", "s", {"Sonde": seconds})
        yield Row(f"Front end's memory, {count:,} simulated ranks", "MB", {"Sonde": megabytes})
