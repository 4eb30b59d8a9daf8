"""What a Python breakpoint costs a program that never reaches it."""

from collections.abc import Iterator

from bench.fixtures import PROGRAMS, marked, python
from bench.side_by_side import PEERS_PAIRS, times_bare
from bench.table import Figures, Row

SCRIPT = PROGRAMS / "hot_loop.py"
PLACES = {"elsewhere": "elsewhere", "hot": "in the hot function"}
# Without sys.monitoring, the lines of a function with a breakpoint have to be traced.
TRACED = {"elsewhere": 1.3, "hot": 3.0}
MONITORED = {"elsewhere": 1.05, "hot": 1.1}
TARGETS = {"3.9": TRACED, "3.10": TRACED, "3.11": TRACED, "3.12": MONITORED, "3.13": MONITORED}


def measure(repeats: int) -> Iterator[Row]:
    for version, targets in TARGETS.items():
        for mark, place in PLACES.items():
            program, line = [python(version), str(SCRIPT)], marked(SCRIPT, mark)
            figures: Figures = {
                "Sonde": times_bare("Sonde", program, line, pairs=repeats, target=targets[mark]),
                "debugpy": times_bare("debugpy", program, line, pairs=PEERS_PAIRS),
            }
            yield Row(f"Unhit breakpoint {place}, Python {version}", "x", figures, targets[mark])
    small, target = PROGRAMS / "small_function.py", MONITORED["elsewhere"]
    program = [python("3.13"), str(small)]
    times = times_bare("Sonde", program, marked(small, "never"), pairs=repeats, target=target)
    yield Row("Unhit breakpoint in a small function, Python 3.13", "x", {"Sonde": times}, target)
