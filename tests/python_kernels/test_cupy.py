"""CuPy, as conda-forge ships it, on the CPU device."""

from pathlib import Path

import pytest
from harness import Program
from harness.pythons import ENVIRONMENTS, installed

pytestmark = pytest.mark.parametrize("python", ["cupy"], indirect=True)
PROGRAMS = Program(Path(__file__).parent / "programs")
LOOKING = Program(
    {
        "look.py": """
            import sys
            import cupy

            print("sonde_kernels" in sys.modules, "sonde_cpu" in open("/proc/self/maps").read())
        """
    }
)


def output(sonde, *words, **options):
    run = sonde.batch(PROGRAMS, "--device", "cpu", *words, **options)
    assert run.finish() == 0, run.stderr
    assert "NVIDIA's own" not in run.stderr
    return run.stdout


@pytest.mark.parametrize("check", [[], pytest.param(["--check"], marks=pytest.mark.slow)])
def test_every_kind_of_kernel(sonde, python, tmp_path, check):
    assert output(sonde, *check, "kernels.py", env={"CUPY_CACHE_DIR": tmp_path / "gpu"}) == "done\n"
    assert not (tmp_path / "gpu").exists()


@pytest.mark.parametrize("check", [[], pytest.param(["--check"], marks=pytest.mark.slow)])
def test_everyday_operations_agree_with_numpy(sonde, python, check):
    assert output(sonde, *check, "everyday.py") == "20 ran\n"


@pytest.mark.parametrize("check", [[], ["--check"]])
def test_arrays_pass_to_and_from_pytorch(sonde, python, check):
    sonde.python = installed("torch", "python")
    cupys = ENVIRONMENTS / "cupy/lib/python3.13/site-packages"
    script = f"import runpy, sys; sys.path.append({str(cupys)!r}); runpy.run_path('with_torch.py')"
    assert output(sonde, *check, "--", sonde.python, "-c", script) == "done\n"


def test_nothing_is_loaded_without_the_cpu_device(sonde, python):
    run = sonde.batch(LOOKING, "look.py", env={"CONDA_PREFIX": ENVIRONMENTS / "cupy"})
    assert run.stdout == "False False\n", run.stderr
