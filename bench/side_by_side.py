"""Measures a slowdown of a few percent on a machine whose speed wanders by more than that.

A bare program and a debugged one are alive together, and take short turns at the same work, so each
turn has a bare one from the same moment to be divided by. Two processes differ a little by their
layout in memory alone, so the error is taken from several such pairs.
"""

import contextlib
import itertools
import select
import socket
import statistics
import struct
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.debuggers import PATIENCE_SECONDS, output_under
from bench.fixtures import Line
from bench.table import Median, Unavailable, until_settled

PAIR_SECONDS = 0.6
FEWEST_TURNS = 3
PEERS_PAIRS = 2


@contextlib.contextmanager
def waiting(
    tool: str, program: Sequence[str], lines: Sequence[Line]
) -> Iterator[Callable[[], float]]:
    """Starts a program that calls `take_turns`. Gives a function that times one of its turns."""
    with contextlib.ExitStack() as stack:
        address = stack.enter_context(tempfile.TemporaryDirectory()) + "/turns"
        pool = stack.enter_context(ThreadPoolExecutor(1))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(address)
        listener.listen()
        run = pool.submit(output_under, tool, [*program, address], *lines)
        while not select.select([listener], [], [], 0.1)[0]:
            if run.done():
                raise Unavailable(f"the program ended early under {tool}: {run.result()[-500:]}")
        link = stack.enter_context(listener.accept()[0])
        link.settimeout(PATIENCE_SECONDS)

        def turn() -> float:
            link.send(b"+")
            if not (answer := link.recv(8)):
                raise Unavailable(f"the program failed under {tool}: {run.result()[-500:]}")
            return float(struct.unpack("d", answer)[0])

        yield turn
        link.close()
        run.result()


def ratio_of_pair(tool: str, program: Sequence[str], lines: Sequence[Line]) -> float:
    with waiting("bare", program, lines) as bare, waiting(tool, program, lines) as debugged:
        for warm_up in (bare, debugged):
            warm_up()
        ratios: list[float] = []
        end = time.perf_counter() + PAIR_SECONDS
        for order in itertools.cycle([(bare, debugged), (debugged, bare)]):
            times = {turn: turn() for turn in order}
            ratios.append(times[debugged] / times[bare])
            if len(ratios) >= FEWEST_TURNS and time.perf_counter() > end:
                break
    return statistics.median(ratios)


def times_bare(
    tool: str, program: Sequence[str], *lines: Line, pairs: int, target: float | None = None
) -> Median:
    """The lines get breakpoints, which must never stop the program."""
    return until_settled(pairs, partial(ratio_of_pair, tool, program, lines), target)
