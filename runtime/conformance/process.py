"""A child process whose output is kept, and never waited for longer than PATIENCE."""

from __future__ import annotations

import contextlib
import os
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

PATIENCE = float(os.environ.get("SONDE_TEST_PATIENCE", "30"))


class Failure(Exception):
    """Sonde did not do what a check expected."""


def require(actual: object, expected: object, what: str) -> None:
    if actual != expected:
        raise Failure(f"{what} is {actual!r}, not {expected!r}")


def require_in(text: str, part: str, what: str) -> None:
    if part not in text:
        raise Failure(f"{what} is {text!r}, which lacks {part!r}")


class Process:
    def __init__(
        self, words: Sequence[str], folder: Path, environment: dict[str, str], transcript: list[str]
    ) -> None:
        self.transcript = transcript
        transcript.append(f"$ {shlex.join(words)}")
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(
            words,
            cwd=folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        assert self.child.stdin and self.child.stdout and self.child.stderr
        self.input = self.child.stdin
        self.out, self.err = self.child.stdout.fileno(), self.child.stderr.fileno()
        self.received = {self.out: b"", self.err: b""}
        self.unfinished = set(self.received)

    @property
    def output(self) -> str:
        return (self.received[self.out] + self.received[self.err]).decode(errors="replace")

    def listen_to(self, fifo: Path) -> int:
        descriptor = os.open(fifo, os.O_RDWR)  # as its own writer, it never reads an end
        self.received[descriptor] = b""
        self.unfinished.add(descriptor)
        return descriptor

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self.input.fileno(), data)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            has_ended = self.child.poll() is not None
            ready = select.select(list(self.unfinished), [], [], 0 if has_ended else 0.05)[0]
            for descriptor in ready:
                data = os.read(descriptor, 1 << 16)
                self.received[descriptor] += data
                if not data:
                    self.unfinished.remove(descriptor)
            if has_ended and not ready and not condition():
                raise Failure(f"it ended with status {self.child.returncode} before {what}")
            if time.monotonic() > deadline:
                raise Failure(f"waited {PATIENCE:g} s for {what}")

    def wait_for_output(self, text: str) -> None:
        self.wait_until(lambda: text in self.output, f"the output {text!r}")

    def wait_for_end(self) -> int:
        self.input.close()
        self.wait_until(lambda: self.child.poll() is not None, "its end")
        return self.child.returncode

    def end(self) -> None:
        self.child.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.child.wait(5)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.transcript.append(f"output of {self.child.pid}:\n{self.output}")
        with self.child:
            for descriptor in set(self.received) - {self.out, self.err}:
                os.close(descriptor)
