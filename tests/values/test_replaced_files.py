"""Symbols, lines and types come from the code that is mapped, whatever has become of its file."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import Program, exits, ok, variables
from harness.pythons import python_path

FIRST = """int scale = 3;
int compute(int n) {
  int first = n * scale;
  int second = first + 1;
  return second;
}
"""
SECOND = """int other = 99, scale = 5;
int helper(int z) { return z * z; }
int compute(int n) {
  long big[8] = {0}; int second = n - 1, first = helper(big[0]);
  return second + first;
}
"""
MAIN = """
import ctypes, _ctypes, os, sys
library = ctypes.CDLL("./libk.so")
print("loaded", flush=True)
os.system(sys.argv[1])
print(library.compute(10), flush=True)
if len(sys.argv) > 2:
    _ctypes.dlclose(library._handle)
    os.system(sys.argv[2])
    print(ctypes.CDLL("./libk.so").compute(10))
"""
REBUILD = "cp second.c k.c; gcc -g -shared -fPIC k.c -o libk.so"
AS_LOADED = variables(n="10", first="30", second="31")
NO_PROGRAM = Program({})


@pytest.fixture
def folder(tmp_path):
    for name, text in {"k.c": FIRST, "second.c": SECOND, "main.py": MAIN}.items():
        (tmp_path / name).write_text(text)
    subprocess.run(
        ["gcc", "-g", "-shared", "-fPIC", "k.c", "-o", "libk.so"], cwd=tmp_path, check=True
    )
    return tmp_path


def caveats(frames):
    return [frame["caveat"] for frame in frames if "caveat" in frame]


@pytest.mark.parametrize("change", [REBUILD, "rm libk.so"])
def test_a_library_that_changes_before_the_stop(sonde, folder, change):
    run = sonde.start(NO_PROGRAM, "-b", "k.c:5", "main.py", change, cwd=folder)
    run.check(
        ("locals", AS_LOADED), ("print scale", "3"), ("print compute", re.compile("<compute>"))
    )
    expected = ["k.c has changed since this code was built, so its lines may not match"]
    assert caveats(run.stops[0]["frames"]) == (expected if change == REBUILD else [])


def test_a_library_that_is_rebuilt_during_the_stop(sonde, folder):
    run = sonde.start(NO_PROGRAM, "-b", "k.c:5", "main.py", "true", cwd=folder)
    run.until_prompt()
    subprocess.run(REBUILD, shell=True, cwd=folder, check=True)
    run.check(("locals", AS_LOADED), ("set second = 100", "100"), ("continue", exits(0)))
    assert run.stdout == "loaded\n100\n"


def test_a_library_that_is_rebuilt_and_loaded_again(sonde, folder):
    sonde.start(NO_PROGRAM, "-b", "k.c:5", "main.py", "true", REBUILD, cwd=folder).check(
        ("locals", AS_LOADED),
        ("continue", ok),
        ("locals", variables(second="9", first="0")),
        ("print scale + other", "104"),
    )


def test_a_dump_after_the_interpreter_and_a_library_are_deleted(sonde, folder):
    home = Path(python_path("py312")).parent.parent
    shutil.copy(home / "bin/python3.12", folder)
    (folder / "wait.c").write_text(
        '#include <unistd.h>\nvoid linger(void) {\n  char c; read(0, &c, write(1, "\\n", 1));\n}\n'
    )
    subprocess.run(
        ["gcc", "-g", "-shared", "-fPIC", "wait.c", "-o", "wait.so"], cwd=folder, check=True
    )
    script = "import ctypes\ndef job():\n  ctypes.CDLL('./wait.so').linger()\njob()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with sonde.spawn(
        None, folder / "python3.12", "-c", script, env={"PYTHONHOME": home}, **pipes
    ) as job:
        job.stdout.readline()
        for name in ("python3.12", "wait.so"):
            os.remove(folder / name)
        dump = sonde.plain(None, "dump", job.pid).stdout
    assert re.search(r"(?s)native +linger.*python +job.*python +<module>", dump), dump
    # Only a privileged user can open the mapping itself.
    assert "wait.c:3" in dump or "wait.so was replaced or deleted" in dump


def test_a_core_never_uses_another_build(sonde, folder):
    (folder / "k.c").write_text("int compute(int n) {\n  return *(int*)0 + 1;\n}\n")
    build = "gcc -g -shared -fPIC -Wl,--build-id=none k.c -o libk.so"
    subprocess.run(build, shell=True, cwd=folder, check=True)
    sonde.plain(NO_PROGRAM, "--batch", "--save-core", "core", "main.py", "true", cwd=folder)
    assert "k.c:2" in sonde.plain(NO_PROGRAM, "core", "--batch", "core", cwd=folder).stdout
    subprocess.run(f"cp second.c k.c; {build}", shell=True, cwd=folder, check=True)
    done = sonde.plain(NO_PROGRAM, "core", "--batch", "core", cwd=folder)
    assert "another build" in done.stdout + done.stderr
    assert "k.c" not in done.stdout


EDITED = """import os
def f(a):
    return a + 1
os.system("sleep 0.02; sed -i '1i # one\\\\n# two' job.py")
f(1)
"""


def test_an_edited_python_file_is_marked_and_its_loaded_text_is_shown(sonde, python, tmp_path):
    (tmp_path / "job.py").write_text(EDITED)
    done = sonde.plain(NO_PROGRAM, "--batch", "-b", "f", "job.py", cwd=tmp_path)
    assert "job.py has changed since it was loaded" in done.stdout + done.stderr
    assert re.search(r"> +3 +return a \+ 1", done.stdout + done.stderr)
