"""Each package, unpacked outside the checkout and run by an ordinary user."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, SONDE

BUILD = SONDE.parents[1]


@pytest.fixture
def home():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="sonde-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def as_user(home, *words):
    nobody = pwd.getpwnam("nobody")
    who = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    done = subprocess.run(
        words,
        cwd=home,
        env={"PATH": "/usr/bin:/bin", "HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **(who if os.geteuid() == 0 else {}),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_main_job(home, *sonde):
    """Builds a kernel, and steps into it from Python. Gives what Sonde printed."""
    for name in ("main.py", "ops.cpp", "blur.cu"):
        shutil.copy(ROOT / "tutorial" / name, home)
    flags = ["-g", "-G", "-shared", "-Xcompiler", "-fPIC"]
    as_user(home, *sonde, "cc", *flags, "ops.cpp", "blur.cu", "-o", "libops.so")
    commands = ["py sys.prefix", "step", "step", "until 18", "step", "bt"]
    commands += ["py {line.split()[-1] for line in open('/proc/self/maps') if 'libsonde' in line}"]
    script = [word for command in commands for word in ("-x", command)]
    output = as_user(home, *sonde, "--batch", "-b", "main.py:13", *script, "main.py", "blur")
    assert re.search(r"device +blur_kernel.*native +blur.*python +blur", output, re.S), output
    assert "libsonde" in output and str(BUILD) not in output
    return output


@pytest.mark.slow
def test_every_package_runs_the_main_job(home):
    dist = home / "dist"
    maker = ["/usr/bin/python3", "-B", ROOT / "packaging/make_packages.py", BUILD, dist]
    subprocess.run(maker, check=True)
    deb, tarball, wheel, _ = (next(dist.glob(f"*.{end}")) for end in ("deb", "gz", "whl", "vsix"))
    newest_needed = tuple(map(int, re.search(r"manylinux_(\d+)_(\d+)", wheel.name).groups()))
    promised = re.search(r"glibc (\d+)\.(\d+)", (ROOT / "docs/installing.md").read_text()).groups()
    assert newest_needed <= tuple(map(int, promised)) or not os.environ.get("CI")

    as_user(home, "dpkg-deb", "--extract", deb, "deb")
    depends = as_user(home, "dpkg-deb", "--field", deb, "Depends")
    assert "gdb" in depends and "libdw" in depends
    check_main_job(home, home / "deb/usr/bin/sonde")

    as_user(home, "tar", "-xf", tarball)
    moved = (home / "sonde").rename(home / "moved")
    assert f"{moved}/bin/../lib/sonde/bundled/libdw" in as_user(home, "ldd", moved / "bin/sonde")
    assert (moved / "share/doc/sonde/licences/libdw1").exists()
    check_main_job(home, moved / "bin/sonde")

    as_user(home, "python3", "-m", "venv", "venv")
    as_user(home, "venv/bin/pip", "install", "--no-index", wheel)
    assert as_user(home, "venv/bin/sonde", "--version").startswith("sonde ")
    assert f"'{home}/venv'" in check_main_job(home, "venv/bin/python", "-m", "sonde")
    as_user(home, "venv/bin/pip", "uninstall", "--yes", "sonde")
    assert not list((home / "venv").rglob("*sonde*"))

    # From the checkout, with the build that is at hand.
    pip = [home / "venv/bin/python", "-B", "-m", "pip", "install", "--no-index", "--no-cache-dir"]
    subprocess.run([*pip, "--config-settings", f"build-folder={BUILD}", ROOT], check=True)
    assert as_user(home, "venv/bin/sonde", "--version").startswith("sonde ")


def test_the_man_page_and_completions_follow_the_help(sonde):
    options = re.findall(r"^ +(?:-\w, +)?(--[\w-]+)", sonde.plain(None, "--help").stdout, re.M)
    assert "--break" in options
    page = (BUILD / "share/man/man1/sonde.1").read_text().replace("\\-", "-")
    assert all(word in page for word in [*options, "tutorial", "dap [--listen"])

    def complete(word):
        script = (
            f'source "$0"; COMP_WORDS=(sonde {word}) COMP_CWORD=1; _sonde; echo ${{COMPREPLY[*]}}'
        )
        file = BUILD / "share/bash-completion/completions/sonde"
        return sonde.alone(None, "bash", "-c", script, file).stdout.split()

    assert complete("--") == options
    assert complete("tut") == ["tutorial"]
