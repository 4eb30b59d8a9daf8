"""The interpreters, programs and libraries that are measured."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.table import Unavailable

ROOT = Path(__file__).resolve().parent.parent
SONDE = os.environ.get("SONDE", str(ROOT / "build/bin/sonde"))
PROGRAMS = ROOT / "bench/programs"
SCRATCH = ROOT / "build/bench"


@dataclass(frozen=True)
class Line:
    file: Path
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


def marked(file: Path, mark: str) -> Line:
    """The line that ends with the comment `@mark`."""
    lines = file.read_text().splitlines()
    return Line(file, next(n for n, line in enumerate(lines, 1) if line.endswith(f" @{mark}")))


def installed(environment: str, program: str) -> str:
    path = Path.home() / ".cache/sonde-dev/envs" / environment / "bin" / program
    if not path.exists():
        raise Unavailable(f"it needs the conda environment '{environment}'")
    return str(path)


def python(version: str) -> str:
    """Each has debugpy, and 3.13 has PyTorch."""
    return installed("torch" if version == "3.13" else "py" + version.replace(".", ""), "python")


def library(name: str, text: str) -> tuple[Path, Path]:
    """Builds C with debug information, unless that is done. Gives the library and its source."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    built, source = SCRATCH / f"lib{name}.so", SCRATCH / f"{name}.c"
    if not built.exists() or source.read_text() != text:
        built.unlink(missing_ok=True)
        source.write_text(text)
        subprocess.run(["gcc", "-g", "-shared", "-fPIC", source, "-o", built], check=True)
    return built, source


def native_loops() -> Path:
    """A library made from programs/native_loops.cpp."""
    SCRATCH.mkdir(parents=True, exist_ok=True)
    built = SCRATCH / "libloops.so"
    source = PROGRAMS / "native_loops.cpp"
    subprocess.run(["g++", "-g", "-shared", "-fPIC", source, "-o", built], check=True)
    return built


def small_library() -> tuple[Path, Line]:
    """It has one function, `entry`. Gives the library and the line of its body."""
    built, source = library("small", "int entry(int x) {\n  return x;\n}\n")
    return built, Line(source, 2)
