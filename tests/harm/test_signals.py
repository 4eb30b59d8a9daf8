"""Signals, job control and the ends of Sonde's own processes, against the bare run."""

import contextlib
import os
import select
import signal

import pytest
from awkward import JOB, SERVERS, Job, named, state_of
from harness import SONDE, exits
from harness.launcher import ends
from troubled import eventually

QUIET = [SONDE, "--batch", "--output", "/dev/null"]
WAYS = {
    "alone": ["python3"],
    "batch": QUIET,
    "under gdb": [*QUIET, "-b", JOB.expand("@unreached")],
    "detached": [*QUIET, "-b", JOB.expand("@ready"), "-x", "detach"],
}


def to_each(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


SENDERS = {
    "process": lambda sonde, job, number: os.kill(job.process.pid, number),
    "group": lambda sonde, job, number: os.killpg(job.process.pid, number),
    "every process": lambda sonde, job, number: to_each(sonde.processes(), number),
    "pkill": lambda sonde, job, number: to_each(named(sonde, "sonde") or [job.pid], number),
}


@pytest.mark.parametrize("sender", SENDERS)
@pytest.mark.parametrize("way", WAYS)
def test_each_signal_comes_once_and_the_checkpoint_is_written(sonde, way, sender):
    with Job(sonde, JOB, *WAYS[way], "main.py", "SIGTERM") as job:
        for name in ("SIGUSR1", "SIGINT", "SIGHUP", "SIGRTMIN", "SIGTERM"):
            # Python holds back a handler whose signal comes just before a read, until that ends.
            job.await_state("S")
            SENDERS[sender](sonde, job, signal.Signals[name])
            assert job.process.stdout.readline() == f"got {name}\n"
        assert (job.process.wait(), job.process.stdout.read()) == (3, "checkpoint\n")


@pytest.mark.parametrize("sender", ["process", "group"])
@pytest.mark.parametrize("way", ["alone", "batch", "under gdb"])
def test_a_signal_that_ends_the_program_ends_sonde_in_the_same_way(sonde, way, sender):
    with Job(sonde, JOB, *WAYS[way], "main.py", "plain") as job:
        SENDERS[sender](sonde, job, signal.SIGTERM)
        assert job.process.wait() == -signal.SIGTERM


@pytest.mark.parametrize("sender", [*list(SENDERS)[:3], "program"])
@pytest.mark.parametrize("way", ["batch", "under gdb"])
def test_sigstop_suspends_the_job(sonde, way, sender):
    send = SENDERS.get(sender, lambda sonde, job, number: os.kill(job.pid, number))
    with Job(sonde, JOB, *WAYS[way], "main.py") as job:
        send(sonde, job, signal.SIGSTOP)
        job.await_state("Tt")
        job.tell(21)
        # Long enough for Sonde to let it go by mistake.
        assert state_of(job.pid) in "Tt" and not select.select([job.process.stdout], [], [], 0.3)[0]
        send(sonde, job, signal.SIGCONT)
        assert job.finish() == ("sum 42\n", 5)


@pytest.mark.parametrize("victim", ["supervisor", "debugger", "all of sonde", "gdb"])
@pytest.mark.parametrize("way", ["under gdb", "detached"])
def test_the_program_outlives_sonde(sonde, way, victim):
    script = ["-b", JOB.expand("@work") + " if n < 0"] if way == "under gdb" else []
    with Job(sonde, JOB, *WAYS[way], *script, "main.py") as job:
        victims = {
            "supervisor": [job.process.pid],
            "debugger": set(named(sonde, "sonde")) - {job.process.pid},
            "all of sonde": named(sonde, "sonde"),
            "gdb": named(sonde, "gdb"),
        }[victim]
        to_each(victims, signal.SIGKILL)
        assert all(map(ends, victims))
        job.tell(21)
        status = 5 if victim in ("debugger", "gdb") else -signal.SIGKILL
        assert job.finish() == ("sum 42\n", status)


def test_ending_sonde_after_a_detach_leaves_the_program(sonde, tmp_path):
    said = tmp_path / "said"
    with Job(sonde, JOB, *WAYS["detached"], "--output", said, "main.py", "plain") as job:
        eventually(lambda: "Detached" in said.read_text())
        eventually(lambda: all(state_of(pid) == "S" for pid in named(sonde, "sonde")))
        job.process.terminate()
        assert job.process.wait() == -signal.SIGTERM
        job.tell(21)
        assert job.finish()[0] == "sum 42\n"


def test_a_stopped_program_gets_to_write_its_checkpoint(sonde):
    run = sonde.start(JOB, "-b", "@ready", "main.py", "SIGTERM").check("@ready")
    run.process.terminate()
    assert run.wait_for("exit")["code"] == 3
    assert run.finish() == 3 and "checkpoint" in run.stdout


def test_restart_and_quit_end_every_descendant(sonde):
    run = sonde.start(SERVERS, "-b", "@started", "main.py").check("@started")
    first = eventually(lambda: len(found := named(sonde, "sleep")) == 2 and found)
    run.check(("restart", "@started"))
    assert all(map(ends, first))
    second = eventually(lambda: len(found := named(sonde, "sleep")) == 2 and found)
    run.check(("quit", exits(0)))
    assert all(map(ends, second))


def test_a_server_outlives_a_program_that_ends_by_itself(sonde):
    sonde.batch(SERVERS, "main.py")
    servers = eventually(lambda: len(found := named(sonde, "sleep")) == 2 and found)
    to_each(servers, signal.SIGKILL)
