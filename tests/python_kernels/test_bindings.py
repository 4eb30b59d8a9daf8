"""PyCUDA and cuda-python, as conda-forge ships them, on the CPU device."""

from pathlib import Path

import pytest
from harness import Program

pytestmark = pytest.mark.slow
PROGRAMS = Program(Path(__file__).parent / "programs")


@pytest.mark.parametrize(
    ("python", "script"),
    [("pycuda", "pycuda_tutorial.py"), ("cuda-python", "cuda_python_tutorial.py")],
    indirect=["python"],
)
def test_the_tutorial(sonde, python, script):
    run = sonde.batch(PROGRAMS, "--device", "cpu", script)
    assert (run.finish(), run.stdout) == (0, "done\n"), run.stderr
