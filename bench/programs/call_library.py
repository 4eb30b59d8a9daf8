import ctypes  # @first
import sys


def double(number: int) -> int:
    return 2 * number


def main() -> None:
    entry = ctypes.CDLL(sys.argv[1]).entry
    number = double(21)  # @python
    entry(number)  # @native


main()
