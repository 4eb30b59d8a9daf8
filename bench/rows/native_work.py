"""Threads and C++ exceptions, while a native breakpoint is bound and so gdb is attached."""

from collections.abc import Iterator

from bench.fixtures import PROGRAMS, marked, native_loops, python
from bench.side_by_side import times_bare
from bench.table import Row


def measure(repeats: int) -> Iterator[Row]:
    never = marked(PROGRAMS / "native_loops.cpp", "never")
    for work, title, limit in (
        ("threads", "Short threads", None),
        ("exceptions", "C++ exceptions, caught", 1.1),
    ):
        program = [python("3.12"), str(PROGRAMS / "call_loops.py"), str(native_loops()), work]
        gdb = times_bare("gdb", program, never, pairs=repeats)
        target = limit or gdb
        own = times_bare("Sonde", program, never, pairs=repeats, target=target)
        yield Row(title, "x", {"Sonde": own, "gdb": gdb}, target)
