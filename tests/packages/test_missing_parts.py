"""What is missing, too old or unsupported is named, with the remedy."""

import shutil

import pytest
from harness import ROOT, SONDE, Program
from harness.pythons import installed

SCRIPT = Program({"main.py": "print('it ran')", "kernel.cu": "__global__ void kernel() {}"})
SYSTEM_PYTHON = ["--python", "/usr/bin/python3"]


def path_with(folder, *tools):
    for tool in tools:
        (folder / tool).symlink_to(shutil.which(tool, path="/usr/bin"))
    return {"PATH": folder, "SONDE_GDB": None, "CUDA_HOME": None, "ROCM_PATH": None}


def test_no_gdb(sonde, tmp_path):
    env = path_with(tmp_path)
    run = sonde.plain(SCRIPT, *SYSTEM_PYTHON, "main.py", env=env)
    assert run.returncode != 0 and "it ran" not in run.stdout
    assert "gdb is not on the PATH" in run.stderr and "apt install gdb" in run.stderr
    doctor = sonde.plain(SCRIPT, "doctor", *SYSTEM_PYTHON, env=env)
    assert doctor.returncode == 1 and "FAILED gdb" in doctor.stdout


@pytest.mark.slow
def test_too_old_a_gdb(sonde):
    env = {"SONDE_GDB": installed("too-old", "gdb")}
    run = sonde.plain(SCRIPT, "--batch", "-b", "main.py:1", "main.py", env=env)
    assert run.returncode == 125 and "needs gdb 9" in run.stderr and "SONDE_GDB" in run.stderr, run
    assert "it ran" not in run.stdout
    doctor = sonde.plain(SCRIPT, "doctor", env=env)
    assert doctor.returncode == 1 and "needs gdb 9" in doctor.stdout


def test_no_compiler(sonde, tmp_path):
    run = sonde.plain(SCRIPT, "cc", "-c", "kernel.cu", env=path_with(tmp_path))
    assert run.returncode == 2 and "cannot find g++" in run.stderr and "Install" in run.stderr


@pytest.mark.slow
def test_too_old_a_compiler(sonde, tmp_path):
    compiler = installed("too-old", "x86_64-conda-linux-gnu-g++")
    run = sonde.plain(SCRIPT, "cc", "-ccbin", compiler, "-c", "kernel.cu", "-o", tmp_path / "o")
    assert run.returncode != 0 and "needs g++ 9" in run.stderr and run.stderr.count("error:") == 1


@pytest.mark.parametrize("missing", ["g++", "gdb", "python3"])
def test_the_tutorial_checks_its_tools_first(sonde, tmp_path, missing):
    tools = {"g++", "gdb", "python3", "dirname", "readlink"} - {missing}
    run = sonde.plain(None, "tutorial", env=path_with(tmp_path, *tools))
    assert run.returncode == 2 and f"needs {missing}. Install it" in run.stderr
    assert not (tmp_path / "sonde-tutorial").exists()


@pytest.mark.parametrize(
    "words, named",
    [
        (["main.py"], "agent is missing"),
        (["cc", "-c", "kernel.cu"], "CPU device is missing"),
        (["tutorial"], "teach.sh"),
    ],
)
def test_a_binary_that_was_copied_alone(sonde, tmp_path, words, named):
    (tmp_path / "bin").mkdir()
    run = sonde.alone(SCRIPT, shutil.copy(SONDE, tmp_path / "bin"), *words)
    assert run.returncode != 0 and named in run.stderr, run
    assert "install sonde again" in run.stderr.lower()


def test_another_processor(sonde, tmp_path):
    backend = "import wheel_backend; wheel_backend.build_wheel('.')"
    for words in (
        [ROOT / "dev", "build"],
        ["cmake", "-S", ROOT, "-B", tmp_path / "build"],
        ["python3", "-c", backend],
    ):
        run = sonde.alone(None, "setarch", "i686", *words, env={"PYTHONPATH": ROOT / "packaging"})
        said = " ".join(run.stderr.split())
        assert run.returncode == 1 and "runs on Linux on x86-64" in said and "i686" in said, run
