"""Half of the bare run is small calls, and half is a loop of arithmetic."""

import time


def mix(total: int, value: int) -> int:
    return (total + value) & 0xFFFF


def calls(count: int) -> int:
    total = 0
    for value in range(count):
        total = mix(total, value)
    return total


def loop(count: int) -> int:
    total = 0
    for value in range(count):
        total = (total + value) & 0xFFFF
        if total < 0:
            total = 0  # @hot
    return total


def unused() -> None:
    print("never")  # @elsewhere


started = time.perf_counter()
for _ in range(10):
    calls(100_000)
    loop(150_000)
print(f"seconds={time.perf_counter() - started:.6f}")
