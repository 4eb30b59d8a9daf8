"""Stops in kernels under rocgdb, as replay_gdb.py plays it from its source."""

import re
import signal

import pytest
from gpu_programs import SCALE, replaying, start_subcommand, waiting_program
from harness import Program, command, error, exits, ok, stop, variables

WHOLE_STACK = ["native launch @launch", "python forward @call", "python <module> @first"]

RECURSION = Program(
    {
        "down.c": """
            int down(int depth) {
              int below = depth > 0 ? down(depth - 1) : 0;  // @down
              return below + 1;  // @up
            }
            int main(void) {
              return down(100) != 101;  // @top
            }
        """
    },
    command("gcc", "-g", "down.c", "-o", "down"),
)


@pytest.fixture
def start(sonde):
    def start(*words, **scene):
        env = replaying(**scene)
        if "--serialize" in words:
            env["CUDA_LAUNCH_BLOCKING"] = "1"  # all that programs/driver.c knows
        return sonde.start(SCALE, "--device", "rocm", *words, env=env)

    return start


def test_a_pending_breakpoint_stops_the_kernel_and_not_its_stub(start):
    start("-b", "@load if i == 100", "main.py").check(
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


def test_a_condition_picks_the_thread_and_the_site_is_a_devices(start):
    start("-b", "@load if i == 9", "main.py").check(
        stop("@load", block=(0, 0, 0), thread=(9, 0, 0)),
        ("print i", "9"),
        ("info breakpoints", {"breakpoints": [{"sites": [{"kind": "device"}]}]}),
    )


def test_steps_enter_and_leave_a_device_function(start):
    start("-b", "@index if i == 100", "main.py").check(
        "@index",
        ("until @@store", stop("@store", reason="step")),
        ("step", "device twice @twice"),
        ("bt", ["device twice", "device scale @store", *WHOLE_STACK]),
        ("finish", "device scale @store"),
        ("stepi", "@last"),
    )


def test_a_step_in_an_outer_frame_waits_for_the_call(start):
    start("-b", "@twice if i == 100", "main.py").check(
        "@twice", ("up", "@store"), ("next", "device scale")
    )


def test_a_logpoint_reads_the_thread_and_goes_on(start):
    run = start("main.py").check(
        stop(reason="entry"),
        ("log '@store if i == 100' i is {i} {{x}}", ok),
        ("continue", exits(0)),
    )
    assert [event["message"] for event in run.named("log")] == ["i is 100 {x}"]


def test_registers_and_machine_code(start):
    run = start("-b", "@load if i == 100", "main.py").check("@load")
    names = [each["name"] for each in run.send("info registers")[0]["variables"]]
    assert "pc" in names and "rip" not in names
    texts = " ".join(each["text"] for each in run.send("disassemble")[0]["instructions"])
    assert "s_load" in texts


def test_arrays_in_the_gpus_memory_are_read_through_its_gdb(start):
    start("--serialize", "-b", "@load if i == 100", "main.py").check(
        "@load",
        (
            "print data@(2, 2)",
            "shape=(2, 2) dtype=float32 device=rocm [[0.0, 0.5], [1.0, 1.5]]",
        ),
        (
            "py weights",
            "shape=(2, 2) dtype=float32 device=cuda:0 [[0.0, 0.5], [1.0, 1.5]]"
            " <kernels may still write it>",
        ),
        ("print i", "100"),
    )


def test_a_gpus_memory_is_not_taken_for_zeros_without_its_gdb(sonde):
    sonde.start(SCALE, "--device", "none", "-b", "@finish", "main.py").check(
        "@finish", ("print weights", re.compile("device's memory can't be read"))
    )


def test_a_pause_finds_the_kernel_that_hangs(start):
    run = start("-b", "@done", "main.py", "hang", hangs=2)
    run.wait_for_output("waiting")
    run.process.send_signal(signal.SIGINT)
    run.check(stop("device scale @load", reason="pause"), ("bt", ["device scale", *WHOLE_STACK]))


def test_an_attach_finds_the_kernel_that_hangs(sonde):
    with waiting_program(sonde) as program:
        env = replaying(hangs=2)
        run = start_subcommand(sonde, "attach", "--device", "rocm", program, env=env).check(
            stop("device scale @load", reason="pause"),
            ("focus block 1 thread 3", "@load"),
            ("print i", "67"),
            ("thread 1", ok),
            ("bt", [..., "python <module>"]),
        )
        assert "before Sonde began" in run.stops[0]["frames"][0]["caveat"]
        assert run.finish() == 0


def test_catch_gpu_error_under_rocgdb(start):
    start("main.py").check(
        stop(reason="entry"),
        ("catch gpu-error", ok),
        ("continue", stop(reason="exception", description="hipErrorInvalidValue")),
    )


def test_a_step_goes_from_the_launch_through_the_kernel_and_back(start):
    start("-b", "@call", "main.py").check(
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
def test_catch_launch_stops_at_the_entry(start, catch):
    start("main.py").check(
        stop(reason="entry"),
        (catch, ok),
        ("continue", stop("device scale @entry", reason="breakpoint")),
        ("delete", ok),
        ("continue", exits(0)),
    )


def test_a_late_fault_names_the_line_that_launched_it(start):
    start("-b", "@done", "main.py", fault="@store").check(
        stop("@store", reason="fault", description="SIGSEGV"),
        ("bt", ["device scale @store", *WHOLE_STACK]),
        ("continue", {"event": "exit", "code": 134}),
    )


@pytest.mark.parametrize("words", [[], ["--serialize"]])
def test_a_fault_says_that_its_line_may_be_late_unless_faults_are_precise(start, words):
    run = start(*words, "-b", "@done", "main.py", fault="@store").check("@store")
    assert ("may have run on" in run.stops[0]["frames"][0].get("caveat", "")) == (not words)


def test_a_step_over_a_recursion_needs_no_watchpoint_for_reads(sonde, tmp_path):
    env = replaying(log=str(tmp_path / "log"))
    sonde.start(RECURSION, "--device", "rocm", "-b", "@top", "./down", env=env).check(
        "@top", ("step", "@down"), ("next", "@up"), ("print depth", "100"), ("continue", exits(0))
    )
    assert "awatch" in (tmp_path / "log").read_text()


def test_a_fault_with_two_possible_launches_says_so(start):
    run = start("-b", "@done", "main.py", "twice", fault="@store").check("@store")
    caveat = run.stops[0]["frames"][0]["caveat"]
    assert "not certain" in caveat and "--serialize" in caveat


def test_serialize_makes_the_launch_certain_and_its_frames_live(start):
    start("--serialize", "-b", "@store if i == 100", "main.py", "twice").check(
        "@store",
        ("continue", "@store"),
        ("bt", [..., "python <module> @second"]),
        ("py batch", "8"),
        ("finish", "native launch"),
    )


def test_kernels_lists_lanes_and_an_inactive_one_is_refused(start):
    run = start("-b", "@load if i == 100", "main.py").check("@load")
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


@pytest.mark.parametrize(
    "warning",
    [
        "unable to enable GPU debugging due to a restriction error",
        "could not attach to process 7 (error), GPU debugging will not be available.",
    ],
)
def test_a_gpu_out_of_reach_and_malformed_records_leave_the_host_working(start, warning):
    run = start("-b", "@done", "main.py", warning=f"warning: amd-dbgapi: {warning}")
    run.check("@done", ("print 6 * 7", "42"))
    assert any("another debugger" in event["message"] for event in run.named("notice"))


def test_each_wave_stops_and_every_lane_counts(start):
    run = start("-b", "@load", "main.py").check(
        stop("@load", block=(0, 0, 0), thread=(0, 0, 0)),
        ("continue", stop("@load", block=(1, 0, 0), thread=(0, 0, 0))),
        ("info breakpoints", {"breakpoints": [{"hits": 96}]}),
        ("log '@last if i % 64 < 2' {i}", ok),
        ("continue", exits(0)),
    )
    assert [event["message"] for event in run.named("log")] == ["0", "1", "64", "65"]


def test_a_step_stays_in_its_wave_while_another_hits_a_breakpoint(start):
    run = start("-b", "@store if i == 0", "-b", "@store if i == 64", "main.py").check(
        stop("@store", block=(0, 0, 0)),
        ("next", stop("device scale @last", reason="step", block=(0, 0, 0))),
        ("continue", stop("@store", reason="breakpoint", block=(1, 0, 0))),
    )
    run.check(("next", "@last"), ("next", stop(description="has ended")), ("continue", exits(0)))


def test_a_fault_still_stops_after_a_call_on_the_host(start):
    start("-b", "@launch", "main.py", fault="@store").check(
        "@launch",
        ("print ((int (*)())getpid)()", re.compile(r"^\d+$")),
        ("continue", stop("device scale @store", reason="fault")),
    )


def test_coordinates_work_where_rocgdb_does_not_know_them(start):
    start("-b", "@load if blockIdx.x == 1 && threadIdx.x == 7", "main.py").check(
        stop("@load", block=(1, 0, 0), thread=(7, 0, 0)),
        ("print threadIdx.x + blockDim.x", "71"),
        ("continue", exits(0)),
    )


def test_a_condition_that_the_kernel_lacks_a_name_for_is_reported(start):
    words = ["-b", "@load if nothing == 1", "-b", "@second", "main.py", "twice"]
    run = start("--serialize", *words).check("@second")
    assert any("`nothing == 1`" in each["message"] for each in run.named("notice"))
    run.send("continue")
    assert 'No symbol "nothing"' in run.errors[0]
    assert run.stops[1]["kernel"]["name"] == "scale"


def test_waves_from_before_the_attach_are_shown_without_their_position(sonde):
    with waiting_program(sonde) as program:
        env = replaying(hangs=2, unplaced=True)
        run = start_subcommand(sonde, "attach", "--device", "rocm", program, env=env).check(
            stop("device scale @load", reason="pause"),
            ("kernels", {"kernels": [{"name": "scale"}]}),
            ("focus block 2 thread 3", "@load"),
            ("print i", "67"),
        )
        assert "HSA_ENABLE_DEBUG=1" in run.stops[0]["frames"][0]["caveat"]
        assert run.finish() == 0


def test_a_pause_and_a_focus_do_not_walk_thousands_of_waves(start, tmp_path):
    log = tmp_path / "log"
    run = start("-b", "@done", "main.py", "hang", hangs=2, blocks=3000, log=str(log))
    run.wait_for_output("waiting")
    run.process.send_signal(signal.SIGINT)
    run.check(stop("device scale @load", reason="pause"))
    before = log.read_text().splitlines()
    run.check(("focus block 2999 thread 5", "@load"), ("print i", str(2999 * 64 + 5)))
    commands = log.read_text().splitlines()
    assert len(commands) < 200 and "-thread-info" not in commands[len(before) :]


def test_gdb_reads_every_librarys_symbols_only_for_a_kernels_breakpoint(start, tmp_path):
    log = tmp_path / "log"
    run = start("-b", "@done", "main.py", fault="@store", log=str(log))
    run.check(stop("device scale @store", reason="fault"))
    assert "auto-solib-add on" not in log.read_text()
