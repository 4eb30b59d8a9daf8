"""What is particular to cuda-gdb and NVIDIA's driver, on the stand-in: see stand_in/__init__.py."""

import contextlib
import signal
import subprocess

import pytest
from devices import DRIVER, KERNELS, stand_in_environment
from gpu_programs import start_subcommand
from harness import error, exits, ok, stop
from harness.debugger import PATIENCE

OLD = pytest.param("cuda-standin-12", marks=pytest.mark.slow)
EVERY_GDB = pytest.mark.parametrize("name", ["cuda-standin", OLD])
TENSOR = "shape=(2,) dtype=int32 device=cuda:0 [1063, 1064]"
MARK = " <kernels may still write it>"


@pytest.fixture
def gpu(sonde):
    """Gives the environment of a program on the stand-in."""
    with contextlib.ExitStack() as stack:

        def start(name="cuda-standin", driver=None, **changes):
            env = stack.enter_context(stand_in_environment(sonde, name, driver))
            return {**env, "CONFORMANCE_GO": sonde.scratch / "go", **changes}

        yield start


def start(sonde, env, *words):
    return sonde.start(KERNELS, "--device", "cuda", *words, env=env)


@contextlib.contextmanager
def job(sonde, env, *actions):
    """Gives its id once it waits. Afterwards it must go on to the right result."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    words = [sonde.python, "main.py", "allow_attach", *actions]
    with sonde.spawn(KERNELS, *words, env=env, **pipes) as process:
        try:
            assert process.stdout.readline() == "waiting\n"
            yield process.pid
            (sonde.scratch / "go").touch()
            assert process.communicate(timeout=PATIENCE)[0] == "result 1261\n"
        finally:
            process.kill()


def attach(sonde, env, process):
    return start_subcommand(sonde, "attach", "--device", "cuda", process, env=env, program=KERNELS)


@EVERY_GDB
def test_an_attach_to_a_busy_driver_does_not_interrupt_the_job(sonde, gpu, name):
    env = gpu(name, "older", STAND_IN_SCENE="busy")
    with job(sonde, env, "fill", "synchronize", "spin") as process:
        run = attach(sonde, env, process).check(stop("device spin", reason="pause"))
        assert run.finish() == 0


@pytest.mark.parametrize("driver", ["older", "newer"])
def test_a_detach_after_an_evaluation_lets_the_gpu_go(sonde, gpu, driver):
    env = gpu(driver=driver)
    with job(sonde, env, "fill", "synchronize", "spin") as process:
        run = attach(sonde, env, process).check(
            stop("device spin"), ("thread 1", ok), ("frame result", ok), ("print out != 0", ok)
        )
        assert run.finish() == 0


def test_an_attach_finds_the_driver_under_the_jobs_own_tmpdir(sonde, gpu, tmp_path):
    env = gpu()
    with job(sonde, {**env, "TMPDIR": tmp_path}, "fill", "synchronize", "spin") as process:
        assert attach(sonde, env, process).check(stop("device spin")).finish() == 0


def test_a_launcher_may_give_the_program_another_tmpdir(sonde, gpu, tmp_path):
    words = ["env", f"TMPDIR={tmp_path}", sonde.python, "main.py", "fill"]
    start(sonde, gpu(), "-b", "@store if i == 70", *words).check("@store", ("continue", exits(0)))


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("cuda-standin", "older"),
        ("cuda-standin", "newer"),
        pytest.param("cuda-standin-12", "older", marks=pytest.mark.slow),
    ],
)
def test_a_program_that_links_the_driver_is_debugged_from_its_start(sonde, gpu, name, driver):
    run = start(sonde, gpu(name, driver), "-b", "@store if i == 70", "./linked")
    run.check("device fill @store", ("bt", [..., "native main"]), ("continue", exits(0)))
    assert not any("can't take" in event["message"] for event in run.named("notice"))


@pytest.mark.slow
def test_a_fault_from_a_warp_that_has_ended_names_its_line_and_its_launch(sonde, gpu):
    env = gpu("cuda-standin-12", STAND_IN_SCENE="faulting-warps-end")
    run = start(sonde, env, "-b", "@report", "main.py", "overrun").check(stop(reason="fault"))
    description = run.stops[0]["description"]
    assert KERNELS.expand("@store") in description and KERNELS.expand("@call") in description
    run.check(("continue", exits(134)))


def test_cuda_gdb_13_crashes_at_that_fault_and_the_user_is_told_what_to_do(sonde, gpu):
    run = start(sonde, gpu(STAND_IN_SCENE="faulting-warps-end"), "--batch", "main.py", "overrun")
    assert run.finish() == 125 and "--check" in run.errors[0]
    assert any(KERNELS.expand("@call") in event["message"] for event in run.named("notice"))


def test_a_fault_says_where_the_warp_has_run_on_to(sonde, gpu):
    run = start(sonde, gpu(), "-b", "@report", "main.py", "overrun").check("device fill @store")
    assert f"run on to {KERNELS.expand('@last')}" in run.stops[0]["frames"][0]["caveat"]


def test_a_fault_with_two_possible_launches_says_so(sonde, gpu):
    env = gpu(STAND_IN_SCENE="kernels-start-at-a-wait")
    run = start(sonde, env, "-b", "@report", "main.py", "overrun", "train").check("@store")
    caveat = run.stops[0]["frames"][0]["caveat"]
    assert "not certain" in caveat and "--serialize" in caveat


def test_a_launch_that_the_program_has_waited_for_is_not_blamed(sonde, gpu):
    words = ["-b", "@never", "main.py", "fill", "report", "overrun"]
    run = start(sonde, gpu(STAND_IN_SCENE="no-parameters"), *words)
    run.check("@store", ("bt", [..., "python overrun", "python <module>"]))
    assert "not certain" not in run.stops[0]["frames"][0]["caveat"]


def test_a_fault_in_a_librarys_kernel_opens_on_the_python_line(sonde, gpu):
    start(sonde, gpu(), "bare.py", "overrun").check(
        stop(reason="entry"),
        ("continue", stop("device fill", reason="fault")),
        ("frame", "python <module> @library_call"),
    )


def test_a_fault_in_a_backward_pass_names_the_line_that_began_it(sonde, gpu):
    run = start(sonde, gpu(), "-b", "@never", "backward.py")
    run.check("device fill @store", ("bt", [..., "python <module> @second_pass"]))
    lines = [each["line"] for each in run.send("launches")[0]["launches"][1:]]
    assert lines == [KERNELS.line("@first_pass"), KERNELS.line("@second_pass")]


def test_serialize_names_the_backward_pass_too(sonde, gpu):
    run = start(sonde, gpu(), "--serialize", "-b", "@never", "backward.py").check("@store")
    assert KERNELS.expand("@second_pass") in run.stops[0]["frames"][0]["caveat"]


def test_an_error_in_the_drivers_debugger_is_told(sonde, gpu):
    run = start(sonde, gpu(STAND_IN_SCENE="driver-error"), "--batch", "main.py", "fill")
    assert run.finish() == 0
    assert any("internal error" in event["message"] for event in run.named("notice"))


def test_an_error_that_ends_cuda_gdbs_work_ends_the_session(sonde, gpu):
    run = start(sonde, gpu(STAND_IN_SCENE="back-end-error"), "--batch", "main.py", "fill")
    assert run.finish() == 125 and "internal error" in run.errors[0]


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("Incompatible CUDA driver version.", 0, "does not match"),
        ("fatal: The CUDA driver initialization failed.", 0, "another debugger"),
        ("CUDA ELF Image contains unknown ABI version", 125, "nvidia-smi"),
    ],
)
def test_cuda_gdbs_own_complaints_are_explained(sonde, gpu, tmp_path, line, status, text):
    env = gpu()
    # The real cuda-gdb, which says that line when the program is resumed.
    script = tmp_path / "gdb"
    edit = f'/^\\*running/i &"{line}"'
    script.write_text(f"#!/bin/bash\nexec {env['SONDE_GDB']} \"$@\" > >(exec sed -u '{edit}')\n")
    script.chmod(0o755)
    run = start(sonde, {**env, "SONDE_GDB": script}, "--batch", "main.py", "fill")
    assert run.finish() == status
    assert any(text in event.get("message", "") for event in run.events)


def test_a_sigchld_that_cuda_gdb_loses_does_not_hang_the_program(sonde, gpu, tmp_path):
    env = gpu()
    script = tmp_path / "gdb"
    preload = f"LD_PRELOAD={DRIVER.folder}/liblose_sigchld.so"
    script.write_text(f'#!/bin/sh\n{preload} exec {env["SONDE_GDB"]} "$@"\n')
    script.chmod(0o755)
    run = start(sonde, {**env, "SONDE_GDB": script}, "-b", "@store if i == 70", "main.py", "fill")
    run.check("@store", ("continue", exits(0)))


def test_hits_count_every_thread_and_ignore_passes_them(sonde, gpu):
    start(sonde, gpu(), "main.py", "fill").check(
        stop(reason="entry"),
        ("break @store", ok),
        ("ignore 1 70", ok),
        ("continue", stop("@store", block=(1, 0, 0), thread=(6, 0, 0))),
        ("continue", stop("@store", block=(1, 0, 0), thread=(32, 0, 0))),
        ("info breakpoints", {"breakpoints": [{"hits": 128}]}),
        ("continue", exits(0)),
    )


def test_recorded_frames_have_no_variables_and_no_code_runs(sonde, gpu):
    start(sonde, gpu(), "-b", "@started if i == 9", "main.py", "spin").check(
        "@started",
        ("watch i", error("on a GPU")),
        ("py 1 + 1", error()),
        ("thread 1", ok),
        ("py 1 + 1", error("no code can run")),
        ("focus thread 2", "@started"),
        ("print i", "2"),
    )


def test_a_thread_that_has_ended_is_refused_and_the_focus_stays(sonde, gpu):
    start(sonde, gpu(), "-b", "@end if i == 0", "main.py", "fill").check(
        "@end",
        ("next", stop("device fill", description="thread (0,0,0) of fill has ended")),
        ("focus block 0 thread 3", error("is not on the GPU")),
        ("print threadIdx.x + blockIdx.x > 0", "true"),
    )


def test_a_kernel_with_no_lines_is_stepped_by_instruction(sonde, gpu):
    run = start(sonde, gpu(), "bare.py").check(
        stop(reason="entry"),
        ("catch launch", ok),
        ("continue", stop("device fill", reason="breakpoint")),
        ("next", error("stepi")),
        ("stepi", stop("device fill", reason="step")),
    )
    assert "-lineinfo" in run.stops[-1]["frames"][0]["caveat"]


def test_a_tensor_is_marked_while_kernels_may_write_it(sonde, gpu):
    run = start(sonde, gpu(), "-b", "@quiet", "-b", "@busy", "tensor.py").check(
        "@quiet", ("print tensor", TENSOR), ("continue", "@busy")
    )
    run.check(("print tensor", TENSOR + MARK))


def test_a_tensor_is_marked_while_a_kernel_waits_its_turn(sonde, gpu):
    env = gpu(STAND_IN_SCENE="kernels-start-at-a-wait")
    start(sonde, env, "-b", "@queued", "-b", "@quiet", "tensor.py").check(
        "@queued",
        ("kernels", {"kernels": []}),
        ("print tensor", TENSOR.replace("1063, 1064", "0, 0") + MARK),
        ("continue", "@quiet"),
        ("print tensor", TENSOR),
    )


def test_the_mark_goes_once_the_gpu_has_been_idle_at_two_stops(sonde, gpu):
    start(sonde, gpu(), "-b", "@idle", "tensor.py", "copy").check(
        "@idle", ("print tensor", TENSOR + MARK), ("next", "@idle_again"), ("print tensor", TENSOR)
    )


def test_a_pause_finds_the_launch_a_thousand_launches_later(sonde, gpu):
    run = start(sonde, gpu(), "-b", "@never", "ahead.py")
    run.wait_for_output("queued")
    run.process.send_signal(signal.SIGINT)
    run.check(stop("device spin"), ("bt", [..., "python <module> @first_of_many"]))
    assert len(run.send("launches")[0]["launches"]) == 256
