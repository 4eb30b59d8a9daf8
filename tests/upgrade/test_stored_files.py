"""What users stored with a release still opens. The files in 0.1.0/ are that release's."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, SONDE, Program, library

STORED = Path(__file__).parent / "0.1.0"
RELEASE_COMMIT = "37e4cc0"

SHAPES = Program(
    {
        "main.py": """
            import ctypes
            import os
            import sys

            rate = os.environ.get("RATE")
            print(sys.argv[1:], rate, flush=True)
            ctypes.CDLL("./libshapes.so").draw(sys.argv[1:] == ["crash"])  # @call
        """,
        "shapes.cpp": """
            namespace geo {
            struct Point { int x, y; };
            }
            struct Buffer { int* data; int size; };
            struct Matrix { float* cells; int rows, columns; };

            extern "C" int draw(int crashes) {
              int numbers[] = {4, 5, 6};
              float cells[] = {1, 2, 3, 4};
              geo::Point corner{1, 2};
              Buffer buffer{numbers, 2};
              Matrix matrix{cells, 2, 2};
              return *(crashes ? nullptr : buffer.data) + corner.x + matrix.rows;  // @sum
            }
        """,
    },
    library("shapes.cpp"),
)


def test_a_formatters_file(sonde):
    sonde.start(SHAPES, "-b", "@sum", "main.py").check(
        "@sum",
        (f"formatters {STORED / 'types.txt'}", re.compile("Loaded 3")),
        ("print corner", "(1, 2)"),
        ("print buffer", re.compile(r"\b4, 5\W*$")),
        ("print matrix", re.compile(r"shape=\(2, 2\)")),
    )


def test_a_launch_json(sonde, tmp_path):
    folder = tmp_path / "project"
    SHAPES.copy_to(folder)
    (folder / ".vscode").mkdir()
    shutil.copy(STORED / "launch.json", folder / ".vscode")
    run = sonde.plain(None, "--batch", "--config", ".vscode/launch.json:Shapes", cwd=folder)
    assert (run.returncode, run.stdout.splitlines()[0]) == (0, "['two words', '3'] 0.5"), run


def test_a_dump(sonde):
    run = sonde.plain(None, "dump", "--merge", STORED / "dump.json")
    (stored,) = map(json.loads, (STORED / "dump.json").read_text().splitlines())
    assert (run.returncode, stored["version"]) == (0, 1), run
    assert "wait_for_ever" in run.stdout and "job.py:5" in run.stdout


def test_the_history(sonde, tmp_path):
    (tmp_path / "sonde").mkdir()
    shutil.copy(STORED / "history", tmp_path / "sonde")
    terminal = sonde.terminal(SHAPES, "main.py", env={"XDG_STATE_HOME": str(tmp_path)})
    terminal.until_prompt()
    assert "'two words' * 2 = 'two wordstwo words'" in terminal.send("\x1b[A\x1b[A")
    terminal.type("quit\n")
    terminal.finish()
    kept = (tmp_path / "sonde/history").read_text()
    assert kept.startswith((STORED / "history").read_text())


@pytest.fixture(scope="module")
def release():
    """The build folder of the release, made from this repository's history."""
    source = ROOT / "build/released" / RELEASE_COMMIT
    if not (source / "build/bin/sonde").exists():
        source.mkdir(parents=True, exist_ok=True)
        script = f'git -C "$0" archive {RELEASE_COMMIT} | tar x && ./dev build'
        subprocess.run(["sh", "-c", script, ROOT], cwd=source, check=True)
    return source / "build"


@pytest.mark.parametrize("saved_by", ["this", pytest.param("release", marks=pytest.mark.slow)])
def test_a_core_after_an_upgrade_in_place(sonde, request, tmp_path, saved_by):
    def install(build):
        shutil.rmtree(tmp_path / "prefix", ignore_errors=True)
        for folder in ("bin", "lib"):
            shutil.copytree(build / folder, tmp_path / "prefix" / folder, symlinks=True)
        return tmp_path / "prefix/bin/sonde"

    core = tmp_path / "core"
    old = request.getfixturevalue("release") if saved_by == "release" else SONDE.parents[1]
    saved = sonde.alone(SHAPES, install(old), "--batch", "--save-core", core, "main.py", "crash")
    assert saved.returncode == 139, saved
    commands = ["-x", "print corner.y", "-x", "frame 1", "-x", "print sys.argv"]
    upgraded = install(SONDE.parents[1])
    # The agent is another build, even where the version is the same.
    shutil.copy(SHAPES.folder / "libshapes.so", tmp_path / "prefix/lib/sonde/libsonde-agent.so")
    opened = sonde.alone(SHAPES, upgraded, "core", "--batch", *commands, core)
    assert re.search(
        r"native +draw +shapes.cpp:13.*python +<module> +main.py:7", opened.stdout, re.S
    ), opened
    assert "corner.y = 2" in opened.stdout and "['main.py', 'crash']" in opened.stdout, opened
