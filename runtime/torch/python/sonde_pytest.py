"""Fails the pytest test during which a check made a report. The CPU device runs this file."""

from __future__ import annotations

import sys
from collections.abc import Generator, Iterator
from types import FrameType
from typing import Any

import pytest

PLUGIN = "sonde-check"


class Plugin:
    def __init__(self) -> None:
        self.texts: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        texts, self.texts = self.texts, []
        if not texts:
            return
        own_failure = [str(report.longrepr)] if report.failed else []
        report.longrepr = "\n\n".join(texts + own_failure)
        report.outcome = "failed"
        vars(report).pop("wasxfail", None)


def frames() -> Iterator[FrameType]:
    """Of all threads, since a backward pass launches from one of its own."""
    for innermost in sys._current_frames().values():
        frame: FrameType | None = innermost
        while frame is not None:
            yield frame
            frame = frame.f_back


def fail_running_test(text: str) -> None:
    for frame in frames():
        if frame.f_code.co_name == "call_and_report" and "item" in frame.f_locals:
            manager = frame.f_locals["item"].config.pluginmanager
            if not manager.has_plugin(PLUGIN):
                manager.register(Plugin(), PLUGIN)
            manager.get_plugin(PLUGIN).texts.append(text)
            return
