"""Stacks that used to mislead, or to run off the screen."""

import re

import pytest
from harness import Program, executable, extension, library, stop

GREENLETS = Program(
    {
        "main.py": """
            import ctypes, greenlet
            relay = ctypes.PyDLL("./librelay.so").relay
            def leaf():
                return 1  # @leaf
            def inner():
                relay(ctypes.PYFUNCTYPE(None)(leaf))
            def starter():
                greenlet.greenlet(inner).switch()
                return 2  # @back
            relay(ctypes.PYFUNCTYPE(None)(starter))
        """,
        "relay.c": "void relay(void (*f)(void)) {\n  f();\n}\n",
    },
    library("relay.c"),
)


@pytest.mark.parametrize("python", ["tools"], indirect=True)
def test_a_greenlet_has_only_its_own_frames(sonde, python):
    sonde.start(GREENLETS, "-b", "@leaf", "-b", "@back", "main.py").check(
        ["python leaf", "native relay", "python inner"],
        ("continue", ["python starter", "native relay", "python <module>"]),
    )


KEEPER = """
    #include <Python.h>
    struct Kept {
      PyObject* object = nullptr;
      ~Kept() { Py_XDECREF(object); }
    } kept;
    static PyObject* keep(PyObject*, PyObject* object) {
      kept.object = Py_NewRef(object);
      Py_RETURN_NONE;
    }
    static PyMethodDef functions[] = {{"keep", keep, METH_O}, {}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "keeper", 0, -1, functions};
    PyMODINIT_FUNC PyInit_keeper() { return PyModule_Create(&definition); }
"""


@pytest.mark.parametrize("python", ["torch"], indirect=True)
@pytest.mark.parametrize("flags", ["-g -O0", "-O2"])
def test_a_crash_in_a_static_destructor_names_its_extension(sonde, python, flags):
    program = Program({"keeper.cpp": KEEPER}, extension("keeper.cpp", flags=flags))
    run = sonde.start(program, "-c", "import keeper; keeper.keep([[1]])")
    run.check(("continue", stop(description="static destructor or exit handler of keeper.")))


OVERFLOWS = Program(
    {
        "deep.c": """
            #include <stdlib.h>
            int pong(int n);
            int ping(int n) { volatile char room[999]; return pong(n + 1) + room[0]; }
            int pong(int n) { return ping(n + 1) + 1; }
            int wander(int n) {
              volatile char room[999];
              if (rand() % 2) return wander(n + 1) + room[0];
              return wander(n + 2) + room[1];
            }
            int main(int count, char** words) { return count > 1 ? wander(0) : ping(0); }
        """
    },
    executable("deep.c"),
)


@pytest.mark.parametrize(
    ("arguments", "fold"),
    [([], r"the 2 frames above repeat \d+ more times"), (["x"], "more frames")],
)
def test_a_stack_overflow_fits_a_screen(sonde, arguments, fold):
    done = sonde.plain(OVERFLOWS, "--batch", "./deep", *arguments)
    report = done.stdout + done.stderr
    assert "stack overflow" in report
    assert re.search(fold, report)
    assert re.search(r"#\d{4,} +native +main", report)
    assert len(report.splitlines()) < 50
