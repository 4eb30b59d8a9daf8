"""Breakpoints, conditions, steps and focus inside kernels."""

import pytest
from harness import Program, error, executable, exits, library, ok, stop

SOURCE = """
    struct Point { short tag; double weight; };
    __constant__ int limit = 70;

    __device__ int twice(int value) {
      return 2 * value;                                    // @twice
    }

    __global__ void mix(float* values, const Point* points, unsigned char step) {
      __shared__ float tile[4][16];
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      const Point& point = points[i];
      tile[threadIdx.x / 16][threadIdx.x % 16] = values[i];  // @fill
      __syncthreads();                                     // @barrier
      float other = tile[3 - threadIdx.x / 16][0];         // @read
      other += __shfl_xor_sync(~0u, other, 1);             // @shuffle
      values[i] = other + twice(i) + point.tag * step;     // @store
    }

    int main(int count, char** words) {
      const int blocks = count > 1 ? atoi(words[1]) : 3;
      float* values = new float[blocks * 64];
      Point* points = new Point[blocks * 64];
      for (int i = 0; i < blocks * 64; ++i) values[i] = i / 10.f, points[i] = {short(-i), i / 4.0};
      mix<<<blocks, 64>>>(values, points, 200);            // @launch
      printf("%.1f\\n", values[1]);                         // @after
    }
"""
MIX = Program({"mix.cu": SOURCE}, executable("mix.cu"))


def at(place, block, thread, **fields):
    return stop(place, block=(block, 0, 0), thread=(thread, 0, 0), **fields)


def stopped_threads(run):
    return [each["kernel"]["block"][0] * 64 + each["kernel"]["thread"][0] for each in run.stops]


def run_through(sonde, program, *words, **options):
    run = sonde.batch(program, *words, commands=["continue"] * 8, **options)
    assert (run.status, run.stdout) == (0, "-188.4\n")
    return run


def test_a_breakpoint_stops_once_for_each_warp_in_order(sonde):
    assert stopped_threads(run_through(sonde, MIX, "-b", "@read", "./mix")) == [*range(0, 192, 32)]


def test_a_wavefront_has_64_lanes(sonde):
    program = Program({"mix.hip": SOURCE.replace("~0u", "~0ull")}, executable("mix.hip"))
    assert stopped_threads(run_through(sonde, program, "-b", "@read", "./mix")) == [0, 64, 128]


def test_a_seed_gives_the_same_stops_in_another_order(sonde):
    def stops(seed):
        options = {"env": {"SONDE_CPU_SEED": seed}}
        return stopped_threads(run_through(sonde, MIX, "-b", "@read", "./mix", **options))

    assert stops(2) == stops(2) != sorted(stops(2))


def test_steps_stay_on_their_thread_across_a_barrier_and_a_shuffle(sonde):
    sonde.start(MIX, "-b", "@fill if i == 69", "./mix").check(
        at("@fill", 1, 5),
        ("next", at("@barrier", 1, 5)),
        ("next", at("@read", 1, 5)),
        ("print tile[3][0]", "11.2"),
        ("next", at("@shuffle", 1, 5)),
        ("next", at("@store", 1, 5)),
        ("step", at("@twice", 1, 5)),
        ("bt", ["device twice @twice", "device mix @store", "native main @launch"]),
        ("finish", at("@store", 1, 5, returned="138")),
        ("continue", exits(0)),
    )


def test_neighbours_of_a_conditional_stop_stand_on_its_line(sonde):
    sonde.start(MIX, "-b", "@store if i == 69", "./mix").check(
        at("@store", 1, 5),
        ("focus block 1,0,0 thread 0,0,0", "@store"),
        ("print i", "64"),
        ("focus block 2,0,0 thread 63,0,0", ok),
        ("print i", "191"),
        ("focus block 0,0,0 thread 0,0,0", error("has finished")),
        ("continue", exits(0)),
    )


# Each is true of one thread in the first three blocks, and of none after them.
CONDITIONS = [
    ("blockIdx.x == 1 && threadIdx.x == 7", 71),
    ("threadIdx.x - 1 > 100 && !blockIdx.x", 0),
    ("i == limit + warpSize", 102),
    ("-i / 2 == -20 && i % 2 && ~i << 1 < 0", 41),
    ("values[i] == 0.7f", 7),
    ("tile[threadIdx.x / 16][threadIdx.x & 15] * 10 <= 1e-3", 0),
    ("point.tag * step == -600 && i < 200", 3),
    ("points->weight == 0 && points[i].weight >= 2.25 && 2.3 > point.weight", 9),
    ("i < 0 && 1 / 0 || values != nullptr && i == 0x11", 17),
]


# gdb would need far longer than a test's patience for half a million threads.
@pytest.mark.parametrize(("condition", "thread"), CONDITIONS)
def test_the_program_decides_conditions(sonde, condition, thread):
    run = run_through(sonde, MIX, "-b", f"@read if {condition}", "./mix", "8000")
    assert stopped_threads(run) == [thread]


def test_conditions_in_optimised_code(sonde):
    program = Program({"mix.cu": SOURCE}, executable("mix.cu", flags="-lineinfo -O2"))
    run = run_through(sonde, program, "-b", "@fill if i == 70", "./mix", "8000")
    assert set(stopped_threads(run)) == {70}


def test_gdb_decides_what_the_program_cannot(sonde):
    run = run_through(sonde, MIX, "-b", "@read if (char)i == -128", "./mix")
    assert stopped_threads(run) == [128]


def test_conditions_on_one_line_add_up_and_can_change(sonde):
    sonde.start(MIX, "-b", "@read if i == 3", "-b", "@read if i == 70", "./mix").check(
        at("@read", 0, 3),
        ("condition 1 i == 150", ok),
        ("continue", at("@read", 1, 6)),
        ("continue", at("@read", 2, 22)),
        ("continue", exits(0)),
    )


def test_a_wild_pointer_in_a_condition_is_reported(sonde):
    run = sonde.batch(MIX, "-b", "@read if values[1l << 50] > 0", "./mix")
    assert any("Cannot access memory" in each.get("message", "") for each in run.events)


WAITING = Program(
    {
        "waiting.cu": """
            #include <cooperative_groups.h>
            #include <thrust/for_each.h>

            __global__ void across_grid(int* values) {
              values[blockIdx.x] = blockIdx.x + 10;            // @before
              cooperative_groups::this_grid().sync();          // @sync
              int next = values[(blockIdx.x + 1) % 3];         // @after
            }                                                  // @end

            __global__ void on_flag(volatile int* flag) {
              if (threadIdx.x == 40)                           // @choose
                *flag = 7;                                     // @raise
              while (*flag == 0) {}                            // @spin
              int seen = *flag;                                // @seen
            }

            int main() {
              int* values;
              cudaMallocManaged(&values, 16), cudaMemset(values, 0, 16);
              void* arguments[] = {&values};
              cudaLaunchCooperativeKernel((void*)across_grid, 3, 1, arguments);
              on_flag<<<1, 64>>>(values + 3);
              thrust::for_each(thrust::device, values, values + 3, [] __device__(int& value) {
                value *= 2;                                    // @functor
              });                                              // @thrust
            }
        """
    },
    executable("waiting.cu"),
)


@pytest.mark.parametrize("options", [[], ["--check"]])
def test_a_step_waits_for_the_other_blocks_of_a_grid(sonde, options):
    sonde.start(WAITING, *options, "-b", "@before if blockIdx.x == 1", "./waiting").check(
        at("@before", 1, 0),
        ("step", at("@sync", 1, 0)),
        ("step", at("@after", 1, 0)),
        ("step", at("@end", 1, 0)),
        ("print next", "12"),
        ("bt", ["device across_grid @end", "native main"]),
        ("continue", exits(0)),
    )


def test_a_step_over_a_spin_lets_the_awaited_thread_run(sonde):
    sonde.start(WAITING, "-b", "@choose if threadIdx.x == 3", "./waiting").check(
        at("@choose", 0, 3),
        ("next", at("@spin", 0, 3)),
        ("next", at("@seen", 0, 3)),
        ("print *flag", "7"),
        ("continue", exits(0)),
    )


def test_a_breakpoint_stops_while_other_threads_spin(sonde):
    sonde.start(WAITING, "-b", "@raise", "./waiting").check(
        at("@raise", 0, 40),
        ("focus block 0,0,0 thread 1,0,0", "@spin"),
        ("continue", exits(0)),
    )


def test_a_breakpoint_in_a_thrust_functor(sonde):
    sonde.start(WAITING, "-b", "@functor if value == 11", "./waiting").check(
        at("@functor", 0, 0),
        ("bt", ["device @functor", "native main"]),
        ("continue", exits(0)),
    )


def test_a_stepped_thread_keeps_its_stack_while_others_start(sonde):
    sonde.start(MIX, "-b", "@launch", "./mix").check(
        "@launch",
        ("step", ok),
        ("until @@fill", at("@fill", 0, 0)),
        ("focus thread 1", ok),
        ("focus thread 0", ok),
        ("bt", ["device mix @fill", "native main @launch"]),
        ("print i", "0"),
        ("next", at("@barrier", 0, 0)),
    )


FROM_PYTHON = Program(
    {
        "main.py": """
            import ctypes
            numbers = [1, 2]
            ctypes.PyDLL("./libfill.so").run()
        """,
        "fill.cu": """
            __global__ void fill(int* out) {
              out[blockIdx.x] = 1;  // @store
            }
            extern "C" void run() {
              int out[20];
              fill<<<20, 1>>>(out);
            }
        """,
    },
    library("fill.cu"),
)


def test_python_runs_whichever_block_has_the_focus(sonde):
    """The launching thread waits for its turn meanwhile, and is often halted just as it wakes."""
    run = sonde.start(FROM_PYTHON, "-b", "@store", "main.py").check("@store")
    for block in range(1, 20):
        run.check((f"focus block {block}", "@store"), ("py sum(numbers)", "3"))
