"""The program that the GPU tests debug, and the gdbs that they debug it with."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

from gpu_core import write_core
from harness import SONDE, Program, command
from harness.debugger import PATIENCE, Debugger
from harness.pythons import ENVIRONMENTS, installed

HERE = Path(__file__).parent
SCALE = Program(HERE / "programs", command("sh", "build", str(ENVIRONMENTS / "nvcc/bin/nvcc")))
# Each place is a stack. A thread that comes back from a call is at no breakpoint.
PATH_OF_A_THREAD = [
    ["@entry"],
    ["@index"],
    ["@load"],
    ["@store"],
    ["@twice", "@store"],
    ["@store"],
    ["@last"],
]
CUDA_GDBS = ["cuda-gdb", "cuda-gdb-12"]


def cuda_gdb(environment="cuda-gdb"):
    installed("nvcc", "nvcc")
    return installed(environment, "cuda-gdb")


def core_at(folder, mark, called_from=None, fault=False, image="image"):
    """`image` is built with -G, `lines` with -lineinfo and `bare` with neither."""
    path = folder / f"{mark[1:]}.core"
    cubin = str(SCALE.build() / f"{image}.cubin")
    caller = called_from and SCALE.line(called_from)
    lines = str(SCALE.folder / "lines.cubin") if image == "bare" else None
    tool = installed("cuda-gdb", "nvdisasm")
    write_core(path, cubin, tool, SCALE.line(mark), caller, fault, lines)
    return str(path)


def start_subcommand(sonde, name, *words, env):
    fifo = sonde.scratch / f"{name}-events-{len(sonde._runs)}"
    os.mkfifo(fifo)
    words = [str(word) for word in (SONDE, name, "--json", "--output", fifo, *words)]
    sonde._runs.append(Debugger(words, SCALE, fifo, **sonde._options(SCALE, env=env)))
    return sonde._runs[-1]


@contextlib.contextmanager
def waiting_program(sonde, setup="pass"):
    """Gives its id. Afterwards it must still be able to load a library and end."""
    code = f"{setup}; import sys; print(flush=True); sys.stdin.read(); import ssl"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    program = sonde.spawn(SCALE, sonde.python, "-c", code, **pipes)
    try:
        program.stdout.readline()
        yield program.pid
        program.communicate(timeout=PATIENCE)
        assert program.returncode == 0
    finally:
        program.kill()


def replaying(folder, vendor, fault=None, image="image", **scene):
    """The environment for a session whose GPU is replay_gdb.py."""
    is_cuda = vendor == "cuda"
    path = PATH_OF_A_THREAD if image == "image" else [["@load"], ["@load"]]
    scene.update(
        vendor=vendor,
        gdb=cuda_gdb() if is_cuda else shutil.which("gdb"),
        file=SCALE.path("@entry"),
        path=[[SCALE.line(mark) for mark in stack] for stack in path],
        cores=[core_at(folder, *stack, image=image) for stack in path if is_cuda],
        fault=fault and SCALE.line(fault),
    )
    # cuda-gdb finds its disassembler on the PATH, or beside the program that Sonde starts.
    script = folder / "gdb"
    tools = Path(cuda_gdb()).parent
    script.write_text(f'#!/bin/sh\nPATH=$PATH:{tools} exec {HERE / "replay_gdb.py"} "$@"\n')
    script.chmod(0o755)
    return {"SONDE_GDB": script, "REPLAY": json.dumps(scene)}
