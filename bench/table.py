"""A row of a table, and the way its figures are taken."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

PEERS = ("debugpy", "gdb", "gdb 18", "py-spy", "pystack", "PoCL", "Oclgrind")
HEADER = "| Measure | Sonde | Peers (over Sonde) | Target | Met |\n|---|--:|---|--:|---|"
SUFFIXES = {"ms": " ms", "us": " µs", "ns": " ns", "s": " s", "x": "×", "MB": " MB", "%": "%"}
# A figure that is too near its target to tell gets more runs, up to these limits.
MOST_RUNS_TO_SETTLE = 40
MOST_SECONDS_TO_SETTLE = 30
# A peer that has taken this long is so far behind that two runs will do.
MOST_SECONDS_OF_PEER = 10

Figures = dict[str, float]
Runs = Mapping[str, Callable[[], float]]


class Unavailable(Exception):
    """A tool is missing, or didn't do what a row needs of it."""


class Median(float):
    """It has a 95% confidence interval, or for fewer than nine runs their range."""

    low = high = 0.0

    @classmethod
    def of(cls, runs: list[float]) -> "Median":
        median = cls(statistics.median(runs))
        ordered, outside = sorted(runs), runs_outside_interval(len(runs))
        median.low, median.high = ordered[outside], ordered[-1 - outside]
        return median

    @property
    def spread(self) -> float:
        return (self.high - self.low) / 2 / self if self else 0

    def settles(self, target: float) -> bool:
        return not self.low <= target < self.high


def runs_outside_interval(count: int) -> int:
    """At each end. A run lies below the true median with a chance of a half, in any noise."""
    outside = 0
    while sum(math.comb(count, below) for below in range(outside + 2)) <= 0.025 * 2**count:
        outside += 1
    return outside


def three_digits(figure: float) -> str:
    return f"{figure:,.0f}" if abs(figure) >= 99.5 else f"{figure:#.3g}"


@dataclass
class Row:
    title: str
    unit: str  # a key of SUFFIXES
    figures: Figures  # by tool; one that can't do the thing has none
    target: float | None = None  # the most that Sonde's figure may be

    def cell(self, figure: float) -> str:
        spread = f" ±{figure.spread:.0%}" if isinstance(figure, Median) else ""
        return three_digits(figure) + SUFFIXES[self.unit] + spread

    def markdown(self) -> str:
        own = self.figures["Sonde"]
        peers = "; ".join(
            f"{peer} {self.cell(figure)} ({three_digits(figure / own)})"
            for peer, figure in self.figures.items()
            if peer in PEERS
        )
        target = "" if self.target is None else self.cell(float(self.target))
        met = "" if self.target is None else "yes" if own <= self.target else "no"
        if self.target is not None and isinstance(own, Median) and not own.settles(self.target):
            met = "too near to tell"
        return f"| {self.title} | {self.cell(own)} | {peers} | {target} | {met} |"


def medians(repeats: int, runs: Runs) -> Figures:
    """The tools take turns, so that a busy moment hits all. The first turn warms the caches."""
    figures: dict[str, list[float]] = {name: [] for name in runs}
    spent = dict.fromkeys(runs, 0.0)
    for turn in range(repeats + 1):
        for name, run in runs.items():
            if name in PEERS and turn > 2 and spent[name] > MOST_SECONDS_OF_PEER:
                continue
            started = time.perf_counter()
            figures[name].append(run())
            spent[name] += time.perf_counter() - started
    return {name: Median.of(each[1:]) for name, each in figures.items()}


def until_settled(repeats: int, run: Callable[[], float], target: float | None) -> Median:
    end = time.perf_counter() + MOST_SECONDS_TO_SETTLE
    figures = [run() for _ in range(repeats)]
    while target is not None and not Median.of(figures).settles(target):
        if len(figures) >= MOST_RUNS_TO_SETTLE or time.perf_counter() > end:
            break
        figures.append(run())
    return Median.of(figures)


def ratios(
    repeats: int, run: Callable[[], float], base: Callable[[], float], target: float | None = None
) -> Median:
    """Each figure is divided by that of a run next to it, since the machine's speed wanders."""
    orders = itertools.cycle([(run, base), (base, run)])

    def ratio() -> float:
        figures = {each: each() for each in next(orders)}
        return figures[run] / figures[base]

    base()
    return until_settled(repeats, ratio, target)
