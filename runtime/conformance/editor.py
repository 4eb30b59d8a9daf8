"""As much of an editor as the checks need: a client of the Debug Adapter Protocol."""

from __future__ import annotations

import json
import re
from typing import Any

from .process import Failure, Process


class Editor:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.unclaimed: list[dict[str, Any]] = []
        self.sent = 0

    def read_messages(self) -> None:
        received, out = self.process.received, self.process.out
        while header := re.match(rb"Content-Length: (\d+)\r\n\r\n", received[out]):
            end = header.end() + int(header[1])
            if len(received[out]) < end:
                return
            body, received[out] = received[out][header.end() : end], received[out][end:]
            self.process.transcript.append(body.decode())
            self.unclaimed.append(json.loads(body))

    def claim(self, key: str, value: object) -> dict[str, Any]:
        def matching() -> list[dict[str, Any]]:
            self.read_messages()
            return [each for each in self.unclaimed if each.get(key) == value]

        self.process.wait_until(matching, f"the message with {key} {value}")
        message = matching()[0]
        self.unclaimed.remove(message)
        return message

    def event(self, name: str) -> Any:
        return self.claim("event", name).get("body")

    def post(self, command: str, **arguments: object) -> int:
        self.sent += 1
        message = {"seq": self.sent, "type": "request", "command": command, "arguments": arguments}
        body = json.dumps(message)
        self.process.transcript.append(body)
        self.process.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        return self.sent

    def request(self, command: str, **arguments: object) -> Any:
        response = self.claim("request_seq", self.post(command, **arguments))
        if not response["success"]:
            raise Failure(f"the request {command} failed: {response.get('message')}")
        return response.get("body")

    def launch(self, file: str, breakpoints: list[dict[str, object]], **attributes: object) -> None:
        self.request("initialize", adapterID="sonde")
        self.post("launch", console="internalConsole", **attributes)
        self.event("initialized")
        self.request("setBreakpoints", source={"path": file}, breakpoints=breakpoints)
        self.request("configurationDone")

    def frames(self, thread: int) -> Any:
        return self.request("stackTrace", threadId=thread)["stackFrames"]

    def variables(self, reference: int) -> dict[str, Any]:
        found = self.request("variables", variablesReference=reference)["variables"]
        return {each["name"]: each for each in found}

    def locals(self, frame: int) -> dict[str, Any]:
        scopes = self.request("scopes", frameId=frame)["scopes"]
        return self.variables(scopes[0]["variablesReference"])
