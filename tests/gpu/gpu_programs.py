"""The program that the GPU tests debug, and the gdbs that they debug it with."""

import json
import shutil
from pathlib import Path

from gpu_core import write_core
from harness import Program, command
from harness.pythons import installed

HERE = Path(__file__).parent
SCALE = Program(HERE / "programs", command("sh", "build"))
PATH_OF_A_THREAD = ["@entry", "@index", "@load", "@store", "@last"]


def cuda_gdb():
    return installed("cuda-gdb", "cuda-gdb")


def core_at(folder, mark, called_from=None, fault=False):
    path = folder / f"{mark[1:]}.core"
    cubin = str(SCALE.build() / "image.cubin")
    caller = called_from and SCALE.line(called_from)
    write_core(path, cubin, installed("cuda-gdb", "nvdisasm"), SCALE.line(mark), caller, fault)
    return str(path)


def replaying(folder, vendor, fault=None, **scene):
    """The environment for a session whose GPU is replay_gdb.py."""
    is_cuda = vendor == "cuda"
    scene.update(
        vendor=vendor,
        gdb=cuda_gdb() if is_cuda else shutil.which("gdb"),
        file=SCALE.path("@entry"),
        lines=[SCALE.line(mark) for mark in PATH_OF_A_THREAD],
        cores=[core_at(folder, mark) for mark in PATH_OF_A_THREAD if is_cuda],
        fault=fault and SCALE.line(fault),
    )
    # cuda-gdb finds its disassembler on the PATH, or beside the program that Sonde starts.
    script = folder / "gdb"
    tools = Path(cuda_gdb()).parent
    script.write_text(f'#!/bin/sh\nPATH=$PATH:{tools} exec {HERE / "replay_gdb.py"} "$@"\n')
    script.chmod(0o755)
    return {"SONDE_GDB": script, "REPLAY": json.dumps(scene)}
