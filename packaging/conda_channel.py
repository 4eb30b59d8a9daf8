"""The conda package, in a channel of its own: conda installs no dependencies for a lone file."""

import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

from installation import SUMMARY, Installation

PLATFORM = "linux-64"


def describe_file(path: Path, name: str) -> dict[str, object]:
    """A link is described by the file that it leads to."""
    kind = "softlink" if path.is_symlink() else "hardlink"
    content = path.read_bytes() if path.is_file() else b""
    digest = hashlib.sha256(content).hexdigest()
    return {"_path": name, "path_type": kind, "sha256": digest, "size_in_bytes": len(content)}


def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def write_package(installation: Installation, package: Path, index: dict[str, object]) -> None:
    prefix = installation.prefix
    paths = (Path(parent, name) for parent, *lists in os.walk(prefix) for name in sum(lists, []))
    files = {
        str(path.relative_to(prefix)): path
        for path in sorted(paths)
        if path.is_symlink() or path.is_file()
    }
    listed = [describe_file(path, name) for name, path in files.items()]
    info = {
        "index.json": json.dumps(index),
        "about.json": json.dumps({"summary": SUMMARY, "license": index["license"]}),
        "paths.json": json.dumps({"paths_version": 1, "paths": listed}),
        "files": "".join(f"{name}\n" for name in files),
    }
    with tarfile.open(package, "w:bz2") as archive:
        for name, text in info.items():
            member = tarfile.TarInfo(f"info/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
        for name, path in files.items():
            archive.add(path, name, recursive=False, filter=as_root)


def write_conda_channel(installation: Installation, folder: Path) -> Path:
    """`installation` must have its libraries bundled."""
    glibc = "__glibc >={}.{}".format(*installation.oldest_glibc())
    index: dict[str, object] = {
        "name": "sonde",
        "version": installation.version,
        "build": "0",
        "build_number": 0,
        "subdir": PLATFORM,
        "license": "Apache-2.0",
        # The upper bound is the newest compiler that `sonde cc` has been tried with.
        "depends": [glibc, "gdb >=9", "gxx >=9,<16", "python"],
    }
    channel = folder / "conda"
    shutil.rmtree(channel, ignore_errors=True)
    for platform in (PLATFORM, "noarch"):
        (channel / platform).mkdir(parents=True)
    package = channel / PLATFORM / f"sonde-{installation.version}-0.tar.bz2"
    write_package(installation, package, index)
    content = package.read_bytes()
    record = {**index, "sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
    for platform, packages in ((PLATFORM, {package.name: record}), ("noarch", {})):
        repodata = {"info": {"subdir": platform}, "packages": packages}
        (channel / platform / "repodata.json").write_text(json.dumps(repodata))
    return package
