"""A built Sonde, installed in a scratch folder. Every package is made from one."""

import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "One debugger for Python, the C and C++ beneath it, and its CUDA and HIP kernels"
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so")
# Debian's packages whose code is compiled into Sonde's own files.
COMPILED_IN = ("libasio-dev", "nlohmann-json3-dev", "libboost-context-dev", "libstdc++6")


def output_of(*words: str | Path) -> str:
    return subprocess.check_output(words, text=True)


def debian_package_of(library: Path) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    pattern = f"*/{library.parent.name}/{library.name}"
    found = subprocess.run(["dpkg-query", "-S", pattern], capture_output=True, text=True)
    return found.stdout.split(":")[0] if found.returncode == 0 else None


@dataclass
class Installation:
    prefix: Path

    @staticmethod
    def of(build: Path, prefix: Path) -> "Installation":
        output_of("cmake", "--install", build, "--prefix", prefix)
        made = Installation(prefix)
        for package in COMPILED_IN:
            made.add_licence(package)
        return made

    @property
    def version(self) -> str:
        return output_of(self.prefix / "bin/sonde", "--version").split()[-1]

    def libraries(self) -> list[Path]:
        """What the binary loads, but for the C library."""
        listing = output_of("ldd", self.prefix / "bin/sonde")
        found = re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.M)
        return [Path(path) for name, path in found if not GLIBC.match(name)]

    def add_licence(self, package: str) -> None:
        text = Path("/usr/share/doc", package, "copyright")
        if not text.exists():
            return
        folder = self.prefix / "share/doc/sonde/licences"
        folder.mkdir(exist_ok=True)
        shutil.copy(text, folder / package)
        # Debian's notices refer to these for the full terms.
        for name in set(re.findall(r"common-licenses/([\w.-]*\w)", text.read_text())):
            if (terms := Path("/usr/share/common-licenses", name)).is_file():
                shutil.copy(terms, folder / name)

    def bundle_libraries(self) -> None:
        """Afterwards it needs only the C library, wherever it is moved."""
        libraries = self.libraries()
        (self.prefix / "lib/sonde/bundled").mkdir()
        for library in libraries:
            shutil.copy(library, self.prefix / "lib/sonde/bundled")
            if package := debian_package_of(library):
                self.add_licence(package)

    def oldest_glibc(self) -> tuple[int, int]:
        """The newest version that any of its files asks for."""
        support = self.prefix / "lib/sonde"
        files = [self.prefix / "bin/sonde", *support.glob("*.so"), *support.glob("bundled/*")]
        needs = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", output_of("readelf", "-V", *files))
        return max((int(major), int(minor)) for major, minor in needs)
