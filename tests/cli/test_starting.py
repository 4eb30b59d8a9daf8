"""What the words after `sonde` mean, and that the program starts as it would alone."""

import json
import signal
import subprocess

import pytest
from harness import Program, exits, stop

REPORT = """
    import json, os, signal, sys
    print(json.dumps({  # @report
        "argv": sys.argv,
        "path": sys.path,
        "name": __name__,
        "prefix": sys.prefix,
        "folder": os.getcwd(),
        "environment": dict(os.environ),
        "input": sys.stdin.read(),
        "ignored": [s for s in range(1, 32) if signal.getsignal(s) == signal.SIG_IGN],
        "blocked": sorted(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
    }))
"""
PROJECT = Program(
    {
        "train.py": REPORT,
        "pkg/__init__.py": "",
        "pkg/__main__.py": "import sys\nprint(sys.argv[1:])  # @module\n",
        "tool": "#!/usr/bin/env python3\nimport sys\nprint(sys.argv[1:])  # @tool\n",
        "wrapper.sh": '#!/bin/sh\npython3 train.py "$@"\necho wrapped\nexit 7\n',
        "replace.sh": '#!/bin/sh\nexec python3 train.py "$@"\n',
        "shims/python3": '#!/usr/bin/env bash\nexec "$REAL_PYTHON" "$@"\n',
        "end.py": "import os, sys\nexec(sys.argv[1])\n",
    }
)
AWKWARD = [
    'a "b" c',
    "",
    "$HOME",
    "*",
    "two\nlines",
    "dé 数据",
    "-b",
    "--batch",
    "--",
    "\\",
    "`id`",
]


def report_of(run):
    return json.loads(run.stdout.splitlines()[0])


@pytest.mark.parametrize("stopping", [[], ["-b", "@report"]], ids=["unstopped", "stopped"])
def test_the_program_sees_what_it_sees_alone(sonde, python, stopping):
    options = {"stdin": "fed\nin", "env": {"ODD": "a=b\n'c'", "LD_PRELOAD": None, "LINES": None}}
    alone = sonde.alone(PROJECT, python, "train.py", *AWKWARD, **options)
    run = sonde.batch(PROJECT, *stopping, "train.py", *AWKWARD, **options)
    assert report_of(alone)["argv"] == ["train.py", *AWKWARD]
    assert report_of(run) == report_of(alone)
    assert (len(run.stops), run.status, run.stderr) == (len(stopping) // 2, 0, "")


@pytest.mark.parametrize(
    ("words", "mark"),
    [
        (["train.py"], "@report"),
        (["--", "train.py"], "@report"),
        (["python3", "train.py"], "@report"),
        (["python3", "-I", "-S", "train.py"], "@report"),
        (["env", "A=1", "python3", "train.py"], "@report"),
        (["./replace.sh"], "@report"),
        (["-m", "pkg"], "@module"),
        (["-mpkg"], "@module"),
        (["pkg"], "@module"),
        (["./tool"], "@tool"),
        (["-c", "import train"], "@report"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_each_way_to_name_a_program(sonde, words, mark):
    run = sonde.batch(PROJECT, "-b", mark, *words, "--lr", "3", commands=["p sys.argv[1:]"])
    assert [each["frames"][0]["line"] for each in run.stops] == [PROJECT.line(mark)], run
    assert (run.values, run.status) == (["['--lr', '3']"], 0)


def test_run_may_be_spelled_out(sonde):
    done = sonde.plain(PROJECT, "run", "--batch", "-m", "pkg", "run")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "['run']")


def test_python_under_a_wrapper_script(sonde):
    run = sonde.batch(PROJECT, "-b", "@report", "./wrapper.sh", "x y", commands=["p sys.argv"])
    assert (run.values, run.status) == (["['train.py', 'x y']"], 7), run
    assert run.stdout.endswith("wrapped\n")


@pytest.mark.parametrize("words", [["train.py"], ["./replace.sh"], ["./wrapper.sh"]], ids=str)
def test_with_no_breakpoint_it_stops_on_the_first_line(sonde, words):
    sonde.start(PROJECT, *words).check(stop("python <module> train.py:1", reason="entry"))


def test_a_module_stops_on_its_own_first_line(sonde, python):
    sonde.start(PROJECT, "-m", "pkg").check(
        stop("pkg/__main__.py:1", reason="entry"), ("continue", exits(0))
    )


@pytest.mark.parametrize("chosen_by", ["activation", "option", "folder", "program"])
def test_a_virtual_environment_is_used_and_left_as_it_was(sonde, tmp_path, chosen_by):
    venv = tmp_path / "my venv"
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", venv], check=True)
    before = sorted(venv.rglob("*"))
    words = {
        "activation": [],
        "option": ["--python", venv / "bin/python"],
        "folder": ["--python", venv],
        "program": [venv / "bin/python3"],
    }[chosen_by]
    env = {"VIRTUAL_ENV": venv} if chosen_by == "activation" else {}
    run = sonde.batch(PROJECT, "-b", "@report", *words, "train.py", env=env)
    assert (len(run.stops), report_of(run)["prefix"]) == (1, str(venv)), run
    assert sorted(venv.rglob("*")) == before


def test_an_interpreter_behind_a_shim(sonde, python):
    shim = PROJECT.folder / "shims/python3"
    run = sonde.start(PROJECT, "--python", shim, "train.py", env={"REAL_PYTHON": python})
    run.check(stop("train.py:1", reason="entry"), ("next", "@report"))
    assert run.value("sys.executable") == repr(python)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("pass", 0),
        ("sys.exit(3)", 3),
        ("os._exit(255)", 255),
        ("1 / 0", 1),
        ("os.kill(os.getpid(), 15)", 128 + signal.SIGTERM),
        ("os.kill(os.getpid(), 9)", 128 + signal.SIGKILL),
        ("os.abort()", 128 + signal.SIGABRT),
    ],
)
@pytest.mark.parametrize("stopping", [[], ["-b", "end.py:2"]], ids=["unstopped", "stopped"])
def test_the_exit_status_is_the_programs(sonde, stopping, ending, status):
    run = sonde.batch(PROJECT, *stopping, "end.py", ending)
    assert (run.status, run.events[-1]["event"], run.events[-1]["code"]) == (status, "exit", status)


def test_a_program_that_is_not_python(sonde):
    run = sonde.batch(PROJECT, "sh", "-c", "cat; exit 4", stdin="through")
    assert (run.stdout, run.status, run.stops) == ("through", 4, [])


def test_a_launch_json_gives_the_request(sonde, tmp_path):
    entry = {
        "name": "Train",
        "type": "debugpy",
        "request": "launch",
        "program": str(PROJECT.folder / "train.py"),
        "args": ["--lr", "3"],
        "env": {"MODE": "fast"},
        "cwd": str(tmp_path),
    }
    config = tmp_path / "launch.json"
    config.write_text(json.dumps({"configurations": [entry, {**entry, "name": "Other"}]}))
    run = sonde.batch(PROJECT, "-b", "@report", "--config", f"{config}:Train")
    report = report_of(run)
    assert (len(run.stops), report["argv"][1:]) == (1, ["--lr", "3"])
    assert (report["environment"]["MODE"], report["folder"]) == ("fast", str(tmp_path))
