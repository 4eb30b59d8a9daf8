"""A warp's lanes move together: in steps, and where a kernel counts on it."""

import pytest
from device_programs import CHECKING, FOLDER, built, nvcc
from harness import Program, executable, exits, ok, stop, variables
from harness.expected import containing

BRANCHES = Program(
    {
        "branches.cu": """
            __device__ int twice(int value) {
              return 2 * value;                       // @twice
            }

            __global__ void branches(int* out) {
              int t = threadIdx.x;                    // @first
              int x = t + 100;                        // @second
              if (t % 2 == 0) {                       // @if
                x += 1000;                            // @then
              } else {
                x = -x;                               // @else
              }
              for (int i = 0; i <= t % 4; ++i)        // @for
                x += 10000;                           // @body
              x = __shfl_xor_sync(~0u, x, 1);         // @shuffle
              __syncthreads();                        // @barrier
              out[t] = twice(x);                      // @call
              out[t] += 1;                            // @last
            }

            int main() {
              int* out;
              cudaMallocManaged(&out, 64 * sizeof(int));
              branches<<<1, 64>>>(out);               // @launch
              cudaDeviceSynchronize();
              return out[0] != 2 * (20000 - 101) + 1;
            }
        """
    },
    executable("branches.cu"),
)


def lanes(value):
    return variables(**{f"({t},0,0)": str(value(t)) for t in range(32)})


def elsewhere(value, mark):
    return f"{value}  (at line {BRANCHES.line(mark)})"


def branched(t):
    return t + 1100 if t % 2 == 0 else -t - 100


def looped(t):
    return branched(t) + 10000 * (t % 4 + 1)


def test_a_step_moves_the_whole_warp_and_lanes_that_diverge_rejoin(sonde):
    sonde.start(BRANCHES, "-b", "@second if t == 2", "./branches").check(
        stop("@second", thread=(2, 0, 0)),
        ("next", stop("@if", thread=(2, 0, 0))),
        ("lanes x", lanes(lambda t: t + 100)),
        ("next", "@then"),
        ("lanes x", lanes(lambda t: elsewhere(t + 100, "@else") if t % 2 else t + 100)),
        ("next", "@for"),
        ("lanes x", lanes(branched)),
        ("next", "@body"),
        ("next", "@for"),
        ("next", "@body"),
        (
            "lanes x",
            lanes(lambda t: branched(t) + 10000 if t % 4 else elsewhere(looped(t), "@shuffle")),
        ),
        ("until @@shuffle", "@shuffle"),
        ("lanes x", lanes(looped)),
        ("next", "@barrier"),
        ("next", "@call"),
        ("step", stop("@twice", thread=(2, 0, 0))),
        ("lanes value", lanes(lambda t: looped(t ^ 1))),
        ("finish", "@call"),
        ("next", "@last"),
        ("lanes out[t]", lanes(lambda t: 2 * looped(t ^ 1))),
        ("continue", exits(0)),
    )


def test_the_lanes_of_a_kernel_that_was_stepped_into_start_with_the_next_step(sonde):
    sonde.start(BRANCHES, "-b", "@launch", "./branches").check(
        "@launch",
        ("step", ok),
        ("until @@if", "@if"),
        ("lanes x", lanes(lambda t: t + 100)),
        ("continue", exits(0)),
    )


def test_a_breakpoint_that_other_lanes_come_to_is_not_lost(sonde):
    sonde.start(BRANCHES, "-b", "@if if t == 0", "-b", "@else if t == 5", "./branches").check(
        stop("@if", thread=(0, 0, 0)),
        ("next", stop("@then", thread=(0, 0, 0))),
        ("continue", stop("@else", thread=(5, 0, 0))),
        ("continue", exits(0)),
    )


LOCKSTEP = built("lockstep", "-g")


def test_races_that_a_warp_never_loses_give_a_gpus_result(sonde, tmp_path):
    done = sonde.alone(LOCKSTEP, "./lockstep")
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")
    assert nvcc(FOLDER / "lockstep.cu", tmp_path / "k.cubin").returncode == 0


@pytest.mark.parametrize("kernel", ["winner", "scan", "broadcast"])
def test_a_check_still_names_those_races(sonde, kernel):
    done = sonde.alone(LOCKSTEP, "./lockstep", kernel, env=CHECKING)
    assert done.returncode != 0 and "race" in done.stderr and f"kernel {kernel}" in done.stderr


def test_steps_and_breakpoints_keep_the_lanes_together_at_shared_memory(sonde):
    sonde.start(LOCKSTEP, "-b", "@add if t == 9 && d == 1", "-b", "@last", "./lockstep").check(
        stop("@add", thread=(9, 0, 0)),
        ("next", "@loop"),
        ("lanes s[t]", lanes(lambda t: f"1  (at line {LOCKSTEP.line('@after')})" if t == 0 else 2)),
        ("continue", stop("@last", thread=(31, 0, 0))),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize(
    "place",
    [
        "@fill if t == 3",
        "@fold if t == 1 && d == 16",
        "@add if t == 21 && d == 1",
        "@put if value == 1",
    ],
)
@pytest.mark.parametrize("steps", [0, 1, 4])
def test_stops_change_no_sum_that_counts_on_lockstep(sonde, place, steps):
    run = sonde.start(LOCKSTEP, "-b", place, "./lockstep").check(stop(reason="breakpoint"))
    run.check(*[("next", stop(reason="step"))] * steps, ("continue", exits(0)))
    assert run.stdout == "passed\n"


def test_lanes_that_a_step_left_at_a_loops_end_keep_up(sonde):
    run = sonde.start(LOCKSTEP, "-b", "@add if t == 25", "./lockstep", "scan").check(
        "@add",
        ("next", "@loop"),
        ("continue", "@add"),
        ("delete", ok),
        ("until @@after", "@after"),
        ("continue", exits(0)),
    )
    assert run.stdout == "passed\n"


@pytest.mark.parametrize("flags", ["-O3", pytest.param("-g", marks=pytest.mark.slow)])
def test_lanes_take_turns_at_volatile_accesses(sonde, flags):
    done = sonde.alone(built("volatiles", flags), "./volatiles")
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")


@pytest.mark.parametrize("flags", ["-g", "-O2"])
def test_the_quick_way_through_barriers_runs_threads_in_the_schedulers_order(sonde, flags):
    done = sonde.alone(built("orders", flags), "./orders")
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")


def test_the_scheduler_replays_what_was_recorded_on_the_quick_way(sonde):
    """From the host, going back is refused unless a replay gives the same slices and writes."""
    run = sonde.start(built("orders", "-g"), "-b", "@launched if seed < 16", "./orders")
    run.check("@launched")
    for _ in range(15):
        run.check(("reverse-step", stop(block=(2, 0, 0))), ("continue", "@launched"))
    assert run.check(("continue", exits(0))).stdout == "passed\n"


FRAGMENTS = Program(
    {
        "fragments.cu": """
            #include <mma.h>
            using namespace nvcuda::wmma;

            __global__ void multiply(const half* numbers) {
              fragment<matrix_a, 32, 8, 16, half, row_major> a;
              fragment<matrix_b, 32, 8, 16, half, row_major> b;
              fragment<accumulator, 32, 8, 16, float> c;
              load_matrix_sync(a, numbers, 16);
              load_matrix_sync(b, numbers, 8);
              fill_fragment(c, 0.f);
              mma_sync(c, a, b, c);                   // @multiply
            }

            int main() {
              half* numbers;
              cudaMallocManaged(&numbers, 512 * sizeof(half));
              for (int i = 0; i < 512; ++i) numbers[i] = i;
              multiply<<<1, 64>>>(numbers);
            }
        """
    },
    executable("fragments.cu"),
)


def test_a_fragment_is_shown_as_its_warps_matrix(sonde):
    product = sum((21 * 16 + k) * (k * 8 + 5) for k in range(16))
    sonde.start(FRAGMENTS, "-b", "@multiply if threadIdx.x == 40", "./fragments").check(
        "@multiply",
        ("print a", containing("shape=(32, 16) dtype=float16")),
        ("print a[25, 9]", containing("409")),
        ("print b[11, 6]", containing("94")),
        ("print a.x[0].__x != 0", "true"),
        ("next", ok),
        ("print c[21, 5]", containing(str(product))),
    )
