"""When an extension won't load, Sonde says why."""

import pytest
from harness import Program, command, extension, library

MODULE = """
    #include <Python.h>
    DECLARATION;
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "NAME"};
    PyMODINIT_FUNC PyInit_NAME() { CALL; return PyModule_Create(&definition); }
"""


def module(name, declaration="", call=""):
    return MODULE.replace("NAME", name).replace("DECLARATION", declaration).replace("CALL", call)


BROKEN = Program(
    {
        "main.py": """
            import sys

            try:
                exec(sys.argv[1])
            except ImportError as error:
                raise RuntimeError("cannot start") from error
        """,
        "package/__init__.py": "",
        "vendor/help.c": "void help(void) {}",
        "lonely.cpp": module("lonely", 'extern "C" void help()', "help()"),
        "unlinked.cpp": module("unlinked", "namespace maths { int solve(); }", "maths::solve()"),
        "newer.cpp": module("newer", 'extern "C" void PyFuture_New()', "PyFuture_New()"),
        "inner.cpp": module("inner"),
    },
    library("vendor/help.c", output="vendor/libhelp.so"),
    extension("lonely.cpp", link="-Lvendor -lhelp -Wl,-rpath,/opt/nowhere"),
    extension("unlinked.cpp"),
    extension("newer.cpp"),
    extension("inner.cpp", name="renamed"),
    command("touch", "old.cpython-38-x86_64-linux-gnu.so", "package/old.cpython-38-linux-gnu.so"),
)

CASES = {
    "import lonely": ["needs libhelp.so", "run path (/opt/nowhere)", "/vendor: add that to"],
    "import unlinked": ["uses maths::solve, which", "Link the library"],
    "import newer": ["uses PyFuture_New, which this Python doesn't have"],
    "import renamed": ["holds a module named inner"],
    "import old": ["old.cpython-38-x86_64-linux-gnu.so was built for another Python"],
    "from package import old": ["package/old.cpython-38-linux-gnu.so was built for another"],
    "import absent": ["looked for absent in: ", "/usr/lib/python3/dist-packages"],
}


@pytest.mark.parametrize("statement", CASES)
def test_the_reason_is_given(sonde, statement):
    run = sonde.batch(BROKEN, "main.py", statement)
    (notice,) = run.named("notice")
    assert [part for part in CASES[statement] if part not in notice["message"]] == [], run
    assert run.status == 1
    assert run.stderr == sonde.alone(BROKEN, "python3", "main.py", statement).stderr


@pytest.mark.parametrize("statement", ["from sys import absent", "raise ImportError", "1 / 0"])
def test_other_errors_are_left_to_python(sonde, statement):
    run = sonde.batch(BROKEN, "main.py", statement)
    assert (run.named("notice"), run.status) == ([], 1)
