import json

import pytest
from dap_programs import CRASHES


@pytest.fixture
def core(sonde, tmp_path):
    path = tmp_path / "dé bug.core"
    assert sonde.batch(CRASHES, "--save-core", path, "main.py").status == 139
    yield path
    path.unlink()


def test_a_core_opens_from_a_cppdbg_entry(sonde, editor, core):
    entry = {"program": "/usr/bin/python3", "MIMode": "gdb", "coreDumpPath": str(core)}
    vs = editor(CRASHES).configure(**entry)
    assert "a core" in vs.break_at("@store")[0]["message"]
    for _ in ("opened", "restarted"):
        if vs.stop:
            vs.request("restart")
        else:
            vs.go()
        vs.stopped("exception", "@store")
        assert "null pointer" in vs.request("exceptionInfo", threadId=vs.thread)["description"]
        assert (vs.value("half"), vs.locals(1)["sizes"]["value"]) == ("21", "[42]")
    assert "not run" in vs.refusal("next", threadId=vs.thread)
    assert vs.console("bt").count("store") >= 1
    vs.request("disconnect")

    file = core.with_name("launch.json")
    file.write_text(json.dumps({"configurations": [{"name": "Core", "type": "cppdbg", **entry}]}))
    assert sonde.batch(CRASHES, "--config", file, "-x", "print half").values == ["21"]


def test_what_is_no_core_says_so(editor):
    vs = editor(CRASHES).initialize()
    assert "not a core" in vs.refusal("launch", coreDumpPath="main.py")
    assert "missing" in vs.refusal("launch", coreDumpPath="missing")
