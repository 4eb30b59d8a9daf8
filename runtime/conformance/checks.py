"""The checks. Each debugs program/main.py, and raises Failure at the first thing that is wrong.

Every kernel is launched as two blocks of 64 threads, and `i` is a thread's number in the grid.
"""

from __future__ import annotations

import signal
import struct
from typing import Callable  # noqa: UP035 (it runs on Python 3.8)

from .bench import Bench
from .process import Failure, require, require_in
from .prompt import BLOCK_SIZE, Prompt, position

Check = Callable[[Bench], None]
CHECKS: list[Check] = []
GPU_ONLY: set[Check] = set()
FAULT_STATUS = 134


def check(function: Check) -> Check:
    CHECKS.append(function)
    return function


def gpu_check(function: Check) -> Check:
    """For what the CPU device doesn't have."""
    GPU_ONLY.add(function)
    return check(function)


def checks_for(device: str) -> list[Check]:
    return [each for each in CHECKS if device != "cpu" or each not in GPU_ONLY]


def warp_size(run: Prompt) -> int:
    return BLOCK_SIZE // len(run.rows("warps"))


def finishes(run: Prompt, result: int) -> None:
    run.send("delete")
    run.ends(0)
    run.process.wait_for_output(f"result {result}\n")


# Breakpoints.


@check
def a_condition_picks_a_thread_whose_values_and_steps_are_its_own(bench: Bench) -> None:
    run = bench.start("fill", "@double if i == 70")
    run.stop(None, "device fill @double", 70, "breakpoint")
    run.stack("device fill", "native run_fill @launch", "python fill @call", "python <module> @do")
    run.value("print tile[5]", "1069")
    run.value("print tile[4:6]", r".*\[1068, 1069\]")
    require(next(iter(run.rows("warps"))), "* warp 0", "the first warp")
    require(run.rows("lanes i")["(6,0,0)"], "70", "lane 6's i")
    run.stop("focus thread 9", "@double", 73)
    run.value("print i", "73")
    run.refuses("focus block 2", "no block (2,0,0)")
    run.stop("focus thread 6", "@double", 70)
    run.stop("step", "device twice @twice", 70)
    run.stack("device twice", "device fill @double", "python fill @call")
    run.stop("finish", "device fill", 70)
    run.stop("until @@store", "@store", 70)
    variables = run.rows("locals")
    require((variables["i"], variables["doubled"]), ("70", "140"), "i and doubled")
    run.ends(0)


@check
def a_condition_may_use_the_threads_coordinates(bench: Bench) -> None:
    run = bench.start("fill", "@store if blockIdx.x == 1 && threadIdx.x == 37")
    run.stop(None, "@store", 101)
    run.value("print i", "101")
    run.value("print threadIdx.x + blockDim.x", "101")
    run.ends(0)


@check
def every_warp_stops_once_at_a_breakpoint(bench: Bench) -> None:
    run = bench.start("fill", "@store")
    firsts = [position(run.stop(None, "@store"))]
    size = warp_size(run)
    while len(firsts) < 2 * BLOCK_SIZE // size:
        firsts.append(position(run.stop("continue", "@store", reason="breakpoint")))
        run.value("print i", str(firsts[-1]))
    require(sorted(firsts), list(range(0, 2 * BLOCK_SIZE, size)), "the list of threads")
    run.ends(0)


@check
def a_log_message_comes_from_every_thread_that_meets_its_condition(bench: Bench) -> None:
    run = bench.start("fill")
    run.send(f"log '{bench.expand('@store')} if i % 32 < 2' i is {{i}} {{{{x}}}}")
    run.ends(0)
    expected = [f"i is {i} {{x}}" for i in range(2 * BLOCK_SIZE) if i % 32 < 2]
    require(sorted(each["message"] for each in run.named("log")), sorted(expected), "the log")


@check
def a_breakpoint_binds_by_name_and_a_temporary_one_goes(bench: Bench) -> None:
    run = bench.start("fill diverge")
    run.send("tbreak twice")
    run.send("tbreak branch if threadIdx.x == 3")
    run.stop("continue", "device twice @twice")
    run.stop("up", "device fill @double")
    run.stop("next", "device fill")
    run.stop("continue", "device branch")
    require(run.send("info breakpoints", "breakpoints")["breakpoints"], [], "the breakpoints")
    run.ends(0)


@check
def catch_launch_stops_in_the_kernel_and_the_launch_is_listed(bench: Bench) -> None:
    run = bench.start("fill diverge")
    run.send("catch launch")
    run.stop("continue", "device fill", reason="breakpoint")
    launch = run.send("launches", "launches")["launches"][0]
    shape = launch["name"], launch["grid"], launch["block"]
    require(shape, ("fill", [2, 1, 1], [BLOCK_SIZE, 1, 1]), "the first launch")
    require(
        [each["name"] for each in run.send("kernels", "kernels")["kernels"]], ["fill"], "kernels"
    )
    run.stop("continue", "device branch", reason="breakpoint")
    run.ends(0)


@check
def catch_launch_of_one_kernel_passes_the_others(bench: Bench) -> None:
    run = bench.start("fill diverge_aside")
    run.send("catch launch branch")
    run.stop("continue", "device branch", reason="breakpoint")
    run.stack("device branch", "python diverge @call_branch")
    run.ends(0)


# Steps.


@check
def a_step_goes_from_python_through_the_kernel_and_back(bench: Bench) -> None:
    run = bench.start("fill", "@call")
    run.stop("step", "native run_fill @launch")
    i = position(run.stop("step", "device fill", reason="step"))
    run.stop("until @@last", "@last", i)
    run.stop("up 2", "python fill @call")
    run.value("print stride", "1")
    run.stop("down 2", "@last")
    run.stop("next", "@end", i)
    run.stop("next", "native run_fill")
    run.ends(0)


@check
def a_step_over_a_barrier_waits_for_the_block(bench: Bench) -> None:
    run = bench.start("fill", "@fill if i == 70")
    run.stop("next", "@barrier", 70)
    run.stop("next", "@double", 70)
    run.value("print tile[63]", "1127")
    finishes(run, 1261)


@check
def a_step_stays_with_its_thread_while_others_reach_the_breakpoint(bench: Bench) -> None:
    run = bench.start("fill", "@fill")
    i = position(run.stop(None, "@fill"))
    for place in ("@barrier", "@double", "@store"):
        run.stop("next", place, i, "step")
    finishes(run, 1261)


@check
def a_step_off_the_kernels_end_does_not_pass_for_another_thread(bench: Bench) -> None:
    run = bench.start("fill", "@last if i == 70")
    run.stop("next", "@end", 70)
    stop = run.send("next", "stop", "exit")
    if "kernel" in stop:
        require_in(stop.get("description", ""), "has ended", "the stop's description")


@check
def only_the_lanes_that_take_a_branch_are_in_it(bench: Bench) -> None:
    run = bench.start("diverge", "@odd if i == 71")
    run.stop(None, "device branch @odd", 71)
    lanes = run.rows("lanes")
    require_in(lanes["(7,0,0)"], bench.expand("@odd"), "lane 7")
    if bench.expand("@odd") in lanes["(6,0,0)"]:
        raise Failure("lane 6 is said to be in a branch that it does not take")
    run.send("break @join if i == 71")
    run.stop("continue", "@join", 71)
    run.value("print out[71]", "72")
    finishes(run, 73)


# Values.


@check
def local_and_global_memory_are_read_as_arrays(bench: Bench) -> None:
    run = bench.start("diverge", "@join if i == 1")
    run.value("print near[0:3]", r".*\[1, 2, 3\]")
    run.value("print out[1]", "2")
    run.value("print out@(1, 2)", r"shape=\(1, 2\) dtype=int32 .*\[\[[23], 2\]\]")
    run.value("stats near", r".*max.3\b.*")
    saved = bench.scratch / "near.npy"
    run.send(f"save near {saved}")
    require(struct.unpack("<3i", saved.read_bytes()[-12:]), (1, 2, 3), "the saved array")
    finishes(run, 73)


@check
def an_assignment_changes_the_result(bench: Bench) -> None:
    run = bench.start("fill", "@store if i == 70")
    run.send("set doubled = 5")
    run.value("print doubled", "5")
    run.send("set tile[57] = 100")
    finishes(run, 105)


@check
def machine_code_is_shown_and_stepped(bench: Bench) -> None:
    run = bench.start("fill", "@store if i == 70")
    before = run.stop(None, "@store")["frames"][0]["pc"]
    if not {"pc", "rip"} & set(run.rows("info registers")):
        raise Failure("the registers lack the pc")
    listed = run.send("disassemble", "instructions")["instructions"]
    addresses = [int(each["address"], 16) for each in listed]
    after = run.stop("stepi", "@store", 70, "step")["frames"][0]["pc"]
    if int(after, 16) <= int(before, 16) or int(after, 16) not in addresses:
        raise Failure(f"stepi went from {before} to {after}")
    finishes(run, 1261)


@check
def serialize_keeps_the_launchs_frames_live(bench: Bench) -> None:
    run = bench.start("fill train", "@store if i == 70", serialize=True)
    run.stop("continue", "@store", 70)
    run.stack("device fill", "python fill @call", "python train @before")
    run.value("py stride", "1")
    run.stop("finish", "native run_fill")


# Faults.


def require_warp_of_70(run: Prompt, i: int) -> None:
    """A GPU says which warp has faulted, and not which of its lanes."""
    require(i // warp_size(run), 70 // warp_size(run), "the warp that faulted")


@check
def a_fault_shows_its_line_and_the_python_that_launched_it(bench: Bench) -> None:
    run = bench.start("overrun", "@call", serialize=True)
    require_warp_of_70(run, position(run.stop("continue", "device fill @store", reason="fault")))
    run.stack("device fill @store", "python fill @call", "python overrun")
    run.ends(FAULT_STATUS)


@check
def a_fault_finds_its_own_launch_among_others_by_default(bench: Bench) -> None:
    run = bench.start("train")
    run.stop("continue", "device fill", reason="fault")
    frames = run.stack("device fill", "python fill @call", "python train @guilty")
    if "not certain" in frames[0].get("caveat", ""):
        raise Failure(frames[0]["caveat"])
    run.ends(FAULT_STATUS)


@check
def a_kernels_site_is_a_devices_and_a_faults_end_is_no_signals(bench: Bench) -> None:
    run = bench.start("overrun", "@store", "@launch")
    run.stop(None, "@launch")
    run.stop("continue", "@store")
    listed = run.send("info breakpoints", "breakpoints")["breakpoints"]
    kinds = [{site["kind"] for site in each["sites"]} for each in listed]
    require(kinds, [{"device"}, {"native"}], "the kinds of site")
    run.send("delete")
    run.stop("continue", "device fill", reason="fault")
    require(run.ends(FAULT_STATUS).get("signal"), None, "the signal that ended it")


@check
def a_fault_still_stops_after_a_call_on_the_host(bench: Bench) -> None:
    run = bench.start("overrun", "@launch")
    run.value("print is_spinning()", "0")
    run.stop("continue", "device fill", reason="fault")


@check
def a_failed_assertion_stops_in_its_thread_and_its_text_is_shown(bench: Bench) -> None:
    run = bench.start("verify")
    stop = run.send("continue", "stop")
    require((stop["reason"], position(stop)), ("fault", 70), "the stop")
    run.stack("device verify @assert", "python verify @call_verify")
    run.value("print i", "70")
    run.ends(FAULT_STATUS)
    if "i != unwanted" not in stop.get("description", ""):
        run.process.wait_for_output("i != unwanted")


@gpu_check
def optimised_kernels_have_breakpoints_and_their_faults_a_line(bench: Bench) -> None:
    run = bench.start("optimise overrun", "@fill")
    run.stop(None, "device fill @fill")
    run.send("delete")
    run.stop("continue", "device fill", reason="fault")
    run.stack("device fill", "python overrun")
    run.ends(FAULT_STATUS)


@gpu_check
def catch_gpu_error_stops_at_the_call_that_fails(bench: Bench) -> None:
    run = bench.start("misuse fill")
    run.send("catch gpu-error")
    require(run.send("continue", "stop")["reason"], "exception", "the stop's reason")
    run.stack("native free_wrongly @free", "python misuse @call_free")
    finishes(run, 1261)


# Kernels that run for long.


@check
def a_pause_finds_the_kernel_that_hangs(bench: Bench) -> None:
    run = bench.start("fill synchronize spin")
    run.send("continue &")
    run.process.wait_for_output("waiting")
    run.process.child.send_signal(signal.SIGINT)
    run.stop(None, "device spin", reason="pause")
    run.stack("device spin", "python spin @call_spin")
    run.send("thread 1")
    run.stack("python <module> @do")
    bench.let_go()
    finishes(run, 1261)


@gpu_check
def two_kernels_at_once_are_listed_and_focused(bench: Bench) -> None:
    run = bench.start("diverge spin fill", "@store if i == 70")
    run.stop(None, "device fill", 70)
    names = sorted(each["name"] for each in run.send("kernels", "kernels")["kernels"])
    require(names, ["fill", "spin"], "the kernels")
    run.stop("focus kernel spin thread 3", "device spin", 3)
    run.stack("device spin", "python spin @call_spin")
    bench.let_go()
    finishes(run, 1261)


@check
def a_detach_in_a_kernel_lets_the_program_finish(bench: Bench) -> None:
    run = bench.start("fill", "@store")
    run.stop(None, "@store")
    run.ends(0, "detach")
    run.process.wait_for_output("result 1261")


@gpu_check
def an_attach_finds_the_kernel_that_hangs_and_the_job_goes_on_afterwards(bench: Bench) -> None:
    job = bench.alone("allow_attach fill synchronize spin")
    job.wait_for_output("waiting")
    run = bench.prompt("attach", str(job.child.pid))
    run.stop(None, "device spin", reason="pause")
    run.stop("focus thread 3", "device spin", 3)
    run.value("print i", "3")
    run.send("thread 1")
    run.stack("python <module> @do")
    require(run.process.wait_for_end(), 0, "Sonde's status")
    bench.let_go()
    require(job.wait_for_end(), 0, "the job's status")
    job.wait_for_output("result 1261")


@gpu_check
def an_attached_program_records_its_launches_from_then_on(bench: Bench) -> None:
    job = bench.alone("allow_attach fill report wait train")
    job.wait_for_output("waiting")
    run = bench.prompt("attach", str(job.child.pid))
    run.send(None, "stop")
    bench.let_go()
    run.stop("continue", "device fill", reason="fault")
    run.stack("device fill", "python train @guilty")


# Editors.


@check
def an_editor_stops_steps_and_opens_values_in_a_kernel(bench: Bench) -> None:
    _, line = bench.place("@double")
    editor = bench.editor("fill", {"line": line, "condition": "i == 70"})
    thread = editor.event("stopped")["threadId"]
    frames = editor.frames(thread)
    require(frames[0]["line"], line, "the top frame's line")
    if bench.place("@call")[1] not in [each["line"] for each in frames]:
        raise Failure("the stack lacks the Python line that launched the kernel")
    variables = editor.locals(frames[0]["id"])
    require(variables["i"]["value"], "70", "i")
    tile = editor.variables(variables["tile"]["variablesReference"])
    require(tile["[5]"]["value"], "1069", "tile[5]")
    ids = {each["name"]: each["id"] for each in editor.request("threads")["threads"]}
    require_in(" ".join(ids), "fill block (1,0,0) thread (6,0,0)", "the list of threads")
    if bench.device != "cpu":
        require_in(" ".join(ids), "MainThread", "the list of threads")
        live = editor.frames(next(ids[name] for name in ids if "MainThread" in name))
        module = next(each for each in live if each["name"] == "<module>")
        require_in(" ".join(editor.locals(module["id"])), "word", "the host's variables")
    editor.request("next", threadId=thread)
    thread = editor.event("stopped")["threadId"]
    require(editor.frames(thread)[0]["line"], bench.place("@store")[1], "the line after a step")
    editor.request("sonde/focus", thread=[9])
    thread = editor.event("stopped")["threadId"]
    require(editor.locals(editor.frames(thread)[0]["id"])["i"]["value"], "73", "i after a focus")
    require(editor.request("sonde/kernels")["kernels"][0]["name"], "fill", "the kernel")
    editor.request("continue", threadId=thread)
    require(editor.event("exited")["exitCode"], 0, "the program's status")


@check
def an_editor_opens_a_failed_assertion_on_the_users_line(bench: Bench) -> None:
    source, line = bench.place("@assert")
    editor = bench.editor("verify")
    thread = editor.event("stopped")["threadId"]
    sourced = [each for each in editor.frames(thread) if "source" in each]
    top = next(each for each in sourced if each["source"].get("presentationHint") != "deemphasize")
    require((top["source"]["path"], top["line"]), (source, line), "the frame to open")
    require_in(
        editor.request("exceptionInfo", threadId=thread)["description"], "ssert", "the fault"
    )
