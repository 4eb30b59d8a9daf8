"""Each layout in src/cpython/versions agrees with the headers of a real interpreter."""

import subprocess
from pathlib import Path

import pytest
from harness.pythons import EVERY_PYTHON, VERSIONS, python_path

HERE = Path(__file__).parent
# These move between patch releases of a version that publishes them, and are read from it.
MOVING = ("runtime.interpreters", "interpreter.")


@pytest.mark.parametrize("name", [*EVERY_PYTHON, "py315t"])
def test_layout_matches_headers(name, tmp_path):
    free_threaded = str(name.endswith("t")).lower()
    # There is no such build to install, but its headers are those of the other.
    defines = ["-DPy_GIL_DISABLED=1"] if name == "py315t" else []
    name = "py315" if defines else name
    ask = "import sysconfig; print(sysconfig.get_paths()['include'])"
    include = subprocess.check_output([python_path(name), "-c", ask], text=True).strip()
    probe = tmp_path / "probe"
    flags = ["-w", f"-I{include}", f"-I{include}/internal", f"-I{include}/internal/mimalloc"]
    subprocess.run(["gcc", *flags, *defines, HERE / "layout_probe.c", "-o", probe], check=True)
    fields = [line.split() for line in subprocess.check_output(probe, text=True).splitlines()]
    if any(field.startswith("published.") for field, _ in fields):
        fields = [(field, value) for field, value in fields if not field.startswith(MOVING)]
    assert len(fields) > 50

    major, minor = VERSIONS[name]
    source = '#include "cpython/layouts.h"\n'
    source += (
        f"constexpr auto at = *sonde::cpython::find_layout({major}, {minor}, {free_threaded});"
    )
    source += "".join(f"\nstatic_assert(at.{field} == {value});" for field, value in fields)
    check = ["g++", "-std=c++20", "-fsyntax-only", f"-I{HERE.parents[1]}/src", "-xc++", "-"]
    result = subprocess.run(check, input=source, text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
