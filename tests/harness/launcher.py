"""The `sonde` fixture: the ways to run the real binary on a Program."""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

from harness.debugger import PATIENCE, Debugger
from harness.paths import SONDE
from harness.terminal import Terminal

UNSET = ("VIRTUAL_ENV", "CONDA_PREFIX", "NO_COLOR", "PYTHONPATH", "PYTHONUNBUFFERED", "EDITRC")
TAKES_MARKS = ("-b", "--break", "-x", "--ex")


class Launcher:
    """Each way takes a Program, the words after `sonde`, and optionally `env` and `cwd`.

    `env` holds changes, in which None removes a variable.
    """

    def __init__(self, scratch, python=None):
        self.scratch = scratch
        self.python = python or "/usr/bin/python3"
        self._runs = []
        # Every process of this test inherits it.
        self._tag = f"SONDE_TEST={scratch}"

    def start(self, program, *words, **options):
        """At the prompt, with JSON events: see Debugger."""
        fifo = self.scratch / f"events-{len(self._runs)}"
        os.mkfifo(fifo)
        words = self._words(program, ["--json", "--output", str(fifo), *words])
        self._runs.append(Debugger(words, program, fifo, **self._options(program, **options)))
        return self._runs[-1]

    def batch(self, program, *words, commands=(), stdin="", **options):
        """To the end, with --batch and a -x for each command. Returns the finished Debugger."""
        script = [word for command in commands for word in ("-x", command)]
        run = self.start(program, "--batch", *script, *words, **options)
        run.finish(stdin)
        return run

    def terminal(self, program, *words, alone=False, **options):
        """On a pseudo-terminal: see Terminal. With `alone`, the words are the whole command."""
        words = list(words) if alone else self._words(program, words)
        self._runs.append(Terminal(words, program, **self._options(program, **options)))
        return self._runs[-1]

    def plain(self, program, *words, **options):
        """With no option added. Returns a CompletedProcess."""
        return self.alone(program, SONDE, *self._expand(program, words), **options)

    def alone(self, program, *words, stdin="", **options):
        """Any command, without Sonde, in the same folder and environment."""
        return subprocess.run(
            words,
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE,
            start_new_session=True,
            **self._options(program, **options),
        )

    def spawn(self, program, *words, env=None, cwd=None, **popen):
        """As `alone`, but it returns a Popen, which the caller must end."""
        words = [str(word) for word in words]
        options = self._options(program, env, cwd)
        return subprocess.Popen(words, start_new_session=True, **options, **popen)

    def processes(self):
        """The live processes that this test has started, at any depth, with their commands."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._tag.encode() in (folder / "environ").read_bytes().split(b"\0"):
                    found[int(folder.name)] = (folder / "cmdline").read_bytes().split(b"\0")[:-1]
        return found

    def close_runs(self):
        """For a test that starts more of them than it could keep open."""
        while self._runs:
            self._runs.pop(0).close()
        for fifo in self.scratch.glob("events-*"):
            fifo.unlink()

    def close(self):
        try:
            self.close_runs()
        finally:
            strays = {pid: words for pid, words in self.processes().items() if not ends(pid)}
        assert not strays, "processes outlived Sonde"

    @staticmethod
    def _expand(program, words):
        words = [str(word) for word in words]
        return [
            program.expand(word) if before in TAKES_MARKS else word
            for before, word in zip(["", *words], words, strict=False)
        ]

    def _words(self, program, words):
        chosen = [] if self.python == "/usr/bin/python3" else ["--python", self.python]
        return [str(SONDE), *chosen, *self._expand(program, words)]

    def _options(self, program, env=None, cwd=None):
        folder = program.build(self.python) if program else self.scratch
        environment = {
            **os.environ,
            **dict.fromkeys(UNSET),
            "PATH": f"{Path(self.python).parent}:{SONDE.parent}:{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "1",
            "SONDE_TEST": self.scratch,
            "TERM": "xterm",
            "XDG_CONFIG_HOME": self.scratch / "config",
            "XDG_STATE_HOME": self.scratch / "state",
            **(env or {}),
        }
        environment = {name: str(value) for name, value in environment.items() if value is not None}
        return {"cwd": str(cwd or folder), "env": environment}


def ends(pid):
    """Whether a process ends by itself in a moment. If not, it is killed."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    ended = bool(select.select([handle], [], [], 10)[0])
    if not ended:
        signal.pidfd_send_signal(handle, signal.SIGKILL)
    os.close(handle)
    return ended
