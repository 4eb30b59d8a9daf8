import subprocess

import pytest
from troubled import TROUBLED, dump, eventually, place, places


def test_a_deadlock_through_the_gil(running, python):
    program = running("gil")
    program.diagnosis("deadlock", "@wants_gil", "@wants_mutex", "@gil_main", "@gil_other")

    # A thread that wants the GIL wakes every few milliseconds, and a dump may catch it awake.
    def threads_in_deadlock():
        dump = program.dump()
        return any(each["kind"] == "deadlock" for each in dump["diagnosis"]) and dump["threads"]

    main, other = eventually(threads_in_deadlock)
    assert (main["gil"], other["gil"]) == ("holds", "waits")
    assert places(main["frames"])[:2] == [place("@wants_mutex"), place("@gil_main")]


@pytest.mark.parametrize(
    ("trouble", "kind", "parts"),
    [
        ("mutexes", "deadlock", ["@cross", "the mutex at"]),
        ("locks", "deadlock", ["@second", "a Python lock"]),
        ("starve", "python-lock", ["@get", "empty queue"]),
        ("linger", "exit", ["@linger", "non-daemon"]),
        ("handler", "exit", ["@handler", "atexit"]),
        ("destructor", "exit", ["@stick", "static destructor"]),
        ("spin", "busy-loop", ["in spin"]),
    ],
)
def test_diagnosis(running, python, trouble, kind, parts):
    assert running(trouble).diagnosis(kind, *parts)


def test_a_program_that_advances_has_no_diagnosis(running, python):
    assert running("count").dump()["diagnosis"] == []


def test_locals_and_grouped_threads(running, sonde):
    program = running("serve")
    program.await_sleep()
    frame = program.dump("--locals")["threads"][0]["frames"][0]
    assert {"name": "secret", "value": "[1, 2, 3]", "type": "list"} in frame["locals"]
    program.tell(1)
    assert program.line() == "2"
    starved = running("starve")
    assert eventually(lambda: "3 threads:" in sonde.plain(TROUBLED, "dump", starved.pid).stdout)


def test_assembly_with_no_unwind_information(running):
    program = running("assembly")
    program.await_sleep()
    frames = program.dump()["threads"][0]["frames"]
    assert (frames[0]["function"], "caveat" in frames[0]) == ("bare", True)
    assert places(frames)[1:3] == [place("@call_bare"), place("@bare")]


def test_a_process_that_is_not_python(sonde):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as cat:
        cat.stdin.write(b"\n")
        cat.stdout.readline()
        assert "No Python" in dump(sonde, cat.pid)["warnings"][0]


@pytest.mark.parametrize(("trouble", "cause"), [("gil", "Deadlock"), ("spin", "busy loop")])
def test_hang_after(sonde, trouble, cause):
    run = sonde.batch(TROUBLED, "--hang-after", "1", "main.py", trouble)
    assert (run.status, run.stops[0]["reason"]) == (124, "hang"), run
    assert cause in run.stops[0]["description"]


def test_slow_is_not_hung(sonde):
    run = sonde.batch(TROUBLED, "--hang-after", "1.5", "main.py", "slow")
    assert (run.status, run.stops) == (0, []), run


def test_a_hung_parent_is_reported_with_its_children(sonde):
    run = sonde.batch(TROUBLED, "--hang-after", "2", "main.py", "parent")
    assert (run.status, run.stops[0]["reason"]) == (124, "hang"), run
    own, below = run.stops[0]["description"].split("Below it")
    assert f"a child process at {place('@parent')}" in own
    assert f"an empty queue at {place('@get')}" in below and "(cat) waits for input" in below


def test_threads_have_their_python_names(running, sonde, python):
    program = running("named")
    program.diagnosis("python-lock", "@named")
    threads = program.dump()["threads"]
    assert [each["python_name"] for each in threads] == ["MainThread", "loader é", "saver"]
    with open(f"/proc/{program.pid}/comm") as system:
        assert threads[0]["name"] == system.read().strip()
    assert f"{threads[2]['id']} (saver)" in sonde.plain(TROUBLED, "dump", program.pid).stdout
    eventually(lambda: all("queue" in each["activity"] for each in program.dump()["threads"][1:]))
    saver = {"id": threads[2]["id"], "python_name": "saver", "caller": "@named"}
    program.attach().check(
        ("threads", {"threads": [..., saver]}),
        ("thread saver", {"event": "focus", "thread": saver["id"]}),
    )
