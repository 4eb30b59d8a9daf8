"""A row of the table, and the way its figures are taken."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass

COLUMNS = ("Sonde", "debugpy", "gdb")
HEADER = f"| Measure | {' | '.join(COLUMNS)} | Target | Met |\n|---|{'--:|' * 4}---|"
FORMATS = {
    "ms": "{:.0f} ms",
    "us": "{:.0f} µs",
    "s": "{:.2f} s",
    "x": "{:.2f}×",
    "MB": "{:.0f} MB",
    "%": "{:.3f}%",
}

Figures = dict[str, float]
Runs = Mapping[str, Callable[[], float]]


class Unavailable(Exception):
    """A tool is missing, or didn't do what a row needs of it."""


@dataclass
class Row:
    title: str
    unit: str  # a key of FORMATS
    figures: Figures  # by column; a tool that can't do the thing has none
    target: float | None = None  # the most that Sonde's figure may be

    def markdown(self) -> str:
        values = [*(self.figures.get(column) for column in COLUMNS), self.target]
        cells = ["" if value is None else FORMATS[self.unit].format(value) for value in values]
        met = "" if self.target is None else "yes" if self.figures["Sonde"] <= self.target else "no"
        return f"| {self.title} | {' | '.join(cells)} | {met} |"


def medians(repeats: int, runs: Runs) -> Figures:
    """The tools take turns, so that a busy moment hits all. The first turn warms the caches."""
    turns = [{name: run() for name, run in runs.items()} for _ in range(repeats + 1)]
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in runs}


def times_bare(figures: Figures) -> Figures:
    return {name: figure / figures["bare"] for name, figure in figures.items()}
