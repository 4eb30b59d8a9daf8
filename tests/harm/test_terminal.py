"""Ctrl-C, Ctrl-Z and a lost terminal."""

import os
import signal

import pytest
from awkward import CHILDREN, JOB, named, state_of
from harness import SONDE, Program
from harness.launcher import ends
from troubled import eventually

CONTROL_C, CONTROL_Z = "\x03", "\x1a"


def test_a_pause_reaches_no_child(sonde):
    terminal = sonde.terminal(CHILDREN, "main.py")
    terminal.until_prompt()
    terminal.type("continue\n")
    terminal.wait_for("ready? ")
    for _ in range(2):
        terminal.type(CONTROL_C)
        assert "Paused" in terminal.until_prompt()
        terminal.type("continue\nagain\n")
        terminal.wait_for("ready? ")
    terminal.type("yes\n")
    terminal.wait_for("typed yes on True")
    terminal.wait_for("kept [7000, 7000, 7000, 7000] [0, 0, 0, 0]")
    assert terminal.finish() == 0


SHELL = Program({"main.py": "import os\nos.system('PS1=shell: bash --norc -i')\n"})


def test_control_c_ends_a_job_of_the_programs_own_shell(sonde):
    terminal = sonde.terminal(SHELL, "-x", "continue", "main.py")
    terminal.wait_for("shell:")
    terminal.type("sleep 1000\n")
    eventually(lambda: [pid for pid in named(sonde, "sleep") if state_of(pid) == "S"])
    terminal.type(CONTROL_C)
    terminal.wait_for("shell:")
    terminal.type("echo status $?; exit\n")
    terminal.wait_for("status 130")
    assert terminal.finish() == 0


def running(terminal):
    terminal.wait_for("ready ")
    return int(terminal.wait_for("\r\n"))


def test_after_a_detach_control_c_is_the_programs(sonde):
    terminal = sonde.terminal(JOB, "-b", "@ready", "-x", "detach", "main.py", "SIGINT")
    terminal.wait_for("Detached")
    eventually(lambda: all(state_of(pid) == "S" for pid in named(sonde, "sonde")))
    (program,) = named(sonde, "python3")
    eventually(lambda: state_of(program) == "S")
    terminal.type(CONTROL_C)
    assert terminal.finish() == 3 and terminal.everything.count("got SIGINT") == 1


@pytest.mark.parametrize("options", ["", "--batch", "--batch -b work.c:4"])
def test_control_z_and_fg(sonde, options):
    shell = sonde.terminal(JOB, "bash", "--norc", alone=True, env={"PS1": "shell> "})
    shell.type(f"{SONDE} {options or '-b work.c:4'} main.py\n")
    pid = running(shell)
    shell.type(CONTROL_Z)
    shell.wait_for("Stopped")
    shell.wait_for("shell> ")
    eventually(lambda: state_of(pid) in "Tt")
    shell.type("fg; echo status=$?\n")
    eventually(lambda: state_of(pid) == "S")
    shell.type("21\n")
    shell.wait_for("sum 42")
    shell.type("\x04")
    shell.wait_for("status=5")
    shell.type("exit\n")
    shell.finish()


HANG_UP = Program(
    {
        "main.py": """
            import os, signal, sys, time
            if sys.argv[2] == "handles":
                signal.signal(signal.SIGHUP, lambda *_: sys.argv.append("hung up"))
            print("ready", os.getpid(), flush=True)
            while len(sys.argv) < 4:  # @wait
                time.sleep(0.01)
            open(sys.argv[1], "w").write(f"{sys.argv[3:]} {os.isatty(0)}")
        """
    }
)


@pytest.mark.parametrize("options", [None, ["--batch"], ["-b", "@wait"]], ids=str)
@pytest.mark.parametrize("kind", ["handles", "plain"])
def test_a_lost_terminal(sonde, tmp_path, options, kind):
    words = ["python3"] if options is None else options
    result = tmp_path / "result"
    terminal = sonde.terminal(HANG_UP, *words, "main.py", str(result), kind, alone=options is None)
    pid = running(terminal)
    if options and "-b" in options:
        terminal.until_prompt()
    terminal.child.ptyproc.fileobj.close()
    assert ends(pid)
    terminal.child.wait()
    if kind == "handles":
        assert (result.read_text(), terminal.child.exitstatus) == ("['hung up'] False", 0)
    else:
        assert (result.exists(), terminal.child.signalstatus) == (False, signal.SIGHUP)


def test_a_detached_program_keeps_its_terminal_when_sonde_is_killed(sonde):
    shell = sonde.terminal(HANG_UP, "bash", "--norc", alone=True, env={"PS1": "shell> "})
    shell.type(f"{SONDE} -x detach main.py /dev/stdout handles\n")
    pid = running(shell)
    os.kill(os.tcgetpgrp(shell.child.child_fd), signal.SIGKILL)
    shell.wait_for("Killed")
    os.kill(pid, signal.SIGHUP)
    shell.wait_for("['hung up'] True")
    shell.type("exit\n")
    shell.finish()
