"""Programs that are hard to look into: a notebook's kernel, BLAS, and damaged interpreters."""

import contextlib
import json
import select
import subprocess

import pytest
from harness import Program
from harness.debugger import PATIENCE
from harness.pythons import installed
from troubled import dump, eventually, places, subcommand

HARD = Program(
    {
        "notebook.py": """
            import sys
            from jupyter_client.manager import start_new_kernel

            manager, client = start_new_kernel()
            client.execute_interactive("rate = 41")
            print(manager.provisioner.pid, flush=True)
            for line in sys.stdin:
                print(client.execute_interactive(line)["content"]["status"], flush=True)
            manager.shutdown_kernel(now=True)
        """,
        "model.py": """
            def scale(x):
                return 2 * x  # @scale
        """,
        "product.py": """
            import numpy as np

            def multiply(a):
                return a @ a  # @product

            a = np.ones((1500, 1500))
            print(flush=True)
            while True:
                multiply(a)
        """,
        "damaged.py": """
            import ctypes, os, sys

            libc = ctypes.CDLL(None)
            libc.malloc.restype = ctypes.c_void_p
            word = lambda address: ctypes.c_uint64.from_address(address)

            def interpreter_frame(frame):
                return word(id(frame) + 24).value if sys.version_info >= (3, 11) else id(frame)

            def loop():
                own, caller = map(interpreter_frame, (sys._getframe(), sys._getframe(1)))
                link = next(at for at in range(own, own + 96, 8) if word(at).value == caller)
                word(link).value = own
                os.write(1, b"\\n"); libc.pause()  # @loop

            def heap():
                sound, block = 7, libc.malloc(1 << 15)
                items, broken = [[1], [2]], [3]
                word(word(id(items) + 24).value).value = 0xDEAD
                word(id(broken) + 8).value = 8
                word(block - 8).value = 2**64 - 16
                os.write(1, b"\\n"); libc.pause()  # @heap

            globals()[sys.argv[1]]()
        """,
    }
)


def line_from(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0], "the program is silent"
    return process.stdout.readline().decode().strip()


@contextlib.contextmanager
def started(sonde, *words, **options):
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with sonde.spawn(HARD, *words, **pipes, bufsize=0, **options) as process:
        try:
            yield process, line_from(process)
        finally:
            process.kill()


def test_a_jupyter_kernel(sonde):
    python, home = installed("tools", "python"), {"HOME": sonde.scratch}
    with started(sonde, python, "notebook.py", env=home) as (notebook, kernel):
        run = subcommand(sonde, "attach", "-b", HARD.expand("@scale"), kernel)
        run.until_prompt()
        run.type("continue\n")
        notebook.stdin.write(b"import model; result = model.scale(rate)\n")
        assert places(run.wait_for("stop")["frames"])[0] == HARD.expand("@scale")
        run.until_prompt()
        run.check(("print x + 1", "42"))
        assert run.finish() == 0
        notebook.stdin.write(b"assert model.scale(result) == 164\n")
        assert [line_from(notebook), line_from(notebook)] == ["ok", "ok"]
        notebook.stdin.close()
        assert notebook.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    "environment",
    [pytest.param("torch", id="MKL"), pytest.param("numba", id="OpenBLAS", marks=pytest.mark.slow)],
)
def test_a_dump_crosses_the_matrix_kernels(sonde, environment):
    alone = {"OMP_NUM_THREADS": 1}
    with started(sonde, installed(environment, "python"), "product.py", env=alone) as (process, _):

        def stack_in_a_kernel():
            frames = dump(sonde, "--all", process.pid)["threads"][0]["frames"]
            return "kernel" in frames[0]["function"].lower() and frames

        for _ in range(5):
            frames = eventually(stack_in_a_kernel)
            names = [frame["function"] for frame in frames]
            assert any("cblas_dgemm" in name for name in names), names
            assert "__libc_start_main" in names[-2] and HARD.expand("@product") in places(frames), (
                names
            )


@pytest.mark.parametrize("damage", ["loop", "heap"])
def test_a_damaged_interpreter(sonde, python, damage):
    with started(sonde, python, "damaged.py", damage) as (process, _):
        frames = dump(sonde, "--locals", process.pid)["threads"][0]["frames"]
        (frame,) = [each for each in frames if each["function"] == damage]
        assert places([frame]) == [HARD.expand(f"@{damage}")]
        if damage == "loop":
            assert any("caveat" in each for each in frames), json.dumps(frames)
        else:
            assert {"name": "sound", "value": "7", "type": "int"} in frame["locals"]
        run = subcommand(sonde, "attach", "--batch", "-x", "bt", "-x", "locals", process.pid)
        assert run.finish() == 0
        assert places(run.stops[0]["frames"]).count(HARD.expand(f"@{damage}")) == 1
        assert process.poll() is None
