"""Every `sonde` command that the README and the manual show is run, in a project made for it."""

import os
import re
import shlex
import shutil

import pytest
from harness import ROOT, SONDE, Program, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
KERNEL = "__global__ void saxpy(float* y) { y[threadIdx.x] = 1; }\n"
MAIN = "int main() { float* y; cudaMalloc(&y, 64); saxpy<<<1, 8>>>(y); cudaFree(y); }\n"
LINES = "pass\n" * 50
PROJECT = Program(
    {
        "train.py": LINES,
        "app/__main__.py": LINES,
        "tests/test_nothing.py": "def test_sum():\n    assert 1 + 1 == 2\n",
        "glue.cpp": "int glue() { return 1; }\n",
        "ops.cu": KERNEL,
        "saxpy.cu": KERNEL + MAIN,
        "scan.cu": KERNEL + MAIN,
        ".vscode/launch.json": """
            {"configurations": [
              {"type": "debugpy", "request": "launch", "name": "Train", "program": "train.py"}
            ]}
        """,
    },
    command("sh", "-c", "sonde cc -g -G scan.cu -o scan && cp scan host && cp scan program"),
    command("/usr/bin/python3", "-m", "zipapp", "app"),
)

# These need what the project lacks, and the tests named have it. Here their options are checked.
ELSEWHERE = {
    r"\b[A-Z]{3,}\b(?![=_])|\.\.\.|\[|^sonde cc -[^g]|^sonde formatters": "a form, not a command",
    r"^sonde (attach|dump|core|doctor --gpu)\b": "tests/attach and tests/gpu",
    r"--listen|torchrun|mpirun|srun|^sonde (join|connect)": "tests/processes and tests/editors",
    r"^sonde build|--device cpu": "tests/extensions",
    r"conda run|bazel": "tests/starting",
    r"main\.py (blur|crash|hang)|blur\.cu|entropy|loss != loss": "tests/packages/test_tutorial.py",
}


def shown_commands():
    found = set()
    for page in PAGES:
        text = page.read_text()
        blocks = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
        found |= set(re.findall(r"^sonde .*?(?= +#|$)", blocks, re.M))
        # In running text, two words only name a subcommand.
        found |= set(re.findall(r"`(sonde [^` \n]+ [^`\n]+)`", text))
    return sorted(found - {"sonde run --batch"})


def is_elsewhere(line):
    return any(re.search(pattern, line) for pattern in ELSEWHERE)


@pytest.mark.parametrize("line", [line for line in shown_commands() if not is_elsewhere(line)])
def test_a_command_that_is_shown_works(sonde, tmp_path, line):
    sonde.plain(PROJECT, "--version")
    folder = shutil.copytree(PROJECT.folder, tmp_path / "project")
    path = {"PATH": f"{SONDE.parent}{os.pathsep}/usr/bin{os.pathsep}/bin"}
    run = sonde.alone(PROJECT, "sh", "-c", line, stdin="continue\n" * 3, cwd=folder, env=path)
    assert (run.returncode, "error:" in run.stderr) == (0, False), run


def test_the_other_commands_have_only_options_that_exist(sonde):
    for line in filter(is_elsewhere, shown_commands()):
        words = shlex.split(line.split(" -- ")[0].split(" torchrun")[0])
        if words[1] == "cc":
            continue
        subcommand = [] if words[1].startswith("-") else [words[1]]
        known = sonde.plain(None, *subcommand, "--help")
        for option in re.findall(r"(?<![\w-])--[a-z][\w-]+", " ".join(words)):
            assert option in known.stdout + known.stderr, line


def test_links_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
                ]
                assert anchor in anchors, (page.name, file, anchor)
