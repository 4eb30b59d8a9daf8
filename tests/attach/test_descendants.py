"""An attach takes the Python processes that are already below its process."""

import contextlib
import os
import re
import signal
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import Program, stop
from harness.debugger import PATIENCE
from troubled import subcommand

FAMILY = Program(
    {
        "main.py": """
            import os, subprocess, sys

            def serve(role):
                os.write(1, b"%s %d\\n" % (role.encode(), os.getpid()))
                for line in open(f"{sys.argv[1]}/{role}"):
                    os.write(1, b"%d\\n" % (2 * int(line)))  # @answer

            if "RANK" in os.environ:
                serve("rank")
            elif os.fork() == 0:
                serve("worker")
            else:
                script = 'RANK=3 WORLD_SIZE=4 "$@"; true'
                shell = subprocess.Popen(["sh", "-c", script, "sh", sys.executable, *sys.argv])
                os.wait(), os.wait()
        """
    }
)


@pytest.fixture
def family(sonde, tmp_path):
    for role in ("worker", "rank"):
        os.mkfifo(tmp_path / role)
    words = [sonde.python, "main.py", tmp_path]
    with sonde.spawn(FAMILY, *words, stdout=PIPE, text=True) as parent:
        parent.ids = dict(parent.stdout.readline().split() for _ in range(2))
        parent.ask = lambda role, number: (tmp_path / role).write_text(f"{number}\n")
        yield parent
        with contextlib.suppress(ProcessLookupError):
            os.killpg(parent.pid, signal.SIGKILL)


def is_traced(process):
    return "TracerPid:\t0\n" not in Path(f"/proc/{process}/status").read_text()


def test_breakpoints_hold_in_a_forked_worker_and_in_a_rank_behind_a_shell(sonde, family, tmp_path):
    run = subcommand(sonde, "attach", "-b", FAMILY.expand("@answer"), tmp_path)
    assert run.wait_for("stop")["pid"] == family.pid
    run.until_prompt()
    for role, more in (("worker", {}), ("rank", {"rank": 3})):
        family.ask(role, 4)
        run.check(("continue", stop(pid=int(family.ids[role]), **more)))
        run.check(("print line", r"'4\n'"))
    assert run.finish() == 0
    assert (family.stdout.read(), family.wait(PATIENCE)) == ("8\n8\n", 0)


def test_no_children_leaves_them_alone(sonde, family):
    subcommand(sonde, "attach", "--no-children", family.pid).until_prompt()
    assert is_traced(family.pid) and not any(map(is_traced, family.ids.values()))


def test_one_that_cannot_be_attached_is_named(sonde, family):
    subcommand(sonde, "attach", family.ids["worker"]).until_prompt()
    notice = subcommand(sonde, "attach", family.pid).wait_for("notice")["message"]
    assert family.ids["worker"] in notice and "already traced" in notice
    assert is_traced(family.ids["rank"])


def test_the_picker_shows_the_tree(sonde, family, tmp_path):
    rows = re.findall(r"process (\d+) +(\\_)?", sonde.plain(None, "dump", tmp_path).stderr)
    assert rows[0] == (str(family.pid), "")
    assert sorted(rows[1:]) == sorted((each, "\\_") for each in family.ids.values())
