"""Stacks at random moments, beside CPython's own account of the same instant.

A signal that is sent to a frozen thread is taken before its next instruction. So faulthandler,
which shares nothing with Sonde, writes the very stack that Sonde has read.
"""

import contextlib
import ctypes
import difflib
import itertools
import json
import linecache
import os
import random
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import SONDE, Program, library
from harness.debugger import PATIENCE
from troubled import eventually

PAUSED = Program(
    {
        "main.py": (Path(__file__).parent / "programs/paused.py").read_text(),
        "bounce.c": """
            #include <signal.h>
            #include <unistd.h>
            static int pipe_fd;
            static void mark_end(int number) { (void)!write(pipe_fd, "\\f", 1); }
            void mark_end_on(int number, int fd) {
              pipe_fd = fd;
              signal(number, mark_end);
            }
            int bounce(int (*callback)(int), int argument) {
              return callback(argument) + 1;
            }
        """,
    },
    library("bounce.c", flags="-g -O2"),
)
ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1, "MKL_NUM_THREADS": 1}
FRAME = re.compile(r'File "(.*)", line (\S+) in (.*)')
tgkill = ctypes.CDLL(None).tgkill


class Witness:
    """The pipe to which CPython writes a thread's stack."""

    def __init__(self, path):
        self.path = path
        os.mkfifo(path)
        self.pipe = os.open(path, os.O_RDWR)

    def ask(self, pid, thread):
        assert tgkill(pid, thread, signal.SIGUSR1) == 0

    def drain(self):
        while select.select([self.pipe], [], [], 0)[0]:
            os.read(self.pipe, 1 << 16)

    def answer(self, *ended):
        """None if a descriptor says that the program has ended first."""
        text = ""
        while not text.endswith("\f"):
            ready = select.select([self.pipe, *ended], [], [], PATIENCE)[0]
            assert ready, f"it stopped after: {text}"
            if self.pipe not in ready:
                return None
            text += os.read(self.pipe, 1 << 16).decode()
        return text


def brief(file, line, function):
    # NumPy renames these, and leaves their qualified names as they were.
    name = "" if file.startswith("<__array_function__") else function.split(".")[-1]
    return os.path.basename(file), name, str(line)


def has_not_started(file, line, function):
    """Tracebacks leave out such a frame, as Sonde does, but faulthandler shows it."""
    text = linecache.getline(file, int(line)) if line.isdigit() else ""
    return not text or function == "<genexpr>" or re.search(r"\b(def|lambda|for)\b|^\s*@", text)


def fault_in(frames, answer, tally):
    seen = [brief(f["file"], f["line"], f["function"]) for f in frames if f["kind"] == "python"]
    # A specialised call of a class leaves a frame with this file, which no traceback shows.
    truth = [brief(*frame) for frame in FRAME.findall(answer) if frame[0] != "__init__"]
    if not FRAME.search(answer):
        return fault_without_witness(frames, tally)
    is_cut = "<invalid frame>" in answer
    # The length of a list that is cut short says nothing.
    starts_elsewhere = truth and seen and truth[0][:2] != seen[0][:2]
    has_one_more = starts_elsewhere if is_cut else len(truth) == len(seen) + 1
    if has_one_more and has_not_started(*FRAME.search(answer).groups()):
        del truth[0]
        tally["in a call that had not begun"] += 1
    if is_cut:
        del seen[len(truth) :]
        tally["that faulthandler gave up on part way"] += 1
    tally["Python frames"] += len(truth)
    if len(seen) != len(truth) or any(
        a[:2] != b[:2] or b[2] not in ("???", a[2]) for a, b in zip(seen, truth, strict=False)
    ):
        return "\n".join(
            difflib.unified_diff(*(list(map(str, each)) for each in (truth, seen)), n=1)
        )
    if doubts := [frame for frame in frames if frame.get("caveat") and frame["kind"] == "python"]:
        return f"frames are in doubt: {doubts}"
    known = {"from_c": "P", "bounce": "C", "through_c": "p"}
    order = "".join(known.get(frame["function"].split(".")[-1], "") for frame in frames)
    if not re.fullmatch("(C?p)?(PCp)*", order):
        return f"C and Python are out of order: {[frame['function'] for frame in frames]}"
    return None


@pytest.fixture
def witness(tmp_path):
    made = Witness(tmp_path / "stacks")
    yield made
    os.close(made.pipe)


WORK = pytest.mark.parametrize(
    ("python", "work", "share"),
    [
        ("py39", "callbacks", 1),
        ("debian", "callbacks", 2),
        ("py312", "callbacks", 1),
        ("py314", "callbacks", 1),
        ("debian", "numpy", 2),
        ("torch", "torch", 3),
    ],
    indirect=["python"],
)


def threads_in(output):
    return [int(each) for each in re.findall(r"thread (\d+)", output)]


def check(count, start_program):
    """`start_program` yields for each look what is wrong, or None. It ends if its program does."""
    verdicts = []
    while left := count - len(verdicts):
        with contextlib.closing(start_program()) as looks:
            verdicts += itertools.islice(looks, left)
    if faults := list(filter(None, verdicts)):
        pytest.fail(f"{len(faults)} are wrong:\n" + "\n".join(faults[:5]), pytrace=False)


def fault_without_witness(frames, tally):
    """A half-made frame can crash faulthandler, or leave it silent. The outer ones are known."""
    tally["that faulthandler could not read"] += 1
    names = [frame["function"] for frame in frames if frame["kind"] == "python"]
    return None if "serve" in names else f"the outer frames are missing: {names}"


@WORK
def test_pauses(sonde, python, work, share, witness, trial):
    choose = random.Random(trial.seed)

    def pauses():
        run = sonde.start(PAUSED, "main.py", work, witness.path, env=ONE_THREAD)
        run.send("continue &")
        run.wait_for_output("ready")
        while True:
            time.sleep(choose.random() / 200)
            (stop,) = [event for event in run.send("interrupt") if event["event"] == "stop"]
            # faulthandler writes for one thread at a time.
            thread = choose.choice([stop["thread"], *threads_in(run.stdout)])
            run.send(f"thread {thread}")
            frames = run.send("backtrace --all")[-1].get("frames")
            assert frames, repr(run)[-3000:]
            witness.ask(stop["pid"], thread)
            run.send("continue &")
            run.forget()
            trial.tally["pauses"] += 1
            crashed = any(event["event"] == "stop" for event in run.events)
            answer = None if crashed else witness.answer(run._fifo)
            if answer is None:
                witness.drain()
                sonde.close_runs()
                yield fault_without_witness(frames, trial.tally)
                return
            yield fault_in(frames, answer, trial.tally)

    check(trial.size(short=20, full=1000 * share), pauses)


def is_frozen(pid):
    statuses = Path(f"/proc/{pid}").glob("task/*/status")
    return all("\nState:\tT" in each.read_text() for each in statuses)


def dump_until_it_ends(sonde, program, witness, choose, tally):
    threads = threads_in("".join(program.stdout.readline() for _ in range(3)))
    while True:
        time.sleep(choose.random() / 200)
        program.send_signal(signal.SIGSTOP)
        eventually(lambda: is_frozen(program.pid))
        dumped = sonde.plain(PAUSED, "dump", "--json", "--all", program.pid)
        stacks = [each for each in json.loads(dumped.stdout)["threads"] if each["id"] in threads]
        thread = choose.choice([each for each in stacks if each["gil"] == "holds"] or stacks)
        witness.ask(program.pid, thread["id"])
        program.send_signal(signal.SIGCONT)
        tally["dumps"] += 1
        answer = witness.answer(program.stdout)
        if answer is None:
            yield fault_without_witness(thread["frames"], tally)
            return
        yield fault_in(thread["frames"], answer, tally)


@WORK
def test_dumps(sonde, python, work, share, witness, trial):
    """A pause lets the interpreter finish its bytecode. A dump takes any instruction."""
    if work == "torch" and not trial.percent:
        work = "callbacks"  # importing PyTorch once is enough for CI
    words = (python, "main.py", work, witness.path)
    choose = random.Random(trial.seed)

    def dumps():
        options = {"env": ONE_THREAD, "stdout": subprocess.PIPE, "text": True}
        with sonde.spawn(PAUSED, *words, **options) as program:
            try:
                yield from dump_until_it_ends(sonde, program, witness, choose, trial.tally)
            finally:
                program.kill()

    check(trial.size(short=3, full=300), dumps)


ENTERING = Program(
    {
        "main.py": """
            import os, signal

            def inner(x):
                return x

            def outer():
                print(os.getpid(), file=open(os.environ["PID_FILE"], "w"), flush=True)
                os.kill(os.getpid(), signal.SIGURG)
                sorted([1], key=inner)

            signal.signal(signal.SIGURG, signal.SIG_DFL)
            outer()
        """
    }
)


@pytest.mark.parametrize("python", ["debian", "py312"], indirect=True)
def test_each_instruction_of_an_entry_into_the_interpreter(sonde, python, trial, tmp_path):
    """Its list of frames is half made for a few instructions, which chance would seldom hit."""
    commands = ["handle SIGURG stop", "run", "tbreak *_PyEval_EvalFrameDefault", "continue"]
    steps = 45
    commands += ["stepi", 'shell sonde dump --json "$(cat "$PID_FILE")"'] * steps
    words = ["gdb", "-nx", "-batch", "-readnever", *(f"-ex={each}" for each in commands)]
    done = sonde.alone(
        ENTERING, *words, "--args", python, "main.py", env={"PID_FILE": tmp_path / "pid"}
    )
    dumps = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    stacks = [
        [frame["function"] for frame in dump["threads"][0]["frames"] if frame["kind"] == "python"]
        for dump in dumps
    ]
    assert len(stacks) == steps, done.stderr
    right = (["outer", "<module>"], ["inner", "outer", "<module>"])
    assert not {step: stack for step, stack in enumerate(stacks) if stack not in right}
    trial.tally["instructions"] += steps


LINKING = Program(
    {
        "main.py": """
            import os, signal

            def leaf():
                pass

            def numbers():
                while True:
                    yield leaf()

            def outer(source, number):
                next(source)  # leaves the generator's address where the next frame's link will be
                os.kill(pid, number)
                leaf()
                for _ in source:
                    break

            pid, source = os.getpid(), numbers()
            for number in [0] * 100 + [signal.SIGSTOP]:
                outer(source, int(number))
        """
    }
)


def run_one_instruction(pid):
    """Of a stopped child, which is then left stopped and free for Sonde to trace."""
    single_step, attach, detach = 9, 16, 17
    ptrace = ctypes.CDLL(None).ptrace
    assert ptrace(attach, pid, None, None) == 0
    while os.WSTOPSIG(os.waitpid(pid, 0)[1]) != signal.SIGTRAP:
        assert ptrace(single_step, pid, None, None) == 0
    os.kill(pid, signal.SIGSTOP)
    assert ptrace(detach, pid, None, None) == 0
    while not is_frozen(pid):
        os.sched_yield()


@pytest.mark.parametrize("python", ["debian", "py312"], indirect=True)
def test_each_instruction_of_a_call_and_a_yield(sonde, python, trial):
    """A frame can be listed before its link to its caller is written, or after that is cut."""
    stacks = []
    with sonde.spawn(LINKING, python, "main.py") as program:
        try:
            os.waitpid(program.pid, os.WUNTRACED)
            while stacks[-1:] != ["<module>"]:
                run_one_instruction(program.pid)
                dumped = subprocess.check_output([SONDE, "dump", "--json", str(program.pid)])
                (thread,) = json.loads(dumped)["threads"]
                frames = [each for each in thread["frames"] if each["kind"] == "python"]
                stacks.append(" ".join(each["function"] for each in reversed(frames)))
        finally:
            program.kill()
    in_outer = ["", " leaf", "", " numbers", " numbers leaf", " numbers", ""]
    visited = [stack for stack, _ in itertools.groupby(stacks)]
    assert "A signal has suspended it" in dumped.decode()
    assert visited == [*(f"<module> outer{each}" for each in in_outer), "<module>"]
    trial.tally["instructions"] += len(stacks)
