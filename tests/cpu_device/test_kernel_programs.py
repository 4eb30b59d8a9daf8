"""Programs that check their own kernels, run without Sonde."""

import os

import pytest
from device_programs import CHECKING, built
from harness import ROOT, Program, command, executable, library

WARPS_OF_32 = "-DEXPECTED_WARP_SIZE=32"
WARPS_OF_64 = "-DEXPECTED_WARP_SIZE=64 --offload-arch=gfx90a"
PROGRAMS = [
    ("launches", ""),
    ("intrinsics", ""),
    ("api", ""),
    ("atomics", ""),
    ("algorithms", ""),
    ("warps", WARPS_OF_32),
    ("warps", WARPS_OF_64),
]


# These programs test the API's errors, and Sonde tells of them too.
MISUSES = {"api": ("was refused", "second free"), "warps": ("was refused",)}


def assert_passes(done, name=None):
    told = MISUSES.get(name, ())
    others = [line for line in done.stderr.splitlines() if not any(each in line for each in told)]
    assert (done.returncode, done.stdout, others) == (0, "passed\n", [])


@pytest.mark.parametrize(("name", "flags"), PROGRAMS)
def test_optimised(sonde, name, flags):
    program = built(name, f"-O3 {flags}")
    assert_passes(sonde.alone(program, f"./{name}"), name)
    assert_passes(sonde.alone(program, f"./{name}", env={"SONDE_CPU_SEED": 7}), name)


@pytest.mark.parametrize("flags", ["-O3", "-g"])
def test_threads_may_part_ways_at_any_barrier(sonde, flags):
    assert_passes(sonde.alone(built("barriers", flags), "./barriers"))


@pytest.mark.parametrize(("name", "flags"), PROGRAMS)
def test_correct_kernels_get_no_report(sonde, name, flags):
    program = built(name, f"-g {flags}")
    checking = {"SONDE_CPU_CHECK": "-launch"} if name in MISUSES else CHECKING
    for env in ({}, checking, {**checking, "SONDE_CPU_SEED": 3}):
        assert_passes(sonde.alone(program, f"./{name}", env=env), name)


@pytest.mark.parametrize(
    "case",
    [
        "one_event_for_each_warp",
        "follow_across_a_barrier",
        "gather_a_later_block",
        "gather_a_finished_block",
    ],
)
def test_protocol_with_the_debugger(sonde, case):
    program = built("protocol", f"-g '-I{ROOT}/runtime/cpu'", link="-rdynamic")
    assert_passes(sonde.alone(program, "./protocol", case))


ORDER = Program(
    {
        "order.cu": r"""
            __global__ void speak() { printf("%d.%d ", blockIdx.x, threadIdx.x); }
            __global__ void meet() { if (blockIdx.x % 1000 == 0) __syncthreads(); }
            int main(int count, char** words) {
              if (count == 1) return speak<<<3, 3>>>(), 0;
              meet<<<atoi(words[1]) / 256, 256>>>();
              // getrusage's peak includes that of the process which started this one.
              return system("awk '/VmHWM/ { print $2 }' /proc/$PPID/status");
            }
        """
    },
    executable("order.cu", flags="-O2"),
)


def test_a_seed_varies_the_order_and_repeats_it(sonde):
    def order(seed):
        return tuple(sonde.alone(ORDER, "./order", env={"SONDE_CPU_SEED": seed}).stdout.split())

    orders = [order(seed) for seed in range(1, 9)]
    assert orders == [order(seed) for seed in range(1, 9)]
    everyone = [f"{block}.{thread}" for block in range(3) for thread in range(3)]
    assert all(sorted(each) == everyone for each in orders)
    assert len({each[0][0] for each in orders}) > 1, "the first block never changes"
    assert len({each[0][2] for each in orders}) > 1, "the first thread never changes"


def test_the_seed_is_an_option_too(sonde):
    alone = sonde.alone(ORDER, "./order", env={"SONDE_CPU_SEED": 5})
    assert sonde.batch(ORDER, "--seed", "5", "./order").stdout == alone.stdout
    done = sonde.plain(ORDER, "--seed", "-1", "./order")
    assert done.returncode == 2 and "--seed -1 is no whole number" in done.stderr


def test_a_malformed_seed_is_reported(sonde):
    done = sonde.alone(ORDER, "./order", env={"SONDE_CPU_SEED": "-3x"})
    assert "SONDE_CPU_SEED must be a whole number" in done.stderr
    assert len(done.stdout.split()) == 9


def test_memory_does_not_follow_the_grid(sonde):
    core = str(min(os.sched_getaffinity(0)))

    def kibibytes(threads):
        return int(sonde.alone(ORDER, "taskset", "-c", core, "./order", threads).stdout)

    assert kibibytes("100000000") < kibibytes("1000000") + 1024


TWIN = """
    template <class T> __global__ void fill(T* out) {
      __shared__ T tile[SIZE];
      tile[threadIdx.x] = factor();
      __syncthreads();
      *out = tile[SIZE - 1] * warpSize;
    }
    extern "C" int run() {
      int* out;
      cudaMallocManaged(&out, sizeof *out);
      fill<<<1, SIZE>>>(out);
      return cudaDeviceSynchronize(), *out;
    }
"""


def test_several_files_and_libraries_in_one_process(sonde):
    program = Program(
        {
            "a.cu": "#define SIZE 2\n__device__ int factor();" + TWIN,
            "factor.cu": "__constant__ int value = 3; __device__ int factor() { return value; }",
            "b.hip": "#define SIZE 900\nstatic __device__ int factor() { return 5; }" + TWIN,
        },
        library("a.cu", "factor.cu"),
        library("b.hip"),
    )
    script = "from ctypes import CDLL; print([CDLL(f'./lib{n}.so').run() for n in 'aba'])"
    done = sonde.alone(program, "python3", "-c", script, env=CHECKING)
    assert (done.stdout, done.stderr) == ("[96, 320, 96]\n", "")


OWN_NAMES = """
    __constant__ alignas(16) int weights[] = {N};
    namespace tables { __device__ __constant__ int base = N; }
    extern __device__ int COUNT;
    __device__ int COUNT;
    __device__ __forceinline__ int weight() { return weights[0]; }
    template <int> __device__ int scale() { return N; }
    template <> inline __device__ int scale<0>() { return 0; }
    struct Box { __device__ int get() const; friend __device__ int open(Box); };
    inline __device__ int Box::get() const { return 0; }
    inline __device__ int open(Box box) { return box.get() + scale<0>(); }
    static __global__ void read(int* out) {
      *out = 100 * weight() + 10 * scale<1>() + tables::base + open({}) + COUNT;
    }
    int RUN() {
      int* out;
      cudaMallocManaged(&out, sizeof *out);
      read<<<1, 1>>>(out);
      return cudaDeviceSynchronize(), *out;
    }
"""
MAIN = 'int one(), two(); int main() { printf("%d %d", one(), two()); }'


@pytest.mark.parametrize(
    ("flags", "one", "two"),
    [
        (
            "-g",
            "#define N 1\n#define RUN one\n#define COUNT ones" + OWN_NAMES,
            "#define N 2\n#define RUN two\n#define COUNT twos" + OWN_NAMES,
        ),
        (
            "-g -rdc=true",
            "__constant__ int value = 111; int one() { return 111; }",
            "extern __constant__ int value; __global__ void read(int* out) { *out = 2 * value; }"
            "int two() { int* out; cudaMallocManaged(&out, 4); read<<<1, 1>>>(out);"
            "return cudaDeviceSynchronize(), *out; }",
        ),
    ],
    ids=["apart", "relocatable"],
)
def test_files_share_device_names_only_if_relocatable(sonde, flags, one, two):
    sources = {"main.cu": MAIN, "one.cu": one, "two.cu": two}
    program = Program(sources, command("sonde", "cc", *flags.split(), *sources, "-o", "main"))
    assert sonde.alone(program, "./main", env=CHECKING).stdout == "111 222"
