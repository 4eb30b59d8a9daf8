"""--batch, --json and --output."""

import json

from harness import Program, library

LOOP = Program(
    {
        "main.py": """
            import sys

            def square(i):
                return i * i  # @body

            total = sum(square(i) for i in range(5))
            print("total", total)  # @end
            sys.exit(3)
        """,
        "unused.cpp": "int unused() { return 0; }\n",
    }
)
CRASH = Program(
    {
        "main.py": """
            import ctypes
            n = 41  # @before
            ctypes.CDLL("./libcrash.so").store(None, n)  # @call
        """,
        "crash.c": """
            void store(int *where, int what) {
              *where = what;  // @fault
            }
        """,
    },
    library("crash.c"),
)
WORKERS = Program(
    {
        "main.py": """
            import os

            def work(n):
                done = n + 1  # @work
                return done  # @done

            children = []
            for n in range(3):
                children.append(os.fork())
                if children[-1] == 0:
                    os._exit(work(n))
            print([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children])
        """
    }
)


def test_events_have_the_documented_shape(sonde):
    run = sonde.batch(LOOP, "-b", "@end", "main.py", commands=["p total", "bt", "p missing"])
    stop, value, stack, error, end = [e for e in run.events if e["event"] != "breakpoint"]
    frame = {"kind": "python", "function": "<module>", "file": LOOP.path("@end"), "line": 7}
    assert stop == {
        "event": "stop",
        "reason": "breakpoint",
        "pid": end["pid"],
        "thread": end["pid"],
        "breakpoints": [1],
        "frames": [frame],
    }
    assert value == {"event": "value", "expression": "total", "value": "30", "type": "int"}
    assert stack == {"event": "stack", "frames": [frame]}
    assert error["event"] == "error" and "missing" in error["message"]
    assert end == {"event": "exit", "pid": stop["pid"], "code": 3}
    assert (run.stdout, run.status) == ("total 30\n", 3)


def test_when_the_commands_are_used_up_it_runs_to_the_end(sonde):
    run = sonde.batch(LOOP, "-b", "@body", "-b", "@end", "main.py", commands=["c", "c", "p i"])
    assert (len(run.stops), run.values, run.status) == (3, ["2"], 3), run


def test_the_stop_after_the_last_command_is_reported(sonde):
    run = sonde.batch(LOOP, "-b", "@body", "main.py", commands=["finish"])
    assert [stop["reason"] for stop in run.stops] == ["breakpoint", "step"]
    assert run.stops[1]["return"] == {"value": "0", "type": "int"}


def test_a_failed_command_does_not_end_the_batch(sonde):
    run = sonde.batch(LOOP, "-b", "@end", "main.py", commands=["nonsense", "up", "p total"])
    assert (len(run.errors), run.values, run.status) == (2, ["30"], 3), run


def test_commands_left_over_are_dropped(sonde):
    run = sonde.batch(LOOP, "-b", "@end", "main.py", commands=["continue", "p total"])
    assert (run.values, run.errors, run.status) == ([], [], 3)


def test_a_crash_is_the_first_stop(sonde):
    run = sonde.batch(CRASH, "main.py", commands=["p what", "py n"])
    (stop,) = run.stops
    assert stop["reason"] == "signal" and "SIGSEGV" in stop["description"]
    assert [frame["function"] for frame in stop["frames"]] == ["store", "<module>"]
    assert (run.values, run.status) == (["41", "41"], 139)


def test_a_crash_after_the_commands_is_still_reported(sonde):
    run = sonde.batch(CRASH, "-b", "@before", "main.py")
    assert ([stop["reason"] for stop in run.stops], run.status) == (["breakpoint", "signal"], 139)


def test_quitting_at_a_crash_keeps_its_status(sonde):
    assert sonde.batch(CRASH, "main.py", commands=["quit"]).status == 139


def test_a_crash_in_text_has_its_stack(sonde):
    done = sonde.plain(CRASH, "--batch", "main.py")
    assert done.returncode == 139
    for part in ("SIGSEGV", "crash.c:2", "*where = what;", "main.py:3"):
        assert part in done.stdout
    assert "\x1b" not in done.stdout


def test_a_breakpoint_that_never_bound_is_reported_at_the_end(sonde):
    for stopping in ([], ["-b", "@end"]):
        run = sonde.batch(LOOP, "-b", "unused.cpp:1", *stopping, "main.py")
        unbound, end = run.events[-2:]
        assert (unbound["event"], unbound["location"]) == ("unbound", "unused.cpp:1"), run
        assert unbound["message"] and end["event"] == "exit"
    done = sonde.plain(LOOP, "--batch", "-b", "unused.cpp:1", "main.py")
    assert "Breakpoint 1 at unused.cpp:1 never bound: " in done.stdout


def test_json_goes_to_the_standard_output_by_default(sonde):
    done = sonde.plain(LOOP, "--batch", "--json", "-b", "@end", "main.py")
    lines = done.stdout.splitlines()
    lines.remove("total 30")
    assert [json.loads(line)["event"] for line in lines][-2:] == ["stop", "exit"]


def test_output_keeps_text_apart_from_the_programs(sonde, tmp_path):
    log = tmp_path / "log"
    done = sonde.plain(LOOP, "--batch", "--output", log, "-b", "@end", "-x", "p total", "main.py")
    assert (done.stdout, done.stderr) == ("total 30\n", "")
    assert "total = 30\n" in log.read_text()


def test_commands_run_in_the_process_that_stopped(sonde):
    run = sonde.batch(WORKERS, "-b", "@work", "main.py", commands=["p n", "next", "p done - 1"])
    first, second = run.stops
    assert first["pid"] == second["pid"] != run.events[-1]["pid"]
    assert run.values[0] == run.values[1]
    assert (run.stdout, run.status) == ("[1, 2, 3]\n", 0)


def test_every_process_has_its_turn(sonde):
    run = sonde.batch(WORKERS, "-b", "@work", "main.py", commands=["p n", "c"] * 3)
    assert (sorted(run.values), run.stdout) == (["0", "1", "2"], "[1, 2, 3]\n"), run


def test_an_interrupt_is_the_programs(sonde):
    script = """
import time
try:
    print("ready", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    raise SystemExit(5)
"""
    run = sonde.start(LOOP, "--batch", "-c", script)
    run.wait_for_output("ready")
    run.process.send_signal(2)
    assert (run.finish(), run.stops) == (5, [])


NAMESAKE = Program({"main.py": "import unittest\n" + "pass\n" * 9})


def test_a_breakpoint_passes_over_a_librarys_file_of_the_same_name(sonde):
    for place in ("main.py:7", "./main.py:7"):
        run = sonde.batch(NAMESAKE, "-b", place, "main.py")
        (frame,) = run.stops[0]["frames"]
        assert (run.named("notice"), frame["line"]) == ([], 7)
    run = sonde.batch(NAMESAKE, "-b", "./main.py:2", "-x", "break main.py:7", "main.py")
    sites = [site["file"] for each in run.named("breakpoint") for site in each["sites"]]
    assert len(sites) >= 2 and not any("unittest" in file for file in sites)


NAMED = Program(
    {
        "main.py": """
            import threading
            def work():
                pass  # @work
            worker = threading.Thread(target=work, name="loader")
            worker.start()
            worker.join()
        """
    }
)


def test_text_names_the_thread_and_shortens_a_librarys_path(sonde):
    text = sonde.plain(NAMED, "--batch", "-b", "@work", "-x", "bt", "-x", "up", "main.py").stdout
    assert " (loader)\n" in text
    stack, selected = text.split("\n#1 ")
    assert " .../python3." in stack and "/usr/lib/" not in stack and " /usr/lib/python3" in selected
