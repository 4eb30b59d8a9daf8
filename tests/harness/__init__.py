"""End-to-end tests: a tiny program with marked lines, and a table of what Sonde should say.

    ADD = Program(
        {
            "main.py": '''
                import ctypes
                ctypes.CDLL("./libadd.so").add(1, 2)  # @call
            ''',
            "add.c": '''
                int add(int a, int b) {
                  return a + b;  // @sum
                }
            ''',
        },
        library("add.c"),
    )

    def test_step_enters_c(sonde, python):
        sonde.start(ADD, "-b", "@call", "main.py").check(
            "@call",
            ("step", "@sum"),
            ("print b", "2"),
            ("bt", ["native add @sum", "python <module>"]),
            ("finish", stop("@call", returned="3")),
            ("continue", exits(0)),
        )

`@mark` in an option or a command becomes FILE:LINE, and `@@mark` the line alone.
program.py builds, launcher.py has the ways to run Sonde, and expected.py what a table may hold.
"""

from harness.expected import error, exits, ok, stop, variables
from harness.paths import ROOT, SONDE
from harness.program import Program, command, executable, extension, library

__all__ = [
    "ROOT",
    "SONDE",
    "Program",
    "command",
    "error",
    "executable",
    "exits",
    "extension",
    "library",
    "ok",
    "stop",
    "variables",
]
