"""The launch record, under the real cuda-gdb, with a stand-in for the driver."""

import pytest
from gpu_programs import SCALE, cuda_gdb


def launches_at(sonde, mark, *program):
    run = sonde.start(
        SCALE, "--device", "cuda", "-b", mark, *program, env={"SONDE_GDB": cuda_gdb()}
    )
    (event,) = run.check(mark).send("launches")
    run.send("continue")
    run.finish()
    assert run.stdout == sonde.alone(SCALE, sonde.python, *program).stdout
    return event["launches"]


def summary(launch):
    return launch["name"], launch["grid"], launch["block"], launch["stream"], launch["line"]


@pytest.mark.parametrize("python", ["py39", "debian", "py312", "py314"], indirect=True)
def test_each_way_into_the_driver_is_recorded_with_its_python_line(sonde, python):
    assert [summary(each) for each in launches_at(sonde, "@launched", "direct.py", "1")] == [
        ("nn::relu", [1, 2, 3], [4, 5, 6], "0x40", SCALE.line("@by_sizes")),
        ("nn::relu", [9, 1, 1], [32, 1, 1], "0x0", SCALE.line("@by_configuration")),
        ("<graph>", [0, 0, 0], [0, 0, 0], "0x0", SCALE.line("@by_graph")),
    ]


def test_nvccs_launch_is_seen_through_a_static_runtime(sonde):
    (launch,) = launches_at(sonde, "@done", "main.py")
    assert summary(launch) == ("scale", [2, 1, 1], [64, 1, 1], "0x0", SCALE.line("@call"))


def test_hips_launch_is_recorded(sonde):
    (launch,) = launches_at(sonde, "@launched", "direct.py", "hip")
    assert summary(launch) == ("scale", [2, 1, 1], [64, 1, 1], "0x0", SCALE.line("@by_hip"))


def test_the_record_keeps_the_latest(sonde):
    launches = launches_at(sonde, "@launched", "direct.py", "20000")
    assert [each["id"] for each in launches] == list(range(20003 - 256, 20003))
    assert launches[0]["grid"][0] == launches[0]["id"]


def test_a_program_with_no_driver_finds_none(sonde):
    code = (
        "import ctypes; own = ctypes.CDLL(None); print(hasattr(own, 'cuLaunchKernel'), own.abs(-3))"
    )
    run = sonde.batch(None, "--device", "cuda", "-c", code, env={"SONDE_GDB": cuda_gdb()})
    assert run.stdout == "False 3\n"


@pytest.mark.parametrize("location", ["@twice", "@load", "scale"])
def test_a_location_in_device_code_binds_nowhere_on_the_host(sonde, location):
    words = ["--device", "cuda", "-b", location, "main.py"]
    run = sonde.batch(SCALE, *words, env={"SONDE_GDB": cuda_gdb()})
    assert (run.stops, run.stdout) == ([], "done\n")
