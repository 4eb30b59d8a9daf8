"""What Sonde reads from outside an interpreter is what that interpreter says from inside."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import pytest
from harness.pythons import EVERY_PYTHON, VERSIONS, python_path

PROGRAMS = Path(__file__).parent / "programs"
READER = Path(__file__).parents[2] / "build/tests/cpython_reader"
READ_SYSTEM_CALL = "0 0x0 "

PATHS = {
    "first": "'first'",
    "captured": "'captured'",
    "plain.y[0]": "2",
    " plain . y [ -1 ] ": "2",
    "plain.shared": "'of the class'",
    "Plain.shared": "'of the class'",
    "slotted.b": "2",
    "slotted.c": "3",
    "crowded.a99": "99",
    "a_global['k'][1]": "2",
    'a_global["a]b"]': "4",
    "a_global[3]": "'three'",
    "sys.argv[5]": None,
    "plain.computed": None,
    "plain.method": None,
    "plain.missing": None,
    "slotted.unset": None,
    "shadowed.x": None,
    "loose_intercepted.x": None,
    "indexed[0]": None,
    "hidden_by_a_local": None,
    "first + 1": None,
    "ints[0:1]": None,
    "ints[01]": None,
    "ints[": None,
    "a_global['k": None,
    "plain.": None,
    "": None,
}


@contextlib.contextmanager
def waiting(name, program):
    """Gives the process once it waits for input, and what it printed first."""
    command = [python_path(name), PROGRAMS / program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            said = json.loads(process.stdout.readline())
            while not Path(f"/proc/{process.pid}/syscall").read_text().startswith(READ_SYSTEM_CALL):
                time.sleep(0.001)
            yield process.pid, said
        finally:
            process.kill()


def read(pid, *arguments):
    return json.loads(subprocess.check_output([READER, str(pid), *arguments], timeout=60))


def by_name(variables):
    return {variable["name"]: variable for variable in variables}


def shown(variables):
    return [(variable["name"], variable["text"]) for variable in variables]


@pytest.fixture(scope="module", params=EVERY_PYTHON)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def values(name):
    with waiting(name, "values.py") as (pid, said):
        return said, read(pid, "look", *PATHS)["threads"][0]["frames"][0]


def test_values_are_spelt_as_repr_spells_them(values):
    said, frame = values
    variables = [v for v in frame["locals"] if not v["name"].startswith("loose_")]
    assert dict(shown(variables)) == said
    assert [v["name"] for v in variables if not v["exact"]] == []
    assert [v["name"] for v in variables[:2]] == ["first", "captured"]


def test_other_values_are_bounded_and_marked_inexact(values):
    loose = {k[6:]: v for k, v in by_name(values[1]["locals"]).items() if k.startswith("loose_")}
    assert [k for k, v in loose.items() if v["exact"] and k != "intercepted"] == []
    assert max(len(v["text"]) for v in loose.values()) < 1100
    assert loose["own"]["text"] in ("<OwnRepr x=1, y=[2]>", "<OwnRepr y=[2], x=1>")
    assert loose["ordered"]["text"] == "defaultdict({'a': [1]})"
    assert loose["bytearray"]["text"] == "bytearray(b'abc')"
    assert loose["long_text"]["text"].endswith("xx'... (1000000 in all)")
    assert loose["long_list"]["count"] == 10**6
    assert loose["module"]["text"].startswith("<module 'json' from ")


@pytest.mark.parametrize("version", [each for each in EVERY_PYTHON if VERSIONS[each] >= (3, 7)])
def test_the_standard_librarys_values_are_spelt_as_repr_spells_them(version):
    with waiting(version, "standard.py") as (pid, said):
        variables = read(pid, "look")["threads"][0]["frames"][0]["locals"]
    texts = dict(shown(variables))
    assert "2020" not in texts.pop("own_repr")
    assert texts == said
    assert shown(by_name(variables)["queue"]["page"]) == [("[2]", "195"), ("[3]", "196")]


def test_children(name, values):
    variables = by_name(values[1]["locals"])
    in_order = list if VERSIONS[name] > (2, 7) else sorted

    def children(variable):
        return in_order(shown(variables[variable]["children"]))

    assert children("plain") == [("x", "1"), ("y", "[2]")]
    assert children("reordered") == in_order([("y", "[2]"), ("z", "3"), ("x", "4")])
    assert children("with_dict") == [("x", "1"), ("y", "[2]"), ("z", "3")]
    assert children("slotted") == [("a", "1"), ("b", "2"), ("c", "3")]
    assert children("numbered") == [("unit", "'m'")]
    assert shown(variables["pair"]["page"]) == [("[2]", "3"), ("unit", "'m'")]
    assert shown(variables["thinned_dict"]["page"]) == [("[298]", "None"), ("[299]", "None")]
    assert shown(variables["thinned_set"]["page"]) == [("<2>", "3"), ("<3>", "4")]
    assert variables["crowded"]["count"] == 102
    assert variables["plain"]["type"] == "Plain"


def test_paths_are_followed_only_where_no_code_would_run(values):
    assert values[1]["found"] == {path: text for path, text in PATHS.items() if text is not None}


def test_stacks(name):
    with waiting(name, "stacks.py") as (pid, said):
        seen = read(pid, "look")
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    assert seen["version"].startswith("{}.{}".format(*VERSIONS[name]))
    worker, main = seen["threads"]
    assert worker["frames"][0]["function"] == "worker"
    assert not main["broken"] and not main["holds_gil"]

    frames = main["frames"]
    assert [[f["function"].split(".")[-1], f["file"], f["line"]] for f in frames[1:]] == said
    assert [f["depth"] for f in frames] == list(reversed(range(len(frames))))
    assert shown(frames[-2]["locals"]) == [("in_class_body", "8")]
    assert ("at_module_level", "7") in shown(frames[-1]["locals"])

    if VERSIONS[name] >= (3, 10):
        (stack,) = (line.split()[0] for line in maps if line.endswith("[stack]"))
        low, high = (int(end, 16) for end in stack.split("-"))
        addresses = [f["stack_address"] for f in frames]
        assert low < addresses[0] and addresses == sorted(addresses) and addresses[-1] < high
        places = {f["function"]: f["stack_address"] for f in frames}
        assert places["generator"] < places["called_from_c"] < places["far"]


def test_the_holder_of_the_gil(name):
    with waiting(name, "gil.py") as (pid, _):
        (thread,) = read(pid, "look")["threads"]
    assert thread["holds_gil"] == (not name.endswith("t"))


@pytest.mark.parametrize("python", ["py27", "debian", "py314t"])
def test_corrupt_memory_gives_bounded_answers(python):
    with waiting(python, "values.py") as (pid, _):
        outcome = read(pid, "corrupt", "20")
    assert outcome["unreadable"] > 0
    assert outcome["longest"] < 20_000


def test_numpy_arrays():
    with waiting("torch", "arrays.py") as (pid, _):
        variables = read(pid, "look")["threads"][0]["frames"][0]["locals"]
    assert dict(shown(variables)) == {
        "matrix": "<ndarray float32 (3, 2): 0.0, 1.5, 0.5, 2.0, 1.0, 2.5>",
        "long": "<ndarray int64 (1000,): 0, 1, 2, 3, 4, 5, 6, 7, ...>",
        "empty": "<ndarray bool (0, 4)>",
        "scalar": "<ndarray int8 (): -3>",
        "words": "<ndarray str_ (2,)>",
    }


def test_an_unknown_version_is_named(tmp_path):
    future = tmp_path / "future"
    source = """
        unsigned long Py_Version = 0x036301f0;
        char _PyRuntime[64];
        void PyInterpreterState_Head(void) {}
        int main(void) { write(1, "", 1); getchar(); }
    """
    compiler = ["gcc", "-w", "-rdynamic", "-xc", "-", "-o", future]
    subprocess.run(compiler, input=source, text=True, check=True)
    with subprocess.Popen(future, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.read(1)
        result = subprocess.run([READER, str(process.pid), "look"], capture_output=True, text=True)
    assert "cannot read Python 3.99.1" in result.stderr
    assert "Native code and kernels can still be debugged" in result.stderr
