"""`sonde build` touches only what the build writes, and a plain build takes nothing from it."""

import os
import random
import signal
import sys
import time

import pytest
from harness import SONDE, Program

LONG_AGO = 315_705_600
PARTS = {f"{name}.c": f"int {name}(void) {{ return 0; }}\n" for name in "abc"}
SOURCES = {
    **PARTS,
    "one.h": "",
    "main.c": '#include "one.h"\nint a(void), b(void), c(void);\n'
    "int main(void) { return a() + b() + c(); }\n",
}
MAKEFILES = {
    "objects": "app: main.o a.o b.o c.o\n\t$(CC) -o $@ $^\n"
    "%.o: %.c\n\t$(CC) -O2 -MMD -c $<\n-include *.d\n",
    "archive": "app: main.c libparts.a\n\t$(CC) $^ -o$@\n"
    "libparts.a: a.c b.c c.c\n\t$(CC) -c $^\n\trm -f $@\n\tar rc $@ a.o b.o c.o\n\tranlib $@\n"
    "\trm a.o b.o c.o\n",
    "copy": "app: main.c a.c b.c c.c\n\t$(CC) $^\n\tcp a.out $@\n\trm a.out\n",
}


class Project:
    def __init__(self, sonde, tmp_path, kind="objects"):
        self.sonde, self.program = sonde, Program({**SOURCES, "Makefile": MAKEFILES[kind]})
        self.folder = self.program.copy_to(tmp_path / "project")
        self.options = {"cwd": self.folder, "env": {"XDG_CACHE_HOME": tmp_path / "cache"}}
        (self.folder / "vendor").mkdir()
        self.run("gcc", "-shared", "a.c", "-o", "vendor/libvendor.so")
        self.run("gcc", "-g", "main.c", *PARTS, "-o", "vendor/tool")

    def run(self, *words):
        done = self.sonde.alone(self.program, *words, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def debug_build(self):
        return self.run(SONDE, "build", "--device", "none", "--", "make")

    def is_debug(self, name):
        return b".debug_info" in (self.folder / name).read_bytes()

    def others_files(self):
        paths = [*self.folder.glob("vendor/*"), *self.folder.glob("*.[ch]")]
        return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths}


@pytest.mark.parametrize("kind", MAKEFILES)
def test_each_kind_of_product_is_rebuilt_in_both_directions(sonde, tmp_path, kind):
    project = Project(sonde, tmp_path, kind)
    before = project.others_files()
    project.run("make")
    project.debug_build()
    assert project.is_debug("app") and "up to date" in project.debug_build().stdout
    project.run("make")
    assert not project.is_debug("app") and project.others_files() == before
    assert not list(project.folder.glob("*sonde*"))


# The least that a build tool does: it compares dates, and runs a command.
STATIC_TOOL = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
int main(void) {
  struct stat source, object;
  struct statx again;
  stat("a.c", &source);
  if (stat("a.o", &object) || object.st_mtime < source.st_mtime)
    return system("cc -O2 -c a.c") != 0;
  statx(open(".", O_RDONLY), "a.o", 0, STATX_BASIC_STATS, &again);
  puts(again.stx_mtime.tv_sec == object.st_mtime ? "up to date" : "statx differs");
}
"""
SPAWN = "import os; os.waitpid(os.posix_spawn('./tool', ['tool'], os.environ), 0)"


@pytest.mark.parametrize(
    ("linking", "words"),
    [
        ("-static", ["./tool"]),
        ("-static-pie", ["sh", "-c", "./tool; true"]),
        ("-static", ["sh", "-c", "PATH=$PATH:. env tool"]),
        ("-static", [sys.executable, "-c", SPAWN]),
    ],
)
def test_a_statically_linked_tool_reuses_only_debug_objects(sonde, tmp_path, linking, words):
    project = Project(sonde, tmp_path)
    (project.folder / "tool.c").write_text(STATIC_TOOL)
    project.run("gcc", linking, "tool.c", "-o", "tool")
    project.run("./tool")
    before = project.others_files()
    debug_build = SONDE, "build", "--device", "none", "--", *words
    project.run(*debug_build)
    assert project.is_debug("a.o") and "up to date" in project.run(*debug_build).stdout
    project.run("./tool")
    assert not project.is_debug("a.o") and project.others_files() == before


def test_the_dynamic_linker_is_not_taken_for_a_static_tool(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    listed = project.run(SONDE, "build", "--", "ldd", "vendor/tool").stdout
    assert "libc.so" in listed and "libdw" not in listed


# Ninja goes by its log for a rule with `restat`, as CMake's and Meson's for Fortran are.
NINJA_FILE = "rule cc\n  command = cc -O2 -c $in\n  restat = 1\nbuild a.o: cc a.c\n"
# What Sonde needs of the module that meson-python installs for an editable package.
LOADER = """
import os, subprocess, sys

class Finder:
    def __init__(self):
        self._build_path, self._build_cmd = os.getcwd(), ["ninja"]

    def find_spec(self, name, path=None, target=None):
        if name == "package":
            subprocess.run(self._build_cmd, cwd=self._build_path, check=True)

sys.meta_path.insert(0, Finder())
"""


def test_ninjas_log_keeps_the_builds_apart_too(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    (project.folder / "build.ninja").write_text(NINJA_FILE)
    debug_build = SONDE, "build", "--device", "none", "--", "ninja"
    project.run("ninja")
    project.run(*debug_build)
    assert project.is_debug("a.o") and "no work" in project.run(*debug_build).stdout
    project.run("ninja")
    assert not project.is_debug("a.o") and "no work" in project.run("ninja").stdout


def test_a_rebuild_at_import_keeps_the_kind_of_build(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    (project.folder / "build.ninja").write_text(NINJA_FILE)
    (project.folder / "_package_editable_loader.py").write_text(LOADER)
    (project.folder / "package.py").touch()
    (project.folder / "main.py").write_text("import _package_editable_loader, package\n")
    debugged = SONDE, "run", "--batch", "--", sys.executable, "main.py"
    project.run(SONDE, "build", "--device", "none", "--", "ninja")
    assert "no work" in project.run(*debugged).stdout
    (project.folder / "a.c").write_text("int edited;\n")
    project.run(*debugged)
    assert project.is_debug("a.o") and b"edited" in (project.folder / "a.o").read_bytes()
    project.run("ninja")
    assert "no work" in project.run(*debugged).stdout and not project.is_debug("a.o")


def test_a_changed_header_is_noticed(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    project.debug_build()
    assert (project.folder / "main.d").read_text() == "main.o: main.c one.h\n"
    (project.folder / "one.h").touch()
    assert project.debug_build().stdout.count(" -c ") == 1


def test_a_kill_at_any_moment_costs_nothing(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    before = project.others_files()
    project.run("make")
    start = time.monotonic()
    project.debug_build()
    length, choose = time.monotonic() - start, random.Random(1)
    for _ in range(8):
        project.run("make")
        words = SONDE, "build", "--device", "none", "--", "make", "-s"
        build = sonde.spawn(project.program, *words, **project.options)
        time.sleep(choose.random() * length)
        os.killpg(build.pid, signal.SIGKILL)
        build.wait()
        assert project.others_files() == before
        project.run("make")
        assert [n for n in ("app", "main.o", "a.o", "b.o", "c.o") if project.is_debug(n)] == []


def test_dates_that_the_first_release_left_wrong_are_repaired(sonde, tmp_path):
    project = Project(sonde, tmp_path)
    project.run("gcc", "-g", "-c", "a.c")
    vendored, left = project.folder / "vendor/libvendor.so", project.folder / "a.o"
    dates = {path: path.stat().st_mtime_ns for path in (vendored, left)}
    fields = ["sonde build record 1", "none\n"]
    for path, date in dates.items():
        fields += [date, path.stat().st_size, path]
    (tmp_path / "cache/sonde/build").mkdir(parents=True)
    (tmp_path / "cache/sonde/build/0123456789abcdef").write_text("".join(f"{f}\0" for f in fields))
    os.utime(vendored, (LONG_AGO, LONG_AGO))
    assert str(vendored) in project.run(SONDE, "build", "--", "true").stderr
    assert vendored.stat().st_mtime_ns == dates[vendored]
    project.run("make")
    assert not project.is_debug("a.o")
