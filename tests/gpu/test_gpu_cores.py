"""The real cuda-gdb, on synthetic cores. What rocgdb says of AMD's is from documentation."""

import os
import re
import struct
from pathlib import Path

import pytest
from gpu_core import VIEW
from gpu_programs import CUDA_GDBS, SCALE, core_at, cuda_gdb, replaying, start_subcommand
from harness import error, stop, variables

WEIGHTS = "shape=(2, 2) dtype=float32 device=cuda:0 [[0.0, 0.5], [1.0, 1.5]]"


@pytest.fixture
def core(tmp_path):
    folder = tmp_path / "my cores"
    folder.mkdir()
    return core_at(folder, "@twice", called_from="@store", fault=True)


@pytest.fixture
def host_core(sonde, tmp_path):
    path = tmp_path / "host.core"
    sonde.batch(SCALE, "--device", "none", "main.py", "crash", commands=[f"gcore {path}"])
    return path


def open_core(sonde, *words, gdb="cuda-gdb"):
    return start_subcommand(sonde, "core", *words, env={"SONDE_GDB": cuda_gdb(gdb)})


@pytest.mark.parametrize("gdb", CUDA_GDBS)
def test_a_core_shows_the_fault_and_each_threads_own_values(sonde, core, gdb):
    run = open_core(sonde, core, gdb=gdb).check(
        stop("@twice", description="Warp Illegal Address", block=(1, 0, 0), thread=(36, 0, 0)),
        ("bt", ["device twice @twice", "device scale @store"]),
        ("locals", variables(value="100")),
        ("up", "@store"),
        ("locals", variables(i="100", n="100")),
        ("print tile[threadIdx.x]", "1036"),
        ("print data[99]", "49.5"),
        ("print data[i]", error(re.compile("not in the GPU's core|Cannot access"))),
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


def test_arrays_are_read_from_each_kind_of_memory(sonde, core, tmp_path):
    view = f"(*(@global PackedTensorAccessor32*){VIEW:#x})"
    open_core(sonde, core).check(
        "@twice",
        ("up", "@store"),
        (
            "print data@(2, n / 50)",
            re.compile(r"^shape=\(2, 2\) .* \[\[0.0, 0.5\], \[1.0, 1.5\]\]$"),
        ),
        ("print data@(10, 10)[3, ::5]", re.compile(r" \[15.0, 17.5\]$")),
        ("print tile[1:3]", re.compile(r" \[1001.0, 1002.0\]$")),
        ("stats tile", re.compile("1000.*1063")),
        ("stats data", error("Give a pointer its shape")),
        ("stats nothing", error("nothing")),
        ("stats data@(101)", error("can't be read")),
        (f"print {view}", re.compile(r" \[\[0.0, 1.5\], \[0.5, 2.0\], \[1.0, 2.5\]\]$")),
        (f"print {view}[2][1]", "2.5"),
        (f"save data@(n) {tmp_path}/data.npy", re.compile("Saved")),
    )
    saved = (tmp_path / "data.npy").read_bytes()
    assert struct.unpack("<100f", saved[-400:]) == tuple(k / 2 for k in range(100))


def test_warps_and_lanes_are_listed(sonde, core):
    run = open_core(sonde, core).check("@twice")
    place = f"stopped at scale.cu:{SCALE.line('@twice')}"
    assert [(each["name"], each["value"]) for each in run.send("warps")[0]["variables"]] == [
        ("warp 0", f"(0,0,0) to (31,0,0): 32 {place}"),
        ("* warp 1", f"(32,0,0) to (63,0,0): 32 {place}"),
    ]
    run.check(("lanes", variables(**{"(33,0,0)": f"lane 1: {place}"})))
    run.check(("lanes value", variables(**{"(33,0,0)": "97"})))


def test_a_kernel_with_lines_alone_has_its_place(sonde, tmp_path):
    open_core(sonde, core_at(tmp_path, "@load", fault=True, image="lines")).check(
        stop("device scale @load", reason="fault"), ("print i", error())
    )


def test_a_kernel_with_no_lines_has_machine_code_and_names_the_flag(sonde, tmp_path):
    run = open_core(sonde, core_at(tmp_path, "@load", fault=True, image="bare"))
    run.check(stop("device scale", reason="fault"))
    assert "-G or -lineinfo" in run.stops[0]["frames"][0]["caveat"]
    assert run.send("disassemble")[0]["instructions"][0]["function"] == "scale"


def test_the_hosts_core_lies_beside_it(sonde, core, host_core):
    open_core(sonde, host_core, "--gpu-core", core).check(
        stop("@twice", reason="fault"),
        ("thread 1", {"event": "focus"}),
        ("bt", [..., "python <module>"]),
        ("py weights", WEIGHTS),
        ("focus", "@twice"),
    )


@pytest.fixture
def amd_core(tmp_path):
    """Only rocgdb would read beyond the header."""
    path = tmp_path / "gpucore.41"
    path.write_bytes(b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack("<2H", 4, 224) + bytes(44))
    return path


def test_an_amd_core_is_joined_to_the_hosts(sonde, tmp_path, host_core, amd_core):
    merge = tmp_path / "roccoremerge"
    merge.write_text(f'#!/bin/sh\n[ "$3" = {amd_core} ] && cp "$2" "$1"\n')
    merge.chmod(0o755)
    env = {**replaying(hangs=2), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    start_subcommand(sonde, "core", host_core, "--gpu-core", amd_core, env=env).check(
        stop("device scale @load", reason="fault", description="SIGSEGV", block=(1, 0, 0)),
        ("print i", "64"),
        ("thread 1", {"event": "focus"}),
        ("py weights", WEIGHTS),
    )
    alone = sonde.plain(SCALE, "core", "--batch", amd_core, env=env)
    assert alone.returncode == 2 and "together with the host's" in alone.stderr


def test_a_core_that_holds_both_needs_rocgdb_only_for_the_gpu(sonde, tmp_path, host_core):
    # Its note on vector registers becomes NT_AMDGPU_CORE_STATE.
    data = bytearray(host_core.read_bytes())
    name = data.index(struct.pack("<I", 0x202) + b"LINUX\0") + 4
    data[name - 12] = len(b"AMDGPU\0")
    data[name - 4 : name + 8] = struct.pack("<I8s", 33, b"AMDGPU")
    host_core.write_bytes(data)
    env = replaying(hangs=2)
    start_subcommand(sonde, "core", host_core, env=env).check(stop("@load", reason="fault"))
    run = start_subcommand(sonde, "core", host_core, env={"SONDE_GDB": "gdb"})
    run.check(stop(reason="signal"))
    assert "Only the host" in run.named("notice")[0]["message"]


def test_a_core_that_is_cut_short_is_refused(sonde, core):
    Path(core).write_bytes(Path(core).read_bytes()[:5000])
    done = sonde.plain(SCALE, "core", "--batch", core, env={"SONDE_GDB": cuda_gdb()})
    assert done.returncode == 2
    assert "cut short" in done.stderr
