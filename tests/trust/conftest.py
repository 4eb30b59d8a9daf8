"""Each check here has a short form, for CI, and a full one, for `./dev trust`."""

import collections
import os

import pytest


class Trial:
    """How much to try and from which seed, and a tally of what was tried."""

    def __init__(self):
        self.seed = int(os.environ.get("SONDE_TRUST_SEED", "1"))
        self.percent = int(os.environ.get("SONDE_TRUST_PERCENT", "0"))
        self.tally = collections.Counter()

    def size(self, short, full):
        return max(1, full * self.percent // 100) if self.percent else short

    def seeds(self, short, full):
        return range(self.seed, self.seed + self.size(short, full))


@pytest.fixture
def trial(record_property):
    trial = Trial()
    yield trial
    # A worker of xdist can send only plain types.
    if trial.percent:
        record_property("tally", dict(trial.tally))


def pytest_terminal_summary(terminalreporter):
    # A test that passes its teardown is filed under no outcome.
    for report in terminalreporter.stats.get("", []) + terminalreporter.stats.get("error", []):
        if tally := dict(report.user_properties).get("tally"):
            counts = ", ".join(f"{count:,} {what}" for what, count in tally.items())
            terminalreporter.write_line(f"{report.head_line}: {counts}")
