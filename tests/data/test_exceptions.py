"""Stops at exceptions, in Python and in C++."""

import re

import pytest
from harness import Program, command, error, executable, exits, ok, stop, variables

RAISING = Program(
    {
        "uncaught.py": """
            def ratio(total, parts):
                scale = 2
                return scale * total / parts  # @divide

            def report(parts):
                try:
                    return ratio(6, parts)
                except ZeroDivisionError as error:
                    note = "none"
                    raise ValueError("no parts") from error  # @wrap

            report(0)  # @report
        """,
        "threads.py": """
            import threading

            def work(item):
                raise KeyError(item)  # @work

            thread = threading.Thread(target=work, args=(7,))
            thread.start()
            thread.join()
            raise SystemExit(3)
        """,
        "loops.py": """
            import asyncio

            class Countdown:
                def __iter__(self):
                    return self

                def __next__(self):
                    raise StopIteration

            async def numbers():
                yield await asyncio.sleep(0, 1)

            async def main():
                async for _ in numbers():
                    pass

            for _ in Countdown():
                pass
            asyncio.run(main())
        """,
        "handled.py": """
            import json

            def find(key):
                return {}[key]  # @find

            for key in "ab":
                try:
                    find(key)
                except KeyError:
                    pass
            try:
                json.loads("{")  # @loads
            except ValueError:
                pass
        """,
        "pool.py": """
            from concurrent.futures import ThreadPoolExecutor

            def job(n):
                try:
                    return [][n]
                except IndexError:
                    return 1 / n  # @job

            with ThreadPoolExecutor() as pool:
                pool.submit(job, 0)
        """,
        "group.py": """
            raise ExceptionGroup("both", [KeyError("k"), OSError("o")])  # @group
        """,
    }
)


def test_an_uncaught_exception_stops_with_its_frames(sonde, python):
    chain = "ValueError: no parts\n  caused by ZeroDivisionError: division by zero (uncaught.py:3)"
    run = sonde.start(RAISING, "uncaught.py").check(
        ("continue", stop("python report @wrap", reason="exception", description=chain)),
        ("bt", ["@wrap", "@report"]),
        ("locals", variables(parts="0", note="'none'")),
        ("print note * 2", "'nonenone'"),
        ("next", exits(1)),
    )
    assert "ValueError: no parts" in run.stderr


def test_a_batch_reports_it_and_keeps_the_programs_status(sonde):
    run = sonde.start(RAISING, "--batch", "threads.py")
    assert run.finish() == 3
    (found,) = run.stops
    assert (found["reason"], found["description"]) == ("exception", "KeyError: 7")
    assert found["frames"][0]["line"] == RAISING.line("work")
    assert "KeyError: 7" in run.stderr


def test_the_default_can_be_narrowed_or_ended(sonde):
    for choice in ("catch uncaught off", "catch uncaught KeyError"):
        sonde.start(RAISING, "uncaught.py").check((choice, ok), ("continue", exits(1)))


def test_a_raised_exception_stops_once_in_the_users_code(sonde, python):
    sonde.start(RAISING, "handled.py").check(
        ("catch raise LookupError if key == 'b'", ok),
        ("catch raise json.JSONDecodeError", ok),
        ("continue", stop("@find", reason="exception", description="KeyError: 'b'")),
        ("continue", stop("@loads", description="JSONDecodeError: Expecting")),
        ("continue", exits(0)),
    )


def test_loops_that_end_normally_do_not_stop(sonde, python):
    sonde.start(RAISING, "loops.py").check(("catch raise", ok), ("continue", exits(0)))


def test_an_exception_that_a_library_swallows_is_unhandled(sonde, python):
    sonde.start(RAISING, "pool.py").check(
        ("catch unhandled", ok),
        ("continue", stop("@job", description="while handling IndexError")),
        ("print n + 1", "1"),
        ("continue", exits(0)),
    )


def test_a_group_is_caught_by_a_members_type(sonde):
    members = re.compile(r"both.*\n  holds KeyError: 'k'\n  holds OSError: o$")
    sonde.start(RAISING, "group.py").check(
        ("catch raise 1+1", error("not a list of Python types")),
        ("catch nan KeyError", error("takes no type")),
        ("catch uncaught OSError", ok),
        ("continue", stop("@group", description=members)),
    )


@pytest.mark.parametrize("python", ["py38", "py310", "py314t", "py315"], indirect=True)
def test_other_interpreters(sonde, python):
    sonde.start(RAISING, "uncaught.py").check(
        ("catch raise ArithmeticError", ok),
        ("continue", stop("@divide", description="ZeroDivisionError")),
        ("continue", stop("@wrap", description="ValueError: no parts")),
        ("locals", variables(note="'none'")),
        ("continue", exits(1)),
    )


THROWING = Program(
    {
        "throw.cpp": """
            #include <stdexcept>
            #include <vector>
            struct Tagged { int tag = 1; virtual ~Tagged() = default; };
            struct Broken : Tagged, std::runtime_error { Broken() : runtime_error("it broke") {} };
            int main() {
              try { throw 1; } catch (int) {}
              try { throw Broken(); } catch (...) {}  // @broken
              int index = 4;
              try { return std::vector<int>(2).at(index); } catch (...) {}  // @at
            }
        """
    },
    executable("throw.cpp"),
)


def test_a_throw_stops_by_type_with_its_message(sonde):
    sonde.start(THROWING, "./throw").check(
        ("catch throw std::exception", ok),
        ("continue", stop("@broken", reason="exception", description="Broken: it broke")),
        ("continue", stop(description="std::out_of_range: vector::_M_range_check")),
        ("print index", "4"),
        ("continue", exits(0)),
    )


PANICKING = Program(
    {
        "panic.rs": """
            fn main() {
                let count = std::env::args().count();
                assert!(count == 0);  // @assert
            }
        """
    },
    command("rustc", "-g", "panic.rs"),
)


def test_a_rust_panic_stops_at_the_users_line(sonde):
    sonde.start(PANICKING, "-b", "@assert", "./panic").check(
        ("catch panic", ok),
        ("delete 1", ok),
        ("continue", stop("@assert", reason="exception", description="a Rust panic")),
        ("continue", exits(101)),
    )
