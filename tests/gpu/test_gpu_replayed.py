"""Stops in kernels, from MI that is written from documentation: see replay_gdb.py."""

import re
import signal

import pytest
from gpu_programs import SCALE, replaying, start_subcommand, waiting_program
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
        ("focus thread 2", "@load"),
        ("print i", "66"),
        ("watch i", error("on a GPU")),
        ("continue", exits(0)),
    )


def test_a_condition_picks_the_thread_and_the_site_is_a_devices(start, vendor):
    start(vendor, "-b", "@load if i == 9", "main.py").check(
        stop("@load", block=(0, 0, 0), thread=(9, 0, 0)),
        ("print i", "9"),
        ("info breakpoints", {"breakpoints": [{"sites": [{"kind": "device"}]}]}),
    )


def test_steps_enter_and_leave_a_device_function(start, vendor):
    start(vendor, "-b", "@index", "main.py").check(
        "@index",
        ("until @@store", stop("@store", reason="step")),
        ("step", "device twice @twice"),
        ("bt", ["device twice", "device scale @store", *WHOLE_STACK]),
        ("finish", "device scale @store"),
        ("stepi", "@last"),
    )


def test_a_step_in_an_outer_frame_waits_for_the_call(start, vendor):
    start(vendor, "-b", "@twice", "main.py").check(
        "@twice", ("up", "@store"), ("next", "device scale")
    )


def test_a_logpoint_reads_the_thread_and_goes_on(start, vendor):
    run = start(vendor, "main.py").check(
        stop(reason="entry"), ("log @store i is {i} {{x}}", ok), ("continue", exits(0))
    )
    assert [event["message"] for event in run.named("log")] == ["i is 100 {x}"]


def test_registers_and_machine_code(start, vendor):
    run = start(vendor, "-b", "@load", "main.py").check("@load")
    names = [each["name"] for each in run.send("info registers")[0]["variables"]]
    assert "pc" in names and "rip" not in names
    texts = " ".join(each["text"] for each in run.send("disassemble")[0]["instructions"])
    assert re.search("IADD3|s_load", texts)


def test_arrays_in_the_gpus_memory_are_read_through_its_gdb(start, vendor):
    start(vendor, "--serialize", "-b", "@load", "main.py").check(
        "@load",
        (
            "print data@(2, 2)",
            f"shape=(2, 2) dtype=float32 device={vendor} [[0.0, 0.5], [1.0, 1.5]]",
        ),
        ("py weights", "shape=(2, 2) dtype=float32 device=cuda:0 [[0.0, 0.5], [1.0, 1.5]]"),
        ("print i", "100"),
    )


def test_a_gpus_memory_is_not_taken_for_zeros_without_its_gdb(sonde):
    sonde.start(SCALE, "--device", "none", "-b", "@finish", "main.py").check(
        "@finish", ("print weights", re.compile("device's memory can't be read"))
    )


def test_a_kernel_with_no_lines_is_stepped_by_instruction(start):
    run = start("cuda", "main.py", image="bare").check(
        stop(reason="entry"),
        ("catch launch", ok),
        ("continue", stop("device scale", reason="breakpoint")),
        ("next", error("stepi")),
        ("stepi", stop("device scale", reason="step")),
    )
    assert "-lineinfo" in run.stops[-1]["frames"][0]["caveat"]


def test_a_pause_finds_the_kernel_that_hangs(start, vendor):
    run = start(vendor, "-b", "@done", "main.py", "hang", hangs=2)
    run.wait_for_output("waiting")
    run.process.send_signal(signal.SIGINT)
    run.check(stop("device scale @load", reason="pause"), ("bt", ["device scale", *WHOLE_STACK]))


def test_an_attach_finds_the_kernel_that_hangs(sonde, tmp_path, vendor):
    # With no driver in it, the real cuda-gdb attaches at once.
    with waiting_program(sonde) as program:
        env = replaying(tmp_path, vendor, hangs=2)
        run = start_subcommand(sonde, "attach", "--device", vendor, program, env=env).check(
            stop("device scale @load", reason="pause"),
            ("focus block 1 thread 3", "@load"),
            ("print i", "67"),
            ("thread 1", ok),
            ("bt", [..., "python <module>"]),
        )
        assert "that Sonde started" in run.stops[0]["frames"][0]["caveat"]
        assert run.finish() == 0


def test_catch_gpu_error_under_rocgdb(start):
    start("rocm", "main.py").check(
        stop(reason="entry"),
        ("catch gpu-error", ok),
        ("continue", stop(reason="exception", description="hipErrorInvalidValue")),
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
        ("continue", {"event": "exit", "code": 134}),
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
    rows = {each["name"]: each["value"] for each in run.send("warps")[0]["variables"]}
    assert rows == {"* warp 0": f"(0,0,0) to (63,0,0): 48 stopped at scale.cu:{line}, 16 inactive"}
    rows = {each["name"]: each["value"] for each in run.send("lanes")[0]["variables"]}
    assert (len(rows), rows["(50,0,0)"]) == (64, "lane 50: inactive")
    run.check(("focus thread 50", error("inactive")), ("print i", "100"))


def test_a_switch_that_gdb_did_not_make_reads_nothing(start):
    start("cuda", "-b", "@load", "main.py", misfocus=True).check(
        "@load", ("focus thread 3", error("is not on the GPU")), ("print i", "100")
    )


@pytest.mark.parametrize(
    ("vendor", "warning", "notice"),
    [
        ("cuda", "Incompatible CUDA driver version.", "does not match"),
        ("cuda", "fatal: The CUDA driver initialization failed.", "another debugger"),
        ("rocm", "warning: amd-dbgapi: unable to enable GPU debugging", "another debugger"),
    ],
)
def test_a_gpu_out_of_reach_and_malformed_records_leave_the_host_working(
    start, vendor, warning, notice
):
    run = start(vendor, "-b", "@done", "main.py", warning=warning)
    run.check("@done", ("print 6 * 7", "42"))
    assert any(notice in event["message"] for event in run.named("notice"))


def test_a_gdb_that_is_too_old_for_the_kernels_ends_the_session(start):
    run = start("cuda", "--batch", "main.py", warning="CUDA ELF Image contains unknown ABI version")
    assert run.finish() == 125
    assert "nvidia-smi" in run.errors[0]
