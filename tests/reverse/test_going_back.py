"""Going back in a launch on the CPU device, and forwards again."""

import re

import pytest
from harness import Program, error, executable, exits, library, ok, stop, variables
from reverse_programs import KERNELS, start

BEGINNING = "beginning of the launch"


def test_steps_go_back_over_and_into_calls_and_loops(sonde):
    start(sonde, "lines", "-b", "@last if t == 65").check(
        stop("@last", block=(1, 0, 0), thread=(1, 0, 0)),
        ("print out[t]", "171"),
        ("reverse-next", stop("@for", block=(1, 0, 0), thread=(1, 0, 0), reason="step")),
        ("rn", "@body"),
        ("locals", variables(i="2", x="330")),
        ("print out[t]", "168"),
        ("rn 5", "@for"),
        ("print out[t]", "165"),
        ("reverse-step", ok),
        ("reverse-step", ["device twice @twice_return", "device lines @call", ...]),
        ("rs", "@twice"),
        ("reverse-finish", "@call"),
        ("print x", "165"),
        ("rn", "@store"),
        ("print out[t]", "0"),
        ("rn 2", "@first"),
        ("rn", stop("@first", thread=(1, 0, 0), description=BEGINNING)),
        ("reverse-finish", error("host code")),
        ("next", "@second"),
        ("next 2", "@call"),
        ("step", "@twice"),
        ("finish", "@call"),
        ("until @@last", "@last"),
        ("print out[t]", "171"),
        ("next", "@end"),
        ("continue", exits(0)),
    )


def test_a_variable_does_not_show_the_value_that_it_gets_later(sonde):
    run = start(sonde, "lines", "-b", "@first if threadIdx.x == 5 && blockIdx.x == 0")
    before = run.check("@first").send("locals")
    run.check(("next 2", "@store"), ("rn 2", "@first"))
    assert run.send("locals") == before


def test_breakpoints_and_conditions_hold_backwards(sonde):
    start(sonde, "lines", "-b", "@last if t == 65").check(
        "@last",
        ("break @body if i == 1 && t % 40 == 3", ok),
        ("break @twice if twice(value) == 204", ok),
        ("rc", stop("@body", block=(1, 0, 0), thread=(59, 0, 0), breakpoints=[2])),
        ("rc", stop("@body", block=(1, 0, 0), thread=(19, 0, 0))),
        ("rc", stop("@body", block=(0, 0, 0), thread=(43, 0, 0))),
        ("rc", stop("@body", thread=(3, 0, 0))),
        ("print i", "1"),
        ("rc", stop("@twice", thread=(2, 0, 0), breakpoints=[3])),
        ("delete 3", ok),
        ("rc", stop("@first", block=(0, 0, 0), thread=(0, 0, 0), description=BEGINNING)),
        ("rc", stop("@first", description=BEGINNING)),
        ("continue", stop("@body", thread=(3, 0, 0))),
        ("delete 2", ok),
        ("continue", stop("@last", thread=(1, 0, 0), breakpoints=[1])),
        ("continue", exits(0)),
    )


def test_a_breakpoint_goes_back_warp_by_warp(sonde):
    start(sonde, "lines", "-b", "@store").check(
        stop("@store", thread=(0, 0, 0)),
        ("continue", stop("@store", thread=(32, 0, 0))),
        ("continue", stop("@store", block=(1, 0, 0), thread=(0, 0, 0))),
        ("rc", stop("@store", block=(0, 0, 0), thread=(32, 0, 0))),
        ("print out[0]", "0"),
        ("lanes x", variables(**{f"({t},0,0)": str(t + 100) for t in range(32, 64)})),
        ("rc", stop("@store", block=(0, 0, 0), thread=(0, 0, 0))),
        ("continue", stop("@store", thread=(32, 0, 0))),
        ("continue", stop("@store", block=(1, 0, 0), thread=(0, 0, 0))),
        ("continue", stop("@store", block=(1, 0, 0), thread=(32, 0, 0))),
        ("continue", exits(0)),
    )


def test_watchpoints_hold_in_both_directions(sonde):
    start(sonde, "lines", "-b", "@last if t == 65").check(
        "@last",
        ("watch x", ok),
        ("rc", stop("@call", reason="watch", description="about to change from 165 to 330")),
        ("delete 2", ok),
        ("watch out[3]", ok),
        ("rc", stop("@last", block=(0, 0, 0), thread=(3, 0, 0), description="from 109 to 315")),
        ("print out[3]", "109"),
        ("rc", stop("@body", description="from 106 to 109")),
        ("continue", stop(description="changed from 106 to 109", thread=(3, 0, 0))),
        ("continue", stop(description="changed from 109 to 315")),
        ("continue", stop("@last", breakpoints=[1])),
        ("delete", ok),
        ("continue", exits(0)),
    )


def test_the_run_repeats_its_clock_and_allocations_and_prints_once(sonde):
    run = start(sonde, "outside", "-b", "@freed if threadIdx.x == 0").check("@freed")
    first = run.value("now"), run.value("own")
    run.check(("rn", "@free"), ("print own[0]", "7"), ("rc", stop("@clock", description=BEGINNING)))
    run.check(("next 3", "@printf"))
    assert (run.value("now"), run.value("own")) == first
    run.check(("continue", "@freed"), ("continue", exits(0)))
    assert run.stdout.splitlines()[:-1] == ["thread 0 has 7", "thread 1 has 8"]


@pytest.mark.parametrize("seed", [[], ["--seed", "5"]], ids=["in-order", "seeded"])
def test_going_back_changes_no_result_that_depends_on_order(sonde, seed):
    def output(*commands):
        run = start(sonde, "tickets", *seed, "-b", "@result if t == 140")
        run.check("@result", *((command, ok) for command in commands), ("delete", ok))
        return run.check(("continue", exits(0))).stdout

    assert output("rn 4", "next 2", "rs 3", "rc", "next 3") == output()


def test_after_set_the_run_goes_on_from_the_changed_state(sonde):
    run = start(sonde, "lines", "-b", "@last if t == 0").check(
        "@last",
        ("break @call if t == 0", ok),
        ("rc", "@call"),
        ("set x = 1", ok),
        ("set out[0] = 1000", ok),
        ("continue", "@last"),
        ("locals", variables(x="2")),
        ("rc", "@call"),
        ("print x + out[0]", "1001"),
        ("rn", "@store"),
        ("print x + out[0]", "100"),
        ("delete", ok),
        ("continue", exits(0)),
    )
    assert "out[0] = 1008," in run.stdout


@pytest.mark.parametrize(
    "kernel, options, place",
    [("wild", [], "@fault"), ("assert", [], "@assert"), ("overrun", ["--check"], "@fault")],
)
def test_a_fault_needs_no_preparation_and_comes_again(sonde, kernel, options, place):
    fault = stop(place, reason="fault", block=(1, 0, 0), thread=(6, 0, 0))
    start(sonde, kernel, *options).check(
        ok,
        ("continue", fault),
        ("watch index", ok),
        ("rc", stop("@spoil", thread=(6, 0, 0))),
        ("print index", "70"),
        ("delete", ok),
        ("continue", fault),
        ("rn", stop(place, reason="step")),
        ("next" if place == "@fault" else "continue", fault),
    )


def test_a_fault_can_be_repaired_in_the_past(sonde):
    start(sonde, "wild").check(
        ok, ("continue", "@fault"), ("rn", "@fault"), ("set index = t", ok), ("continue", exits(0))
    )


def test_a_races_report_shows_either_access(sonde):
    report = stop("@race_read", reason="fault", block=(1, 0, 0), thread=(1, 0, 0))
    start(sonde, "races", "--check").check(
        ok,
        ("other-access", error()),
        ("continue", report),
        ("other-access", stop("@race_write", block=(0, 0, 0), thread=(0, 0, 0))),
        ("print mine", "1"),
        ("other-access", report),
        ("print mine", "12"),
    )


def test_blocks_that_ran_out_of_turn_or_together_go_back_too(sonde):
    start(sonde, "lines", "-b", "@store if t == 0").check(
        "@store",
        ("focus block 1 thread 2", "@store"),
        ("next 2", stop("@for", block=(1, 0, 0), thread=(2, 0, 0))),
        ("rn 2", stop("@store", block=(1, 0, 0), thread=(2, 0, 0))),
        ("print out[t]", "0"),
        ("rc", stop("@store", block=(0, 0, 0), thread=(0, 0, 0))),
        ("continue", exits(0)),
    )
    run = start(sonde, "rounds", "-b", "@rounds_end if t == 5").check(
        "@rounds_end",
        ("print other", "1"),
        ("rn 3", stop("@before_sync", block=(1, 0, 0), thread=(1, 0, 0))),
        ("print out[5]", "0"),
        ("continue", "@rounds_end"),
        ("continue", exits(0)),
    )
    assert run.stdout == sonde.batch(KERNELS, "./kernels", "rounds").stdout


def test_a_paused_kernel_goes_back(sonde):
    run = start(sonde, "spins", "--history", "2000").check(ok, ("continue &", ok))
    run.wait_for_output("spinning")
    run.check(("interrupt", stop(reason="pause")), ("rn 4", ok))
    turn = int(run.value("turn"))
    run.check(("rn 4", ok), ("print turn", str(turn - 1)))
    assert run.stdout == "spinning\n"


def test_a_step_back_from_the_middle_of_a_line_loses_no_line(sonde):
    start(sonde, "lines", "-b", "@second if t == 0").check(
        "@second", ("delete", ok), ("stepi 2", "@second"), ("rn", "@second"), ("next", "@store")
    )


@pytest.mark.parametrize(("end", "before"), [("@end", "@last"), ("@twice_end", "@twice_return")])
def test_a_step_back_from_a_functions_last_instruction(sonde, end, before):
    run = start(sonde, "lines", "-b", end).check(end, ("delete", ok))
    while "\tret" not in run.send("gdb x/i $pc")[0]["message"]:
        run.check(("stepi", end))
    run.check(("rn", stop(end, thread=(0, 0, 0))), ("rn", stop(before, thread=(0, 0, 0))))


def test_a_step_back_from_just_before_a_barrier(sonde):
    run = start(sonde, "tickets", "-b", "@barrier if t == 0").check(
        "@barrier",
        ("delete", ok),
        ("stepi 2", "@barrier"),
        ("rn", "@barrier"),
        ("rn", "@tile"),
        ("continue", exits(0)),
    )
    assert run.stdout == sonde.batch(KERNELS, "./kernels", "tickets").stdout


def test_the_host_line_after_a_launch_goes_back_into_it(sonde):
    run = start(sonde, "lines", "-b", "@after").check(
        "@after",
        ("rs", stop("@end", block=(1, 0, 0), thread=(63, 0, 0))),
        ("bt", ["device lines @end", "native main @after"]),
        ("rn", "@last"),
        ("print out[127]", "233"),
        ("break @late", ok),
        ("continue", "@late"),
        ("rs", error("has changed")),
        ("continue", exits(0)),
    )
    assert run.stdout == sonde.batch(KERNELS, "./kernels", "lines").stdout


def test_the_history_has_a_cap_and_the_program_is_unharmed_past_it(sonde):
    run = start(sonde, "many", "--history", "1", "-b", "@busy_end if blockIdx.x == 399").check(
        "@busy_end",
        ("rn", "@busy"),
        ("delete", ok),
        ("rc", stop("@busy", description="as far back as the history goes")),
        ("continue", exits(0)),
    )
    assert (
        run.stdout
        == sonde.batch(KERNELS, "--seed", "0", "-b", "@busy if i < 0", "./kernels", "many").stdout
    )
    run = start(sonde, "long", "--history", "1", "-b", "@busy_end")
    run.check("@busy_end", ("rn", error("--history")), ("continue", exits(0)))
    assert "out[0] = -100000," in run.stdout


OPTIMISED = Program(
    {
        "fast.cu": """
            __global__ void fast(int* out) { out[threadIdx.x] = 1; }  // @fast

            int main() {
              int out[4];
              fast<<<1, 4>>>(out);  // @launch
            }
        """
    },
    executable("fast.cu", flags="-O1 -lineinfo"),
)


def test_where_there_is_no_way_back_one_line_says_why(sonde):
    one_line = error(re.compile(r"\Acan't go back: [^\n]+\Z"))
    start(sonde, "lines", "--history", "0", "-b", "@launch", "-b", "@store if t == 0").check(
        "@launch",
        ("rn", one_line),
        ("continue", "@store"),
        ("rc", one_line),
        ("continue", exits(0)),
    )
    sonde.start(OPTIMISED, "-b", "@fast", "./fast").check(
        "@fast", ("rs", error("-g -G")), ("continue", exits(0))
    )


FROM_PYTHON = Program(
    {
        "main.py": """
            import ctypes

            import numpy as np

            ops = ctypes.CDLL("./libops.so")
            out = np.ones(8, np.float32)
            pointer = out.ctypes.data_as(ctypes.c_void_p)
            ops.scale(pointer, 4)  # @first
            out[1] = 5
            ops.scale(ctypes.c_void_p(pointer.value + 16), 2)  # @second
            print(out.tolist())  # @print
        """,
        "ops.cu": """
            __global__ void scale_kernel(float* out) {
              out[threadIdx.x] *= 2 + threadIdx.x;  // @scale
            }

            extern "C" void scale(float* out, int n) {
              scale_kernel<<<1, n>>>(out);  // @launch
            }
        """,
    },
    library("ops.cu"),
)


def origin(*frames, **fields):
    return {"event": "origin", "frames": list(frames), **fields}


def test_origin_in_python_knows_the_whole_run_with_track_writes(sonde):
    kernel = {"name": "scale_kernel", "device": "cpu", "block": [0, 0, 0], "thread": [3, 0, 0]}
    run = sonde.start(FROM_PYTHON, "--track-writes", "-b", "@print", "main.py").check(
        "@print",
        (
            "origin out[3]",
            origin(
                "device scale_kernel @scale",
                "native scale @launch",
                "python <module> @first",
                expression="out[3]",
                kernel=kernel,
                can_go_back=False,
            ),
        ),
        ("origin out[1]", origin(writer="host")),
        ("origin out[7]", origin(writer="host")),
        ("origin out", error("one element")),
        ("origin out[5]", origin(..., "python <module> @second", can_go_back=True)),
        ("reverse-write out[5]", stop("@scale", thread=(1, 0, 0))),
        ("print out[1]", "1"),
        ("continue", exits(0)),
    )
    assert run.stdout == "[2.0, 5.0, 4.0, 5.0, 2.0, 3.0, 1.0, 1.0]\n"


def test_origin_within_the_launch_needs_no_option(sonde):
    start(sonde, "tickets", "-b", "@result if t == 70").check(
        "@result",
        (
            "origin out[3]",
            origin("device tickets @result", "native main", kernel={"thread": [3, 0, 0]}),
        ),
        ("origin out[254]", origin("device tickets @again", ..., kernel={"block": [1, 0, 0]})),
        ("origin tile[9]", origin("device tickets @tile", ..., kernel={"thread": [9, 0, 0]})),
        ("origin out[200]", origin(writer="unknown", description=re.compile("--track-writes"))),
        ("origin other", error("`watch`")),
        ("reverse-write out[200]", error("has not written")),
        ("reverse-write out[3]", stop("@result", block=(0, 0, 0), thread=(3, 0, 0))),
        ("origin out[3]", origin(writer="unknown")),
    )


@pytest.mark.parametrize("option", ["--track-writes", "--check"])
def test_origin_names_copies_fills_and_untouched_memory(sonde, option):
    start(sonde, "twice", option, "-b", "@read").check(
        "@read",
        ("origin out[200]", origin("native main @copy", writer="copy")),
        ("origin out[201]", origin("native main @memset", writer="fill")),
        ("origin spare[0]", origin("native main @allocate", writer="nothing")),
        ("origin out[100]", origin("device lines @last", "native main @first_launch")),
        ("origin out[1]", origin("device busy @busy_end", ...)),
    )


TOGETHER = Program(
    {
        "together.cu": r"""
            #include <cstdio>
            #include <cub/cub.cuh>
            __global__ void rank() {
              unsigned keys[2] = {5, threadIdx.x};
              int ranks[2];
              cub::BFEDigitExtractor<unsigned> digit(0, 3);
              cub::BlockRadixRankMatch<64, 3, false>().RankKeys(keys, ranks, digit);  // @rank
              keys[0] = ranks[0];  // @ranked
            }
            __global__ void meet(int* count) {
              atomicAdd(count, 1);  // @arrive
              while (atomicAdd(count, 0) < gridDim.x) {}  // @wait
              count[1] = 1;  // @met
            }
            int main() {
              int* count;
              cudaMallocManaged(&count, 8);
              *count = 0;
              rank<<<1, 64>>>();
              meet<<<3, 1>>>(count);
              cudaDeviceSynchronize();
              printf("%d", *count);
            }
        """
    },
    executable("together.cu"),
)


def test_a_collective_that_writes_to_other_threads_stacks_is_replayed(sonde):
    run = sonde.start(TOGETHER, "-b", "@ranked", "./together").check("@ranked", ("rn", "@rank"))
    assert "did not repeat" not in repr(run)


@pytest.mark.parametrize("history", ["0", "64"])
def test_a_step_over_a_wait_for_later_blocks_lets_them_run(sonde, history):
    run = sonde.start(TOGETHER, "--history", history, "-b", "@wait", "./together").check(
        "@wait",
        ("delete", ok),
        ("next", stop("@met", block=(0, 0, 0))),
        ("print *count", "3"),
    )
    if history != "0":
        run.check(("rn 2", stop("@arrive", block=(0, 0, 0))), ("print *count", "0"))
    assert run.check(("continue", exits(0))).stdout == "3"
