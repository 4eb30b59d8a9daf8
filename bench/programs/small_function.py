"""A function of three lines, called from a loop that fits on one."""

from turns import take_turns


def clip(value: int) -> int:
    if value < 0:
        value = 0  # @never
    return value


take_turns(lambda: sum(clip(value) for value in range(100_000)))
