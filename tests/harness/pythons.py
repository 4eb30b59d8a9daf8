"""The interpreters that the tests run on. ./dev installs them."""

import os
from pathlib import Path

import pytest

ENVIRONMENTS = Path.home() / ".cache/sonde-dev/envs"

# Each name is that of a list in tests/environments, but for Debian's stripped, static 3.11.
VERSIONS = {
    "py27": (2, 7),
    "py36": (3, 6),
    "py37": (3, 7),
    "py38": (3, 8),
    "py39": (3, 9),
    "py310": (3, 10),
    "debian": (3, 11),
    "py311": (3, 11),
    "py312": (3, 12),
    "torch": (3, 13),
    "py313t": (3, 13),
    "py314": (3, 14),
    "py314t": (3, 14),
    "py315": (3, 15),
}
EVERY_PYTHON = list(VERSIONS)


def pythons_since(major, minor):
    return [name for name, version in VERSIONS.items() if version >= (major, minor)]


def installed(environment, program):
    """A program of a conda environment. Without it, CI fails and any other run skips the test."""
    path = ENVIRONMENTS / environment / "bin" / program
    if not path.exists():
        reason = f"needs {program} from the conda environment '{environment}': run ./dev test"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return str(path)


def python_path(name):
    return "/usr/bin/python3" if name == "debian" else installed(name, "python")
