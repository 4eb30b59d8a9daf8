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


def start_subcommand(sonde, name, *words, env, program=SCALE):
    fifo = sonde.scratch / f"{name}-events-{len(sonde._runs)}"
    os.mkfifo(fifo)
    words = [str(word) for word in (SONDE, name, "--json", "--output", fifo, *words)]
    sonde._runs.append(Debugger(words, program, fifo, **sonde._options(program, env=env)))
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


def replaying(fault=None, **scene):
    """The environment for a session whose rocgdb is replay_gdb.py."""
    scene.update(
        gdb=shutil.which("gdb"),
        file=SCALE.path("@entry"),
        path=[[SCALE.line(mark) for mark in stack] for stack in PATH_OF_A_THREAD],
        fault=fault and SCALE.line(fault),
    )
    return {"SONDE_GDB": HERE / "replay_gdb.py", "REPLAY": json.dumps(scene)}
