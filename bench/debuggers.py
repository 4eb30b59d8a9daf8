"""Runs a program bare, under gdb, or under a debug adapter as an editor would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.fixtures import SONDE, Line, installed
from bench.table import Unavailable

PATIENCE_SECONDS = 300
GDB = ["gdb", "-nx", "-q", "-batch", "-ex", "set breakpoint pending on"]
Message = dict[str, Any]


def output_of(command: Sequence[str]) -> str:
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    if result.returncode != 0:
        raise Unavailable(f"{' '.join(command)} failed: {result.stderr[-500:]}")
    return result.stdout


def under_gdb(program: Sequence[str], *commands: str) -> list[str]:
    return [*GDB, *(word for command in commands for word in ("-ex", command)), "--args", *program]


def reported(output: str, name: str) -> float:
    """A figure that the program printed about itself, as `name=figure`."""
    found = re.search(rf"{name}=([\d.]+)", output)
    if not found:
        raise Unavailable(f"the program didn't report its {name}: {output[-500:]}")
    return float(found[1])


def milliseconds_until(text: str, command: Sequence[str]) -> float:
    """From starting a command until it prints the text."""
    started = time.perf_counter()
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing) as process:
        for line in process.stdout or []:
            if text.encode() in line:
                elapsed = time.perf_counter() - started
                process.communicate()
                return 1000 * elapsed
    raise Unavailable(f"{command[0]} never printed '{text}'")


def peak_megabytes(root: int, without: int) -> float:
    """Of a process and its descendants, but for the debugged program."""
    if root == without:
        return 0
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{root}/status").read_text())
    lists = Path(f"/proc/{root}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    own = int(peak[1]) / 1024 if peak else 0
    return own + sum(peak_megabytes(child, without) for child in children)


class Adapter:
    """The client's side of the Debug Adapter Protocol."""

    def __init__(self, command: Sequence[str]) -> None:
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._output: list[str] = []
        self._sequence = 0
        self._events: list[Message] = []

    @property
    def output(self) -> str:
        return "".join(self._output)

    def send(self, command: str, **arguments: object) -> int:
        assert self.process.stdin
        self._sequence += 1
        head = {"seq": self._sequence, "type": "request", "command": command}
        body = json.dumps({**head, "arguments": arguments}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()
        return self._sequence

    def request(self, command: str, **arguments: object) -> Message:
        sequence = self.send(command, **arguments)
        while (message := self._receive()).get("request_seq") != sequence:
            pass
        return message.get("body", {})

    def event(self, name: str) -> Message:
        while True:
            for index, event in enumerate(self._events):
                if event["event"] == name:
                    return self._events.pop(index).get("body", {})
                if event["event"] == "terminated":
                    raise Unavailable(f"the program ended before '{name}': {self.output[-500:]}")
            self._receive()

    def innermost_frame(self, thread: int) -> Message:
        frame: Message = self.request("stackTrace", threadId=thread)["stackFrames"][0]
        return frame

    def look(self, thread: int) -> Message:
        """Asks for what an editor shows at a stop, and gives the innermost frame."""
        frame = self.innermost_frame(thread)
        scope = self.request("scopes", frameId=frame["id"])["scopes"][0]
        self.request("variables", variablesReference=scope["variablesReference"])
        return frame

    def _receive(self) -> Message:
        assert self.process.stdout
        header = self.process.stdout.readline()
        if not header:
            raise Unavailable(f"the adapter ended early: {self.output[-500:]}")
        self.process.stdout.readline()
        message: Message = json.loads(self.process.stdout.read(int(header.split(b":")[1])))
        if message.get("success") is False:
            raise Unavailable(f"{message['command']} failed: {message.get('message')}")
        if message.get("event") == "output":
            self._output.append(message["body"]["output"])
        elif message["type"] == "event":
            self._events.append(message)
        return message


@contextlib.contextmanager
def launched(
    tool: str, program: Sequence[str], *breakpoints: Line, condition: str = ""
) -> Iterator[Adapter]:
    """`tool` is Sonde, debugpy or gdb 18. `program` is an interpreter, a script and arguments."""
    python, script, *arguments = program
    launch: Message = {"program": script, "args": arguments, "python": python}
    if tool == "gdb 18":
        launch = {"program": python, "args": [script, *arguments]}
        adapter = Adapter([installed("gdb18", "gdb"), "-nx", "-q", "-i", "dap"])
    else:
        adapter = Adapter([SONDE, "dap"] if tool == "Sonde" else [python, "-m", "debugpy.adapter"])
    watchdog = threading.Timer(PATIENCE_SECONDS, os.killpg, [adapter.process.pid, signal.SIGKILL])
    watchdog.start()
    try:
        adapter.request("initialize", adapterID=tool.lower(), pathFormat="path")
        adapter.send("launch", type=tool.lower(), console="internalConsole", **launch)
        adapter.event("initialized")
        only_if: Message = {"condition": condition} if condition else {}
        for file in dict.fromkeys(line.file for line in breakpoints):
            lines = [{"line": line.number, **only_if} for line in breakpoints if line.file == file]
            adapter.request("setBreakpoints", source={"path": str(file)}, breakpoints=lines)
        adapter.send("configurationDone")
        yield adapter
    finally:
        with contextlib.suppress(OSError, Unavailable):
            adapter.request("disconnect", terminateDebuggee=True)
        adapter.process.communicate()
        watchdog.cancel()


def output_under(tool: str, program: Sequence[str], *breakpoints: Line, condition: str = "") -> str:
    """Runs a program to its end, with breakpoints that never stop it."""
    if tool == "bare":
        return output_of(program)
    if tool == "gdb":
        return output_of(under_gdb(program, *(f"break {line}" for line in breakpoints), "run"))
    with launched(tool, program, *breakpoints, condition=condition) as adapter:
        adapter.event("terminated")
        return adapter.output
