"""--check on an NVIDIA GPU.

Without a driver the real compute-sanitizer can start no program, so a script stands in for it. ITS
REPORT IS WRITTEN FROM DOCUMENTATION.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from gpu_programs import SCALE
from harness.pythons import installed

STAND_IN = """#!/bin/sh
echo "$@" > "$0.words"
while [ "${1#--}" != "$1" ]; do
  case $1 in --log-file=*) export SANITIZER_LOG="${1#*=}" ;; esac
  shift
done
echo "========= COMPUTE-SANITIZER" > "$SANITIZER_LOG"
"$@"
status=$?
printf %s "$LATE_REPORT" >> "$SANITIZER_LOG"
! grep -q Invalid "$SANITIZER_LOG" || exit 134
exit $status
"""
REPORT = """========= Invalid __global__ write of size 4 bytes
=========     at scale(float *, int)+0x100 in scale.cu:18
=========     by thread (36,0,0) in block (1,0,0)
=========     Address 0x600020000190 is out of bounds
=========     and is 1 bytes after the nearest allocation at 0x600020000000 of size 400 bytes
=========     Saved host backtrace up to driver entry point at kernel launch time
=========         Host Frame: launch [0xacd4] in libscale.so
========= \n"""


@pytest.fixture
def check(sonde, tmp_path):
    script = tmp_path / "compute-sanitizer"
    script.write_text(STAND_IN)
    script.chmod(0o755)

    def check(*words, **env):
        env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        return sonde.batch(SCALE, "--device", "cuda", "--check", *words, env=env)

    return check


def test_a_fault_is_reported_with_the_python_line_of_its_launch(check):
    run = check("main.py", "twice", SANITIZER_REPORT=REPORT)
    assert len(run.stops) == 1, run
    (fault,) = run.stops
    assert (fault["reason"], run.status, run.stdout) == ("fault", 134, "")
    for part in ("write of size 4", "scale.cu:18", "thread (36,0,0)", "1 bytes after"):
        assert part in fault["description"]
    assert "Host Frame" not in fault["description"]
    lines = [SCALE.line(mark) for mark in ("@launch", "@call", "@second")]
    assert [frame["line"] for frame in fault["frames"]] == lines


def test_a_fault_that_no_launch_showed_is_told_at_the_end(check):
    run = check("main.py", LATE_REPORT=REPORT)
    assert (run.stops, run.status) == ([], 134)
    assert "scale.cu:18" in run.named("notice")[-1]["message"]


def test_a_sound_program_runs_with_no_caching_allocator(check):
    run = check("-c", "import os; print(os.environ['PYTORCH_NO_CUDA_MEMORY_CACHING']); exit(3)")
    assert (run.stdout, run.status) == ("1\n", 3)


def test_the_real_sanitizer_takes_the_options(check, tmp_path):
    check("-c", "pass")
    words = (tmp_path / "compute-sanitizer.words").read_text().split()
    options = [word for word in words if word.startswith("--")]
    real = installed("nvcc", "compute-sanitizer")

    def takes(*more):
        command = [real, *options, *more, "--version"]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert takes() and not takes("--no-such-option")


def test_a_missing_sanitizer_says_what_to_install(sonde, tmp_path):
    if any(Path("/usr/local").glob("cuda*/bin/compute-sanitizer")):
        pytest.skip("this machine has it where Sonde looks")
    (tmp_path / "gdb").symlink_to(shutil.which("gdb"))
    env = {"PATH": tmp_path, "CUDA_HOME": None, "CUDA_PATH": None}
    done = sonde.plain(None, "--device", "cuda", "--check", "--batch", "/bin/true", env=env)
    assert done.returncode == 2 and "cuda-sanitizer-api" in done.stderr
