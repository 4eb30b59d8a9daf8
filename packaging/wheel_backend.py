"""The wheel, and the build backend through which `pip install` makes it from a checkout.

It uses only the standard library, so that installing needs no other download.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import stat
import subprocess
import tempfile
import zipfile
from pathlib import Path

from installation import ROOT, SUMMARY, Installation


def write_wheel(installation: Installation, folder: Path) -> Path:
    version = installation.version
    tag = "py3-none-manylinux_{}_{}_x86_64".format(*installation.oldest_glibc())
    about = f"sonde-{version}.dist-info"
    # A wheel can't hold links, so they are followed.
    sources = {
        f"sonde/{Path(parent, name).relative_to(installation.prefix)}": Path(parent, name)
        for parent, _, names in os.walk(installation.prefix, followlinks=True)
        for name in names
    }
    python = ROOT / "packaging/python"
    sources |= {str(path.relative_to(python)): path for path in python.glob("sonde/*.py")}
    contents = {name: path.read_bytes() for name, path in sorted(sources.items())}
    for name, text in {
        "METADATA": f"Metadata-Version: 2.1\nName: sonde\nVersion: {version}\n"
        f"Summary: {SUMMARY}\nLicense: Apache-2.0\nRequires-Python: >=3.6\n",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: sonde\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": "[console_scripts]\nsonde = sonde:main\n",
    }.items():
        contents[f"{about}/{name}"] = text.encode()
    record = ""
    for name, data in contents.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{name},sha256={digest},{len(data)}\n"
    contents[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()

    wheel = folder / f"sonde-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            runs = name in sources and os.access(sources[name], os.X_OK)
            entry.external_attr = (stat.S_IFREG | (0o755 if runs else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def compile_into(build: Path) -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        here = f"{platform.system()} on {platform.machine()}"
        raise SystemExit(f"Sonde runs on Linux on x86-64, and this is {here}. Install it there.")
    try:
        subprocess.run(["cmake", "-S", ROOT, "-B", build], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        needs = (ROOT / "scripts/debian/build.txt").read_text().split("\n", 1)[1].split()
        raise SystemExit(f"Building Sonde takes, by Debian's names: {' '.join(needs)}") from error
    subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count())], check=True)


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """The setting `build-folder` names a finished build to use."""
    with tempfile.TemporaryDirectory() as scratch:
        build = Path((config_settings or {}).get("build-folder", f"{scratch}/build"))
        if not build.exists():
            compile_into(build)
        installation = Installation.of(build, Path(scratch, "prefix"))
        installation.bundle_libraries()
        return write_wheel(installation, Path(wheel_directory)).name
