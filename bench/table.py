"""A row of a table, and the way its figures are taken."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

PEERS = ("debugpy", "gdb", "gdb 18", "py-spy", "pystack", "PoCL", "Oclgrind")
HEADER = "| Measure | Sonde | Peers (over Sonde) | Target | Met |\n|---|--:|---|--:|---|"
SUFFIXES = {"ms": " ms", "us": " µs", "ns": " ns", "s": " s", "x": "×", "MB": " MB", "%": "%"}
CLOSE_TURNS = 5

Figures = dict[str, float]
Runs = Mapping[str, Callable[[], float]]


class Unavailable(Exception):
    """A tool is missing, or didn't do what a row needs of it."""


class Median(float):
    """`spread` is half of its 95% confidence interval, as a share of it."""

    spread = 0.0

    @classmethod
    def of(cls, runs: list[float]) -> "Median":
        median = cls(statistics.median(runs))
        ordered, outside = sorted(runs), runs_outside_interval(len(runs))
        median.spread = (ordered[-1 - outside] - ordered[outside]) / 2 / median if median else 0
        return median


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
        return f"| {self.title} | {self.cell(own)} | {peers} | {target} | {met} |"


def medians(repeats: int, runs: Runs) -> Figures:
    """The tools take turns, so that a busy moment hits all. The first turn warms the caches."""
    turns = [{name: run() for name, run in runs.items()} for _ in range(repeats + 1)]
    return {name: Median.of([turn[name] for turn in turns[1:]]) for name in runs}


def times_bare(repeats: int, runs: Runs, closely: Sequence[str] = ("Sonde",)) -> Figures:
    """Each time is divided by the bare one of its turn, since the machine's speed wanders.

    The tools in `closely` differ from their targets by less than the noise, and get more turns.
    """
    ratios: dict[str, list[float]] = {name: [] for name in runs if name != "bare"}
    for turn in range(CLOSE_TURNS * repeats + 1):
        order = ["bare", *(closely if turn > repeats else ratios)]
        times = {name: runs[name]() for name in (order if turn % 2 else reversed(order))}
        for name in order[1:]:
            ratios[name].append(times[name] / times["bare"])
    return {name: Median.of(figures[1:]) for name, figures in ratios.items()}
