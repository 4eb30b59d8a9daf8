"""Has as many threads, frames, libraries, megabytes of output or lines to step as it is told."""

import ctypes
import sys
import threading

what, count = sys.argv[1], int(sys.argv[2])


def arrive() -> None:
    word = "arrived"  # @arrived
    print(word)


def descend(depth: int) -> None:
    if depth == 0:
        arrive()
    else:
        descend(depth - 1)


if what == "threads":
    leave = threading.Event()
    for _ in range(count):
        threading.Thread(target=leave.wait).start()
    arrive()
    leave.set()
elif what == "frames":
    sys.setrecursionlimit(count + 100)
    descend(count)
elif what == "libraries":
    for number in range(count):
        ctypes.CDLL(f"{sys.argv[3]}/lib{number}.so")
    ctypes.CDLL(sys.argv[4]).entry(1)
elif what == "output":
    for _ in range(count * 10_000):
        print(99 * "x")
elif what == "steps":
    total = 0  # @start
    for number in range(count):
        total += number
