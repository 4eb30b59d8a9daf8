"""Stops with a tensor and a list that are small or large, and then with an array to summarise."""

import sys
import time

import numpy
import torch


def hold(elements: int, items: int) -> int:
    tensor = torch.empty(elements)
    numbers = list(range(items))
    return len(tensor) + len(numbers)  # @held


def summarise() -> float:
    array = numpy.random.default_rng(0).random(100_000_000, dtype="f4")
    started = time.perf_counter()
    found = array.min(), array.max(), array.mean()
    odd = numpy.count_nonzero(numpy.isnan(array)), numpy.count_nonzero(numpy.isinf(array))
    seconds = time.perf_counter() - started
    return seconds + len(found + odd)  # @summarised


if sys.argv[1] == "statistics":
    summarise()
else:
    hold(*((1 << 30, 10_000_000) if sys.argv[1] == "large" else (10, 10)))
