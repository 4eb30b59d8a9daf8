"""Starts the sonde binary that this package carries."""

import os
import signal
import sys

BINARY = os.path.join(os.path.dirname(__file__), "bin", "sonde")


def main(*options: str) -> None:
    # Python ignores these, and the debugged program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(BINARY, [BINARY, *options, *sys.argv[1:]])
