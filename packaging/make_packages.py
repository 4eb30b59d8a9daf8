"""Makes the .deb, the tarball, the wheel, the conda package and the .vsix.

Usage: make_packages.py OUTPUT_FOLDER BUILD_FOLDER [PORTABLE_BUILD_FOLDER CONDA_ENVIRONMENT]

The .deb is made from the first build. The others are made from the portable one, if there is one.
"""

import os
import sys
import tempfile
from pathlib import Path

from conda_channel import write_conda_channel
from installation import ROOT, SUMMARY, Installation, output_of
from licences import add_licences, debian_package_of
from relocation import leave_environment
from wheel_backend import write_wheel

# Python leaves these beside Sonde's modules when root runs them.
BEFORE_REMOVAL = """#!/bin/sh
find "$DPKG_ROOT/usr/lib/sonde" -name __pycache__ -prune -exec rm -rf {} + || true
"""


def write_deb(installation: Installation, folder: Path) -> Path:
    """`installation` must be the usr of a folder of its own."""
    root = installation.prefix.parent
    packages = {debian_package_of(library) for library in installation.libraries()}
    depends = ["libc6 (>= {}.{})".format(*installation.oldest_glibc()), "gdb (>= 9)"]
    depends += sorted(filter(None, packages))
    add_licences([], installation.licences)
    output_of("gzip", "-9n", installation.prefix / "share/man/man1/sonde.1")
    kilobytes = output_of("du", "-sk", root).split()[0]
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/prerm").write_text(BEFORE_REMOVAL)
    (root / "DEBIAN/prerm").chmod(0o755)
    (root / "DEBIAN/control").write_text(
        f"Package: sonde\nVersion: {installation.version}\nArchitecture: amd64\n"
        f"Maintainer: The Sonde project\nSection: devel\nPriority: optional\n"
        f"Installed-Size: {kilobytes}\n"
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


def main(
    folder: Path, build: Path, portable_build: Path | None = None, environment: Path | None = None
) -> None:
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.glob("sonde[-_.]*"):
        earlier.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        print(write_deb(Installation.of(build, Path(scratch, "deb/usr")), folder))
        portable = Installation.of(portable_build or build, Path(scratch, "sonde"))
        portable.bundle_libraries()
        if environment:
            leave_environment(portable, environment)
        for write in (write_tarball, write_wheel, write_conda_channel, write_vsix):
            print(write(portable, folder))


if __name__ == "__main__":
    main(*(Path(word).absolute() for word in sys.argv[1:]))
