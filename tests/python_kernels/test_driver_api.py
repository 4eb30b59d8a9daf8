"""The driver API, NVRTC and `sonde cc -cubin`, from C++."""

import os
import shutil
from pathlib import Path

from harness import SONDE, Program, command

PROGRAMS = Path(__file__).parent / "programs"
DRIVER = Program(
    {"driver.cpp": (PROGRAMS / "driver.cpp").read_text()},
    command("sonde", "cc", "-O0", "driver.cpp", "-lcuda", "-lnvrtc", "-o", "driver"),
)
LOADER = Program(
    {
        "loader.c": """
            #include <cuda.h>
            #include <stdio.h>

            int main(int count, char** words) {
              CUmodule module;
              CUfunction function;
              int value = 0, *pointer = &value;
              void* arguments[] = {&pointer};
              int failed = cuInit(0) || cuModuleLoad(&module, words[count - 1]) ||
                           cuModuleGetFunction(&function, module, "put") ||
                           cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0) ||
                           cuCtxSynchronize();
              printf("%d\\n", value);
              return failed;
            }
        """
    },
    command("sonde", "cc", "loader.c", "-lcuda", "-o", "loader"),
)


def test_modules_launches_memory_and_errors(sonde):
    done = sonde.alone(DRIVER, "./driver")
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
    assert "gives 16 bytes of arguments to a kernel whose parameters take 32" in done.stderr
    assert "can't load PTX, cubins or fatbins that were built for a GPU" in done.stderr


def test_a_module_is_compiled_again_only_when_an_input_changes(sonde, tmp_path):
    (tmp_path / "k.cu").write_text(
        '#include "n.h"\nextern "C" __global__ void put(int* a) { *a = N; }'
    )
    calls = tmp_path / "calls"
    (tmp_path / "g++").write_text(f'#!/bin/sh\necho >> {calls}\nexec {shutil.which("g++")} "$@"\n')
    (tmp_path / "g++").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "XDG_CACHE_HOME": tmp_path / "cache"}

    def build_and_run():
        calls.unlink(missing_ok=True)
        built = sonde.alone(None, SONDE, "cc", "-cubin", "k.cu", env=env)
        assert (built.returncode, built.stderr) == (0, "")
        return calls.exists(), sonde.alone(LOADER, "./loader", tmp_path / "k.cubin", env=env).stdout

    (tmp_path / "n.h").write_text("#define N 1\n")
    assert build_and_run() == (True, "1\n")
    assert build_and_run() == (False, "1\n")
    (tmp_path / "n.h").write_text("#define N 2\n")
    assert build_and_run() == (True, "2\n")

    # A module needs nothing from the cache that built it.
    shutil.rmtree(tmp_path / "cache")
    assert sonde.alone(LOADER, "./loader", tmp_path / "k.cubin", env=env).stdout == "2\n"
    done = sonde.alone(
        LOADER, "./loader", tmp_path / "k.cubin", env={"XDG_CACHE_HOME": tmp_path / "k.cu"}
    )
    assert done.returncode == 1 and "Set XDG_CACHE_HOME" in done.stderr
