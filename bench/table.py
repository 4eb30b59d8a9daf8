"""A row of a table, and the way its figures are taken."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass

PEERS = ("debugpy", "gdb", "gdb 18", "py-spy", "pystack")
HEADER = "| Measure | Sonde | Peers (over Sonde) | Target | Met |\n|---|--:|---|--:|---|"
SUFFIXES = {"ms": " ms", "us": " µs", "ns": " ns", "s": " s", "x": "×", "MB": " MB", "%": "%"}

Figures = dict[str, float]
Runs = Mapping[str, Callable[[], float]]


class Unavailable(Exception):
    """A tool is missing, or didn't do what a row needs of it."""


class Median(float):
    """`spread` is half the range of the runs, as a share of their median."""

    spread = 0.0

    @classmethod
    def of(cls, runs: list[float]) -> "Median":
        median = cls(statistics.median(runs))
        median.spread = (max(runs) - min(runs)) / 2 / median if median else 0
        return median

    def scaled(self, factor: float) -> "Median":
        scaled = Median(self * factor)
        scaled.spread = self.spread
        return scaled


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


def times_bare(figures: Figures) -> Figures:
    factor = 1 / figures["bare"]
    return {
        name: figure.scaled(factor) if isinstance(figure, Median) else figure * factor
        for name, figure in figures.items()
    }
