import json
import random

import pytest
from harness import SONDE, Program, error
from troubled import TROUBLED, dump, place, places, subcommand


@pytest.mark.parametrize(
    ("trouble", "status", "cause", "marks"),
    [
        ("initialiser", 139, "null pointer", ["@initialiser", "@import"]),
        ("foreign", 139, "null pointer", ["@crash"]),
        ("overflow", 139, "stack overflow", ["@overflow"]),
        ("terminate", 134, "std::terminate", ["@throw", "@terminate"]),
        ("shutdown", 139, "null pointer", ["@crash"]),
    ],
)
def test_a_crash_at_any_time(sonde, trouble, status, cause, marks):
    run = sonde.batch(TROUBLED, "main.py", trouble)
    (stop,) = run.stops
    assert (run.status, cause in stop["description"]) == (status, True), stop["description"]
    assert set(map(place, marks)) <= set(places(stop["frames"]))


def test_a_crash_where_ptrace_is_denied(sonde):
    done = sonde.alone(TROUBLED, "./no_ptrace", SONDE, "--batch", "--json", "main.py", "crash")
    (stop,) = [e for e in map(json.loads, done.stdout.splitlines()) if e["event"] == "stop"]
    assert places(stop["frames"])[:2] == [place("@crash"), place("@crash_call")]
    assert done.returncode == 139


@pytest.fixture
def core(sonde, tmp_path):
    path = tmp_path / "core"
    assert sonde.batch(TROUBLED, "--save-core", path, "main.py", "crash").status == 139
    yield path
    path.unlink()


def test_a_core_at_the_prompt(sonde, python, core):
    run = subcommand(sonde, "core", core).check("@crash", ("print half + size", "63"))
    assert "null pointer" in run.stops[0]["description"]
    run.check(("print half = 1", error("no code can run in a core")))
    run.send("up")
    run.check(("print size", "42"), ("continue", error("core")))
    assert run.finish() == 0


def test_a_core_with_its_libraries_elsewhere(sonde, tmp_path, core):
    report = dump(sonde, "--core", core, "--all")
    assert report["diagnosis"][0]["kind"] == "crash"
    root = tmp_path / "root"
    libraries = {frame.get("library") for frame in report["threads"][0]["frames"]} - {None}
    for library in [*libraries, str(SONDE.parent.parent / "lib/sonde/libsonde-agent.so")]:
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / library[1:]).symlink_to(library)
    frames = dump(sonde, "--core", core, "--sysroot", root)["threads"][0]["frames"]
    assert places(frames)[:2] == [place("@crash"), place("@crash_call")]

    wrong = root / str(TROUBLED.folder / "libnative.so")[1:]
    wrong.unlink()
    wrong.symlink_to(TROUBLED.folder / "liblater.so")
    report = dump(sonde, "--core", core, "--sysroot", root)
    assert any("libnative.so is another build" in each for each in report["warnings"])
    assert report["threads"][0]["frames"][0]["function"] == "??"
    assert place("@crash_call") in places(report["threads"][0]["frames"])


def test_damaged_cores(sonde, core):
    whole = core.read_bytes()
    for data, cause in [
        (b"", "not a core"),
        (whole[:18] + b"\xb7" + whole[19:], "another kind of processor"),
        (whole[:5000], "truncated"),
    ]:
        core.write_bytes(data)
        done = sonde.plain(TROUBLED, "dump", "--core", core)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    chance = random.Random(1)
    for _ in range(5):
        data = bytearray(whole)
        for _ in range(len(data) // 2000):
            data[chance.randrange(len(data))] = chance.randrange(256)
        core.write_bytes(data)
        done = sonde.plain(TROUBLED, "dump", "--locals", "--core", core)
        assert done.returncode in (0, 2), done.stderr


def test_doctor(sonde):
    done = sonde.plain(TROUBLED, "doctor", "libnative.so")
    assert (done.returncode, "on its first line" in done.stdout) == (0, True), done.stdout
    done = sonde.alone(TROUBLED, "./no_ptrace", SONDE, "doctor", "/bin/sh")
    assert done.returncode == 1
    assert "seccomp" in done.stdout
    assert "Rebuild it with -g" in done.stdout


TWO_CRASHES = Program(
    {
        "main.py": """
            import ctypes, os
            if os.fork() == 0:
                ctypes.string_at(0)  # @child
            os.wait()
            ctypes.string_at(0)  # @parent
        """
    }
)


def test_a_second_core_does_not_replace_the_first(sonde, tmp_path):
    assert sonde.batch(TWO_CRASHES, "--save-core", tmp_path / "core", "main.py").status == 139
    for name, mark in (("core", "@child"), ("core.2", "@parent")):
        frames = dump(sonde, "--core", tmp_path / name)["threads"][0]["frames"]
        assert frames[-1]["line"] == TWO_CRASHES.line(mark)
        (tmp_path / name).unlink()
