"""Takes the lesson as a learner does, typing what the page says."""

import contextlib
import re
from pathlib import Path

from harness import ROOT, Program
from troubled import eventually

PAGE = (ROOT / "docs/tutorial.md").read_text()
NOTHING = Program({"empty": ""})


def to_type(section):
    (text,) = [part for part in PAGE.split("\n## ") if part.startswith(section)]
    return [line.strip().split("  ")[0] for line in re.findall(r"^    \w.*", text, re.M)]


def take(terminal, section):
    """Returns the answers by command. The last command ends the program."""
    terminal.wait_for("q ends the tutorial: ")
    terminal.type("\n")
    terminal.until_prompt()
    *commands, last = to_type(section)
    answers = {}
    for command in commands:
        if section == "A hang" and command == "continue":
            terminal.type("continue\n")
            terminal.wait_for("Depositing 7")
            eventually(lambda: hangs(terminal.launcher))
            terminal.type("\x03")
            terminal.until_prompt()
        else:
            answers[command] = terminal.send(command)
    terminal.type(last + "\n")
    return answers


def hangs(sonde):
    """Whether the program has two threads, and both sleep in futex."""
    for pid, words in sonde.processes().items():
        if words[-1:] == [b"hang"] and b"python" in words[0].rsplit(b"/")[-1]:
            # An earlier thread may be ending just now.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                calls = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/syscall")]
                return [call.split()[0] for call in calls] == ["202"] * 2
    return False


def test_the_lesson_finds_its_bugs(sonde, tmp_path):
    terminal = sonde.terminal(NOTHING, "tutorial", cwd=tmp_path)
    terminal.launcher = sonde
    terminal.wait_for("q ends the tutorial: ")
    terminal.type("\n")
    terminal.wait_for("6.0, 4.0]")

    blur = take(terminal, "A wrong number")
    assert re.search(r"blur_kernel.*launch_blur.*main\.py:13", blur["backtrace"], re.S)
    assert re.search(r"\bi\b.*= 7\n.*left.*= 6\n.*right.*= 0\n", blur["locals"], re.S)
    assert "6.0" in blur["py list(signal)"]

    assert "Type in turn: step | step | until 18 | " in terminal.everything

    crash = take(terminal, "A crash")
    assert "SIGSEGV" in crash["continue"] and "0x0" in crash["print found"]
    assert "momentun" in crash["print name"]

    hang = take(terminal, "A hang")
    assert re.search(r"> #0 +native +deposit +ops\.cpp:33", hang["backtrace"])
    assert "if (amount < 0) return;" in hang["list deposit"]

    nan = take(terminal, "A NaN in the loss")
    assert re.search(r"thread \(2,0,0\).*entropy\.cu:8.*train\.py:11", nan["origin terms[2]"], re.S)
    assert re.search(r"\bp\b.*= 0\n.*surprise.*= inf\n", nan["locals"], re.S)
    assert "entropy.cu:7" in nan["reverse-next 2"]
    terminal.wait_for("=== Next ===")
    assert terminal.finish() == 0
    # The whole screen scrolls again.
    assert re.findall(r"\x1b\[([\d;]*)r", terminal.everything)[-1] == ""


def test_a_learners_changes_are_kept_and_the_fix_works(sonde, tmp_path):
    source = (ROOT / "tutorial/blur.cu").read_text()
    (tmp_path / "blur.cu").write_text(source.replace("i < n ?", "i < n - 1 ?"))
    run = sonde.plain(None, "tutorial", tmp_path, stdin="\nq\n")
    assert (run.returncode, "6.0, 6.0]" in run.stdout) == (0, True), run


def test_build_alone(sonde, tmp_path):
    run = sonde.plain(None, "tutorial", "--build", tmp_path / "lesson")
    assert run.returncode == 0 and "A wrong number" not in run.stdout
    assert (tmp_path / "lesson/libops.so").exists()


def test_a_folder_that_cannot_be_made(sonde):
    run = sonde.plain(None, "tutorial", ROOT / "LICENSE/lesson")
    assert run.returncode == 2 and "Name another" in run.stderr
