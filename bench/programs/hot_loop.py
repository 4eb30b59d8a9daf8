"""Half of the bare work is small calls, and half is a loop of arithmetic."""

from turns import take_turns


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


take_turns(lambda: calls(50_000) + loop(75_000))
