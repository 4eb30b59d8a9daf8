"""`sonde mcp`, through the protocol's official client, and through a bare pipe."""

import json
import shutil
import signal
from subprocess import PIPE

import pytest
from dap_programs import CRASHES, SPINNER
from dap_schema import NODE_MODULES
from harness import ROOT, SONDE, Program, library
from harness.debugger import PATIENCE


def play(sonde, scenario, folder, **setting):
    setting |= {"scenario": scenario, "sonde": SONDE, "folder": folder, "patience": PATIENCE}
    words = [ROOT / "tests/editors/clients/mcp_scenarios.cjs", json.dumps(setting, default=str)]
    done = sonde.alone(None, "node", *words, env={"NODE_PATH": NODE_MODULES})
    assert done.returncode == 0, done.stderr


def test_the_tools_alone_find_the_tutorials_bugs(sonde):
    play(sonde, "tutorial", shutil.copytree(ROOT / "tutorial", sonde.scratch / "tutorial"))


def test_check_finds_a_write_past_the_end(sonde):
    source = """
        __global__ void fill(int* out) {
          out[threadIdx.x] = 1;  // @store
        }

        extern "C" void run() {
          int* out = nullptr;
          cudaMalloc(&out, 4 * sizeof(int));
          fill<<<1, 5>>>(out);
        }
    """
    files = {"main.py": "import ctypes; ctypes.CDLL('./libfill.so').run()", "fill.cu": source}
    program = Program(files, library("fill.cu"))
    play(sonde, "check", program.build(), store=program.expand("@store"))


def test_a_failing_test_stops_at_its_assertion(sonde):
    source = """
        def test_it():
            got = 2 + 2
            assert got == 5  # @failure
    """
    program = Program({"test_it.py": source})
    play(sonde, "failingTest", program.build(), failure=program.expand("@failure"))


def test_a_core(sonde):
    path = sonde.scratch / "core"
    assert sonde.batch(CRASHES, "--save-core", path, "main.py").status == 139
    play(sonde, "core", CRASHES.build(), path=path, store=CRASHES.expand("@store"))


def test_answers_are_bounded_and_a_plot_is_an_image(sonde):
    source = """
        import array, math, os

        def descend(depth, numbers, grid):
            if depth:
                descend(depth - 1, numbers, grid)
            return depth  # @deepest

        os.write(1, b"\\xff" * 2_000_000)
        print('{"jsonrpc": "2.0", "id": 1, "result": {}}')
        print(input())
        cells = memoryview(array.array("f", [0, 1, 2, 3, 4, math.nan])).cast("B")
        descend(120, list(range(1000)), cells.cast("f", [2, 3]))
    """
    program = Program({"main.py": source})
    play(sonde, "bounds", program.build(), deepest=program.expand("@deepest"))


def test_mistakes_and_time_limits(sonde):
    play(sonde, "mistakes", SPINNER.build(), spin=SPINNER.expand("@spin"))


class Server:
    def __init__(self, process):
        self.process = process

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def begin(self, name, **arguments):
        params = {"name": name, "arguments": arguments}
        request = {"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": params}
        self.send(json.dumps(request).encode())

    def call(self, name, **arguments):
        self.begin(name, **arguments)
        result = self.read()["result"]
        assert "isError" not in result, result
        return result["structuredContent"]

    def leave(self, way):
        if way == "hang up":
            self.process.stdin.close()
        else:
            self.process.send_signal(signal.Signals[way])
        assert self.process.wait(PATIENCE) == 0


@pytest.fixture
def server(sonde):
    with sonde.spawn(SPINNER, SONDE, "mcp", stdin=PIPE, stdout=PIPE) as process:
        yield Server(process)
        process.kill()


@pytest.mark.parametrize("way", ["hang up", "SIGTERM"])
@pytest.mark.parametrize("busy", [{}, {"action": "wait"}], ids=["stopped", "waiting"])
def test_a_launched_program_ends_with_the_client(sonde, server, way, busy):
    server.call("launch", command=["main.py"], timeout=0.2, leave_running=bool(busy))
    if busy:
        server.begin("run", **busy, timeout=3600)
    server.leave(way)
    # The fixture gives Sonde's own helpers a moment to follow.
    assert [words for words in sonde.processes().values() if b"main.py" in words[-1:]] == []


def test_end_does_not_wait_for_an_evaluation_that_cannot_be_interrupted(server):
    server.call("launch", command=["main.py"], breakpoints=[SPINNER.expand("@spin")])
    server.begin("evaluate", expression="sum(range(10**13))", timeout=0.1)
    assert "time limit" in server.read()["result"]["content"][0]["text"]
    assert server.call("end")["state"] in ("ended", "idle")


@pytest.mark.parametrize("way", ["hang up", "SIGTERM"])
def test_an_attached_program_runs_on(sonde, server, way):
    with sonde.spawn(SPINNER, sonde.python, "main.py", stdout=PIPE) as spinner:
        try:
            assert spinner.stdout.readline() == b"ready\n"
            (dump,) = server.call("dump", pid=spinner.pid)["processes"]
            assert dump["threads"][0]["frames"][-1]["function"] == "<module>"
            server.call("attach", pid=spinner.pid, breakpoints=[SPINNER.expand("@spin")])
            assert server.call("run", timeout=PATIENCE)["stop"]["reason"] == "breakpoint"
            server.call("evaluate", expression="go = False")
            server.leave(way)
            assert spinner.wait(PATIENCE) == 0
        finally:
            spinner.kill()


def test_a_malformed_line_is_refused_and_the_next_is_read(server):
    for line, code in [
        (b"{", -32700),
        (b"[" * 100_000 + b"]" * 100_000, -32700),
        (b"[]", -32600),
        (b'"' + b"x" * (5 << 20) + b'"', -32600),
        (b'{"id": 1, "method": 2}', -32600),
        (b'{"id": 1, "method": "resources/list"}', -32601),
    ]:
        server.send(line)
        assert server.read()["error"]["code"] == code
    server.send(b'{"jsonrpc": "2.0", "id": 2, "method": "ping"}\r')
    assert server.read() == {"jsonrpc": "2.0", "id": 2, "result": {}}


def test_the_manual_names_every_tool(server):
    server.send(b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}')
    manual = (ROOT / "docs/assistants.md").read_text()
    names = [tool["name"] for tool in server.read()["result"]["tools"]]
    assert len(names) > 10 and [name for name in names if f"`{name}`" not in manual] == []
