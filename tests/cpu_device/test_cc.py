"""`sonde cc` as a compiler: its flags, its messages, and the build systems that call it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from device_programs import nvcc
from harness import Program, command, library

KERNEL = """\
#include <cuda_runtime.h>
__global__ void square(int* values) { values[threadIdx.x] *= values[threadIdx.x]; }
extern "C" int squared(int value) {
  square<<<1, 1>>>(&value);
  return value;
}
"""
MAIN = """\
#include <cuda_runtime.h>
#include <stdio.h>
#ifdef __cplusplus
extern "C"
#endif
int squared(int value);
int main(void) { printf("%d %s\\n", squared(7), cudaGetErrorName(cudaDeviceSynchronize())); }
"""


@pytest.fixture
def cc(sonde, tmp_path):
    def run(*words, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        return sonde.plain(None, "cc", *words, env={"TMPDIR": tmp_path, "LC_ALL": "C"})

    yield run
    assert not list(tmp_path.glob("sonde-cc-*")), "temporary files were left"


def test_the_flags_of_real_builds(sonde, cc, tmp_path):
    flags = """
        -m64 -std=c++11 -O3 -lineinfo --use_fast_math -gencode arch=compute_75,code=sm_75
        -gencode=arch=compute_90,code=[sm_90,compute_90] -Xptxas -v --expt-relaxed-constexpr
        --compiler-options '-fPIC' -Xcompiler=-Wall,-Wextra,-Werror -Werror all-warnings -t4
        -ccbin gcc -maxrregcount=64 -D WANTED=1 -rdc=true -MD -MF k.deps
    """
    source = "#if !WANTED\n#error\n#endif\n" + KERNEL
    done = cc(*flags.split(), "-dc", "k.cu", k_cu=source, main_c=MAIN)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "k.deps").read_text().startswith("k.o: k.cu ")
    assert cc("-dlink", "k.o", "-o", "link.o").returncode == 0
    assert cc("-lib", "k.o", "link.o", "-o", "libk.a").returncode == 0
    linked = cc("main.c", "-L.", "-lk", "-lcudart", "-lcublas", "-Xlinker", "-z,now", "-o", "main")
    assert linked.stderr == ""
    assert sonde.alone(None, "./main").stdout == "49 cudaSuccess\n"


def test_flags_from_the_environment(sonde, tmp_path):
    (tmp_path / "k.cu").write_text("#if !defined(__CUDACC_DEBUG__) || FIRST != 2\n#error\n#endif\n")
    env = {"NVCC_PREPEND_FLAGS": "-DFIRST='1 + 1'", "NVCC_APPEND_FLAGS": "-g -G"}
    assert sonde.plain(None, "cc", "-c", "k.cu", env=env).stderr == ""


def test_a_real_toolkit_on_the_include_path_is_passed_over(cc, tmp_path):
    (tmp_path / "toolkit").mkdir()
    (tmp_path / "toolkit/cuda_runtime.h").write_text("#error the vendor's header\n")
    assert cc("-Itoolkit", "-c", "k.cu", k_cu=KERNEL).stderr == ""


def test_unused_includes_and_functions_are_no_error(cc):
    headers = "cublas_v2.h curand_kernel.h mma.h cuda.h cufft.h device_launch_parameters.h"
    source = "".join(f"#include <{header}>\n" for header in headers.split()) + (
        "using namespace nvcuda;\n"
        'inline __device__ void unused() { asm("wgmma.commit_group.sync.aligned;"); }\n'
        '__global__ void barrier_only() { asm volatile("" ::: "memory"); }\n'
    )
    done = cc("-G", "-c", "k.cu", k_cu=source)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("flag", ["-G", "-O3"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }',
            "wgmma.fence.sync.aligned in",
        ),
        (
            '__global__ void k(int* a) { asm("mov.u32 %0, %%clusterid.x;" : "=r"(*a)); }',
            "%clusterid",
        ),
        (
            '__global__ void k(int* a) { asm("add.odd.u32 %0, 1, 2;" : "=r"(*a)); }',
            "add.odd.u32 in",
        ),
        (
            '__global__ void k() { asm("{.reg .u32 a; vshr.u32.u32.u32.wrap.min a, a, a, a;}"); }',
            "vshr.u32.u32.u32.wrap.min in",
        ),
        ('__global__ void k() { asm volatile("nop"); }', "inline PTX"),
        ("#include <cub/agent/agent_scan.cuh>", "cub/agent/agent_scan.cuh can't run"),
        ("nvcuda::wmma::experimental::precision::b1* bits;", "wmma::experimental can't run"),
        ("__global__ void k(const CUtensorMap map) {}", "CUtensorMap can't run"),
        ("cudnnHandle_t handle;", "cudnnHandle_t can't run"),
        ("void f() { cublasStbsv(0); }", "cublasStbsv can't run"),
        ("void f() { cudaMaloc(0); }", "Or did you mean"),
        ("int f(cudaDeviceProp p) { return p.mpsEnabled; }", "cudaDeviceProp::mpsEnabled can't"),
        ("__global__ void k() { misspelt(); }", "'misspelt' was not declared"),
        ("void f() { misspelt<<<1, 1>>>(); }", "'misspelt' was not declared"),
        ("__global__ void k(int*); void f() { k<<<1, 1>>>(1.5); }", "no match"),
        ("__global__ void k(); void f() { k<<<1, 1>>(); }", "expected '>>>'"),
        ("void f() { <<<1, 1>>>(); }", "expected a kernel"),
    ],
)
def test_errors_name_the_users_line(cc, tmp_path, flag, line, message):
    done = cc(flag, "-c", "k.cu", k_cu=f"#include <mma.h>\n\n{line}\n")
    assert done.returncode == 1
    assert re.search(rf"^k\.cu:3(:\d+)?: error: .*{re.escape(message)}", done.stderr, re.M)
    assert not (tmp_path / "k.o").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "has no file to build"),
        ("absent.cu", "there is no file absent.cu"),
        ("k.cu -o", "-o needs a value"),
        ("k.cu -o ./k.cu", "would overwrite k.cu"),
        ("-c k.cu k.cu -o k.o", "several sources"),
        ("-optix-ir k.cu", "-optix-ir asks for GPU code"),
        ("-ptx k.cu k.cu", "one CUDA source"),
        ("--x fortran k.cu", "names no language"),
        ("-ccbin absent-g++ k.cu", "cannot find absent-g++"),
        ("@loop.txt", "includes itself"),
    ],
)
def test_a_wrong_call(cc, tmp_path, words, message):
    done = cc(*words.split(), k_cu=KERNEL, loop_txt="@loop.txt")
    assert done.returncode == 2
    assert message in done.stderr
    assert (tmp_path / "k.cu").read_text() == KERNEL


@pytest.mark.parametrize("flags", ["-g", "-lineinfo -O2"])
def test_each_line_starts_with_a_pad(sonde, flags):
    name = 'dé "bug"/数据.cu'
    source = """
        template <class T> __global__ void sum(T* values, int count) {
          __shared__ T total;
          for (int i = 0; i < count; ++i)     // @loop
            total += values[i];               // @add
          __syncthreads();                    // @barrier
          *values = total;                    // @store
        }
        void run(float* values) {
          sum<<<1, 1>>>(values, 9);           // @launch
        }
    """
    program = Program({name: source}, library(name, output="k.so", flags=flags))
    for _, line in program.marks.values():
        place = f"'{name}':{line}"
        script = ["-ex", f"break {place}", "-ex", f"info line {place}", "-ex", "x/6xb $_"]
        shown = sonde.alone(program, "gdb", "-nx", "-batch", *script, "k.so").stdout
        assert f"line {line}." in shown or f":{line}. (" in shown
        assert "0x0f\t0x1f\t0x44\t0x00\t0x00\t0x90" in shown


BUILD_FILES = {
    "k.cu": KERNEL,
    "main.cpp": MAIN,
    "Makefile": (
        "CUDA_PATH ?= /usr/local/cuda\n"
        "made: k.o main.cpp\n"
        "\t$(CXX) -I$(CUDA_PATH)/include main.cpp k.o -L$(CUDA_PATH)/lib64 -lcudart -o $@\n"
        "k.o: k.cu\n"
        "\t$(CUDA_PATH)/bin/nvcc -arch=sm_70 -c $<\n"
    ),
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.18)
        project(example LANGUAGES CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_library(kernels STATIC k.cu)
        add_executable(main main.cpp)
        set_target_properties(kernels main PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_link_libraries(main kernels CUDA::cudart)
    """,
    "wrapper.pyx": """
        # cython: language_level=3
        cdef extern int squared(int value)
        def square(value):
            return squared(value)
    """,
    "setup.py": """
        import os
        from Cython.Build import cythonize
        from setuptools import Extension, setup
        from setuptools.command.build_ext import build_ext

        home = os.environ["CUDA_HOME"]

        class WithNvcc(build_ext):
            def build_extensions(self):
                self.compiler.src_extensions.append(".cu")
                plain, host = self.compiler._compile, self.compiler.compiler_so
                def compile(obj, source, extension, arguments, extra, options):
                    is_cuda = extension == ".cu"
                    self.compiler.compiler_so = [f"{home}/bin/nvcc"] if is_cuda else host
                    extra = ["--compiler-options", "'-fPIC'"] if is_cuda else []
                    plain(obj, source, extension, arguments, extra, options)
                self.compiler._compile = compile
                super().build_extensions()

        wrapper = Extension("wrapper", ["k.cu", "wrapper.pyx"], libraries=["cudart"],
                            library_dirs=[f"{home}/lib64"], include_dirs=[f"{home}/include"])
        setup(ext_modules=cythonize(wrapper), cmdclass={"build_ext": WithNvcc})
    """,
}


@pytest.mark.parametrize(
    ("build", "run"),
    [
        ('make -B CUDA_PATH="$(sonde cc --home)"', "./made"),
        (
            'rm -rf out; CUDACXX="$(sonde cc --home)/bin/nvcc" cmake -B out && cmake --build out',
            "out/main",
        ),
        (
            'CUDA_HOME="$(sonde cc --home)" $PYTHON setup.py build_ext --inplace --force',
            """python3 -c 'import wrapper; print(wrapper.square(7), "cudaSuccess")'""",
        ),
    ],
    ids=["make", "cmake", "setuptools"],
)
def test_build_systems_need_no_edit(sonde, build, run):
    program = Program(BUILD_FILES, command("sh", "-c", build))
    assert sonde.alone(program, "sh", "-c", run).stdout == "49 cudaSuccess\n"


def test_hipcc_takes_cpp_files_as_hip(sonde, cc):
    source = """
        #include <hip/hip_runtime.h>
        __global__ void show() {
        #if __HIP_DEVICE_COMPILE__ && defined(__HIP_PLATFORM_AMD__) && !defined(__CUDACC__)
          printf("%d %d", warpSize, __HIP_ARCH_HAS_WARP_SHUFFLE__);
        #endif
        }
        int main() { hipLaunchKernelGGL(show, 1, 1, 0, 0); }
    """
    hipcc = os.path.join(cc("--home", show_cpp=source).stdout.strip(), "bin/hipcc")
    for flags, expected in [([], "64 1"), (["--offload-arch=gfx1100"], "32 1")]:
        assert sonde.alone(None, hipcc, *flags, "show.cpp").returncode == 0
        assert sonde.alone(None, "./a.out").stdout == expected


def test_plain_compilers_accept_the_headers(cc):
    include = Path(cc("--home").stdout.strip(), "include")
    public = [p for p in include.rglob("*") if p.is_file() and p.parent.name != "sonde_cpu"]
    in_c = ["cuda_runtime.h", "cuda.h", "cuComplex.h", "hip/hip_runtime.h", "nvToolsExt.h"]
    for flags, headers in [
        ("g++ -x c++", sorted(public)),
        ("g++ -x c++ -std=c++11 -pedantic", ["cuda_runtime.h", "hip/hip_runtime.h"]),
        ("gcc -x c -std=c99", in_c),
    ]:
        source = "".join(f"#include <{header}>\n" for header in headers)
        words = [*flags.split(), "-Wall", "-Wextra", "-fsyntax-only", f"-I{include}", "-"]
        assert subprocess.run(words, input=source, capture_output=True, text=True).stderr == ""


def test_the_runtime_brings_no_cpp_library(cc):
    runtime = os.path.join(cc("--home").stdout.strip(), "../libsonde_cpu.so")
    needed = subprocess.check_output(["readelf", "-d", runtime], text=True)
    assert "libc.so" in needed
    assert "libstdc++" not in needed


def test_host_code_may_be_cpp11(sonde, tmp_path):
    names = "cuda cuda_runtime cublas_v2 cublasLt curand cuda_bf16 cuda_fp8 nvrtc nvToolsExt nvml"
    (tmp_path / "a.cpp").write_text("".join(f"#include <{name}.h>\n" for name in names.split()))
    script = 'g++ -std=c++11 -Wall -Werror -fsyntax-only -I"$(sonde cc --home)/include" a.cpp'
    done = sonde.alone(None, "sh", "-c", script)
    assert (done.returncode, done.stderr) == (0, "")


LENIENT = {
    "device_h": """
        struct Sizes { static const int lanes = 32; };
        template <class T> struct Number { T value; __device__ T get() const; };
        template <class T> __device__ T Number<T>::get() const { return value + 1; }
    """,
    "host_h": """
        enum Kind { small };
        struct Sizes { static const int lanes = 1; };
        template <class T, Kind = small> struct Number { T get() const; };
        #include "members.h"
    """,
    "members_h": "template <class T, Kind kind> T Number<T, kind>::get() const { return 0; }\n",
    "k_cu": """\
        #include <cstdio>
        #ifdef __CUDA_ARCH__
        #include "device.h"
        template <class T> struct Helpers {
          __device__ static int unused() {
        #pragma unroll
            for (int i = 0; i < 2; ++i) misspelt += i;
            return 0;
          }
        };
        #else
        #include "host.h"
        #endif
        __global__ void show(int first) {
        #ifdef __CUDA_ARCH__
          if (threadIdx.x == first) printf("%d", Number<int>{6}.get() + USE);
        #endif
        }
        #define UNROLL #pragma unroll
        #ifdef __CUDA_ARCH__
        template <class T> static inline __device__ T side(T x) { return x; }
        #else
        template <class T> static inline T side(T x) { return -x; }
        #endif
        template <class T> struct Late { __device__ T get(T x); };
        template <class T> __device__ T Late<T>::get(T x = 0) { return x; }
        __host__ __device__ int either(int x) { return side(x); }
        __device__ void add(int a, int b) {
          UNROLL
          for (int i = 0; i < 2; ++i) printf(" %d", either(a) + b + i);
        }
        template <int first, class... Rest> __global__ void pass(Rest... rest) {
          add(first, rest...);
        }
        int main() {
          show<<<1, 2>>>(0);
          pass<10><<<1, 1>>>(2);
          cudaDeviceSynchronize();
          printf(" %d", either(1));
        }
    """,
}


def test_device_code_that_only_nvcc_would_accept(sonde, cc, tmp_path):
    flags = ["-Xcompiler=-Wall,-Werror,-Werror=sign-compare", "-DUSE=0"]
    done = cc(*flags, "k.cu", "-o", "k", **LENIENT)
    assert done.returncode == 0, done.stderr
    assert sonde.alone(None, "./k").stdout == "7 12 13 -1"
    assert nvcc(tmp_path / "k.cu", tmp_path / "k.cubin", *flags).returncode == 0

    used = cc("-DUSE=Helpers<int>::unused()", "-c", "k.cu")
    assert used.returncode == 1 and re.search(r"k.cu:7:\d+: error: 'misspelt'", used.stderr)


def test_nvml_describes_the_device_and_has_no_sensors(sonde, cc):
    source = """
        #include <nvml.h>
        #include <stdio.h>
        int main(void) {
          nvmlDevice_t device;
          char name[NVML_DEVICE_NAME_BUFFER_SIZE];
          unsigned clock, power;
          if (nvmlInit() || nvmlDeviceGetHandleByIndex(0, &device) ||
              nvmlDeviceGetName(device, name, sizeof name) ||
              nvmlDeviceGetClockInfo(device, NVML_CLOCK_SM, &clock))
            return 1;
          printf("%s, %u, ", name, clock);
          printf("%s, ", nvmlErrorString(nvmlDeviceGetPowerUsage(device, &power)));
          printf("%d ", nvmlDeviceGetHandleByIndex(1, &device));
          printf("%d", nvmlDeviceGetName(device, name, 3));
        }
    """
    assert cc("a.c", "-lnvidia-ml", "-o", "a", a_c=source).stderr == ""
    assert sonde.alone(None, "./a").stdout == "Sonde CPU device, 1000, Not Supported, 2 7"


def test_lists_with_commas(cc, tmp_path):
    for folder in ("one", "two", "with,comma"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder[0]}.h").write_text("")
    flags = r"-Ione,two -Iwith,comma -DA=1,B=2 -DESCAPED=3\,4 -DPLAIN=5,6 -DSUM(a,b)=a+b -DC,D"
    source = '#include "o.h"\n#include "t.h"\n#include "w.h"\nA B ESCAPED PLAIN SUM(7,8) C D\n'
    done = cc(*flags.split(), "-E", "-P", "a.c", a_c=source)
    assert "".join(done.stdout.split()) == "123,45,67+811", done.stderr
