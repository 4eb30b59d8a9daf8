"""Launches from 12 Python and 25 native frames down, with and without the recorder in between."""

import ctypes
import statistics
import sys
import time

LAUNCHES = 50  # few enough that most turns have a core to themselves
operators = ctypes.CDLL(sys.argv[1])
driver_nanoseconds = int(sys.argv[2])


def seconds_each(recorded: bool, depth: int = 12) -> float:
    if depth > 0:
        return seconds_each(recorded, depth - 1)
    start = time.perf_counter()
    for _ in range(LAUNCHES):
        operators.dispatch(25, recorded, driver_nanoseconds)
    return (time.perf_counter() - start) / LAUNCHES


turns = [(seconds_each(True), seconds_each(False)) for _ in range(2000)]
print(f"added={statistics.median(recorded - plain for recorded, plain in turns):.12f}")
print(f"plain={statistics.median(plain for _, plain in turns):.12f}")
# The second word of the agent's log is its count.
log = (ctypes.c_uint64 * 2).in_dll(ctypes.CDLL(None), "sonde_agent_launches")
print(f"missed={len(turns) * LAUNCHES - log[1]}")
