"""A built Sonde, installed in a scratch folder. Every package is made from one."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from licences import add_licences

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "One debugger for Python, the C and C++ beneath it, and its CUDA and HIP kernels"
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so")


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


@dataclass
class Installation:
    prefix: Path

    @staticmethod
    def of(build: Path, prefix: Path) -> Installation:
        output_of("cmake", "--install", build, "--prefix", prefix)
        return Installation(prefix)

    @property
    def binary(self) -> Path:
        return self.prefix / "bin/sonde"

    @property
    def guard(self) -> Path:
        return self.prefix / "lib/sonde/ptrace-guard"

    @property
    def runtimes(self) -> list[Path]:
        """What goes into the debugged program."""
        return sorted(self.prefix.glob("lib/sonde/*.so"))

    @property
    def bundled(self) -> Path:
        return self.prefix / "lib/sonde/bundled"

    @property
    def licences(self) -> Path:
        return self.prefix / "share/doc/sonde/licences"

    @property
    def version(self) -> str:
        return output_of(self.binary, "--version").split()[-1]

    def libraries(self) -> list[Path]:
        """What the binary loads, but for the C library."""
        found = re.findall(r"^\s*(\S+) => (/.*) \(0x", output_of("ldd", self.binary), re.M)
        return [Path(path) for name, path in found if not GLIBC.match(name)]

    def bundle_libraries(self) -> None:
        """Afterwards it needs only the C library, wherever it is moved."""
        libraries = self.libraries()
        self.bundled.mkdir()
        for library in libraries:
            output_of("strip", "--strip-debug", library, "-o", self.bundled / library.name)
        add_licences(libraries, self.licences)

    def oldest_glibc(self) -> tuple[int, int]:
        """The newest version that any of its files asks for."""
        files = [self.binary, self.guard, *self.runtimes, *self.bundled.glob("*")]
        needs = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", output_of("readelf", "-V", *files))
        return max((int(major), int(minor)) for major, minor in needs)
