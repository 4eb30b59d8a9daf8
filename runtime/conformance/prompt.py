"""Sonde's prompt, driven through its JSON events."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Dict  # noqa: UP035

from .process import Failure, Process, require, require_in

Event = Dict[str, Any]  # noqa: UP006 (it runs on Python 3.8)
BLOCK_SIZE = 64


def position(event: Event) -> int:
    """The kernel thread's `i`: its number in the grid."""
    if "kernel" not in event:
        raise Failure("the stop is not in a kernel")
    return int(event["kernel"]["block"][0] * BLOCK_SIZE + event["kernel"]["thread"][0])


class Prompt:
    """A place is written as some of its kind, function and mark: "device fill @store"."""

    def __init__(self, process: Process, fifo: Path, expand: Callable[[str], str]) -> None:
        self.process, self.expand = process, expand
        self.events: list[Event] = []
        self.descriptor = process.listen_to(fifo)
        self.taken = 0

    def named(self, name: str) -> list[Event]:
        return [each for each in self.events if each["event"] == name]

    def find_pause(self) -> int | None:
        """The index after the next prompt, or after the program's end."""
        *lines, rest = self.process.received[self.descriptor].split(b"\n")
        self.process.received[self.descriptor] = rest
        self.process.transcript += [line.decode() for line in lines]
        self.events += map(json.loads, lines)
        later = enumerate(self.events[self.taken :], self.taken + 1)
        return next((end for end, each in later if each["event"] in ("prompt", "exit")), None)

    def exchange(self, command: str | None) -> list[Event]:
        """The command's events. With no command, those that come by themselves."""
        if command is not None:
            if self.taken == 0:
                self.exchange(None)
            self.type(command)
        self.process.wait_until(self.find_pause, f"an answer to `{command or 'the start'}`")
        start, self.taken = self.taken, self.find_pause() or 0
        return self.events[start : self.taken]

    def type(self, command: str) -> None:
        self.process.transcript.append(f"(sonde) {self.expand(command)}")
        self.process.write(f"{self.expand(command)}\n".encode())

    def send(self, command: str | None, *names: str) -> Event:
        """Returns the last event with one of those names. An error is a failure."""
        events = self.exchange(command)
        for each in events:
            if each["event"] == "error":
                raise Failure(f"`{command}` failed: {each['message']}")
        found = [each for each in events if not names or each["event"] in names]
        if not found:
            kinds = ", ".join(each["event"] for each in events)
            raise Failure(f"`{command or 'the start'}` gave no {names[0]}, but: {kinds}")
        return found[-1]

    def is_at(self, frame: Event, place: str) -> bool:
        where = f"{Path(frame['file']).name}:{frame['line']}"
        return set(self.expand(place).split()) <= {frame["kind"], frame["function"], where}

    def require_place(self, frame: Event, place: str, what: str) -> None:
        if not self.is_at(frame, place):
            actual = f"{frame['kind']} {frame['function']} {frame['file']}:{frame['line']}"
            raise Failure(f"{what} is at {actual}, not {self.expand(place)}")

    def stop(
        self, command: str | None, place: str, i: int | None = None, reason: str = ""
    ) -> Event:
        """Expects a stop or a change of focus, in kernel thread `i` if that is given."""
        event = self.send(command, "stop", "focus")
        what = f"the stop after `{command or 'the start'}`"
        self.require_place(event.get("frame") or event["frames"][0], place, what)
        if i is not None:
            require(position(event), i, f"the thread of {what}")
        if reason:
            require(event["reason"], reason, f"the reason for {what}")
        return event

    def stack(self, *places: str) -> list[Event]:
        """Expects these frames, in this order, among those of the backtrace."""
        frames: list[Event] = self.send("bt", "stack")["frames"]
        rest = iter(frames)
        for place in places:
            if not any(self.is_at(frame, place) for frame in rest):
                raise Failure(f"the backtrace lacks {self.expand(place)}")
        return frames

    def value(self, command: str, pattern: str) -> None:
        text = self.send(command, "value", "message")
        shown = text.get("value", text.get("message"))
        if not re.fullmatch(pattern, shown, re.DOTALL):
            raise Failure(f"`{command}` gave {shown!r}, not {pattern!r}")

    def rows(self, command: str) -> dict[str, str]:
        return {row["name"]: row["value"] for row in self.send(command, "variables")["variables"]}

    def refuses(self, command: str, text: str) -> None:
        errors = [each["message"] for each in self.exchange(command) if each["event"] == "error"]
        require_in(" ".join(errors), text, f"the error from `{command}`")

    def ends(self, code: int, command: str = "continue") -> Event:
        event = self.send(command, "exit")
        require(event["code"], code, "the program's status")
        return event
