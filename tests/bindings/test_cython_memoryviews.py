"""The C that Cython writes for a memoryview is laid out unlike the rest."""

import pytest
from harness import Program, command, exits, variables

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
        """,
        "main.py": """
            import array, sys
            sys.path.insert(0, str(sys.version_info[1]))
            import rows
            grid = memoryview(array.array("d", range(6))).cast("B").cast("d", (2, 3))
            rows.last(grid)  # @call
        """,
    },
    command("sh", "-c", BUILD),
)


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_steps_and_values(sonde, python):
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
