import os
import re

import pytest
from harness import Program, error, exits, library, ok, stop

LOOP = Program(
    {
        "main.py": """
            import ctypes, sys
            import pkg.helper

            class Model:
                def forward(self, i):
                    # @comment

                    return pkg.helper.shift(i)  # @forward

            lib = ctypes.CDLL("./libcount.so")
            for i in range(6):
                Model().forward(i)  # @loop
                lib.count(i)  # @count
            print("done", flush=True)  # @done
        """,
        "pkg/__init__.py": "",
        "pkg/helper.py": """
            def shift(i):
                return i + 1  # @shift
        """,
        "count.c": """
            int total;
            int loaded;

            __attribute__((constructor)) static void prepare(void) {
              loaded = 1;  // @constructor
            }

            static int square(int n) {
              // @c_comment
              return n * n;  // @square
            }

            void count(int i) {
              int local = square(i);  // @local
              local += 1;  // @bump
              total += local;  // @total
            }  // @count_end
        """,
    },
    library("count.c"),
)


def test_by_name_in_both_languages(sonde, python):
    sonde.start(LOOP, "-b", "Model.forward", "-b", "square", "-b", "helper.shift", "main.py").check(
        "python Model.forward @forward",
        ("continue", "python shift @shift"),
        ("continue", "native square @square"),
        ("continue", "@forward"),
        ("delete", ok),
        ("continue", exits(0)),
    )


def test_a_constructor_is_caught_as_its_library_loads(sonde):
    sonde.start(LOOP, "-b", "@constructor", "main.py").check(
        "prepare @constructor", ("bt", ["prepare", ..., "python <module>"])
    )


@pytest.mark.parametrize(("asked", "moved"), [("@comment", "@forward"), ("@c_comment", "@square")])
def test_a_line_without_code_moves_and_says_so(sonde, asked, moved):
    run = sonde.start(LOOP, "-b", asked, "main.py").check(moved)
    assert run.named("breakpoint")[-1]["sites"][0]["line"] == LOOP.line(moved)
    said = sonde.plain(LOOP, "--batch", "-b", asked, "main.py")
    assert "no code" in said.stdout + said.stderr


@pytest.mark.parametrize(
    ("location", "hit"),
    [
        ("helper.py:2", True),
        ("pkg/helper.py:2", True),
        ("./pkg/helper.py:2", True),
        ("kg/helper.py:2", False),
    ],
)
def test_a_file_is_whole_trailing_parts_of_a_path(sonde, location, hit):
    run = sonde.batch(LOOP, "-b", location, "main.py")
    assert (len(run.stops), len(run.named("unbound"))) == ((1, 0) if hit else (0, 1))


def test_conditions_are_in_the_language_of_their_line(sonde, python):
    sonde.start(
        LOOP, "-b", "@loop if i in (2, 5)", "-b", "@bump if local == 9 && !!i", "main.py"
    ).check(
        "@loop",
        ("print i", "2"),
        ("continue", "@bump"),
        ("print i", "3"),
        ("condition 1 any(i == k for k in [4])", ok),
        ("continue", "@loop"),
        ("print i", "4"),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize("line", ["@loop", "@bump"])
def test_a_condition_that_fails_says_so_and_stops(sonde, line):
    run = sonde.batch(LOOP, "-b", f"{line} if missing > 1", "main.py")
    assert len(run.stops) == 1
    assert "missing" in run.errors[0]


@pytest.mark.parametrize("line", ["@loop", "@bump"])
def test_ignored_temporary_and_disabled(sonde, line):
    sonde.start(LOOP, "-b", line, "main.py").check(
        line,
        ("ignore 1 2", ok),
        ("continue", line),
        ("print i", "3"),
        ("disable 1", ok),
        (f"tbreak {line}", ok),
        ("continue", stop(line, breakpoints=[2])),
        ("info breakpoints", {"breakpoints": [{"id": 1, "hits": 4}]}),
        ("continue", exits(0)),
    )


def test_log_messages(sonde, python):
    run = sonde.start(LOOP, "main.py").check(
        stop(reason="entry"),
        ("log '@loop if i > 3' python {{i}}={i * 10}", ok),
        ("log '@total if i > 3' c {local}", ok),
        ("continue", exits(0)),
    )
    messages = [event["message"] for event in run.named("log")]
    assert messages == ["python {i}=40", "c 17", "python {i}=50", "c 26"]


def test_watchpoints(sonde):
    sonde.start(LOOP, "-b", "@bump", "main.py").check(
        "@bump",
        ("delete", ok),
        ("watch total if i == 2", ok),
        ("watch local", ok),
        ("continue", stop("@total", reason="watch", description="from 0 to 1")),
        ("continue", stop("count", reason="watch", description="from 3 to 8")),
        ("info breakpoints", {"breakpoints": [{"id": 2}]}),
        ("up", "@count"),
        ("rwatch i", error("reads of i")),
    )


NEVER = Program(
    {
        "main.py": "import ctypes\nctypes.CDLL('./libplain.so').plain()\n",
        "plain.c": "int plain(void) {\n  return 1;\n}\n",
    },
    library("plain.c", flags="-O0"),
)


@pytest.mark.parametrize(
    ("location", "reason"),
    [
        ("plain.c:2", r"libplain\.so was built without -g"),
        ("main.py:40", "no code at or after line 40"),
        ("other.py:1", "No code from other.py"),
        ("missing", "No function called missing"),
    ],
)
def test_a_breakpoint_that_never_bound_says_why(sonde, location, reason):
    (unbound,) = sonde.batch(NEVER, "-b", location, "main.py").named("unbound")
    assert re.search(reason, unbound["message"])


def test_a_function_with_no_debug_information_binds_by_name(sonde):
    sonde.start(NEVER, "-b", "plain", "main.py").check(
        "native plain", ("locals", error("-g")), ("next", "python <module> main.py:2")
    )


BUSY = Program(
    {
        "main.py": """
            import ctypes, os, sys, threading
            lib = ctypes.CDLL("./libtick.so")

            def bytecode():
                n = 0
                print("ready", flush=True)
                while True:
                    n += 1  # @bytecode

            def native():
                print("ready", flush=True)
                while True:
                    lib.tick()  # @native

            def thread():
                worker = threading.Thread(target=bytecode, daemon=True)
                worker.start()
                worker.join()

            def poll():
                requests = os.open(sys.argv[2], os.O_RDONLY | os.O_NONBLOCK)
                print("ready", flush=True)
                while True:
                    try:
                        request = os.read(requests, 1)
                    except BlockingIOError:
                        continue
                    os.write(1, request)  # @answer

            globals()[sys.argv[1]]()
        """,
        "tick.c": """
            volatile long ticks;

            void tick(void) {
              for (int i = 0; i < 100000; ++i) ticks++;
              ticks = 0;  // @tick
            }
        """,
    },
    library("tick.c"),
)


def running(sonde, *words):
    run = sonde.start(BUSY, "main.py", *words).check(stop(reason="entry"), ("continue &", ok))
    run.wait_for_output("ready")
    return run


@pytest.mark.parametrize(
    ("work", "line"),
    [
        ("bytecode", "@bytecode"),
        ("thread", "@bytecode"),
        ("native", "@native"),
        ("native", "@tick"),
    ],
)
def test_added_while_the_program_runs(sonde, python, work, line):
    run = running(sonde, work)
    run.type(BUSY.expand(f"break {line}\n"))
    assert run.wait_for("stop")["frames"][0]["line"] == BUSY.line(line)


def test_input_that_follows_a_new_breakpoint_does_not_overtake_it(sonde, python, tmp_path):
    os.mkfifo(tmp_path / "requests")
    with open(tmp_path / "requests", "r+b", buffering=0) as requests:
        run = running(sonde, "poll", tmp_path / "requests")
        for _ in range(20):
            run.send("break @answer")
            requests.write(b"!")
            assert run.wait_for("stop")["frames"][0]["line"] == BUSY.line("@answer")
            run.until_prompt()
            run.check(("delete", ok), ("continue &", ok))


@pytest.mark.parametrize("work", ["bytecode", "thread"])
def test_a_pause_in_bytecode_can_evaluate(sonde, python, work):
    run = running(sonde, work)
    run.type("interrupt\n")
    paused = run.wait_for("stop")
    # Whichever thread has the GIL is shown, and the main one may not have gone to sleep yet.
    assert (paused["reason"], paused["frames"][0]["kind"]) == ("pause", "python")
    run.until_prompt()
    run.check(("print sum(range(5))", "10"))


RELOADED = Program(
    {
        "main.py": """
            import _ctypes, ctypes
            for round in range(2):
                lib = ctypes.CDLL("./libonce.so")
                lib.once(round)
                _ctypes.dlclose(lib._handle)
        """,
        "once.c": "int once(int round) {\n  return round;  // @once\n}\n",
    },
    library("once.c"),
)


def test_a_breakpoint_binds_again_when_its_library_is_loaded_again(sonde):
    sonde.start(RELOADED, "-b", "@once", "main.py").check(
        "@once", ("continue", "@once"), ("print round", "1"), ("continue", exits(0))
    )


@pytest.mark.parametrize("line", ["@loop", "@bump"])
def test_a_malformed_condition_is_refused_when_it_binds(sonde, line):
    run = sonde.batch(LOOP, "-b", f"{line} if i === 3", "main.py")
    assert (run.status, run.stops, len(run.errors)) == (2, [], 1)
    sonde.start(LOOP, "-b", line, "main.py").check(
        line,
        ("condition 1 i === 3", error("malformed")),
        (f"break {line} if i i", error("malformed")),
        ("info breakpoints", {"breakpoints": [{"id": 1}]}),
        ("continue", line),
    )


def test_a_script_that_is_run_through_a_link(sonde, tmp_path):
    (tmp_path / "link.py").symlink_to(LOOP.path("@done"))
    run = sonde.batch(LOOP, "-b", "@done", tmp_path / "link.py")
    assert [each["frames"][0]["line"] for each in run.stops] == [LOOP.line("@done")]


def test_an_output_file_that_fills_up_loses_nothing(sonde):
    run = sonde.plain(LOOP, "--batch", "--output", "/dev/full", "-b", "@done", "main.py")
    assert "No space left" in run.stderr
    assert "Stopped at breakpoint 1" in run.stdout


def test_a_name_does_not_bind_to_an_obsolete_function_of_libc(sonde):
    program = Program({"main.py": "def step():\n    pass  # @body\nstep()\n"})
    run = sonde.start(program, "-b", "step", "main.py").check("@body")
    assert {site["kind"] for each in run.named("breakpoint") for site in each["sites"]} == {
        "python"
    }
