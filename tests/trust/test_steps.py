"""Random steps through generated programs, beside the interpreter's own trace of each."""

import json
import random
from pathlib import Path
from typing import NamedTuple

import pytest
from harness import Program
from random_program import random_program

RECORDER = Path(__file__).parent / "programs/record_trace.py"
STEPS_PER_PROGRAM = 100


class Frame(NamedTuple):
    number: int
    function: str
    line: int


class Event(NamedTuple):
    kind: str
    clock: int
    stack: list


def stop_after(trace, start, command, level):
    """Where the manual says that a command ends, as an index into the trace."""
    followed = trace[start].stack[level]
    leaving, left, awaiting = command == "finish", False, False
    for index in range(start + 1, len(trace)):
        kind, _, (frame, *callers) = trace[index]
        if frame.number != followed.number:
            # A comprehension or a lambda is part of its line.
            is_part = frame.line == followed.line and frame.function.endswith(">")
            if command == "step" and kind == "line" and not awaiting and not is_part:
                return index
        elif kind in ("line", "back"):
            if left or (kind == "line" and not leaving and frame.line != followed.line):
                return index
        elif kind == "yield" and left:
            return index  # before 3.11, `yield from` hands a value on with no instruction between
        elif kind in ("await", "resume"):
            awaiting = kind == "await"
        elif kind != "yield" or command == "step" or leaving:
            if not callers:
                break
            # An exception's way out ends on the line that handles it.
            left, leaving = (left or leaving) and kind != "unwind", False
            followed = callers[0]._replace(line=0) if kind == "unwind" else callers[0]
    return None


def walk(sonde, seed, tally):
    program = Program({"main.py": random_program(seed)})
    recorded = sonde.alone(program, sonde.python, RECORDER, "main.py")
    assert recorded.returncode == 0, recorded.stderr
    trace = [
        Event(kind, clock, [Frame(*frame) for frame in stack])
        for kind, clock, stack in json.loads(recorded.stdout)
    ]
    at = next(i for i, event in enumerate(trace) if event.stack[0].line == program.line("@start"))
    run = sonde.start(program, "-b", "@start", "main.py").check("@start")
    run.send("delete")
    choose = random.Random(seed)
    for _ in range(STEPS_PER_PROGRAM):
        depth = len(trace[at].stack)
        command = choose.choices(["step", "next", "finish"], [5, 3 * (depth > 1), depth > 2])[0]
        level = int(command != "step" and depth > 3 and choose.random() < 0.15)
        before = [frame[1:] for frame in trace[at].stack]
        at = stop_after(trace, at, command, level)
        if at is None:
            break
        while level and run.send("up")[0]["frame"]["file"] != program.path("@start"):
            pass
        stops = [event for event in run.send(command) if event["event"] == "stop"]
        seen = [
            (frame["function"].split(".")[-1], frame["line"])
            for stop in stops
            for frame in stop["frames"]
            if frame["file"] == program.path("@start")
        ]
        expected = [frame[1:] for frame in trace[at].stack]
        if seen != expected or run.value("clock") != str(trace[at].clock):
            return (
                f"seed {seed}, {program.folder}: {command} in frame {level} of {before}\n"
                f"  expected {expected} at clock {trace[at].clock}\n  and got  {seen}"
            )
        tally[command] += 1
    run.finish()
    return None


@pytest.mark.parametrize("python", ["py39", "debian", "py312", "torch", "py314"], indirect=True)
def test_steps_agree_with_the_interpreters_trace(sonde, python, trial):
    differences = []
    for seed in trial.seeds(short=1, full=40):
        differences += filter(None, [walk(sonde, seed, trial.tally)])
        trial.tally["programs"] += 1
        sonde.close_runs()
    if differences:
        pytest.fail("\n".join(differences), pytrace=False)
