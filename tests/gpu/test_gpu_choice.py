"""--device, and the host side under the real cuda-gdb. No GPU is needed."""

import os
import re
import shutil
from pathlib import Path

import pytest
from gpu_programs import CUDA_GDBS, SCALE, cuda_gdb, start_subcommand, waiting_program
from harness import Program, exits, library, stop

ADD = Program(
    {
        "main.py": """
            import ctypes
            total = ctypes.CDLL("./libadd.so").add(1, 2)  # @call
            ctypes.string_at(total)  # @crash
        """,
        "add.c": """
            int add(int a, int b) {
              return a + b;  // @sum
            }
        """,
    },
    library("add.c"),
)
PRINT_SETTINGS = (
    "import os; print([f'{k}={v}' for k, v in sorted(os.environ.items())"
    " if k.startswith(('CUDA_L', 'CUDA_E', 'CUDA_CORE', 'AMD_', 'TRITON', 'NUMBA', 'LD_PRE'))])"
)


def notices(run):
    return " ".join(event["message"] for event in run.named("notice"))


def only(tmp_path, *programs):
    """An environment whose PATH has nothing else."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in programs:
        (folder / Path(program).name).symlink_to(program)
    return {"PATH": folder, "SONDE_GDB": None, "CUDA_HOME": None, "ROCM_PATH": None}


@pytest.mark.parametrize(
    ("device", "gdb"), [("auto", "cuda-gdb"), *(("cuda", each) for each in CUDA_GDBS)]
)
def test_the_host_is_debugged_where_cuda_gdb_is_the_only_gdb(sonde, tmp_path, device, gdb):
    env = only(tmp_path, cuda_gdb(gdb), "/usr/bin/python3")
    sonde.start(ADD, "--device", device, "-b", "@call", "main.py", env=env).check(
        "@call",
        ("print sum([1, 2])", "3"),
        ("step", "@sum"),
        ("print a + b", "3"),
        ("bt", ["native add @sum", "python <module> @call"]),
        ("finish", stop("@call", returned="3")),
        ("continue", stop(reason="signal", description="SIGSEGV")),
        ("continue", exits(139)),
    )


def test_a_gpus_session_starts_traced_and_names_its_gdb(sonde):
    env = {"SONDE_GDB": None, "CUDA_HOME": Path(cuda_gdb()).parent.parent}
    tracer = "print(open('/proc/self/status').read())"
    run = sonde.batch(None, "--device", "cuda", "-c", tracer, env=env)
    assert re.search(r"TracerPid:\s+[1-9]", run.stdout), run
    assert "cuda-gdb" in notices(run)


def test_a_vendor_whose_gdb_is_missing_says_what_to_install(sonde, tmp_path):
    if any(Path("/opt").glob("rocm*")):
        pytest.skip("this machine has ROCm")
    env = only(tmp_path, shutil.which("gdb"), "/usr/bin/python3")
    done = sonde.plain(None, "--device", "rocm", "--batch", "-c", "pass", env=env)
    assert done.returncode == 2
    assert "rocgdb" in done.stderr and "ROCM_PATH" in done.stderr


def test_a_gdb_of_the_wrong_kind_still_debugs_the_host(sonde):
    env = {"SONDE_GDB": shutil.which("gdb")}
    run = sonde.start(ADD, "--device", "cuda", "-b", "@sum", "main.py", env=env)
    run.check("@sum", ("print b", "2"))
    assert "is not a cuda-gdb" in notices(run)


@pytest.mark.parametrize("gdb", CUDA_GDBS)
def test_an_attach_that_the_driver_refuses_still_has_the_host(sonde, gdb):
    setup = f"import ctypes; ctypes.CDLL('{SCALE.folder}/libcuda.so.1'); n = 6"
    # A driver that is in use has threads.
    setup += "; import threading as t; t.Thread(target=t.Event().wait, daemon=True).start()"
    with waiting_program(sonde, setup) as program:
        env = {"SONDE_GDB": cuda_gdb(gdb)}
        run = start_subcommand(sonde, "attach", "--device", "cuda", program, env=env)
        run.check(stop(reason="pause"), ("py n", "6"))
        assert "only its host is debugged" in notices(run)
        assert run.finish() == 0


@pytest.mark.parametrize("gdb", CUDA_GDBS)
def test_catch_gpu_error_stops_at_the_failing_call(sonde, gdb):
    words = ["--device", "cuda", "direct.py", "fail"]
    sonde.start(SCALE, *words, env={"SONDE_GDB": cuda_gdb(gdb)}).check(
        stop(reason="entry"),
        ("catch gpu-error", {"event": "breakpoint"}),
        ("continue", stop("@failing", reason="exception", description="cuMemFree returned")),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], []),
        (
            ["--serialize"],
            ["AMD_SERIALIZE_COPY=3", "AMD_SERIALIZE_KERNEL=3", "CUDA_LAUNCH_BLOCKING=1"],
        ),
        (["--device", "cpu"], ["NUMBA_ENABLE_CUDASIM=1", "TRITON_INTERPRET=1"]),
        (
            ["--gpu-core", "/x/g"],
            ["CUDA_COREDUMP_FILE=/x/g", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1"],
        ),
    ],
)
def test_options_reach_the_runtimes_and_nothing_else_does(sonde, words, expected):
    clean = {name: None for name in os.environ if name.startswith(("CUDA_", "AMD_", "LD_PRE"))}
    run = sonde.batch(None, *words, "-c", PRINT_SETTINGS, env=clean)
    assert run.stdout == f"{expected}\n"
