"""Whatever the editor sends, it gets an error, and the session lives."""

import random

import dap_schema
from dap_client import frame_bytes
from dap_programs import LAYERS, SPINNER

MALFORMED = [
    (frame_bytes(b"{not json"), "not a JSON object"),
    (frame_bytes(b""), "not a JSON object"),
    (frame_bytes(b"[1]"), "not a JSON object"),
    (frame_bytes(b'{"command": "\xff"}'), "not a JSON object"),
    (frame_bytes(b"[" * 100000), "nests too deeply"),
    (frame_bytes({"type": "request", "command": "threads"}), '"seq"'),
    (frame_bytes({"seq": 0, "type": "request"}), '"command"'),
    (frame_bytes({"seq": 0, "type": "wish", "command": "threads"}), '"type"'),
    (frame_bytes({"seq": 0, "type": "request", "command": "next", "arguments": 1}), "arguments"),
    (b"Content-Length: many\r\n\r\n{}", "malformed"),
    (b"Content-Length: -1\r\n\r\n", "malformed"),
    (b"Content-Type: text\r\n\r\n{}", "no Content-Length"),
    (b"Content-Length: 99999999999\r\n\r\n{}", "over the limit"),
    (frame_bytes(b'"' + b"x" * (17 << 20) + b'"'), "over the limit"),
    (b"stray", "stray text"),
]


def test_malformed_and_oversized_messages(editor):
    vs = editor(SPINNER).launch("@spin")
    for data, cause in MALFORMED:
        vs.write(data)
        assert vs.value("go") == "True"
        assert cause in vs.response(0)["message"]
    assert sum(message.get("success") is False for message in vs.received) == len(MALFORMED)


def test_requests_out_of_order(editor):
    vs = editor(SPINNER)
    assert "`initialize` comes first" in vs.refusal("launch", program="main.py")
    vs.initialize()
    assert "done" in vs.refusal("initialize", adapterID="sonde")
    assert "`launch` or `attach` comes first" in vs.refusal("configurationDone")
    assert "no request `dance`" in vs.refusal("dance", checked=False)
    vs.configure()
    assert "not started" in vs.refusal("next", threadId=1)
    assert "not started" in vs.refusal("restart")
    vs.break_at("@spin")
    vs.go().stopped("breakpoint")
    assert "already" in vs.refusal("launch", program="main.py")
    assert "already" in vs.refusal("configurationDone")
    vs.console("go = False")
    vs.resume()
    assert vs.exit_code() == 0
    assert "has ended" in vs.refusal("continue", threadId=vs.thread)
    assert vs.request("threads") == {"threads": []}


def test_stale_ids(editor):
    vs = editor(LAYERS).launch("@loop")
    frame, numbers = vs.frame_id(), vs.locals()["numbers"]["variablesReference"]
    vs.resume("breakpoint")
    vs.locals()
    assert "no frame" in vs.refusal("scopes", frameId=frame)
    assert "no frame" in vs.refusal("evaluate", expression="i", frameId=frame)
    assert "no variable" in vs.refusal("variables", variablesReference=numbers)
    assert "no thread" in vs.refusal("stackTrace", threadId=-5)
    assert "no source" in vs.refusal("source", sourceReference=99)
    assert vs.value("i") == "1"


def test_every_request_survives_wrong_arguments(editor):
    vs = editor(LAYERS).launch("@launch")
    chance = random.Random(1)
    definitions = dap_schema.definitions()
    junk = [
        None,
        True,
        -1,
        0,
        1,
        2**31 - 1,
        -(2**31),
        2**63,
        0.5,
        "",
        "é",
        "0x1",
        [],
        [{}],
        [1],
        {},
    ]
    junk += [vs.frame_id(), vs.scopes()["Locals"]["variablesReference"]]
    would_end_the_stop = {"Disconnect", "Terminate", "Restart", "SetBreakpoints"}
    for name, definition in definitions.items():
        topic = name.removeprefix("DebugProtocol.").removesuffix("Arguments")
        if not name.endswith("Arguments") or topic in would_end_the_stop:
            continue
        for _ in range(15):
            arguments = {key: chance.choice(junk) for key in definition.get("properties", {})}
            request = {"type": "request", "command": topic[0].lower() + topic[1:]}
            response = vs.response(vs.post({**request, "arguments": arguments}, checked=False))
            assert "Sonde failed" not in response.get("message", ""), (request, arguments)
    assert vs.value("pair.left") == "16"
