"""Each mistake gets one clear message, and no text is ever taken for a command."""

import json
import os
import signal

import pytest
from awkward import named
from harness import Program, error, exits, library, ok

PROGRAM = Program(
    {
        "main.py": """
            import ctypes
            print("started", flush=True)  # @first
            ctypes.CDLL("./libwork.so").work(b"\\x1b[31mred\\x1b]0;title\\x07")  # @call
        """,
        "work.c": """
            int work(const char *text) {
              return text[0];  // @work
            }
        """,
        "escapes.py": """
            class Loud:
                def __repr__(self):
                    return "\\x1b[2J\\x9b\\r"

            def f(loud):
                return loud  # \x1b[31m in the source  # @loud

            f.__code__ = f.__code__.replace(co_name="\\x1b[1mf", co_qualname="\\x1b[1mf")
            f(Loud())
        """,
        "broken.py": "def broken(:\n",
        "broken.cu": "__global__ void k() {\n  undeclared = 1;\n}\n",
        "notes/readme.txt": "",
    },
    library("work.c"),
)


@pytest.mark.parametrize(
    ("words", "cause", "remedy"),
    [
        ([], "no program", "sonde train.py"),
        (["--batch"], "no program", "sonde train.py"),
        (["missing.py"], "missing.py does not exist", "working folder"),
        (["no-such-command"], "no-such-command", "PATH"),
        (["notes"], "__main__.py", "Name a script"),
        (["-m"], "-m needs a module", "For example"),
        (["--python", "/no/python", "main.py"], "/no/python", "Give the path"),
        (["--lr", "3", "main.py"], "--lr is not an option", "after its name"),
        (["--bat", "main.py"], "--bat is not an option", "--help"),
        (["-ex", "bt", "main.py"], "-ex is not an option", "--help"),
        (["-b"], "-b needs a value", "LOCATION"),
        (["-b", "", "main.py"], "location", ":"),
        (["-b", "main.py:", "main.py"], "main.py:", ":"),
        (["-b", "main.py:-4", "main.py"], "main.py:-4", ":"),
        (["-b", "12", "main.py"], "12", "FILE:"),
        (["-b", "main.py:2 if", "main.py"], "needs a condition", "For example"),
        (["--device", "tpu", "main.py"], "tpu", "Choose"),
        (["--output", "/no/folder/log", "main.py"], "/no/folder/log", "--output"),
        (["--config", "none.json"], "none.json", "."),
        (["--config", "none.json", "main.py"], "both", "Leave one"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_wrong_call(sonde, words, cause, remedy):
    done = sonde.plain(PROGRAM, *words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done
    assert cause in done.stderr and remedy in done.stderr


def test_a_wrong_call_is_an_event_too(sonde):
    done = sonde.plain(PROGRAM, "--json", "missing.py")
    event = json.loads(done.stdout)
    assert (done.returncode, event["event"]) == (2, "error")
    assert "missing.py" in event["message"]


@pytest.mark.parametrize("words", ["--help", "-h", "help", "run --help", "join -h", "connect -h"])
def test_help(sonde, words):
    done = sonde.plain(PROGRAM, *words.split())
    assert done.returncode == 0 and "--break LOCATION" in done.stdout


def test_no_interpreter(sonde, tmp_path):
    done = sonde.plain(PROGRAM, "main.py", env={"PATH": tmp_path})
    assert done.returncode == 2 and "--python" in done.stderr


def test_no_gdb(sonde, tmp_path):
    words = ["--python", "/usr/bin/python3", "-b", "@work", "main.py"]
    run = sonde.batch(PROGRAM, *words, env={"PATH": tmp_path})
    (message,) = run.errors
    assert "gdb" in message and "install" in message.lower()
    assert run.status in (2, 125)


def test_a_script_that_does_not_compile_fails_as_it_does_alone(sonde):
    alone = sonde.alone(PROGRAM, "python3", "broken.py")
    run = sonde.start(PROGRAM, "broken.py").check(exits(1))
    assert (run.finish(), run.stderr) == (1, alone.stderr)


def test_a_kernel_that_does_not_compile(sonde, tmp_path):
    done = sonde.plain(PROGRAM, "cc", "-c", "broken.cu", "-o", tmp_path / "broken.o")
    assert done.returncode != 0 and not (tmp_path / "broken.o").exists()
    assert "broken.cu:2" in done.stderr and "undeclared" in done.stderr


@pytest.mark.parametrize("mark", ["@call", "@work"])
def test_a_malformed_condition_is_reported_once(sonde, mark):
    run = sonde.batch(PROGRAM, "-b", f"{mark} if 1 +* (", "main.py")
    said = run.errors + [stop.get("description", "") for stop in run.stops]
    assert sum("condition" in text for text in said) == 1, run
    assert run.status in (0, 2)


@pytest.mark.parametrize("then", ["bt", "print text", "next", "continue", "quit"])
def test_gdb_dies(sonde, then):
    run = sonde.start(PROGRAM, "-b", "@work", "main.py").check("@work")
    (gdb,) = named(sonde, "gdb")
    os.kill(gdb, signal.SIGKILL)
    run.type(then + "\n")
    run.wait_until(lambda: run.status is not None)
    if then != "quit":
        assert run.status == 125 and "gdb" in run.errors[-1], run


@pytest.mark.parametrize("mark", ["@first", "@work"])
def test_nothing_is_left_when_sonde_is_killed(sonde, mark):
    run = sonde.start(PROGRAM, "-b", mark, "main.py").check(mark)
    assert len(sonde.processes()) > 1
    run.process.kill()
    assert run.finish() == -signal.SIGKILL


def test_text_is_never_a_command(sonde, tmp_path):
    proof = tmp_path / "proof"
    tails = [
        f"\nshell touch {proof}",
        f"\rshell touch {proof}",
        f'"\n-interpreter-exec console "shell touch {proof}',
        f"$(touch {proof})",
    ]
    commands = [
        command + tail
        for command in ("print 1", "break work", "break work if 1", "watch text", "set text = 0")
        for tail in tails
    ]
    run = sonde.batch(PROGRAM, "-b", "@work", "main.py", commands=[*commands, "print 6 * 7"])
    assert (proof.exists(), run.values[-1], run.status) == (False, "42", 0), run


def test_gdb_may_not_run_the_program(sonde):
    sonde.start(PROGRAM, "-b", "@work", "main.py").check(
        ("gdb continue", error()), ("gdb kill", error()), ("bt", ["@work", "@call"]), ("next", ok)
    )


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize(("script", "name"), [("escapes.py", "loud"), ("main.py", "text")])
def test_the_programs_text_cannot_drive_the_terminal(sonde, form, script, name):
    commands = [
        f"print {name}",
        "locals",
        "bt --all",
        "list",
        "threads",
        "py exec('raise OSError(chr(27))')",
    ]
    mark = "@loud" if name == "loud" else "@work"
    words = [word for command in commands for word in ("-x", command)]
    done = sonde.plain(PROGRAM, "--batch", *form, "-b", mark, *words, script)
    output = done.stdout + done.stderr
    assert "[2J" in output or "[31mred" in output
    assert not set(output) & set("\x1b\x9b\x07")
