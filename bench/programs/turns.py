"""The program's side of bench/side_by_side.py."""

import os
import socket
import struct
import sys
import time
from collections.abc import Callable


def take_turns(work: Callable[[], object], on_one_core: bool = True) -> None:
    """Times the work whenever it is asked to, by the socket that the last argument names."""
    if on_one_core:
        # Each core's speed wanders by itself, so the programs that are compared use the same.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.connect(sys.argv[-1])
        while link.recv(1) == b"+":
            started = time.perf_counter()
            work()
            link.send(struct.pack("d", time.perf_counter() - started))
