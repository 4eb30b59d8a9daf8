"""An awkward program, alone and under each way of using Sonde, with kills at random moments."""

import contextlib
import os
import random
import select
import signal
import time
from pathlib import Path

import pytest
from awkward import CALLS, Job, named
from busy_program import BUSY
from harness import SONDE, Program, library
from harness.debugger import PATIENCE
from harness.launcher import ends
from troubled import dump, eventually, subcommand

# Nine threads wait in fragile system calls, two compute, and a child compresses a file.
AWKWARD = Program(
    {
        "main.py": """
            import ctypes, gzip, runpy, signal, subprocess, sys, threading, time
            churn = ctypes.CDLL("./libchurn.so", use_errno=True).churn
            churn.restype = ctypes.c_double

            def mix(total, i):
                total = (total * 31 + i) % 1000003  # @mix
                return total

            def interpret():
                total = 0
                for i in range(300):
                    total = mix(total, i)  # @loop
                return total

            def compute():
                return churn(20000), ctypes.get_errno()

            def repeat(work):
                last_rounds = 3
                while last_rounds:
                    outcomes.add(str(work()))
                    last_rounds -= ending
                    time.sleep(0.002)

            ending, outcomes, signals = False, set(), []
            for name in "INT HUP TERM USR1 CONT".split():
                signal.signal(getattr(signal, "SIG" + name), lambda got, _: signals.append(got))
            with open(sys.argv[1], "wb") as file:
                child = subprocess.Popen(["gzip"], stdin=subprocess.PIPE, stdout=file)
            child.stdin.write(b"result\\n" * 1000), child.stdin.flush()
            workers = [threading.Thread(target=repeat, args=[f]) for f in (interpret, compute)]
            for worker in workers:
                worker.start()
            runpy.run_path("calls.py")
            ending = True
            for worker in workers:
                worker.join()
            ctypes.CDLL("libresolv.so.2")  # gdb has a breakpoint in the loader
            child.communicate()
            print(sorted(outcomes), signals, child.returncode, len(gzip.open(sys.argv[1]).read()))
            sys.exit(7)
        """,
        "calls.py": CALLS.files["main.py"],
        "calls.c": CALLS.files["calls.c"],
        "churn.c": BUSY.files["churn.c"],
    },
    library("calls.c"),
    library("churn.c"),
)
VISITS = [
    ["break @mix", "continue", "print total + 1", "next", "finish"],
    ["break @churn", "continue", "next", "print count", "step", "stepi"],
    ["break fold if i == 7", "continue", "print fold(sum, 3)", "up", "delete", "finish"],
    ["break @churn", "continue", "watch calls", "continue", "py len(outcomes) + 1"],
    ["break @loop", "continue", "step", "delete", "continue &", "interrupt", "backtrace"],
]


def script(choose, visits):
    commands = [each for _ in range(visits) for each in [*choose.choice(VISITS), "delete"]]
    return [word for command in commands for word in ("-x", AWKWARD.expand(command))]


def start(sonde, *words):
    return Job(sonde, AWKWARD, *words, "main.py", sonde.scratch / "log.gz")


def launch(sonde, *words):
    first = ["-b", AWKWARD.expand("@ready"), "-x", "next", "-x", "delete"]
    return start(sonde, SONDE, "--batch", "--output", sonde.scratch / "said", *first, *words)


def states(sonde):
    return {
        (pid, words[0]): [
            (task / "wchan").read_text() for task in Path(f"/proc/{pid}/task").iterdir()
        ]
        for pid, words in sonde.processes().items()
    }


def outcome(sonde, job):
    job.process.stdin.close()
    assert select.select([job.process.stdout], [], [], PATIENCE)[0], f"silent: {states(sonde)}"
    return job.finish()


@pytest.fixture
def bare(sonde):
    with start(sonde, "python3") as job:
        output, status = outcome(sonde, job)
    assert output.endswith("[] 0 7000\n") and status == 7
    return output, status


@pytest.mark.parametrize("way", ["batch", "stops and steps", "attach", "dump", "hang-after"])
def test_each_way_of_using_sonde(sonde, bare, way, trial):
    for seed in trial.seeds(short=1, full=20):
        commands = script(random.Random(seed), visits=5)
        words = {"stops and steps": commands, "hang-after": ["--hang-after", "600"], "batch": []}
        with launch(sonde, *words[way]) if way in words else start(sonde, "python3") as job:
            if way == "attach":
                assert subcommand(sonde, "attach", "--batch", *commands, job.pid).finish() == 0
            for _ in range(3 if way in ("dump", "batch") else 0):
                dump(sonde, job.pid)
            if way == "stops and steps":
                said, last = sonde.scratch / "said", commands.count("delete") + 1
                eventually(lambda s=said, n=last: s.read_text().count("(sonde) delete") == n)
            assert outcome(sonde, job) == bare, f"seed {seed}"
        sonde.close_runs()
        trial.tally["runs"] += 1


@pytest.mark.parametrize("way", ["launch", "attach"])
@pytest.mark.parametrize("victim", ["gdb", "debugger", "all of sonde", "sonde and gdb"])
def test_kills_at_random_moments(sonde, bare, way, victim, trial):
    for seed in trial.seeds(short=2, full=125):
        choose = random.Random(f"{way} {victim} {seed}")
        commands = script(choose, visits=200)
        with launch(sonde, *commands) if way == "launch" else start(sonde, "python3") as job:
            if way == "attach":
                words = ["--batch", "--output", sonde.scratch / "said", *commands, job.pid]
                attached = sonde.spawn(AWKWARD, SONDE, "attach", *words)
                eventually(lambda: named(sonde, "ptrace-guard"))
            sondes, gdbs = named(sonde, "sonde"), named(sonde, "gdb")
            victims = {
                "gdb": gdbs,
                "debugger": [pid for pid in sondes if pid != job.process.pid],
                "all of sonde": sondes,
                "sonde and gdb": sondes + gdbs,
            }[victim]
            # Commands go on while this waits, so the kill falls in the middle of one.
            time.sleep(choose.random() * choose.choice([0.1, 0.3, 0.6]))
            for pid in victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if way == "attach":
                said = (sonde.scratch / "said").read_text
                assert attached.wait(PATIENCE) in (125, -signal.SIGKILL), said()[-2000:]
            output, status = outcome(sonde, job)
            expected = -signal.SIGKILL if job.process.pid in victims else bare[1]
            assert (output, status) == (bare[0], expected), f"seed {seed}"
        assert all(map(ends, sonde.processes())), f"seed {seed}"
        sonde.close_runs()
        trial.tally["kills"] += 1
