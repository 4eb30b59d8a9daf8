"""PyCUDA and cuda-python, as conda-forge ships them, on the CPU device."""

from pathlib import Path

import pytest
from harness import Program, exits, ok

pytestmark = pytest.mark.slow
PROGRAMS = Program(Path(__file__).parent / "programs")


@pytest.mark.parametrize(
    ("python", "script", "kernel"),
    [
        ("pycuda", "pycuda_tutorial.py", "scale"),
        ("cuda-python", "cuda_python_tutorial.py", "shift"),
    ],
    indirect=["python"],
)
def test_the_tutorial(sonde, python, script, kernel):
    place = f"@{kernel} if at == 4"
    run = sonde.start(PROGRAMS, "--device", "cpu", "--check", "-b", place, script).check(
        f"device {kernel} @{kernel}", ("print at", "4"), ("delete 1", ok), ("continue", exits(0))
    )
    assert (run.finish(), run.stdout) == (0, "done\n"), run.stderr
