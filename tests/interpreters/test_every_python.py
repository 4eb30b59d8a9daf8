"""The core of a session, on every interpreter. docs/python.md has the table that this backs."""

import pytest
from harness import Program, exits, library, ok, stop, variables
from harness.pythons import EVERY_PYTHON

pytestmark = pytest.mark.parametrize("python", EVERY_PYTHON, indirect=True)

PLAIN = Program(
    {
        "main.py": """
            import threading
            import other


            def double(number):
                result = number * 2  # @double
                return result  # @doubled


            def factorial(n):
                if n <= 1:  # @base
                    return 1
                rest = factorial(n - 1)  # @recurse
                return n * rest  # @multiply


            def fails():
                raise ValueError("no")  # @raise


            def main():
                total = 0  # @first
                for index in range(3):  # @for
                    # A line with no code.  # @comment
                    total += double(index)  # @loop
                factorial(4)  # @factorial
                try:  # @try
                    fails()  # @fails
                except ValueError:  # @except
                    pass
                thread = threading.Thread(target=other.work)
                thread.start()
                thread.join()
                print(total)  # @print


            main()  # @main
        """,
        "other.py": """
            def work():
                return 1  # @work
        """,
    }
)


def test_breakpoints_values_and_stack(sonde, python):
    run = sonde.start(PLAIN, "-b", "@doubled if number == 2", "-b", "other.work", "main.py").check(
        "@doubled",
        ("bt", ["python double @doubled", "python main @loop", "python <module> @main"]),
        ("locals", variables(number="2", result="4")),
        ("print [result + n for n in (number, 1)]", "[6, 5]"),
        ("set result = 100", ok),
        ("up", "@loop"),
        ("print total", "2"),
        ("break @print", ok),
        ("continue", "@work"),
        ("continue", "@print"),
        ("continue", exits(0)),
    )
    assert run.finish() == 0 and "102" in run.stdout


def test_steps(sonde, python):
    # Before 3.7 nothing can stop in the middle of a line, so `finish` goes on to the next.
    mid_line = not ("py27" in python or "py36" in python)
    sonde.start(PLAIN, "-b", "@comment", "main.py").check(
        "@loop",
        ("delete 1", ok),
        ("step", "@double"),
        ("next", "@doubled"),
        ("finish", stop("@loop" if mid_line else "@for", returned="0")),
        ("tbreak @recurse", ok),
        ("continue", "@recurse"),
        ("next", "@multiply"),
        ("print n", "4"),
        ("finish", stop("@factorial" if mid_line else "@try", returned="24")),
        ("until @@fails", "@fails"),
        ("step", "@raise"),
        ("next", "@except"),
        ("continue", exits(0)),
    )


MIXED = Program(
    {
        "main.py": """
            import ctypes
            import sys

            library = ctypes.CDLL("./libcalls.so")
            Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)


            def innermost(number):
                return library.leaf(number)  # @innermost


            def callback(number):
                label = "called back"  # @callback
                return innermost(number)  # @callback_call


            def outer(number):
                result = library.apply(Callback(callback), number)  # @outer
                return result  # @after


            outer(int(sys.argv[1]))  # @main
        """,
        "calls.c": """
            int leaf(int number) {
              return *(number ? &number : (int*)0);  // @leaf
            }

            int apply(int (*callback)(int), int number) {
              return callback(number);  // @apply
            }
        """,
    },
    library("calls.c"),
)
WHOLE_STACK = [
    "native leaf @leaf",
    "python innermost @innermost",
    "python callback @callback_call",
    "native apply @apply",
    "python outer @outer",
    "python <module> @main",
]


def test_steps_between_python_and_c(sonde, python):
    sonde.start(MIXED, "-b", "@outer", "main.py", "5").check(
        "@outer",
        ("step", "@apply"),
        ("step", "@callback"),
        ("next", "@callback_call"),
        ("step", "@innermost"),
        ("step", "@leaf"),
        ("bt", WHOLE_STACK),
        ("py number + 1", "6"),
        ("finish", "@innermost"),
        ("break @after", ok),
        ("continue", "@after"),
        ("continue", exits(0)),
    )


def test_a_callback_is_entered_from_a_native_stop(sonde, python):
    sonde.start(MIXED, "-b", "@apply", "main.py", "5").check("@apply", ("step", "@callback"))


def test_a_crash_shows_every_frame_with_its_locals(sonde, python):
    sonde.start(MIXED, "-b", "@after", "main.py", "0").check(
        stop("@leaf", reason="signal"),
        ("bt", WHOLE_STACK),
        ("up 2", "@callback_call"),
        ("locals", variables(number="0", label="'called back'")),
    )


SPINNING = Program(
    {
        "main.py": """
            import os

            os.write(1, b"started")
            going = True
            while going:
                count = 1  # @spin
        """
    }
)


def test_entry_stop_and_a_breakpoint_in_a_running_frame(sonde, python):
    sonde.start(SPINNING, "main.py").check(
        stop("main.py:1", reason="entry"),
        ("break @spin", ok),
        ("continue", "@spin"),
        ("continue", "@spin"),
        ("delete 1", ok),
        ("set going = False", ok),
        ("continue", exits(0)),
    )


DEEP = Program(
    {
        "main.py": """
            import sys

            sys.setrecursionlimit(10**6)


            def unused():
                pass  # @unused


            def descend(n):
                if n < 0:
                    return 0  # @never
                return n and 1 + descend(n - 1)


            # From 3.11 on, such calls take nothing from the C stack.
            depth = 200000 if sys.version_info >= (3, 11) else 5000
            assert descend(depth) == depth
        """
    }
)


@pytest.mark.parametrize("place", ["@unused", "@never"])
def test_recursion_that_works_bare_still_works(sonde, python, place):
    assert sonde.batch(DEEP, "-b", place, "main.py").status == 0


CONDITIONS = Program(
    {
        "main.py": """
            LIMIT = 3
            asked = []


            def main(shared):
                def inner():
                    return shared

                for turn in range(8):
                    late = turn  # @first
                    shared = turn  # @second
                    pass  # @third
                print(asked)


            main(0)
        """
    }
)


def test_conditions_see_every_kind_of_name_and_run_once(sonde, python):
    run = sonde.start(
        CONDITIONS,
        *("-b", "@first if turn == LIMIT"),
        *("-b", "@second if shared == 4 and late == 5"),
        *("-b", "@third if asked.append(turn) or 1 // (turn - 6) > 1"),
        "main.py",
    ).check("@first", ("print turn", "3"), ("continue", "@second"), ("print turn", "5"))
    run.send("continue")
    run.check(("print asked", "[0, 1, 2, 3, 4, 5, 6]"))
    assert "ZeroDivisionError" in run.errors[0]
