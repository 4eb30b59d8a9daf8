"""`sonde doctor --gpu`."""

import pytest
from devices import stand_in_environment


# The oldest Python that the checks take.
@pytest.mark.parametrize("python", ["py38"], indirect=True)
def test_doctor_passes_on_the_cpu_device_and_writes_one_report(sonde, python, tmp_path):
    done = sonde.plain(None, "doctor", "--gpu", "--device", "cpu", "--python", sonde.python)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    assert len(lines) > 25 and all(line.startswith("ok ") for line in lines[:-2])
    assert [path.name for path in tmp_path.iterdir()] == ["sonde-gpu-report.txt"]
    report = (tmp_path / "sonde-gpu-report.txt").read_text()
    assert "-target-attach" in report and "*stopped" in report


@pytest.mark.slow
def test_doctor_passes_under_cuda_gdb(sonde, tmp_path):
    words = ["doctor", "--gpu", "--device=cuda", "--output", tmp_path / "report"]
    with stand_in_environment(sonde) as env:
        done = sonde.plain(None, *words, "--python", sonde.python, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "CudaFocus" in (tmp_path / "report").read_text()


def test_doctor_fails_and_says_why_when_the_kernels_do_not_build(sonde):
    with stand_in_environment(sonde) as env:
        env["STAND_IN_NVCC"] = "false"
        done = sonde.plain(None, "doctor", "--gpu", "--device", "cuda", env=env)
    assert done.returncode == 1 and "FAILED the kernels build" in done.stdout


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["--device", "cpu"], "go with --gpu"),
        (["--gpu", "--device", "tpu"], "must be auto"),
        (["--gpu", "--output", "/nowhere/report"], "cannot write"),
        (["--gpu", "--device", "rocm"], "rocgdb"),
    ],
)
def test_doctor_refuses_what_it_cannot_do(sonde, words, text):
    done = sonde.plain(None, "doctor", *words, env={"PATH": "/usr/bin", "SONDE_GDB": None})
    assert done.returncode != 0 and text in done.stderr
