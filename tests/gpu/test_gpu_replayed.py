"""Stops in kernels, from MI that is written from documentation: see replay_gdb.py."""

import re

import pytest
from gpu_programs import SCALE, replaying
from harness import error, exits, ok, stop, variables

WHOLE_STACK = ["native launch @launch", "python forward @call", "python <module> @first"]


@pytest.fixture(params=["cuda", "rocm"])
def vendor(request):
    return request.param


@pytest.fixture
def start(sonde, tmp_path):
    def start(vendor, *words, **scene):
        env = replaying(tmp_path, vendor, **scene)
        if "--serialize" in words:
            env["CUDA_LAUNCH_BLOCKING"] = "1"  # all that the stand-in driver knows
        return sonde.start(SCALE, "--device", vendor, *words, env=env)

    return start


def test_a_pending_breakpoint_stops_the_kernel_and_not_its_stub(start, vendor):
    start(vendor, "-b", "@load", "main.py").check(
        stop("device scale @load", reason="breakpoint", block=(1, 0, 0), thread=(36, 0, 0)),
        ("bt", ["device scale @load", *WHOLE_STACK]),
        ("locals", variables(i="100")),
        ("focus block 0 thread 7", "@load"),
        ("print i", "7"),
        ("focus block 2", error("no block (2,0,0)")),
        ("print i", "7"),
        ("up", "@launch"),
        ("print data", error("recorded at the launch")),
        ("finish", error("the host has gone on")),
        ("thread 1", ok),
        ("py 1 + 1", error("no code can run")),
        ("continue", exits(0)),
    )


def test_a_step_goes_from_the_launch_through_the_kernel_and_back(start, vendor):
    start(vendor, "-b", "@call", "main.py").check(
        "@call",
        ("step", "@launch"),
        ("step", stop("device scale @entry", reason="step")),
        ("next", "@index"),
        ("up 2", "@call"),
        ("print batch", "7"),
        ("down 2", "@index"),
        ("next 3", "@last"),
        ("next", "native launch"),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize("catch", ["catch launch", "catch launch scale"])
def test_catch_launch_stops_at_the_entry(start, vendor, catch):
    start(vendor, "main.py").check(
        stop(reason="entry"),
        (catch, ok),
        ("continue", stop("device scale @entry", reason="breakpoint")),
        ("delete", ok),
        ("continue", exits(0)),
    )


def test_a_late_fault_names_the_line_that_launched_it(start, vendor):
    start(vendor, "-b", "@done", "main.py", fault="@store").check(
        stop("@store", reason="fault", description=re.compile("Illegal Address|SIGSEGV")),
        ("bt", ["device scale @store", *WHOLE_STACK]),
        ("continue", exits(134)),
    )


def test_a_fault_with_two_possible_launches_says_so(start):
    run = start("cuda", "-b", "@done", "main.py", "twice", fault="@store").check("@store")
    caveat = run.stops[0]["frames"][0]["caveat"]
    assert "not certain" in caveat and "--serialize" in caveat


def test_serialize_makes_the_launch_certain_and_its_frames_live(start, vendor):
    start(vendor, "--serialize", "-b", "@store", "main.py", "twice").check(
        "@store",
        ("continue", "@store"),
        ("bt", [..., "python <module> @second"]),
        ("py batch", "8"),
        ("finish", "native launch"),
    )


def test_kernels_lists_lanes_and_an_inactive_one_is_refused(start):
    run = start("rocm", "-b", "@load", "main.py").check("@load")
    (kernel,) = run.send("kernels")[0]["kernels"]
    assert (kernel["grid"], kernel["block"]) == ([2, 1, 1], [64, 1, 1])
    ranges = [(each["block"][0], each["count"], each["line"]) for each in kernel["threads"]]
    line = SCALE.line("@load")
    assert ranges == [(0, 48, line), (0, 16, 0), (1, 48, line), (1, 16, 0)]
    run.check(("focus thread 50", error("inactive")), ("print i", "100"))


def test_a_switch_that_gdb_did_not_make_reads_nothing(start):
    start("cuda", "-b", "@load", "main.py", misfocus=True).check(
        "@load", ("focus thread 3", error("is not on the GPU")), ("print i", "100")
    )


def test_a_mismatched_driver_and_malformed_records_leave_the_host_working(start):
    run = start("cuda", "-b", "@done", "main.py", warning="Incompatible CUDA driver version.")
    run.check("@done", ("print 6 * 7", "42"))
    assert any("does not match" in event["message"] for event in run.named("notice"))
