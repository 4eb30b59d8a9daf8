"""CPython's own regression tests, bare and under Sonde."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import SONDE, Program
from harness.pythons import ENVIRONMENTS, pythons_since

RUNNER = Program(
    {"regression.py": (Path(__file__).parent / "programs/run_regression_test.py").read_text()}
)
# ./dev trust unpacks them here. Those of 3.11 are a package of the system's.
TESTS_OF_3_13 = ENVIRONMENTS.parent / "python-tests"
LONGEST_MODULE_SECONDS = 1800

QUICK = ["generators", "sys_settrace", "sys_setprofile", "threadsignals"]
OTHERS = [
    *["signal", "faulthandler", "threading", "thread", "threading_local", "subprocess", "fork1"],
    *["coroutines", "asyncgen", "yield_from", "asyncio", "bdb", "trace", "cprofile"],
    *["gc", "weakref", "finalization", "frame", "audit"],
]
CASES = [("debian", module) for module in QUICK]
if os.environ.get("SONDE_TRUST_PERCENT"):
    CASES += [("debian", module) for module in OTHERS]
    CASES += [("torch", module) for module in [*QUICK, *OTHERS, "monitoring"]]


def outcomes(sonde, module, folder, *debugger):
    folder.mkdir()
    words = [
        *debugger,
        sonde.python,
        RUNNER.build() / "regression.py",
        f"test_{module}",
        "outcomes",
    ]
    is_debians = sonde.python == "/usr/bin/python3"
    options = {"cwd": folder, "env": {"PYTHONPATH": None if is_debians else TESTS_OF_3_13}}
    with (
        open(folder / "log", "w") as log,
        sonde.spawn(
            RUNNER, *words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
        ) as run,
    ):
        try:
            assert run.wait(LONGEST_MODULE_SECONDS) == 0, (folder / "log").read_text()[-3000:]
        finally:
            run.kill()
    return json.loads((folder / "outcomes").read_text())


@pytest.mark.parametrize(("python", "module"), CASES, indirect=["python"])
def test_results_are_as_without_sonde(sonde, python, module, trial, tmp_path):
    bare = outcomes(sonde, module, tmp_path / "bare")
    assert any(outcome == "passed" for outcome, _ in bare.values()), bare
    # The first stop brings gdb. A child that crashes on purpose uses up a `continue`.
    debugger = [SONDE, "--batch", "--output", tmp_path / "sonde.txt"]
    # These tests demand that no other tool uses sys.monitoring, as a Python breakpoint does.
    if module != "monitoring":
        debugger += ["-b", RUNNER.expand("@start"), "-b", RUNNER.expand("@never"), "-x", "delete 1"]
    debugged = outcomes(sonde, module, tmp_path / "debugged", *debugger, *["-x", "continue"] * 500)
    assert bare.keys() == debugged.keys()
    different = [name for name in bare if bare[name][0] != debugged[name][0]]
    trial.tally.update(f"{outcome} bare" for outcome, _ in bare.values())
    trial.tally["different"] = len(different)
    assert not different, "\n".join(f"{n}: {bare[n]}\n{debugged[n][1]}" for n in different)


HOOKS = Program(
    {
        "main.py": """
            import sys, threading
            print(sys.breakpointhook.__module__, threading.excepthook.__module__)  # @print
        """
    }
)


@pytest.mark.parametrize("python", pythons_since(3, 8), indirect=True)
def test_development_mode_and_the_names_of_hooks(sonde, python):
    """Development mode changes Python's allocator after the agent has come."""
    bare = sonde.alone(HOOKS, python, "-X", "dev", "main.py")
    run = sonde.batch(HOOKS, "-b", "@print", python, "-X", "dev", "main.py")
    assert (run.status, run.stdout, run.stderr) == (0, bare.stdout, "")
