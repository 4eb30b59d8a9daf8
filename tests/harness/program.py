"""Programs to debug. Each is built once, in a folder named after its content, and then shared."""

import fcntl
import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness.paths import CACHE, SONDE

MARK_IN_SOURCE = re.compile(r"(?:#|//|!|/\*) ((?:@\w+ ?)+)(?:\*/)?\s*$")
MARK_IN_COMMAND = re.compile(r"(?<![^\s'\"])(@@?)([A-Za-z_]\w*)")
KERNEL_SUFFIXES = (".cu", ".hip")


def digest(*things):
    return hashlib.sha256(repr(things).encode()).hexdigest()[:12]


@functools.cache
def python_build_settings(python):
    """Its headers' folders, and how its extensions' names end."""
    script = (
        "import sys, sysconfig as s; v = s.get_config_var;"
        "print(s.get_paths()['include']); print(sys.prefix); print(v('EXT_SUFFIX') or '.so')"
    )
    include, prefix, suffix = subprocess.check_output([python, "-c", script], text=True).split(
        "\n"
    )[:3]
    # An environment's own pybind11 comes before Debian's.
    own = [] if prefix == "/usr" else [f"-I{prefix}/include"]
    return [f"-I{include}", *own], suffix


def device_compiler_stamp():
    support = sorted((SONDE.parent.parent / "lib/sonde").rglob("*"))
    support = [path for path in support if "__pycache__" not in path.parts]
    return digest([path.stat().st_mtime_ns for path in [SONDE, *support] if path.is_file()])


def run_once(folder, words, inputs=(), environment=None):
    """Runs a build command, unless it last ran with the same inputs. Returns their digest."""
    stamp = folder / ".stamps" / digest(words)
    wanted = digest(words, inputs)
    if not stamp.exists() or stamp.read_text() != wanted:
        done = subprocess.run(
            words, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout}{done.stderr}"
        stamp.parent.mkdir(exist_ok=True)
        stamp.write_text(wanted)
    return wanted


@dataclass(frozen=True)
class Binary:
    kind: str
    sources: tuple
    output: str
    flags: str
    link: str

    def build(self, folder, python):
        flags, output = shlex.split(self.flags), self.output
        if self.kind == "extension":
            includes, suffix = python_build_settings(python)
            flags, output = flags + includes, output + suffix
        objects = dict(self.compile(folder, source, flags) for source in self.sources)
        if any(source.endswith(KERNEL_SUFFIXES) for source in self.sources):
            linker = [str(SONDE), "cc"]
        else:
            linker = ["gcc" if all(s.endswith((".c", ".S")) for s in self.sources) else "g++"]
        shared = [] if self.kind == "executable" else ["-shared"]
        words = [*linker, *shared, *objects, "-o", output, *shlex.split(self.link)]
        run_once(folder, words, list(objects.values()))

    @staticmethod
    def compile(folder, source, flags):
        target = f".{Path(source).name}.{digest(source, flags)}.o"
        if source.endswith(KERNEL_SUFFIXES):
            debug = ["-G"] if "-g" in flags else []
            words = [str(SONDE), "cc", "-Xcompiler", "-fPIC", *debug]
            inputs = device_compiler_stamp()
        else:
            words = ["gcc" if source.endswith((".c", ".S")) else "g++", "-fPIC"]
            inputs = ()
        return target, run_once(folder, [*words, *flags, "-c", source, "-o", target], inputs)


@dataclass(frozen=True)
class Command:
    words: tuple

    def build(self, folder, python):
        path = f"{SONDE.parent}:{os.environ['PATH']}"
        # Once for each interpreter: a second run would replace files that another test is using.
        words = ["env", f"PYTHON={python}", *self.words]
        run_once(folder, words, device_compiler_stamp(), {**os.environ, "PATH": path})


def library(*sources, output=None, flags="-g -O0", link=""):
    """libNAME.so, after the first source. .cu and .hip sources go through `sonde cc`."""
    return Binary("library", sources, output or f"lib{Path(sources[0]).stem}.so", flags, link)


def extension(*sources, name=None, flags="-g -O0", link=""):
    """A module for the test's interpreter, in pybind11 or the C API, after the first source."""
    return Binary("extension", sources, name or Path(sources[0]).stem, flags, link)


def executable(*sources, output=None, flags="-g -O0", link=""):
    return Binary("executable", sources, output or Path(sources[0]).stem, flags, link)


def command(*words):
    """Any build command. It finds `sonde` on PATH and the test's interpreter in $PYTHON."""
    return Command(words)


class Program:
    """`files` maps names to text, or is the Path of a folder. `builds` say what to compile.

    Tests share its folder, so what a test writes belongs in `tmp_path`.
    """

    def __init__(self, files, *builds, folder_name="program"):
        if isinstance(files, Path):
            self.files = self.read_folder(files)
        else:
            self.files = {name: textwrap.dedent(text).lstrip("\n") for name, text in files.items()}
        self.builds = builds
        self.folder = CACHE / digest(sorted(self.files.items()), builds) / folder_name
        self.marks = {}
        for name, text in self.files.items():
            for number, line in enumerate(text.split("\n"), 1):
                found = MARK_IN_SOURCE.search(line)
                for mark in re.findall(r"\w+", found[1]) if found else []:
                    assert mark not in self.marks, f"@{mark} marks two lines"
                    self.marks[mark] = (name, number)

    @staticmethod
    def read_folder(folder):
        paths = [
            p for p in folder.rglob("*") if p.is_file() and p.suffix not in (".so", ".o", ".pyc")
        ]
        assert paths, f"{folder} has no files"
        return {str(path.relative_to(folder)): path.read_text() for path in paths}

    def build(self, python="/usr/bin/python3"):
        """Returns the folder."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with open(self.folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for name, text in self.files.items():
                path = self.folder / name
                if not path.exists():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(text)
                    path.chmod(0o755 if text.startswith("#!") else 0o644)
            for build in self.builds:
                build.build(self.folder, python)
        return self.folder

    def copy_to(self, folder, python="/usr/bin/python3"):
        """For a test that changes the files. Debug information still names the shared folder."""
        return shutil.copytree(self.build(python), folder, dirs_exist_ok=True)

    def line(self, mark):
        return self.marks[mark.lstrip("@")][1]

    def path(self, mark):
        return str(self.folder / self.marks[mark.lstrip("@")][0])

    def line_with(self, name, text):
        """FILE:LINE of the one line that holds `text`, for sources that have no marks."""
        (number,) = [n for n, line in enumerate(self.files[name].split("\n"), 1) if text in line]
        return f"{name}:{number}"

    def expand(self, text):
        def place(found):
            name, line = self.marks[found[2]]
            return str(line) if found[1] == "@@" else f"{name}:{line}"

        return MARK_IN_COMMAND.sub(place, text)
