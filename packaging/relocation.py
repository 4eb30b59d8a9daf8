"""Frees an installation from the conda environment that built it."""

import re
from pathlib import Path

from installation import Installation, output_of

TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def with_the_systems_folders(library: bytes, environment: bytes) -> bytes:
    """Conda writes its own folder into a library's strings, and pads each with zeros."""

    def replace(found: re.Match[bytes]) -> bytes:
        text = found[0].rstrip(b"\0").replace(environment + b"/share/terminfo", TERMINFO)
        text = text.replace(environment, b"/usr")
        if len(text) >= len(found[0]):
            raise SystemExit(f"A bundled library has no room for the path {text.decode()}.")
        return text.ljust(len(found[0]), b"\0")

    return re.sub(re.escape(environment) + rb"[^\0]*\0+", replace, library)


def with_the_systems_terminfo_layout(library: bytes) -> bytes:
    """Conda files xterm under 78/, for file systems that ignore case, and Linux under x/."""
    return library.replace(b"%s/./%02x/%s\0", b"%s/./%c/%s\0\0\0")


def leave_environment(installation: Installation, environment: Path) -> None:
    # Conda's compiler puts the environment on the search path of all that it links.
    patchelf = environment / "bin/patchelf"
    bundled = f"$ORIGIN/../{installation.bundled.relative_to(installation.prefix)}"
    output_of(patchelf, "--force-rpath", "--set-rpath", bundled, installation.binary)
    output_of(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN/bundled", installation.guard)
    output_of(patchelf, "--remove-rpath", *installation.runtimes)
    for library in installation.bundled.iterdir():
        content = with_the_systems_folders(library.read_bytes(), bytes(environment))
        if library.name.startswith("libtinfo"):
            content = with_the_systems_terminfo_layout(content)
        library.write_bytes(content)
