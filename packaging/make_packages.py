"""Makes the .deb, the tarball, the wheel and the .vsix.

Usage: make_packages.py BUILD_FOLDER OUTPUT_FOLDER
"""

import os
import sys
import tempfile
from pathlib import Path

from installation import ROOT, SUMMARY, Installation, debian_package_of, output_of
from wheel_backend import write_wheel


def write_deb(installation: Installation, folder: Path) -> Path:
    """`installation` must be the usr of a folder of its own."""
    root = installation.prefix.parent
    packages = {debian_package_of(library) for library in installation.libraries()}
    depends = ["libc6 (>= {}.{})".format(*installation.oldest_glibc()), "gdb"]
    depends += sorted(filter(None, packages))
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(
        f"Package: sonde\nVersion: {installation.version}\nArchitecture: amd64\n"
        f"Maintainer: The Sonde project\nSection: devel\nPriority: optional\n"
        f"Depends: {', '.join(depends)}\nRecommends: g++, python3\nDescription: {SUMMARY}\n"
    )
    deb = folder / f"sonde_{installation.version}_amd64.deb"
    output_of("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, deb)
    return deb


def write_tarball(installation: Installation, folder: Path) -> Path:
    tarball = folder / f"sonde-{installation.version}-linux-x86_64.tar.gz"
    prefix = installation.prefix
    output_of("tar", "--owner=0", "--group=0", "-czf", tarball, "-C", prefix.parent, prefix.name)
    return tarball


def write_vsix(installation: Installation, folder: Path) -> Path:
    vsix = folder / "sonde.vsix"
    output_of("node", ROOT / "editors/vscode/scripts/package.mjs", installation.prefix, vsix)
    return vsix


def main(build: Path, folder: Path) -> None:
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(write_deb(Installation.of(build, Path(scratch, "deb/usr")), folder))
        portable = Installation.of(build, Path(scratch, "sonde"))
        portable.bundle_libraries()
        for write in (write_tarball, write_wheel, write_vsix):
            print(write(portable, folder))


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
