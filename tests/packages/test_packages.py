"""Each package, installed outside the checkout and run by an ordinary user who can't see it."""

import fcntl
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, SONDE
from harness.pythons import ENVIRONMENTS, installed

BUILD = SONDE.parents[1]
NOBODY = pwd.getpwnam("nobody")
MANUAL = (ROOT / "docs/installing.md").read_text()
OLDEST_GLIBC = re.search(r"glibc (\d+\.\d+)", MANUAL)[1]
OWN_FILES = re.compile(r"^\.(cache|config|local/state)/sonde/|/lib/sonde/.*__pycache__/")


@pytest.fixture(scope="module")
def package():
    """Gives a function that finds a package by the end of its name."""
    with open(ROOT / "build/.package-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sources = [SONDE, *ROOT.glob("packaging/*.*"), *ROOT.glob("docs/*.md")]
        last = ROOT / "dist/sonde.vsix"
        if not last.exists() or any(f.stat().st_mtime > last.stat().st_mtime for f in sources):
            subprocess.run([ROOT / "dev", "package"], check=True)
    return lambda end: next(ROOT.glob(f"dist/*{end}"))


class User:
    """Runs commands in a sandbox of `mounts`: by default this machine, less the checkout and
    the environments that built Sonde."""

    def __init__(self, home):
        self.home = home
        self.python = "/usr/bin/python3"
        self.path = "/usr/bin:/bin"
        self.mounts = ["--ro-bind", "/", "/", "--tmpfs", ROOT, "--tmpfs", ENVIRONMENTS]
        (home / "tmp").mkdir()
        (home / "tmp").chmod(0o777)

    def run(self, *words):
        become = f"os.setgroups([]); os.setgid({NOBODY.pw_gid}); os.setuid({NOBODY.pw_uid})"
        start = f"import os, sys; {become if os.geteuid() == 0 else 'pass'}; "
        start += "os.execvp(sys.argv[1], sys.argv[1:])"
        sandbox = ["/usr/bin/bwrap", *self.mounts, "--dev", "/dev", "--proc", "/proc"]
        sandbox += ["--bind", self.home, self.home, "--chdir", self.home]
        done = subprocess.run(
            [*sandbox, self.python, "-c", start, *words],
            env={"PATH": self.path, "HOME": self.home, "TMPDIR": self.home / "tmp"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def receive(self, file):
        return shutil.copy(file, self.home)

    def files(self):
        return {str(path.relative_to(self.home)) for path in self.home.rglob("*") if path.is_file()}

    def do_main_job(self, *sonde):
        """Builds a kernel, and steps into it from Python. Gives what Sonde printed."""
        for name in ("main.py", "ops.cpp", "blur.cu"):
            self.receive(ROOT / "tutorial" / name)
        before = self.files()
        flags = ["-g", "-G", "-shared", "-Xcompiler", "-fPIC"]
        self.run(*sonde, "cc", *flags, "ops.cpp", "blur.cu", "-o", "libops.so")
        commands = ["py sys.prefix", "step", "step", "until 18", "step", "bt", "until 8"]
        commands += ["focus block 1 thread 3", "print i", "py __import__('platform').libc_ver()"]
        script = [word for command in commands for word in ("-x", command)]
        output = self.run(*sonde, "--batch", "-b", "main.py:13", *script, "main.py", "blur")
        assert re.search(r"device +blur_kernel.*native +blur.*python +blur", output, re.S), output
        assert "i = 7" in output and "6.0, 4.0]" in output, output
        assert "FAIL" not in self.run(
            *sonde, "doctor", "--gpu", "--device", "cpu", "--output", "report"
        )
        left = {name for name in self.files() - before if not OWN_FILES.search(name)}
        assert left <= {"libops.so", "report"}
        return output


@pytest.fixture
def user():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="sonde-") as folder:
        os.chmod(folder, 0o777)
        yield User(Path(folder))


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="dpkg installs only for root")
def test_the_deb(package, user):
    root = user.home / "root"
    depends = subprocess.check_output(
        ["dpkg-deb", "--field", package(".deb"), "Depends"], text=True
    )
    assert "gdb (>= 9)" in depends and "libdw" in depends
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--force-script-chrootless", "--force-depends"]
    subprocess.run([*dpkg, "--install", package(".deb")], check=True)
    user.do_main_job(root / "usr/bin/sonde")
    assert (root / "usr/share/man/man1/sonde.1.gz").exists()
    subprocess.run([user.python, "-m", "compileall", "-q", root / "usr/lib/sonde"], check=True)
    subprocess.run([*dpkg, "--remove", "sonde"], check=True)
    assert not (root / "usr").exists()


@pytest.mark.slow
def test_the_tarball_can_be_moved_and_brings_its_libraries_and_licences(package, user):
    user.run("tar", "-xf", user.receive(package(".tar.gz")))
    moved = (user.home / "sonde").rename(user.home / "a new place")
    user.do_main_job(moved / "bin/sonde")

    loaded = re.findall(r"(\S+) => (.*) \(0x", user.run("ldd", moved / "bin/sonde"))
    outside = {name.split(".")[0] for name, path in loaded if not path.startswith(str(moved))}
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread"}
    for file in [
        moved / "bin/sonde",
        moved / "lib/sonde/ptrace-guard",
        *moved.glob("lib/sonde/*.so"),
    ]:
        assert str(ENVIRONMENTS) not in user.run("readelf", "--dynamic", file)
    for file in moved.glob("lib/sonde/bundled/*"):
        assert bytes(ENVIRONMENTS) not in file.read_bytes(), file.name

    licences = moved / "share/doc/sonde/licences"
    for name in ("elfutils", "openssl", "libcapstone", "libedit", "libstdcxx", "asio", "fmt"):
        assert len(list((licences / name).iterdir())) > 1, name
    assert "GENERAL PUBLIC LICENSE" in (licences / "GPL-3").read_text()


@pytest.mark.slow
def test_the_tarballs_prompt_knows_the_systems_terminals(package, user, sonde):
    user.run("tar", "-xf", user.receive(package(".tar.gz")))
    words = [str(user.home / "sonde/bin/sonde"), "-c", "pass"]
    terminal = sonde.terminal(None, *words, alone=True, env={"TERMINFO_DIRS": None})
    assert "termcap" not in terminal.until_prompt()
    terminal.type("quit\n")
    terminal.finish()


@pytest.mark.slow
def test_the_tarball_on_the_oldest_system(package, user):
    """A root with nothing but that glibc, and the oldest gdb and g++ that Sonde takes."""
    user.run("tar", "-xf", user.receive(package(".tar.gz")))
    user.python = installed("oldest", "python3")
    tools = Path(user.python).parents[1]
    user.mounts = ["--ro-bind", tools / "x86_64-conda-linux-gnu/sysroot/lib64", "/lib64"]
    for folder in [*reversed(tools.parents), Path("/usr"), Path("/usr/bin"), *user.home.parents]:
        user.mounts += ["--perms", "0755", "--dir", folder]
    user.mounts += ["--ro-bind", tools, tools]
    for name in ("gdb", "python3", "x86_64-conda-linux-gnu-g++"):
        user.mounts += ["--symlink", tools / "bin" / name, f"/usr/bin/{name.split('-')[-1]}"]
    assert f"('glibc', '{OLDEST_GLIBC}')" in user.do_main_job("sonde/bin/sonde")

    # Such a glibc also has a posix_spawn that hands what it can't run to a shell.
    (user.home / "not-a-program").write_text("words")
    (user.home / "not-a-program").chmod(0o755)
    spawn = "import os\ntry: os.posix_spawn('not-a-program', ['x'], {})\n"
    spawn += "except OSError as error: print(error.strerror)"
    assert "Exec format error" in user.run("sonde/bin/sonde", "--batch", "-c", spawn)


@pytest.mark.slow
def test_the_wheel(package, user):
    needed = re.search(r"manylinux_2_(\d+)_", package(".whl").name)[1]
    assert int(needed) <= int(OLDEST_GLIBC.removeprefix("2."))
    user.run("python3", "-m", "venv", "venv")
    user.run("venv/bin/pip", "install", "--no-index", user.receive(package(".whl")))
    assert user.run("venv/bin/sonde", "--version").startswith("sonde ")
    assert f"'{user.home}/venv'" in user.do_main_job("venv/bin/python", "-m", "sonde")
    user.run("venv/bin/pip", "uninstall", "--yes", "sonde")
    assert not list((user.home / "venv").rglob("*sonde*"))


@pytest.mark.slow
def test_the_conda_package_brings_gdb_and_a_compiler_and_runs_cupy(package, user):
    channel = package("/linux-64/*.tar.bz2").parents[1]
    prefix = user.home / "environment"
    create = ["micromamba", "create", "-qy", "--always-copy", "-p", prefix, "--override-channels"]
    create += [
        "-c",
        channel.as_uri(),
        "-c",
        "conda-forge",
        "sonde",
        "cupy-core=14",
        "bash",
        "coreutils",
    ]
    subprocess.run(create, check=True)
    user.path = str(prefix / "bin")
    assert str(prefix) in user.do_main_job("sonde")
    user.run("sonde", "tutorial", "--build")
    script = "import cupy; print((cupy.arange(4) ** 2).sum())"
    assert user.run("sonde", "--batch", "--device", "cpu", "-c", script).startswith("14\n")


@pytest.mark.slow
def test_the_extensions_own_sonde(package, user):
    with zipfile.ZipFile(package(".vsix")) as archive:
        for entry in archive.infolist():
            path = Path(archive.extract(entry, user.home / "vsix"))
            path.chmod(entry.external_attr >> 16 & 0o777)
    assert (user.home / "vsix/extension/licences/elfutils").is_dir()
    user.do_main_job("vsix/extension/bin/sonde")


@pytest.mark.slow
def test_cmake_install(user):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", user.home / "prefix"], check=True)
    user.do_main_job("prefix/bin/sonde")


@pytest.mark.slow
def test_pip_install_from_git(user):
    """With the build that is at hand, in place of minutes of compiling."""
    subprocess.run([user.python, "-m", "venv", user.home / "venv"], check=True)
    pip = [user.home / "venv/bin/pip", "install", "--no-index", "--no-cache-dir"]
    pip += ["--config-settings", f"build-folder={BUILD}"]
    subprocess.run([*pip, f"git+file://{ROOT}"], check=True)
    user.do_main_job("venv/bin/sonde")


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
