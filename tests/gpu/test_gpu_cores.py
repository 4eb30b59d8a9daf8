"""The real cuda-gdb, on synthetic cores."""

import os
import re
from pathlib import Path

import pytest
from gpu_programs import SCALE, core_at, cuda_gdb
from harness import SONDE, Program, error, stop, variables
from harness.debugger import Debugger

ABORTS = Program({"main.py": "import os\nbatch = 7\nos.abort()  # @abort\n"})


@pytest.fixture
def core(tmp_path):
    folder = tmp_path / "my cores"
    folder.mkdir()
    return core_at(folder, "@twice", called_from="@store", fault=True)


def open_core(sonde, *words):
    fifo = sonde.scratch / "core-events"
    os.mkfifo(fifo)
    words = [str(word) for word in (SONDE, "core", "--json", "--output", fifo, *words)]
    options = sonde._options(SCALE, env={"SONDE_GDB": cuda_gdb()})
    sonde._runs.append(Debugger(words, SCALE, fifo, **options))
    return sonde._runs[-1]


def test_a_core_shows_the_fault_and_each_threads_own_values(sonde, core):
    run = open_core(sonde, core).check(
        stop("@twice", description="Warp Illegal Address", block=(1, 0, 0), thread=(36, 0, 0)),
        ("bt", ["device twice @twice", "device scale @store"]),
        ("locals", variables(value="100")),
        ("up", "@store"),
        ("locals", variables(i="100", n="100")),
        ("print tile[threadIdx.x]", "1036"),
        ("print data[99]", "49.5"),
        ("print data[i]", error("not in the GPU's core")),
        ("focus block 0 thread 7", "@twice"),
        ("up", "@store"),
        ("print tile[threadIdx.x] + i", "14"),
        ("focus thread 64", error("no thread (64,0,0)")),
        ("gdb info cuda warps", re.compile("0xffffffff")),
        ("continue", error("not run")),
    )
    (kernel,) = run.send("kernels")[0]["kernels"]
    assert (kernel["name"], kernel["grid"], kernel["device"]) == ("scale", [2, 1, 1], "cuda")
    assert [(each["block"][0], each["count"]) for each in kernel["threads"]] == [(0, 64), (1, 64)]
    assert any("CALL" in each["text"] for each in run.send("disassemble")[0]["instructions"])


def test_a_core_with_no_fault_claims_none(sonde, tmp_path):
    open_core(sonde, core_at(tmp_path, "@load")).check(stop("@load", reason="pause"))


def test_the_hosts_core_lies_beside_it(sonde, core, tmp_path):
    host = tmp_path / "host.core"
    sonde.batch(ABORTS, "main.py", commands=[f"gdb gcore {host}"])
    open_core(sonde, host, "--gpu-core", core).check(
        stop("@twice", reason="fault"),
        ("thread 1", {"event": "focus"}),
        ("bt", [..., "python <module>"]),
        ("py batch", "7"),
    )


def test_a_core_that_is_cut_short_is_refused(sonde, core):
    Path(core).write_bytes(Path(core).read_bytes()[:5000])
    done = sonde.plain(SCALE, "core", "--batch", core, env={"SONDE_GDB": cuda_gdb()})
    assert done.returncode == 2
    assert "cut short" in done.stderr
