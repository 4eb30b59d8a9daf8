"""What the size of a value costs: nothing until its elements are asked for."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from bench.debuggers import launched
from bench.fixtures import PROGRAMS, marked, python
from bench.table import Row

SCRIPT = PROGRAMS / "large_values.py"


def median_seconds(times: int, task: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        task()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(times))


def locals_seconds(tool: str, size: str, repeats: int) -> float:
    with launched(tool, [python("3.13"), str(SCRIPT), size], marked(SCRIPT, "held")) as adapter:
        thread = adapter.event("stopped")["threadId"]
        return median_seconds(3 * repeats, partial(adapter.look, thread))


def statistics_in_numpy_times(repeats: int) -> float:
    program = [python("3.13"), str(SCRIPT), "statistics"]
    with launched("Sonde", program, marked(SCRIPT, "summarised")) as adapter:
        frame = adapter.look(adapter.event("stopped")["threadId"])
        evaluate = partial(adapter.request, "evaluate", frameId=frame["id"], context="watch")
        own = median_seconds(repeats, partial(evaluate, expression="$stats(array)"))
        return own / float(evaluate(expression="seconds")["result"])


def measure(repeats: int) -> Iterator[Row]:
    ratios = {
        tool: locals_seconds(tool, "large", repeats) / locals_seconds(tool, "small", repeats)
        for tool in ("Sonde", "debugpy")
    }
    title = "Locals with a 4 GB tensor and ten million items, against ten of each"
    yield Row(title, "x", ratios, target=2)
    title = "Statistics of 100 million floats, against NumPy"
    yield Row(title, "x", {"Sonde": statistics_in_numpy_times(repeats)}, target=2)
