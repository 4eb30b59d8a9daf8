"""A function of three lines, called from a loop that fits on one."""

import time


def clip(value: int) -> int:
    if value < 0:
        value = 0  # @never
    return value


started = time.process_time()
sum(clip(value) for value in range(2_000_000))
print(f"seconds={time.process_time() - started:.6f}")
