"""Steps, callbacks, breakpoints and stacks cross every kind of binding, optimised or not."""

import re
from pathlib import Path

import pytest
from harness import Program, command, exits, stop, variables
from harness.pythons import python_path

PROGRAMS = Path(__file__).parent / "programs"
LOGIC = ["logic.h", "logic.cpp"]
SOURCES = {
    "c_api": ["with_c_api.c"],
    "ctypes": ["with_ctypes.py", *LOGIC],
    "cffi": ["with_cffi.py", *LOGIC],
    "pybind11": ["with_pybind11.cpp", *LOGIC],
    "nanobind": ["with_nanobind.cpp", *LOGIC],
    "swig": ["with_swig.i", *LOGIC],
    "cython": ["with_cython.pyx"],
    "pyo3": ["pyo3/Cargo.toml", "pyo3/src/lib.rs"],
}
SLOW_TO_BUILD = ("nanobind", "pyo3")


def bindings(*left_out):
    chosen = [
        pytest.param(name, marks=[pytest.mark.slow] if name in SLOW_TO_BUILD else [])
        for name in SOURCES
        if name not in left_out
    ]
    return pytest.mark.parametrize("binding", chosen)


@pytest.fixture
def python(binding):
    # Debian's PyO3 knows no Python after Debian's own.
    return python_path("debian" if binding == "pyo3" else "tools")


@pytest.fixture(params=["O0", "O2"])
def level(request):
    return request.param


@pytest.fixture
def debug(sonde, python, binding, level):
    files = {name: (PROGRAMS / name).read_text() for name in ["Makefile", "use.py"]}
    files |= {name: (PROGRAMS / name).read_text() for name in SOURCES[binding]}
    program = Program(files, *(command("make", binding, f"LEVEL={each}") for each in ("O0", "O2")))
    return lambda *words: sonde.start(program, *words, "use.py", env={"PYTHONPATH": level})


@bindings()
def test_step_in_and_out(debug):
    debug("-b", "@call_scale").check(
        "@call_scale",
        ("step", "@scale"),
        ("bt", ["native @scale", "python functions @call_scale", "python <module>"]),
        ("finish", "@call_scale"),
        ("next", "@call_apply"),
        ("next", "@after_apply"),
        ("continue", exits(0)),
    )


@bindings()
def test_breakpoint_and_callback(debug):
    debug("-b", "@apply", "-b", "@callback").check(
        stop("@apply", reason="breakpoint"),
        ("delete 1", {"event": "message"}),
        ("continue", "@callback"),
        ("bt", ["callback", ..., "native @apply", ..., "functions @call_apply", "<module>"]),
        ("print number", "21"),
        ("continue", exits(0)),
    )


@bindings("ctypes", "cffi")
def test_constructors_operators_properties_and_iterators(debug):
    run = debug("-b", "@call_construct").check("@call_construct")
    kinds = ["construct", "add", "property", "iterate"]
    for kind, after in zip(kinds, [*(f"@call_{kind}" for kind in kinds[1:]), "@done"], strict=True):
        run.check(("step", f"@{kind}"), ("finish", f"@call_{kind}"), ("next", after))
    run.check(("continue", exits(0)))


@bindings("ctypes", "cffi", "pyo3")
def test_a_bound_object_shows_its_native_members(debug, binding):
    members = {"c_api": "{left = 2}", "cython": "{remaining = 2}"}
    ending = re.escape("> -> " + members.get(binding, "Counter {left_ = 2}")) + "$"
    debug("-b", "@call_add").check(
        ("locals", variables(counter=re.compile(ending))),
        ("print counter", re.compile(ending)),
    )


@pytest.mark.parametrize("binding", ["cython"])
@pytest.mark.parametrize("level", ["O0"])
def test_cython_has_its_own_names_and_locals(debug):
    run = debug("-b", "times").check(
        "native bound.times @times",
        ("print number * factor", "21"),
        ("up", "native bound.scale @times_call"),
    )
    (event,) = run.send("locals")
    shown = {each["name"]: each["value"] for each in event["variables"]}
    assert shown.keys() == {"number", "label", "factor"} and "'scaled7'" in shown["label"]
