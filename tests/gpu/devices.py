"""The devices that the conformance checks run on, as benches."""

import contextlib
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, SONDE, Program, command
from harness.debugger import PATIENCE
from harness.paths import CACHE
from harness.program import device_compiler_stamp, digest
from harness.pythons import ENVIRONMENTS, installed

# The checks are taken from where an installed Sonde has them.
os.environ.setdefault("SONDE_TEST_PATIENCE", str(PATIENCE))
sys.path.append(str(SONDE.parent.parent / "lib/sonde"))

from conformance.bench import FLAGS, PROGRAM, Bench

HERE = Path(__file__).parent
DRIVER = Program(HERE / "stand_in/programs", command("sh", "build"))
GPUS = {"cuda": ("/dev/nvidiactl", "nvcc", "cuda-gdb"), "rocm": ("/dev/kfd", "hipcc", "rocgdb")}
# Each has the environment of its cuda-gdb, and a driver of the same age.
STAND_INS = {"cuda-standin": ("cuda-gdb", "newer"), "cuda-standin-12": ("cuda-gdb-12", "older")}

NVCC = f"STAND_IN_NVCC={ENVIRONMENTS}/nvcc/bin/nvcc {DRIVER.folder}/nvcc -g -arch=native"
BUILD = f"""
    [ ! -f linked ] || exit 0
    {NVCC} -Xcompiler -fPIC -shared "$PWD/ops.cu" -o libbare.so
    strip -g libbare.so
    {NVCC} -G -Xcompiler -fPIC -shared "$PWD/ops.cu" -o libops.so
    g++ -shared -fPIC -pthread engine.cpp -Wl,-soname,libtorch_cpu.so -o libtorch_cpu.so
    gcc -g linked.c -Wl,--no-as-needed,-rpath,"$PWD" -L. -lops \
        {DRIVER.folder}/older/libcuda.so.1 -o linked
"""
# The conformance program, with more hosts, for the tests that are not for every device.
KERNELS = Program(
    {**Program.read_folder(PROGRAM), **Program.read_folder(HERE / "stand_in/hosts")},
    command("sh", "-ec", BUILD),
)


@contextlib.contextmanager
def stand_in_gpu(gdb_environment, driver):
    """Runs the stand-in's server. Gives the changes to a program's environment, and its tools."""
    gdb, folder = installed(gdb_environment, "cuda-gdb"), DRIVER.build()
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as sockets:
        changes = {
            "LD_LIBRARY_PATH": str(folder / driver),
            "PATH": f"{folder}:{Path(gdb).parent}:{os.environ['PATH']}",
            "STAND_IN_GPU": f"{sockets}/gpu",
            "STAND_IN_NVCC": installed("nvcc", "nvcc"),
        }
        # Only the newer nvdisasm reads what this nvcc writes.
        path = f"{Path(installed('cuda-gdb', 'nvdisasm')).parent}:{os.environ['PATH']}"
        words = [sys.executable, "-B", "-m", "stand_in.server", changes["STAND_IN_GPU"]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, cwd=HERE, env={"PATH": path}, **pipes) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield changes, str(folder / "nvcc"), gdb
            finally:
                server.kill()


@contextlib.contextmanager
def stand_in_environment(sonde, name="cuda-standin", driver=None):
    gdb_environment, usual = STAND_INS[name]
    with stand_in_gpu(gdb_environment, driver or usual) as (changes, _, gdb):
        try:
            yield {**changes, "SONDE_GDB": gdb}
        finally:
            sonde.close_runs()


def build_once(bench):
    bench.folder.mkdir(parents=True, exist_ok=True)
    with open(bench.folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (bench.folder / ".built").exists():
            bench.build()
            (bench.folder / ".built").touch()


@contextlib.contextmanager
def bench_for(name, sonde):
    """`sonde` is the fixture, which then finds any process that the bench leaves behind."""
    device, environment = name.split("-")[0], sonde._options(None)["env"]
    with contextlib.ExitStack() as stack:
        if name in STAND_INS:
            changes, *tools = stack.enter_context(stand_in_gpu(*STAND_INS[name]))
            environment.update(changes)
        elif name in GPUS:
            sign, *names = GPUS[name]
            if not Path(sign).exists():
                pytest.skip(f"needs a GPU: there is no {sign}")
            tools = [shutil.which(each) for each in names]
            assert all(tools), f"{' and '.join(names)} must be on the PATH"
        else:
            tools = [str(SONDE), shutil.which(os.environ.get("SONDE_GDB", "gdb"))]
        sources = [path.read_text() for path in sorted(PROGRAM.glob("*.*"))]
        stamp = device_compiler_stamp() if name == "cpu" else tools[0]
        folder = CACHE / digest(sources, FLAGS[device], stamp) / "program"
        bench = Bench(str(SONDE), device, *tools, folder, sonde.scratch, environment, sonde.python)
        try:
            build_once(bench)
            yield bench
        finally:
            bench.close()
            print(*bench.transcript, sep="\n")
            if name in GPUS and bench.gdb_log.exists():
                kept = ROOT / "build/gpu-transcripts"
                kept.mkdir(exist_ok=True)
                shutil.copy(bench.gdb_log, kept / f"{sonde.scratch.name}.mi")
