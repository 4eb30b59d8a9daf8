"""The licences of other projects' code in a package, from whichever packager supplied that code."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

COMMON_LICENCES = Path("/usr/share/common-licenses")
# What is compiled into Sonde's own files, by each packager's names.
DEBIAN_COMPILED_IN = (
    "libasio-dev",
    "libcereal-dev",
    "libdlpack-dev",
    "libfmt-dev",
    "nlohmann-json3-dev",
    "libstdc++6",
)
CONDA_COMPILED_IN = ("asio", "cereal", "dlpack", "nlohmann_json")


def debian_package_of(library: Path) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    pattern = f"*/{library.parent.name}/{library.name}"
    found = subprocess.run(["dpkg-query", "-S", pattern], capture_output=True, text=True)
    return found.stdout.split(":")[0] if found.returncode == 0 else None


def conda_environment_of(library: Path) -> Path | None:
    return next((up for up in library.resolve().parents if (up / "conda-meta").is_dir()), None)


def add_common(name: str, folder: Path) -> None:
    if (COMMON_LICENCES / name).is_file():
        shutil.copy(COMMON_LICENCES / name, folder / name)


def add_from_debian(packages: Iterable[str], folder: Path) -> None:
    for package in packages:
        notice = Path("/usr/share/doc", package, "copyright")
        if not notice.exists():
            continue
        shutil.copy(notice, folder / package)
        # Debian's notices refer to these for the full terms.
        for name in set(re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text())):
            add_common(name, folder)


def add_from_conda(environment: Path, libraries: Iterable[Path], folder: Path) -> None:
    wanted = {library.resolve() for library in libraries}
    for record in environment.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        files = [environment / name for name in package["files"]]
        if package["name"] not in CONDA_COMPILED_IN and wanted.isdisjoint(files):
            continue
        # An environment doesn't get a package's notices, which stay in the package cache.
        info = Path(package["link"]["source"], "info")
        if not info.is_dir():
            raise SystemExit(f"{info} is gone, with its licence. Make {environment} again.")
        into = folder / package["name"]
        into.mkdir()
        for notice in [*info.glob("licenses/**/*"), *files]:
            if "licenses" in notice.parts and notice.is_file():
                shutil.copy(notice, into)
        home = json.loads((info / "about.json").read_text()).get("home", "")
        about = "{name} {version}, as conda-forge builds it\nLicence: {license}\n".format(**package)
        (into / "README").write_text(f"{about}Source: {home}\n")
        # The LGPL and GCC's exception are additions to it.
        if "GPL-3" in package["license"]:
            add_common("GPL-3", folder)


def add_licences(libraries: list[Path], folder: Path) -> None:
    """Those of the libraries, and of what is compiled in."""
    folder.mkdir(exist_ok=True)
    environments = {library: conda_environment_of(library) for library in libraries}
    for environment in set(filter(None, environments.values())):
        add_from_conda(environment, libraries, folder)
    systems = [library for library, environment in environments.items() if not environment]
    if systems or not libraries:
        add_from_debian(
            [*DEBIAN_COMPILED_IN, *filter(None, map(debian_package_of, systems))], folder
        )
