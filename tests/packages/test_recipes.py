"""Runs each command of docs/recipes.md, and compares its output with what the page shows."""

import re
import shutil
import socket

import pytest
from harness import ROOT

PAGE = (ROOT / "docs/recipes.md").read_text()
BLOCKS = "".join(re.findall(r"^```console\n(.*?)^```", PAGE, re.M | re.S))
# The folder in the prompt, the command, and its output.
COMMANDS = re.findall(r"^([\w/-]*)\$ (.*)\n((?:(?![\w/-]*\$ ).*\n)*)", BLOCKS, re.M)
CUT = "[...]"

# The interpreter for each group of folders.
GROUPS = [
    (("", "sonde-tutorial"), "debian"),
    (("examples/overrun",), "debian"),
    (("examples/cupy",), "cupy"),
    (("examples/data_parallel",), "torch"),
]


def steady(line):
    """A line without what differs between runs: addresses, ids, padding and the order of ranks."""
    line = re.sub(r"0x[0-9a-f]{5,}|(?<=thread )\d+|(?<=hang in rank )\d+|\d+(?= frames)", "N", line)
    line = " ".join(line.split()).removesuffix(".")
    start, now, ranks = line.partition(" Now ")
    return start + now + "; ".join(sorted(ranks.split("; ")))


def status_for(shown):
    endings = {"status is 134": 134, "ended by SIGSEGV": 139, "Stopped in a hang": 124}
    return next((status for words, status in endings.items() if words in shown), 0)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_no_command_is_left_out():
    assert set(re.findall(r"^```(\w+)", PAGE, re.M)) == {"console"}
    assert len(COMMANDS) == BLOCKS.count("$ sonde") > 10
    assert {folder for folder, _, _ in COMMANDS} == {f for folders, _ in GROUPS for f in folders}


@pytest.mark.parametrize(
    ("folders", "python"), GROUPS, indirect=["python"], ids=[group[-1] for group, _ in GROUPS]
)
def test_a_recipe_prints_what_the_page_shows(sonde, python, tmp_path, folders):
    built = shutil.ignore_patterns("*.so", "*.o")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=built)
    env = {"GLOO_SOCKET_IFNAME": "lo", "PET_MASTER_PORT": free_port()}
    for folder, command, shown in (each for each in COMMANDS if each[0] in folders):
        run = sonde.alone(None, "sh", "-c", f"exec {command} 2>&1", cwd=tmp_path / folder, env=env)
        # Each search uses up the lines before its match, so the order counts.
        printed = map(steady, run.stdout.splitlines())
        for line in shown.splitlines():
            assert line == CUT or steady(line) in printed, f"{command}\n{line}\n{run.stdout}"
        assert run.returncode == status_for(shown), run
