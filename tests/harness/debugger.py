"""One run of Sonde through pipes, with its events apart from the program's output."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time

from harness.expected import holds

# Only a failing test ever waits this long.
PATIENCE = float(os.environ.get("SONDE_TEST_PATIENCE", "120"))


def describe(event):
    rest = {key: value for key, value in event.items() if key not in ("event", "frames")}
    frames = [
        f"\n      {f['kind']} {f['function']} {os.path.basename(f['file'])}:{f['line']}"
        for f in event.get("frames", [])
    ]
    return f"  {event['event']} {rest}{''.join(frames)}"


class Debugger:
    def __init__(self, words, program, fifo, **options):
        self.program = program
        self.events = []
        self.status = None
        self._taken = 0
        self._transcript = [" ".join(words)]
        # Holding it open for writing too keeps it from ever reading as ended.
        self._fifo = os.open(fifo, os.O_RDWR)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, **options
        )
        self._ended = os.pidfd_open(self.process.pid)
        self._out, self._err = self.process.stdout.fileno(), self.process.stderr.fileno()
        self._bytes = {self._fifo: b"", self._out: b"", self._err: b""}
        self._open = set(self._bytes)

    @property
    def stdout(self):
        return self._bytes[self._out].decode(errors="replace")

    @property
    def stderr(self):
        return self._bytes[self._err].decode(errors="replace")

    def named(self, name):
        return [event for event in self.events if event["event"] == name]

    @property
    def stops(self):
        return self.named("stop")

    @property
    def values(self):
        return [event["value"] for event in self.named("value")]

    @property
    def errors(self):
        return [event["message"] for event in self.named("error")]

    def __repr__(self):
        lines = "\n".join(self._transcript)
        return f"{lines}\nstatus: {self.status}\nstdout: {self.stdout}\nstderr: {self.stderr}"

    def type(self, text):
        """Writes to the standard input that Sonde and the program share, and doesn't wait."""
        self._transcript.append(f"(sonde) {text.rstrip()}")
        # If Sonde has ended, its status and events say why.
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), text.encode())

    def send(self, command):
        """Returns the command's events, up to the next prompt or the end."""
        if self._taken == 0:
            self.until_prompt()
        self.type(self.program.expand(command) + "\n")
        return self.until_prompt()

    def until_prompt(self):
        self.wait_until(lambda: self.status is not None or self._find("prompt") is not None)
        prompt = self._find("prompt")
        end = len(self.events) if prompt is None else prompt
        events, self._taken = self.events[self._taken : end], end + 1
        return events

    def wait_for(self, name):
        """Returns the next event of that name. Those before it are passed over."""
        self.wait_until(lambda: self._find(name) is not None)
        self._taken = self._find(name) + 1
        return self.events[self._taken - 1]

    def wait_for_output(self, text):
        self.wait_until(lambda: text in self.stdout)

    def value(self, expression):
        (event,) = self.send(f"print {expression}")
        assert event["event"] == "value", repr(self)
        return event["value"]

    def check(self, *rows):
        """A row is (command, expected), or the expected alone for what comes without a command."""
        __tracebackhide__ = True
        for row in rows:
            command, expected = row if isinstance(row, tuple) else (None, row)
            events = self.until_prompt() if command is None else self.send(command)
            if not holds(expected, events, self.program):
                raise AssertionError(f"expected {row!r}, with {self.program.marks}\n{self!r}")
        return self

    def finish(self, text=""):
        """Ends the input, and returns the exit status. At a prompt, that quits."""
        if text:
            self.type(text)
        self.process.stdin.close()
        self.wait_until(lambda: self.status is not None)
        return self.status

    def wait_until(self, condition):
        __tracebackhide__ = True
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.status is not None:
                raise AssertionError(f"Sonde ended too soon\n{self!r}")
            left = max(0, deadline - time.monotonic())
            ready = select.select([*self._open, self._ended], [], [], left)[0]
            if not ready or left == 0:
                raise AssertionError(f"Sonde did not answer\n{self!r}")
            if ready == [self._ended]:
                self.status = self.process.wait()
            if self._fifo in ready:
                self._read(self._fifo)
            # Output comes last, so that all which was written before an event has been read.
            for fd in select.select(self._open - {self._fifo}, [], [], 0)[0]:
                self._read(fd)

    def forget(self):
        """Drops the events that have been taken, for a test that sends thousands of commands."""
        del self.events[: self._taken - 1]
        del self._transcript[1:-100]
        self._taken = 1

    def close(self):
        if self.status is None:
            os.killpg(self.process.pid, signal.SIGTERM)
            try:
                self.process.wait(PATIENCE)
            finally:
                self.process.kill()
        for stream in (self.process.stdin, self.process.stdout, self.process.stderr):
            stream.close()
        os.close(self._fifo)
        os.close(self._ended)

    def _find(self, name):
        later = range(self._taken, len(self.events))
        return next((i for i in later if self.events[i]["event"] == name), None)

    def _read(self, fd):
        data = os.read(fd, 1 << 16)
        if not data:
            self._open.remove(fd)
        self._bytes[fd] += data
        if fd == self._fifo:
            *lines, self._bytes[fd] = self._bytes[fd].split(b"\n")
            for event in map(json.loads, lines):
                self.events.append(event)
                if event["event"] != "prompt":
                    self._transcript.append(describe(event))
