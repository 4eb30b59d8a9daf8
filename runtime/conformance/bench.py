"""The program that the checks debug, built for one device, and the ways to start Sonde on it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from .editor import Editor
from .process import PATIENCE, Failure, Process
from .prompt import Prompt

PROGRAM = Path(__file__).parent / "program"
# Each device's flags for a debug build, and for an optimised one that has lines.
FLAGS = {
    "cpu": ("cc -g -G -Xcompiler -fPIC", None),
    "cuda": ("-g -G -arch=native -Xcompiler -fPIC", "-g -lineinfo -arch=native -Xcompiler -fPIC"),
    "rocm": ("-g -O0 -fPIC -x hip", "-g -O2 -fPIC -x hip"),
}


@dataclass
class Bench:
    sonde: str
    device: str
    compiler: str
    gdb: str
    folder: Path  # the program is built here; several benches may share it
    scratch: Path
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    python: str = sys.executable
    transcript: list[str] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)

    def build(self) -> None:
        shutil.copytree(PROGRAM, self.folder, dirs_exist_ok=True)
        debug, optimised = FLAGS[self.device]
        for flags, name in [(debug, "libops.so"), (optimised, "liboptimised.so")]:
            if flags is None:
                continue
            words = [self.compiler, *flags.split(), "-shared", f"{self.folder}/ops.cu", "-o", name]
            self.transcript.append(f"$ {shlex.join(words)}")
            done = subprocess.run(
                words,
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=4 * PATIENCE,
            )
            self.transcript.append(done.stdout + done.stderr)
            if done.returncode != 0:
                reason = (done.stderr.strip() or f"status {done.returncode}").splitlines()[0]
                raise Failure(f"{self.compiler} could not build the kernels: {reason}")

    def place(self, mark: str) -> tuple[str, int]:
        """The file and line that end in a comment such as `// @fill`."""
        for name in ("ops.cu", "main.py"):
            for number, line in enumerate((PROGRAM / name).read_text().splitlines(), 1):
                if line.endswith(f" {mark}"):
                    return str(self.folder / name), number
        raise LookupError(mark)

    def expand(self, text: str) -> str:
        """`@mark` becomes FILE:LINE, and `@@mark` the line alone."""

        def replace(found: re.Match[str]) -> str:
            path, line = self.place(found[2])
            return str(line) if found[1] else f"{Path(path).name}:{line}"

        return re.sub(r"(?<!\S)(@?)(@\w+)", replace, text)

    @property
    def gdb_log(self) -> Path:
        return self.scratch / "gdb.mi"

    def spawn(self, *words: str) -> Process:
        environment = {
            **self.environment,
            "CONFORMANCE_GO": str(self.scratch / "go"),
            "SONDE_GDB": self.gdb,
            "SONDE_GDB_LOG": str(self.gdb_log),
            "XDG_STATE_HOME": str(self.scratch),
        }
        self.processes.append(Process(words, self.folder, environment, self.transcript))
        return self.processes[-1]

    def prompt(self, subcommand: str, *words: str) -> Prompt:
        events = self.scratch / f"events-{len(self.processes)}"
        os.mkfifo(events)
        options = ["--json", "--output", str(events), "--device", self.device]
        process = self.spawn(self.sonde, subcommand, *options, *words)
        return Prompt(process, events, self.expand)

    def start(self, actions: str, *breakpoints: str, serialize: bool = False) -> Prompt:
        """`actions` are functions of main.py. With no breakpoint, it stops on the first line."""
        options = [word for each in breakpoints for word in ("-b", self.expand(each))]
        options += ["--serialize"] if serialize else []
        return self.prompt("run", "--python", self.python, *options, "main.py", *actions.split())

    def alone(self, actions: str) -> Process:
        return self.spawn(self.python, "main.py", *actions.split())

    def let_go(self) -> None:
        """Ends main.py's `wait`."""
        (self.scratch / "go").touch()

    def editor(self, actions: str, *breakpoints: dict[str, object]) -> Editor:
        """The breakpoints are in ops.cu."""
        editor = Editor(self.spawn(self.sonde, "dap"))
        editor.launch(
            str(self.folder / "ops.cu"),
            list(breakpoints),
            program=str(self.folder / "main.py"),
            args=actions.split(),
            cwd=str(self.folder),
            python=self.python,
            device=self.device,
        )
        return editor

    def close(self) -> None:
        while self.processes:
            self.processes.pop().end()
