"""Runs a module of CPython's own tests, and writes each test's outcome to a file as JSON."""

import json
import signal
import sys
import unittest

from test import support


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.started = []

    def startTest(self, test):
        super().startTest(test)
        self.started.append(test.id())


def never_called():
    pass  # @never


def main():
    support.use_resources = []  # @start
    support.verbose = 0
    # A shell ignores it for a job in the background, and some tests need it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    result = Outcomes()
    unittest.defaultTestLoader.loadTestsFromName("test." + sys.argv[1]).run(result)
    outcomes = dict.fromkeys(result.started, ["passed", ""])
    for outcome, tests in ("skipped", result.skipped), ("failed", result.failures + result.errors):
        for test, detail in tests:
            outcomes[getattr(test, "test_case", test).id()] = [outcome, detail]
    with open(sys.argv[2], "w") as file:
        json.dump(outcomes, file)


# Children that multiprocessing starts import this file.
if __name__ == "__main__":
    main()
