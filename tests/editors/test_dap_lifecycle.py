"""Launches, restarts, ends, and the program's terminal."""

import os
import pty
import select
import signal

import pytest
from awkward import SERVERS, named
from dap_programs import LAYERS, SPINNER
from harness import Program
from harness.debugger import PATIENCE
from harness.launcher import ends
from troubled import eventually


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"program": "missing.py"}, "missing.py does not exist"),
        ({"program": "main.py", "python": "/no/python"}, "/no/python was not found"),
        ({"program": "main.py", "cwd": "/no/folder"}, "/no/folder does not exist"),
        ({"program": "main.py", "args": 3}, '"args" must be'),
        ({"program": "main.py", "device": "tpu"}, "no device called 'tpu'"),
        ({"program": "main.py", "envFile": "missing.env"}, "missing.env"),
        ({"stopOnEntry": True}, '"program"'),
    ],
)
def test_a_launch_that_fails_says_why(editor, attributes, cause):
    vs = editor(SPINNER).initialize()
    launch = vs.send("launch", **attributes)
    vs.send("configurationDone")
    response = vs.response(launch)
    assert not response["success"] and cause in response["message"]


def test_output_and_exit_status(editor):
    code = "import os; os.write(1, b'd\\xc3'); os.write(1, b'\\xa9\\xff'); input('?')"
    vs = editor(SPINNER).configure(code=code)
    assert vs.request("setExceptionBreakpoints", filters=[]) == {"breakpoints": []}
    assert vs.go().exit_code() == 1
    assert vs.output() == "dé\ufffd?"
    assert "EOFError" in vs.output("stderr")
    assert "status 1" in vs.output("console")


def test_run_without_debugging(editor):
    vs = editor(LAYERS).configure(noDebug=True, stopOnEntry=True)
    assert not vs.break_at("@call")[0]["verified"]
    assert vs.go().exit_code() == 0
    assert vs.output() == "total 16 3\n"


def test_restart_keeps_the_breakpoints(editor):
    vs = editor(LAYERS).launch("@call")
    first, hit, frame = vs.pid, vs.stop["hitBreakpointIds"], vs.frame_id()
    vs.console("break forward")
    vs.request("restart", arguments={"program": "main.py", "args": ["again"]})
    assert vs.stopped("breakpoint", "@call")["hitBreakpointIds"] == hit
    assert vs.thread != first and ends(first)
    assert vs.refusal("scopes", frameId=frame)
    assert vs.value("__import__('sys').argv[1]") == "'again'"
    vs.resume("breakpoint", "@enter")
    assert not vs.events("terminated")


@pytest.mark.parametrize("marks", [(), ("@spin",)], ids=["running", "stopped"])
@pytest.mark.parametrize("way", ["terminate", "disconnect", "hang up", "SIGTERM", "SIGKILL"])
def test_a_launched_program_ends_with_the_editor(editor, way, marks):
    vs = editor(SPINNER).launch(*marks)
    vs.until(lambda: "ready" in vs.output())
    if way == "hang up":
        vs.writer.close()
    elif way.startswith("SIG"):
        vs.adapter.send_signal(signal.Signals[way])
        vs.adapter.wait(PATIENCE)
    else:
        vs.request(way)
        vs.event("terminated")
    assert ends(vs.pid)


def test_restart_and_stop_end_every_descendant(sonde, editor):
    vs = editor(SERVERS).launch("@started")
    for request in ("restart", "terminate"):
        servers = eventually(lambda: len(found := named(sonde, "sleep")) == 2 and found)
        vs.request(request)
        assert all(map(ends, servers))
        if request == "restart":
            vs.stopped("breakpoint", "@started")


def test_disconnect_can_leave_a_launched_program_running(editor):
    vs = editor(SPINNER).launch("@spin")
    vs.console("go = False")
    vs.request("disconnect", terminateDebuggee=False)
    assert vs.exit_code() == 0
    assert vs.output() == "ready\ndone\n"


ASKS = Program(
    {
        "main.py": """
            import os, sys, time

            is_foreground = os.tcgetpgrp(os.open("/dev/tty", os.O_RDWR)) == os.getpgrp()
            name = input(f"{os.environ['T_SHELL']} {sys.stdout.isatty() and is_foreground}? ")
            try:
                print("hello", name)  # @greet
                while True:
                    time.sleep(0.01)
            except KeyboardInterrupt:
                sys.exit(7)
        """
    }
)


class EditorsTerminal:
    def __init__(self, sonde, vs):
        vs.initialize(supportsRunInTerminalRequest=True).configure().break_at("@greet")
        vs.request("configurationDone")
        request = vs.take(lambda message: message["type"] == "request")
        self.master, slave = pty.openpty()
        self.helper = sonde.spawn(
            ASKS,
            *("setsid", "--ctty", "--wait", *request["arguments"]["args"]),
            env={"T_SHELL": "activated"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
        )
        os.close(slave)
        vs.reply(request)
        assert vs.response(vs.launching)["success"]

    def expect(self, text):
        seen = b""
        while text not in seen:
            assert select.select([self.master], [], [], PATIENCE)[0], seen
            seen += os.read(self.master, 1)


def test_the_program_runs_in_the_editors_terminal(sonde, editor):
    vs = editor(ASKS)
    terminal = EditorsTerminal(sonde, vs)
    for name in ("first", "second"):
        terminal.expect(b"activated True? ")
        os.write(terminal.master, name.encode() + b"\n")
        vs.stopped("breakpoint", "@greet")
        assert vs.value("name") == repr(name)
        if name == "first":
            vs.request("restart")
    vs.resume()
    terminal.expect(b"hello second")
    os.write(terminal.master, b"\x03")
    assert vs.exit_code() == 7
    assert terminal.helper.wait(PATIENCE) == 7
    assert [message["type"] for message in vs.received].count("request") == 1
    os.close(terminal.master)


def test_closing_the_terminal_ends_the_program(sonde, editor):
    vs = editor(ASKS)
    terminal = EditorsTerminal(sonde, vs)
    terminal.expect(b"? ")
    os.write(terminal.master, b"you\n")
    vs.stopped("breakpoint")
    os.close(terminal.master)
    assert vs.exit_code() == 128 + signal.SIGHUP
    terminal.helper.wait(PATIENCE)


def test_a_terminal_that_does_not_open_fails_the_launch(editor):
    vs = editor(ASKS).initialize(supportsRunInTerminalRequest=True).configure()
    vs.request("configurationDone")
    vs.reply(vs.take(lambda message: message["type"] == "request"), False, message="no shell")
    message = vs.response(vs.launching)["message"]
    assert "no shell" in message and "internalConsole" in message
