"""Which call a step enters, in both languages."""

from harness import Program, error, library, ok

CALLS = Program(
    {
        "main.py": """
            import ctypes
            import json

            from helpers import prepare

            native = ctypes.CDLL("./libcalls.so")


            def combine(a, b):
                return a + b  # @combine


            combine(prepare(1), native.outer(2))  # @line
            json.dumps(1)  # @dumps
            done = True  # @done
        """,
        "helpers.py": """
            def prepare(number):
                return number  # @prepare
        """,
        "calls.c": """
            int left(int number) {
              return number;  // @left
            }

            int right(int number) {
              return number;  // @right
            }

            int outer(int number) {
              return right(left(number));  // @outer
            }
        """,
    },
    library("calls.c"),
)


def at_the_line(sonde):
    return sonde.start(CALLS, "-b", "@line", "main.py").check("@line")


def test_a_named_python_call(sonde, python):
    at_the_line(sonde).check(("step combine", "@combine"))


def test_named_native_calls(sonde):
    at_the_line(sonde).check(("step outer", "@outer"), ("step right", "@right"))


def test_a_named_call_in_a_library_and_one_that_is_never_made(sonde, python):
    at_the_line(sonde).check(("step absent", "@dumps"), ("step dumps", "python dumps"))


def test_skipped_files_and_functions(sonde, python):
    at_the_line(sonde).check(
        ("skip helpers.py", ok), ("skip le*", ok), ("step", "@outer"), ("step", "@right")
    )


def test_a_pattern_with_no_slash_skips_no_folder(sonde):
    at_the_line(sonde).check(("skip progr*", ok), ("step", "@prepare"))


def test_a_skip_can_be_taken_back(sonde):
    at_the_line(sonde).check(
        ("skip prepare", ok),
        ("skip *.c", ok),
        ("skip --delete prepare", ok),
        ("skip --delete absent", error("absent")),
        ("step", "@prepare"),
        ("finish", "@line"),
        ("step", "@combine"),
    )
