"""A real kernel, given a cell by a real client."""

import re

import pytest
from harness import Program, library

NOTEBOOK = Program(
    {
        "notebook.py": """
            from jupyter_client.manager import start_new_kernel

            manager, client = start_new_kernel(startup_timeout=120)
            cell = 'import ctypes\\nadd = ctypes.CDLL("./libadd.so").add\\ntotal = add(20, 22)'
            client.execute_interactive(cell)
            manager.shutdown_kernel(now=True)
        """,
        "add.c": """
            int add(int a, int b) {
              return a + b;  // @add
            }
        """,
    },
    library("add.c"),
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["tools"], indirect=True)
def test_a_native_breakpoint_shows_the_cell(sonde, python, tmp_path):
    homes = dict.fromkeys(["IPYTHONDIR", "JUPYTER_RUNTIME_DIR"], tmp_path)
    words = ["--batch", "-b", "@add", "-x", "up", "-x", "list", "--python", python, "notebook.py"]
    run = sonde.plain(NOTEBOOK, *words, env=homes)
    shown = run.stdout + run.stderr
    assert re.search(r"3 .*total = add\(20, 22\)", shown) and "import ctypes" in shown, shown
    assert run.returncode == 0
