"""Conditions and evaluation at moments when the program's own Python can hardly run."""

import pytest
from harness import Program, exits, ok

every_kind_of_limit = pytest.mark.parametrize(
    "python", ["py27", "py38", "py310", "debian", "py312", "py314"], indirect=True
)

AWKWARD = Program(
    {
        "deep.py": """
            import sys

            def one():
                return 1

            def descend(n):
                try:
                    return descend(n + 1)
                except RuntimeError:
                    depth = n
                    return depth, one()  # @deepest

            sys.setrecursionlimit(300)
            print(descend(0))
            print(descend(0))
        """,
        "late.py": """
            class Resource:
                def __del__(self):
                    size = 20
                    size += 1  # @late

            kept = Resource()
        """,
        "modules.py": """
            import sys
            saved = dict(sys.modules)
            sys.modules.clear()
            numbers = [1, 2]
            sys.modules.update(saved)  # @cleared
        """,
    }
)


@every_kind_of_limit
def test_at_the_recursion_limit(sonde, python):
    alone = sonde.alone(AWKWARD, python, "deep.py")
    run = sonde.start(AWKWARD, "-b", "@deepest if depth + len([n]) > 9", "deep.py").check(
        "@deepest",
        ("print sum(k for k in range(5)) + n - depth", "10"),
        ("delete", ok),
        ("continue", exits(0)),
    )
    assert (run.errors, run.stdout) == ([], alone.stdout)


def test_in_a_finalizer_as_the_interpreter_ends(sonde, python):
    sonde.start(AWKWARD, "-b", "@late", "late.py").check(
        "@late", ("print max(size, 3) + 1", "21"), ("continue", exits(0))
    )


def test_with_no_modules(sonde, python):
    sonde.start(AWKWARD, "-b", "@cleared", "modules.py").check(
        "@cleared",
        ("print numbers + [3]", "[1, 2, 3]"),
        ("print len(sys.modules)", "0"),
        ("continue", exits(0)),
    )
