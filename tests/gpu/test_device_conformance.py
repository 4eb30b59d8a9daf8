"""What every device must do. It runs on the CPU device always, and on each GPU that is here.

On hardware it needs only the vendor's compiler and gdb on the PATH, and keeps what that gdb said
in build/gpu-transcripts.
"""

import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Program, command, exits, library, ok, stop, variables

FILES = {
    "main.py": """
        import ctypes, sys
        ops = ctypes.CDLL("./libops.so")
        stride = int(sys.argv[1])
        ops.run(ctypes.c_long(stride))  # @call
    """,
    "ops.cu": """
        #ifdef __HIP__
        #include <hip/hip_runtime.h>
        #define cudaMalloc hipMalloc
        #define cudaDeviceSynchronize hipDeviceSynchronize
        #endif

        __device__ int twice(int value) {
          return 2 * value;  // @twice
        }

        __global__ void fill(int* out, long stride) {
          __shared__ int tile[64];
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          tile[threadIdx.x] = i + 1000;  // @fill
          __syncthreads();
          int doubled = twice(i);  // @double
          out[i == 70 ? i * stride : i] = doubled + tile[0];  // @store
        }

        extern "C" void run(long stride) {
          int* out = nullptr;
          (void)cudaMalloc((void**)&out, 128 * sizeof(int));
          fill<<<2, 64>>>(out, stride);  // @launch
          (void)cudaDeviceSynchronize();
        }
    """,
}
GPUS = {
    "cuda": ("/dev/nvidiactl", "cuda-gdb", "nvcc -g -G -arch=native -Xcompiler -fPIC"),
    "rocm": ("/dev/kfd", "rocgdb", "hipcc -g -O0 -fPIC -x hip"),
}
THREAD_70 = {"block": (1, 0, 0), "thread": (6, 0, 0)}


@pytest.fixture(params=["cpu", *GPUS])
def start(request, sonde, tmp_path):
    device, env, build = request.param, {}, library("ops.cu")
    if device in GPUS:
        sign, gdb, compiler = GPUS[device]
        if not Path(sign).exists():
            pytest.skip(f"needs a GPU: there is no {sign}")
        assert shutil.which(gdb), f"{gdb} is not on the PATH"
        build = command("sh", "-c", f'{compiler} -shared "$PWD/ops.cu" -o libops.so')
        log = ROOT / "build/gpu-transcripts" / f"{request.node.name}.mi"
        log.parent.mkdir(exist_ok=True)
        log.write_text("")
        env["SONDE_GDB"] = script = tmp_path / "gdb"
        script.write_text(f'#!/bin/bash\nexec {gdb} "$@" < <(tee -a "{log}") > >(tee -a "{log}")\n')
        script.chmod(0o755)
    program = Program(FILES, build)
    return lambda *words: sonde.start(program, "--device", device, *words, env=env)


def test_a_condition_picks_a_thread_whose_values_and_steps_are_its_own(start):
    start("-b", "@double if i == 70", "main.py", "1").check(
        stop("device fill @double", **THREAD_70),
        ("bt", ["device fill", "native run @launch", "python <module> @call"]),
        ("print tile[5]", "1069"),
        ("print tile[4:6]", re.compile(r"\[1068, 1069\]$")),
        ("warps", {"variables": [{"name": "* warp 0"}, ...]}),
        ("lanes i", variables(**{"(6,0,0)": "70"})),
        ("focus thread 9", "@double"),
        ("print i", "73"),
        ("focus thread 6", "@double"),
        ("step", stop("device twice @twice", **THREAD_70)),
        ("finish", stop("device fill", **THREAD_70)),
        ("until @@store", "@store"),
        ("locals", variables(i="70", doubled="140")),
        ("continue", exits(0)),
    )


def test_step_enters_the_kernel(start):
    start("-b", "@launch", "main.py", "1").check("@launch", ("step", stop("device fill")))


def test_catch_launch_stops_in_the_kernel_and_the_launch_is_listed(start):
    start("main.py", "1").check(
        stop(reason="entry"),
        ("catch launch", ok),
        ("continue", stop("device fill", reason="breakpoint")),
        ("launches", {"launches": [{"name": "fill", "grid": [2, 1, 1], "block": [64, 1, 1]}]}),
        ("kernels", {"kernels": [{"name": "fill"}]}),
    )


def test_a_fault_shows_its_line_and_the_python_that_launched_it(start):
    start("--serialize", "-b", "@call", "main.py", str(1 << 36)).check(
        "@call",
        ("continue", stop("device fill @store", reason="fault")),
        ("bt", ["device fill", ..., "python <module> @call"]),
        ("continue", exits(134)),
    )


def test_a_kernels_site_is_a_devices_and_a_faults_end_is_no_signals(start):
    run = start("-b", "@store", "-b", "@launch", "main.py", str(1 << 36)).check("@launch")
    run.check(("continue", "@store"))
    listed = run.send("info breakpoints")[0]["breakpoints"]
    assert [{site["kind"] for site in each["sites"]} for each in listed] == [{"device"}, {"native"}]
    run.check(("delete", ok), ("continue", stop(reason="fault")), ("continue", exits(134)))
    assert "signal" not in run.named("exit")[0]
