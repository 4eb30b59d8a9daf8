"""The CPU device gives a GPU's results, on programs that the real nvcc accepts."""

import re
import signal

import pytest
from device_programs import CHECKING, FOLDER, built, nvcc
from harness import Program, executable

PROGRAMS = {
    "semantics": "-DFUSES=1",
    "collectives": "",
    "ptx": "",
    "tiles": "",
    "libraries": "",
    "textures": "",
    "graphs": "",
    "toolkit": "--extended-lambda",
}


def assert_passes(done):
    assert (done.returncode, done.stdout, done.stderr) == (0, "passed\n", "")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_debug_build_passes_and_gets_no_report(sonde, name):
    program = built(name, f"-g {PROGRAMS[name]}")
    for env in ({}, CHECKING, {**CHECKING, "SONDE_CPU_SEED": 3}):
        assert_passes(sonde.alone(program, f"./{name}", env=env))


@pytest.mark.parametrize(
    "name",
    [
        name if name == "semantics" else pytest.param(name, marks=pytest.mark.slow)
        for name in PROGRAMS
    ],
)
def test_an_optimised_build_passes(sonde, name):
    assert_passes(sonde.alone(built(name, f"-O3 {PROGRAMS[name]}"), f"./{name}"))


# The tests' nvcc comes without the libraries' headers.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow) if name == "toolkit" else name
        for name in PROGRAMS
        if name != "libraries"
    ],
)
def test_the_real_nvcc_accepts_the_program(tmp_path, name):
    done = nvcc(FOLDER / f"{name}.cu", tmp_path / "k.cubin", "-G", *PROGRAMS[name].split())
    assert (done.returncode, done.stderr) == (0, "")


def test_fusing_can_be_turned_off(sonde):
    program = built("semantics", "-g -fmad=false -DFUSES=0")
    assert_passes(sonde.alone(program, "./semantics", "fusion"))


@pytest.mark.parametrize("flags", ["-g", "-O3"])
def test_a_division_by_zero_traps_only_on_the_host(sonde, flags):
    program = built("semantics", f"{flags} -DFUSES=1")
    done = sonde.alone(program, "./semantics", "by_zero")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert sonde.alone(program, "./semantics", "on_host").returncode == -signal.SIGFPE


FAST = """
    #include <cuda.h>
    __host__ __device__ float square(float x) { return powf(x, 2); }
    __global__ void k(float x, float huge) {
      printf("%g %g %g %g ", square(x), square(-x), __powf(-x, 2), __fdividef(huge, huge));
    }
    int main(int count, char**) {
      k<<<1, 1>>>(3, 1e38f);
      cudaDeviceSynchronize();
      int has_virtual_memory = 1;
      cuInit(0);
      cuDeviceGetAttribute(&has_virtual_memory,
                           CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
      printf("%g %d", square(-3 * count), has_virtual_memory);
      return cuMemRelease(0) != CUDA_ERROR_NOT_SUPPORTED ||
             cudaIpcCloseMemHandle(0) != cudaErrorNotSupported;
    }
"""


@pytest.mark.parametrize(("flags", "square"), [("-g", "9"), ("-O3 --use_fast_math", "nan")])
def test_fast_functions_fail_where_a_gpus_do(sonde, flags, square):
    """nvcc's code for each takes the base's logarithm, even for an exponent of 2."""
    done = sonde.alone(Program({"k.cu": FAST}, executable("k.cu", flags=flags)), "./k")
    assert (done.returncode, done.stdout) == (0, f"9 {square} nan 0 9 0")
    assert re.findall(r"(\w+) can't run", done.stderr) == ["cuMemRelease", "cudaIpcCloseMemHandle"]


def test_a_check_warns_of_a_division_by_zero(sonde):
    program = built("semantics", "-g -DFUSES=1")
    done = sonde.alone(program, "./semantics", "by_zero", env=CHECKING)
    assert (done.returncode, done.stdout) == (0, "")
    line = program.line("@divide")
    assert re.search(rf"semantics.cu:{line}: warning: kernel .* division by zero", done.stderr)
    done = sonde.alone(program, "./semantics", "by_zero", env={"SONDE_CPU_CHECK": "-division"})
    assert (done.returncode, done.stderr) == (0, "")


def test_a_blocks_overrun_spares_the_hosts_heap(sonde):
    done = sonde.alone(built("toolkit", "-g --extended-lambda"), "./toolkit", "overrun")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_reusing_cubs_storage_with_no_barrier_is_a_race(sonde):
    done = sonde.alone(built("collectives", "-g "), "./collectives", "reuse", env=CHECKING)
    assert done.returncode != 0 and "race" in done.stderr


def test_a_graph_that_lacks_a_dependency_is_reported(sonde):
    done = sonde.alone(built("graphs", "-g "), "./graphs", "unordered", env=CHECKING)
    assert done.returncode != 0 and "stream" in done.stderr


def test_a_destroyed_texture_is_a_fault_at_its_line(sonde):
    program = built("textures", "-g ")
    done = sonde.alone(program, "./textures", "destroyed")
    assert f"textures.cu:{program.line('@sample')}: kernel sample" in done.stderr
    assert "it was destroyed" in done.stderr


def test_what_nvcc_lets_pass_in_device_code_builds(sonde, tmp_path):
    (tmp_path / "k.cu").write_text(
        """
        template <class T> struct Scan { T value; };
        template <class T> struct Block { using Scan = Scan<T>; Scan scan; };
        __global__ void kernel(int* p) {
          int all{0xffffffff};
          *p = all + (unsigned)p + sizeof(Block<int>);
        }
        """
    )
    assert nvcc(tmp_path / "k.cu", tmp_path / "k.cubin").returncode == 0
    done = sonde.plain(None, "cc", "-G", "-c", "k.cu")
    assert (done.returncode, done.stderr) == (0, "")


def uses(name, count):
    return f"__shared__ int {name}[{count}]; {name}[*p] = 1; __syncthreads(); *p = {name}[p[1]];"


LIMITS = {
    "one array": (
        f"__global__ void k(int* p) {{\n{uses('s', 12289)} }}",
        r"k.cu:2: error: a kernel's static shared memory takes 49156 bytes \(s: 49156\)",
    ),
    "with a callee's": (
        f"__device__ __noinline__ void f(int* p) {{\n{uses('a', 8000)} }}\n"
        f"__global__ void k(int* p) {{ f(p); {uses('b', 5000)} }}",
        r"k.cu:2: error: .* 52000 bytes \(a: 32000, b: 20000\), and a GPU allows 49152",
    ),
    "each kernel has its own": (
        f"template <int> __global__ void k(int* p) {{ {uses('s', 12288)} }}"
        "void run() { k<1><<<1, 1>>>(0); k<2><<<1, 1>>>(0); }",
        None,
    ),
    "constants": (
        "__constant__ int a[9000];\n__constant__ int b[9001];"
        "__global__ void k(int* p) { *p = a[*p] + b[*p]; }"
        "void set() { cudaMemcpyToSymbol(a, 0, 0); cudaMemcpyToSymbol(b, 0, 0); }",
        r"k.cu:2: error: this file's constant memory takes 72004 bytes",
    ),
}


@pytest.mark.parametrize("case", LIMITS)
def test_what_nvcc_refuses_for_a_limit_is_refused(sonde, tmp_path, case):
    source, message = LIMITS[case]
    (tmp_path / "k.cu").write_text(source)
    assert (nvcc(tmp_path / "k.cu", tmp_path / "k.cubin").returncode != 0) == bool(message)
    for flag in ("-G", "-O3"):
        done = sonde.plain(None, "cc", flag, "-c", "k.cu")
        assert done.returncode == bool(message)
        assert re.match(message or "$", done.stderr)
