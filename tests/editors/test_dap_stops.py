"""Stacks, steps, sources and machine code."""

import base64
import os

import pytest
from dap_programs import LAYERS, SPINNER
from harness import Program


def test_one_stack_after_stepping_through_three_layers(editor, python):
    vs = editor(LAYERS).launch("@call", python=python)
    vs.step("stepIn", "@enter")
    vs.break_at("@launch")
    vs.resume("breakpoint", "@launch")
    vs.step("stepIn", "@host")
    vs.step("next")
    vs.step("next", "@chevrons")
    vs.step("stepIn", "@kernel")
    assert [(frame["name"], frame["source"]["name"]) for frame in vs.stack()] == [
        ("fill", "fill.cu"),
        ("launch", "fill.cu"),
        ("forward", "ops.cpp"),
        ("main", "main.py"),
        ("<module>", "main.py"),
    ]
    assert len(vs.stack(format={"includeAll": True})) > 5


def test_stacks_come_in_pages(editor):
    vs = editor(LAYERS).launch("@launch")
    whole = vs.stack()
    page = vs.request("stackTrace", threadId=vs.thread, startFrame=1, levels=1)
    assert page == {"stackFrames": whole[1:2], "totalFrames": 3}
    assert vs.stack(startFrame=7) == []


def test_step_out_shows_what_was_returned(editor):
    vs = editor(LAYERS).launch("@combine")
    vs.step("stepOut", "@nested")
    assert vs.locals()["(returned)"]["value"] == "6"


@pytest.mark.parametrize(
    ("target", "mark", "argument"),
    [(0, "@double", "n == 1"), (1, "@double", "n == 2"), (2, "@combine", "b == 4")],
)
def test_step_in_targets(editor, target, mark, argument):
    vs = editor(LAYERS).launch("@nested")
    targets = vs.request("stepInTargets", frameId=vs.frame_id())["targets"]
    assert [(t["label"], t["column"]) for t in targets] == [
        ("double", 17),
        ("double", 28),
        ("combine", 9),
    ]
    vs.step("stepIn", mark, targetId=targets[target]["id"])
    assert vs.value(argument) == "True"
    assert len(vs.events("stopped")) == 2


def test_jump_to_a_line(editor):
    vs = editor(LAYERS).launch("@call")
    source = {"path": LAYERS.path("@nested")}
    (target,) = vs.request("gotoTargets", source=source, line=LAYERS.line("@nested"))["targets"]
    vs.request("goto", threadId=vs.thread, targetId=target["id"])
    vs.stopped("goto", "@nested")
    vs.step("next")
    assert vs.value("n") == "6"
    assert vs.refusal("goto", threadId=vs.thread, targetId=LAYERS.line("@double"))
    assert "own lines" in vs.refusal("gotoTargets", source={"path": LAYERS.path("@count")}, line=1)
    vs.console(f"jump {LAYERS.line('@first')}")
    vs.stopped("goto", "@first")


def test_a_target_is_reached_past_a_callable_of_another_name(editor):
    text = """
        class Model:
            def __call__(self, x):
                return x + 1

        def loss(y):
            return y * y  # @loss

        model = Model()
        loss(model(2))  # @both
    """
    vs = editor(Program({"main.py": text})).launch("@both")
    targets = vs.request("stepInTargets", frameId=vs.frame_id())["targets"]
    vs.step("stepIn", "@loss", targetId=targets[1]["id"])
    assert vs.value("y") == "3"


def test_pause_is_answered_during_an_evaluation_that_cannot_be_interrupted(editor, tmp_path):
    text = """
        import signal

        def stubborn(gate):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            print("inside", flush=True)
            return open(gate).read()

        pass  # @here
    """
    os.mkfifo(gate := tmp_path / "gate")
    vs = editor(Program({"main.py": text})).launch("@here")
    evaluation = vs.send("evaluate", expression=f"stubborn({str(gate)!r})")
    vs.until(lambda: "inside" in vs.output())
    vs.request("pause", threadId=vs.thread)
    vs.until(lambda: "can't be interrupted" in vs.output("console"))
    gate.write_text("open")
    vs.response(evaluation)
    assert vs.value("6 * 7") == "42"
    assert [message.get("command") for message in vs.received].count("pause") == 1


def test_instruction_steps_follow_the_disassembly(editor):
    vs = editor(LAYERS).launch("@count")
    here = vs.stack()[0]["instructionPointerReference"]
    code = vs.request(
        "disassemble", memoryReference=here, instructionOffset=-200, instructionCount=400
    )["instructions"]
    addresses = [int(instruction["address"], 16) for instruction in code]
    assert len(code) == 400 and addresses == sorted(set(addresses))
    assert (addresses[200], code[200]["line"]) == (int(here, 16), LAYERS.line("@count"))
    assert LAYERS.path("@count") in [
        item["location"].get("path") for item in code if "location" in item
    ]
    for command, address in [("stepIn", addresses[201]), ("next", addresses[202])]:
        vs.step(command, granularity="instruction")
        assert int(vs.stack()[0]["instructionPointerReference"], 16) == address
    nowhere = vs.request(
        "disassemble", memoryReference="0x100", instructionOffset=-2, instructionCount=5
    )["instructions"]
    assert [item["presentationHint"] for item in nowhere] == ["invalid"] * 5


def test_memory_is_read_and_written(editor):
    vs = editor(LAYERS).launch("@count")
    text = vs.locals()["pointer"]["memoryReference"]
    read = vs.request("readMemory", memoryReference=text, offset=1, count=4)
    assert base64.b64decode(read["data"]) == b"onde"
    assert vs.request("writeMemory", memoryReference=text, data="Uw==") == {"bytesWritten": 1}
    assert vs.request("readMemory", memoryReference="0x10", count=8)["unreadableBytes"] == 8
    assert vs.refusal("writeMemory", memoryReference="0x10", data="Uw==")
    vs.resume()
    vs.exit_code()
    assert vs.output() == "total 17 3\n"


def test_pause(editor):
    vs = editor(SPINNER).launch()
    vs.until(lambda: "ready" in vs.output())
    (thread,) = vs.request("threads")["threads"]
    assert "running" in vs.refusal("stackTrace", threadId=thread["id"])
    vs.request("pause", threadId=thread["id"])
    assert vs.stopped("pause")["allThreadsStopped"]
    assert vs.stack()[-1]["source"]["name"] == "main.py"


THREADS = Program(
    {
        "main.py": """
            import os, threading

            def work():
                return 1  # @work

            def in_child():
                os._exit(0)  # @child

            worker = threading.Thread(target=work, name="loader")
            worker.start(); worker.join()  # @join
            if os.fork() == 0:
                in_child()
            os.wait()
        """
    }
)


def test_threads_and_child_processes(editor):
    vs = editor(THREADS).launch("@work", "@child")
    assert vs.request("threads")["threads"] == [
        {"id": vs.pid, "name": f"MainThread [{vs.pid}]"},
        {"id": vs.thread, "name": f"loader [{vs.thread}]"},
    ]
    assert vs.place(vs.stack(vs.pid)[-1]) == (THREADS.path("@join"), THREADS.line("@join"))
    stop = vs.resume("breakpoint", "@child")
    assert not stop["allThreadsStopped"]
    names = {thread["id"]: thread["name"] for thread in vs.request("threads")["threads"]}
    assert names[vs.thread].endswith(f"in process {vs.thread}") and vs.pid in names
    vs.resume()
    assert vs.exit_code() == 0


def test_modules_and_loaded_sources(editor):
    vs = editor(LAYERS).launch(stopOnEntry=True)
    vs.stopped("entry")
    before = vs.request("modules", startModule=0)
    assert "libops.so" not in [module["name"] for module in before["modules"]]
    assert vs.request("modules", startModule=1, moduleCount=1)["modules"] == before["modules"][1:2]
    vs.request("loadedSources")
    vs.break_at("@count")
    vs.resume("breakpoint")
    assert vs.stack()[0]["moduleId"] in [event["module"]["id"] for event in vs.events("module")]
    assert "ops.cpp" in [event["source"]["name"] for event in vs.events("loadedSource")]
    assert "ops.cpp" in [source["name"] for source in vs.request("loadedSources")["sources"]]


GENERATED = Program(
    {
        "main.py": """
            import linecache

            def here():
                return 1  # @here

            text = "# d\\xe9j\\xe0 " + "long " * 200 + "\\nhere()\\n"
            linecache.cache["<cell>"] = (len(text), None, text.splitlines(True), "<cell>")
            exec(compile(text, "<cell>", "exec"))
            exec(compile("here()", "<lost>", "exec"))
        """
    }
)


def test_sources_with_no_file(editor):
    vs = editor(GENERATED).launch("@here")
    source = vs.stack()[1]["source"]
    assert source["name"] == "<cell>" and "path" not in source
    content = vs.request("source", sourceReference=source["sourceReference"])["content"]
    assert content == "# déjà " + "long " * 200 + "\nhere()\n"
    vs.resume("breakpoint")
    lost = vs.stack()[1]["source"]["sourceReference"]
    assert "did not keep" in vs.refusal("source", sourceReference=lost)


def test_the_source_of_code_given_in_the_entry(editor):
    vs = editor(SPINNER).launch(code="x = 1\nprint(x)", stopOnEntry=True)
    vs.stopped("entry")
    reference = vs.stack()[0]["source"]["sourceReference"]
    assert vs.request("source", sourceReference=reference)["content"] == "x = 1\nprint(x)"
