"""Cython frames, in the words of their .pyx source."""

import re

import pytest
from harness import Program, command, error, exits, ok, stop, variables

BUILD = """
    cython=$(dirname $PYTHON)/cython; [ -x $cython ] || cython=cython3
    folder=$($PYTHON -c 'import sys; print(sys.version_info[1])'); mkdir -p $folder
    headers=$($PYTHON -c 'import sysconfig; print(sysconfig.get_path("include"))')
    $cython -3 rows.pyx -o $folder/rows.c
    gcc -g -shared -fPIC -I$headers $folder/rows.c -o $folder/rows.so
"""
ROWS = Program(
    {
        "rows.pyx": """
            def last(double[:, :] grid):
                cdef double[:] row = grid[1]  # @slice
                cdef double value = row[2]  # @element
                return value  # @return

            cdef class Tally:
                cdef int count

                cpdef int add(self, int amount):
                    self.count += amount  # @add
                    return self.count

            def total(double[:] row):
                cdef Tally tally = Tally()
                cdef int i
                for i in range(row.shape[0]):
                    tally.add(i)  # @turn

            def steps(int count, int size):
                size += 1
                def scaled(count):
                    return count * size  # @closure
                cdef int i
                for i in range(count):
                    yield scaled(i)  # @yield
        """,
        "main.py": """
            import array, sys
            sys.path.insert(0, str(sys.version_info[1]))
            import rows
            grid = memoryview(array.array("d", range(6))).cast("B").cast("d", (2, 3))
            rows.last(grid)  # @call
            rows.total(array.array("d", range(6)))
            list(rows.steps(3, 10))
        """,
    },
    command("sh", "-c", BUILD),
)


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_steps_and_values(sonde, python):
    # The C that Cython writes for a memoryview is laid out unlike the rest.
    sonde.start(ROWS, "-b", "@call", "main.py").check(
        ("step", "native rows.last @slice"),
        ("next", "@element"),
        ("next", "@return"),
        (
            "locals",
            variables(
                grid="shape=(2, 3) dtype=float64 device=cpu [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]",
                row="shape=(3,) dtype=float64 device=cpu [3.0, 4.0, 5.0]",
                value="5",
            ),
        ),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_conditions_watches_and_dotted_names(sonde, python):
    sonde.start(ROWS, "-b", "@turn if i > 1 and row[i] == 3", "main.py").check(
        "@turn",
        ("locals", variables(i="3", tally=re.compile(r"Tally object .* -> \{count = 3\}$"))),
        ("watch tally.count", ok),
        ("continue", stop(reason="watch", description="tally.count changed from 3 to 6")),
        ("delete", ok),
        ("break Tally.add if amount == 5 or False", ok),
        ("continue", "native rows.Tally.add @add"),
        ("print self.count", "10"),
    )


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_generators_and_closures_have_their_variables(sonde, python):
    sonde.start(ROWS, "-b", "@yield if i == 2", "main.py").check(
        "@yield",
        ("locals", variables(count="3", size="11", i="2")),
        ("break @closure", ok),
        ("continue", "@closure"),
        ("locals", variables(count="2", size="11")),
        ("print size + 1", "12"),
    )


OBJECTS = Program(
    {
        "rows.pyx": """
            limit = 3

            def pick(name, dict options):
                cdef int n = len(options)
                doubled = [n * each for each in range(2)]
                return options[name] + n + limit  # @pick

            class Tile:
                def __init__(self):
                    self.__side = 4
                def side(self):
                    return self.__side  # @side

            def outer(name):
                return pick(name, {"k": 1})  # @outer
        """,
        "main.py": """
            import sys
            sys.path.insert(0, str(sys.version_info[1]))
            import rows
            print(rows.pick("k", {"k": 1}), rows.pick("left", {"k": 1, "left": 2}))
            try:
                rows.outer("up")
            except KeyError:
                print("caught", rows.Tile().side())
        """,
    },
    command("sh", "-c", BUILD),
)


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_python_objects_in_conditions_assignments_and_exceptions(sonde, python):
    run = sonde.start(OBJECTS, "-b", '@pick if name == "left"', "main.py").check(
        "@pick",
        ("print (options['k'], len(options), n / 4, limit)", "(1, 2, 0.5, 3)"),
        ("set n = len(name) * 9", "36"),
        ("set n += len(name)", "40"),
        ("set n = name", error("a C variable can't be given 'left'")),
        ("set name = 'k'", "'k'"),
        ("set name = 7", error("only be given another str")),
        ("set options['k'] = 100", "100"),
        ("set limit = 0", "0"),
        ("delete", ok),
        ("catch raise KeyError", ok),
        ("continue", stop("native rows.pick @pick", description="KeyError: 'up'")),
        ("locals", variables(name="'up'", options="{'k': 1}", n="1", doubled="[0, 1]")),
        ("print name in options", "False"),
        ("break @side if self.__side == 4", ok),
        ("continue", "@side"),
        ("set self.__side += 1", "5"),
        ("continue", exits(0)),
    )
    assert run.stdout == "5 140\ncaught 5\n"
