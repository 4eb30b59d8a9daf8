"""An editor's side of the protocol. Every message, in or out, is checked against the schema."""

import json
import os
import select
import time

import dap_schema
from harness.debugger import PATIENCE

LIKE_VS_CODE = {
    "supportsVariablePaging": True,
    "supportsProgressReporting": True,
    "supportsInvalidatedEvent": True,
}


def frame_bytes(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


class Connection:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer
        self.received = []
        self._unread = []
        self._buffer = b""
        self._seq = 0

    def write(self, data):
        self.writer.write(data)
        self.writer.flush()

    def post(self, message, checked=True):
        self._seq += 1
        message = {"seq": self._seq, **message}
        if checked:
            dap_schema.check(message)
        self.write(frame_bytes(message))
        return self._seq

    def send(self, command, checked=True, **arguments):
        message = {"type": "request", "command": command}
        return self.post({**message, "arguments": arguments} if arguments else message, checked)

    def reply(self, request, success=True, **rest):
        head = {"type": "response", "request_seq": request["seq"], "command": request["command"]}
        self.post({**head, "success": success, "body": {}, **rest})

    def response(self, seq):
        return self.take(lambda message: message.get("request_seq") == seq)

    def request(self, command, **arguments):
        response = self.response(self.send(command, **arguments))
        assert response["success"], f"{command}: {response['message']}"
        return response.get("body")

    def refusal(self, command, checked=True, **arguments):
        response = self.response(self.send(command, checked, **arguments))
        assert not response["success"], response
        return response["message"]

    def event(self, name, **fields):
        def wanted(message):
            return (
                message.get("event") == name and fields.items() <= message.get("body", {}).items()
            )

        return self.take(wanted, gives_up=name not in ("terminated", "exited")).get("body")

    def events(self, name):
        """All so far, whether `event` has taken them or not."""
        return [message.get("body") for message in self.received if message.get("event") == name]

    def output(self, category="stdout"):
        return "".join(e["output"] for e in self.events("output") if e["category"] == category)

    def until(self, condition):
        while not condition():
            self._receive()

    def take(self, wanted, gives_up=False):
        """The first message that is wanted and has not been taken yet."""
        while True:
            for index, message in enumerate(self._unread):
                if wanted(message):
                    return self._unread.pop(index)
                assert not (gives_up and message.get("event") == "terminated"), self.transcript()
            self._receive()

    def transcript(self):
        return "\n".join(json.dumps(message)[:400] for message in self.received[-25:])

    def _receive(self):
        deadline = time.monotonic() + PATIENCE
        while True:
            header, found, rest = self._buffer.partition(b"\r\n\r\n")
            if found and len(rest) >= (size := int(header.removeprefix(b"Content-Length: "))):
                break
            ready = select.select([self.reader], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"the adapter is silent after:\n{self.transcript()}"
            data = os.read(self.reader.fileno(), 1 << 20)
            assert data, f"the adapter hung up after:\n{self.transcript()}"
            self._buffer += data
        message, self._buffer = json.loads(rest[:size]), rest[size:]
        dap_schema.check(message)
        assert message["seq"] == len(self.received) + 1
        self.received.append(message)
        self._unread.append(message)


class Editor(Connection):
    """What an editor does with a connection, on a harness Program."""

    def __init__(self, reader, writer, program):
        super().__init__(reader, writer)
        self.program = program
        self.thread = None
        self.stop = None

    def initialize(self, **abilities):
        self.capabilities = self.request("initialize", adapterID="sonde", **abilities)
        return self

    def configure(self, request="launch", **attributes):
        """Up to where the editor sends its breakpoints."""
        if not self.received:
            self.initialize(**LIKE_VS_CODE)
        if request == "launch" and not {"module", "code", "pythonLaunchName"} & set(attributes):
            attributes.setdefault("program", "main.py")
        self.launching = self.send(request, **attributes)
        first = self.take(
            lambda m: m.get("event") == "initialized" or m.get("request_seq") == self.launching
        )
        assert first["type"] == "event", first["message"]
        return self

    def go(self):
        self.request("configurationDone")
        response = self.response(self.launching)
        assert response["success"], response["message"]
        self.pid = self.event("process")["systemProcessId"]
        return self

    def launch(self, *marks, **attributes):
        """Starts the program with breakpoints on marked lines, and waits for the first."""
        self.configure(**attributes)
        for path in dict.fromkeys(self.program.path(mark) for mark in marks):
            self.break_at(*(mark for mark in marks if self.program.path(mark) == path))
        self.go()
        if marks:
            self.stopped("breakpoint")
        return self

    def break_at(self, *marks, **terms):
        wishes = [{"line": self.program.line(mark), **terms} for mark in marks]
        source = {"path": self.program.path(marks[0])}
        return self.request("setBreakpoints", source=source, breakpoints=wishes)["breakpoints"]

    def clear(self, mark):
        self.request("setBreakpoints", source={"path": self.program.path(mark)}, breakpoints=[])

    def stopped(self, reason, mark=None):
        self.stop = self.event("stopped")
        self.thread = self.stop["threadId"]
        assert self.stop["reason"] == reason, self.transcript()
        if mark:
            assert self.place(self.stack()[0]) == (self.program.path(mark), self.program.line(mark))
        return self.stop

    @staticmethod
    def place(frame):
        return frame.get("source", {}).get("path"), frame["line"]

    def step(self, command, mark=None, **arguments):
        self.request(command, threadId=self.thread, **arguments)
        self.stopped("step", mark)

    def resume(self, reason=None, mark=None):
        self.request("continue", threadId=self.thread)
        return reason and self.stopped(reason, mark)

    def exit_code(self):
        code = self.event("exited")["exitCode"]
        self.event("terminated")
        return code

    def stack(self, thread=None, **arguments):
        return self.request("stackTrace", threadId=thread or self.thread, **arguments)[
            "stackFrames"
        ]

    def frame_id(self, level=0):
        return self.stack()[level]["id"]

    def scopes(self, level=0):
        scopes = self.request("scopes", frameId=self.frame_id(level))["scopes"]
        return {scope["name"]: scope for scope in scopes}

    def children(self, parent, **arguments):
        reference = parent["variablesReference"]
        found = self.request("variables", variablesReference=reference, **arguments)["variables"]
        return {variable["name"]: variable for variable in found}

    def locals(self, level=0):
        return self.children(self.scopes(level)["Locals"])

    def evaluate(self, expression, context="watch", level=0):
        frame = self.frame_id(level)
        return self.request("evaluate", expression=expression, frameId=frame, context=context)

    def value(self, expression, level=0):
        return self.evaluate(expression, level=level)["result"]

    def console(self, line):
        return self.evaluate(line, "repl")["result"]
