"""Kernels whose source is not the user's file: hipified copies, and those compiled at run time."""

import re
from pathlib import Path

import pytest
from gpu_programs import cuda_gdb, replaying
from harness import Program, command
from harness.pythons import ENVIRONMENTS, installed

HIPIFIED = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libops.so").run()
        """,
        "csrc/helper.cuh": """
            __device__ inline int twice(int value) {
              cudaError_t unused = cudaSuccess;
              return 2 * value;  // @twice
            }
        """,
        "csrc/cuda/fill_cuda.cu": """
            #include "../helper.cuh"

            __global__ void fill(int* out) {
              int i = threadIdx.x;
              out[i] = twice(i);  // @store
              out[i] += 1;
            }

            extern "C" void run() {
              int* out = nullptr;
              cudaMalloc((void**)&out, 4 * sizeof(int));
              fill<<<1,
                     4>>>(out);
              cudaDeviceSynchronize();  // @wait
            }
        """,
        "translate.py": """
            import glob, os
            from torch.utils.hipify.hipify_python import hipify

            here = os.getcwd()
            sources = glob.glob(f"{here}/csrc/**/*.cu*", recursive=True)
            hipify(here, output_directory=here, includes=[f"{here}/*"], extra_files=sources,
                   is_pytorch_extension=True, hipify_extra_files_only=True)
        """,
        "build": """
            set -e
            [ -d csrc/hip ] || "$1" translate.py
            sonde cc -g -G -shared -Xcompiler -fPIC "$PWD/csrc/hip/fill_hip.hip" -o libops.so
        """,
    },
    command("sh", "build", str(ENVIRONMENTS / "torch/bin/python")),
)
COMPILING = Program(
    {
        "compile.py": """
            import ctypes, sys
            from ctypes import byref, c_char_p, c_size_t, c_void_p

            library, prefix, product, name, *options = sys.argv[1:]
            rtc = ctypes.CDLL(library)
            source = open("ops.cu", "rb").read()
            header = b"__device__ int twice(int v) {\\n  return 2 * v;\\n}\\n"
            texts, names = (c_char_p * 1)(header), (c_char_p * 1)(b"twice.h")
            flags = (c_char_p * len(options))(*map(str.encode, options))
            program, size = c_void_p(), c_size_t()
            assert rtc[prefix + "CreateProgram"](
                byref(program), source, name.encode(), 1, texts, names) == 0
            assert rtc[prefix + "CompileProgram"](program, len(options), flags) == 0
            rtc[f"{prefix}Get{product}Size"](program, byref(size))
            code = ctypes.create_string_buffer(size.value)
            rtc[f"{prefix}Get{product}"](program, code)
            sys.stdout.buffer.write(code.raw)
        """,
        "ops.cu": """
            #include "twice.h"
            extern "C" __global__ void fill(int* out) {
              out[threadIdx.x] = twice(out[0]);  // @fill
            }
        """,
    }
)


def line_of(event):
    frame = event["frames"][0]
    return Path(frame["file"]).read_text().splitlines()[frame["line"] - 1]


@pytest.mark.parametrize("absolute", [False, True])
def test_a_breakpoint_binds_in_the_copy_that_pytorch_hipified(sonde, absolute):
    installed("torch", "python")
    marks = ["@store", "@twice", "@wait"]
    places = [f"{HIPIFIED.path(m)}:{HIPIFIED.line(m)}" if absolute else m for m in marks]
    run = sonde.start(HIPIFIED, *(word for each in places for word in ("-b", each)), "main.py")
    run.check("device fill", ("continue", "device twice"), ("continue", "native run"))
    assert [line_of(each).split()[-1] for each in run.stops] == marks


def test_rocgdb_is_given_the_line_of_the_copy(sonde, tmp_path):
    installed("torch", "python")
    env = replaying(log=str(tmp_path / "log"))
    sonde.batch(HIPIFIED, "--device", "rocm", "-b", "@store", "main.py", env=env)
    asked = re.findall(r'--source "(.*)" --line (\d+)', (tmp_path / "log").read_text())
    file, line = asked[-1]
    assert file.endswith("csrc/hip/fill_hip.hip")
    assert Path(file).read_text().splitlines()[int(line) - 1].endswith("@store")


def with_nvrtc(sonde, tmp_path, name, *options, device="cuda"):
    library = Path(installed("nvcc", "nvcc")).parents[1] / "lib/libnvrtc.so.13"
    env = {"SONDE_GDB": cuda_gdb(), "XDG_CACHE_HOME": tmp_path / "cache"}
    words = ["compile.py", library, "nvrtc", "PTX", name, *options]
    run = sonde.batch(COMPILING, "--device", device, *words, env=env)
    assert run.status == 0, run
    files = dict(re.findall(r'\.file\s+(\d+) "([^"]*)"', run.stdout))
    return {
        (files[file], int(line)) for file, line in re.findall(r"\.loc\s+(\d+) (\d+)", run.stdout)
    }


@pytest.mark.parametrize("options", [[], ["-G"]])
def test_nvrtc_gives_lines_in_a_source_that_is_kept(sonde, tmp_path, options):
    places = with_nvrtc(sonde, tmp_path, "generated", *options)
    texts = {Path(file).read_text().splitlines()[line - 1].strip() for file, line in places if line}
    assert {"out[threadIdx.x] = twice(out[0]);  // @fill", "return 2 * v;"} <= texts
    assert {Path(file).name for file, _ in places} == {"generated.cu", "twice.h"}
    assert all(file.startswith(str(tmp_path / "cache/sonde")) for file, _ in places)


def test_a_source_that_is_the_users_file_is_not_copied(sonde, tmp_path):
    places = with_nvrtc(sonde, tmp_path, "ops.cu")
    assert (COMPILING.path("@fill"), COMPILING.line("@fill")) in places


def test_without_a_gpus_session_nvrtc_is_left_alone(sonde, tmp_path):
    assert with_nvrtc(sonde, tmp_path, "generated", device="none") == set()


@pytest.mark.slow
def test_hiprtc_gives_lines_in_a_source_that_is_kept(sonde, tmp_path):
    env = {**replaying(), "XDG_CACHE_HOME": tmp_path / "cache"}
    words = ["libamdhip64.so", "hiprtc", "Code", "generated", "--gpu-architecture=gfx90a"]
    run = sonde.batch(COMPILING, "--device", "rocm", "compile.py", *words, env=env)
    (kept,) = (tmp_path / "cache").rglob("generated.cu")
    assert run.status == 0, run
    assert ".debug_line" in run.stdout and kept.parent.name in run.stdout
