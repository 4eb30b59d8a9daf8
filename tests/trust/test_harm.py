"""Attaching again and again, and killing the program or its editor at random moments."""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from busy_program import BUSY, Busy
from dap_client import Editor
from harness import SONDE, Program, library
from harness.launcher import ends
from troubled import eventually, subcommand

VISITS = [
    ["break @mix", "continue", "print total + 1", "next", "finish"],
    ["break @churn", "continue", "next", "print count", "step"],
    ["break mix if i == 7", "break churn", "continue", "continue", "backtrace"],
    ["break @churn", "continue", "watch calls", "delete 1", "continue", "py len(rounds) + 1"],
    ["break @loop", "continue", "step", "delete", "continue &", "interrupt"],
]
TWO_KINDS = pytest.mark.parametrize("python", ["debian", "torch"], indirect=True)


def mapped_code(pid):
    """What the process runs of the library that gets the breakpoints, and what its file has."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        if "r-xp" in line and line.endswith("libchurn.so"):
            span, _, offset, *_, path = line.split()
            start, end = (int(each, 16) for each in span.split("-"))
            with open(f"/proc/{pid}/mem", "rb", 0) as memory:
                mapped = os.pread(memory.fileno(), end - start, start)
            return mapped, Path(path).read_bytes()[int(offset, 16) :][: end - start]
    raise AssertionError("the library is not loaded")


@TWO_KINDS
def test_cycles_of_attach_break_and_detach(sonde, python, trial):
    choose = random.Random(trial.seed)
    left = trial.size(short=5, full=500)
    while left > 0:
        # The first attach differs, since it brings the agent.
        with Busy(sonde) as program:
            for cycle in range(min(left, 100)):
                visit = VISITS[cycle % len(VISITS)]
                script = visit[: choose.randint(min(3, len(visit)), len(visit))] + ["detach"]
                run = subcommand(sonde, "attach", program.pid)
                run.finish("".join(BUSY.expand(command) + "\n" for command in script))
                reasons = {stop["reason"] for stop in run.stops}
                assert run.status == 0 and not run.errors and "breakpoint" in reasons, repr(run)
                program.check_unharmed()
                mapped, in_file = mapped_code(program.pid)
                assert mapped == in_file
                sonde.close_runs()
                trial.tally["cycles"] += 1
                left -= 1
            program.check_end()


def gdbs_of(sonde):
    return [pid for pid, words in sonde.processes().items() if b"--interpreter=mi3" in words]


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def random_script(choose):
    visits = [[*choose.choice(VISITS[:3] + VISITS[4:]), "delete"] for _ in range(200)]
    if choose.random() < 0.3:
        visits[0] = [*VISITS[3], "delete"]
    return [BUSY.expand(command) for visit in visits for command in visit]


def kill_in_a_batch(sonde, choose, program, tally):
    script = [word for command in random_script(choose) for word in ("-x", command)]
    if program:
        run = subcommand(sonde, "attach", "--batch", *script, program.pid)
    else:
        run = sonde.start(BUSY, "--batch", *script, "-b", "@loop", "-x", "delete", "main.py")
    # Commands go on while this waits, so the kill falls in the middle of one.
    events = choose.randrange(12)
    run.wait_until(lambda: len(run.events) >= events and gdbs_of(sonde) if events else True)
    time.sleep(choose.random() * choose.choice([0.005, 0.05, 0.2]))
    kill(eventually(lambda: [p for p, w in sonde.processes().items() if w[1:] == [b"main.py"]]))
    run.wait_until(lambda: run.status is not None)
    # gdb can crash when its program is killed in the middle of a command.
    took_gdb_along = run.status == 125 and run.stops
    assert run.status == 128 + signal.SIGKILL or not run.stops or took_gdb_along, repr(run)
    if took_gdb_along:
        tally["where gdb ended too"] += 1
        assert "gdb ended unexpectedly" in run.stderr + "".join(run.errors), repr(run)[-3000:]


def hang_up_as_an_editor(sonde, choose, program):
    pipe = subprocess.PIPE
    adapter = sonde.spawn(BUSY, SONDE, "dap", stdin=pipe, stdout=pipe)
    try:
        editor = Editor(adapter.stdout, adapter.stdin, BUSY)
        editor.configure(**{"request": "attach", "processId": program.pid} if program else {})
        editor.break_at(choose.choice(["@mix", "@churn"]))
        editor.send("configurationDone")
        for _ in range(choose.randrange(4)):
            thread = editor.event("stopped")["threadId"]
            editor.send(choose.choice(["continue", "next", "stepIn"]), threadId=thread)
        time.sleep(choose.random() * choose.choice([0.005, 0.05, 0.2]))
    finally:
        adapter.stdin.close()
        adapter.stdout.close()
    assert ends(adapter.pid), "the adapter stays"
    adapter.wait()


@pytest.mark.parametrize("start", ["launch", "attach"])
@pytest.mark.parametrize("victim", ["editor", "program"])
def test_kills(sonde, start, victim, trial):
    for seed in trial.seeds(short=1, full=50):
        choose = random.Random(seed)
        with Busy(sonde) if start == "attach" else contextlib.nullcontext() as program:
            if victim == "editor":
                hang_up_as_an_editor(sonde, choose, program)
            else:
                kill_in_a_batch(sonde, choose, program, trial.tally)
            survivor = program.pid if program and victim != "program" else None
            strays = {p: w for p, w in sonde.processes().items() if p != survivor and not ends(p)}
            assert not strays, f"seed {seed}"
            if survivor:
                program.check_end()
        sonde.close_runs()
        trial.tally["kills"] += 1


AT_REST = {
    "looking": [],
    "python": ["break @mix", "continue", "next"],
    "native": ["break @churn", "continue", "next", "stepi"],
    "watching": ["break @churn", "continue", "watch calls", "delete 1", "continue"],
    "running": ["break @unreached", "break @mix if i < 0", "continue &"],
}


@pytest.mark.parametrize("state", AT_REST)
def test_an_attached_program_outlives_a_gdb_that_is_killed_between_commands(sonde, state):
    with Busy(sonde) as program:
        run = subcommand(sonde, "attach", program.pid)
        run.until_prompt()
        for command in AT_REST[state]:
            run.send(BUSY.expand(command))
        kill(gdbs_of(sonde))
        run.wait_until(lambda: run.status is not None)
        assert run.status == 125 and "gdb ended unexpectedly" in run.errors[-1]
        program.check_end()


@pytest.mark.parametrize("command", ["", "py len(rounds) + 1", "break mix", "next", "backtrace"])
def test_the_death_of_a_stopped_program_is_reported(sonde, command):
    with Busy(sonde) as program:
        run = subcommand(sonde, "attach", "-b", BUSY.expand("@churn"), program.pid)
        run.send("continue")
        program.process.kill()
        run.type(command and command + "\n")
        assert run.wait_for("exit")["signal"] == "SIGKILL"
        assert len(run.stops) == 2


BLOCKS_TRAPS = Program(
    {
        "main.py": """
            import ctypes, signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTRAP])
            ctypes.CDLL("./libleaf.so").leaf()
            pass  # @after
        """,
        "leaf.c": "void leaf(void) {}  // @leaf",
    },
    library("leaf.c"),
)


def test_a_python_stop_has_a_handler_for_its_trap(sonde):
    """gdb may leave on the way to it, and a breakpoint in such a thread resets the handler."""
    run = sonde.start(BLOCKS_TRAPS, "-b", "leaf", "-b", "@after", "main.py")
    run.check("@leaf", ("continue", "@after"))
    status = Path(f"/proc/{run.stops[-1]['pid']}/status").read_text()
    assert int(status.split("SigCgt:")[1].split()[0], 16) >> (signal.SIGTRAP - 1) & 1
