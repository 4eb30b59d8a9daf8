"""A session of its own for each process."""

import pytest
from harness import Program, library
from harness.launcher import ends

FAMILY = Program(
    {
        "main.py": """
            import os, subprocess, sys

            ranks = [
                subprocess.Popen([sys.executable, "rank.py"], env={**os.environ, "PMI_RANK": rank})
                for rank in "01"
            ]
            print([rank.wait() for rank in ranks])  # @wait
            pass  # @waited
        """,
        "rank.py": """
            import ctypes, os

            rank = int(os.environ["PMI_RANK"])
            code = ctypes.CDLL("./libadd.so").add(rank, 5)  # @call
            os._exit(code)  # @exit
        """,
        "add.c": """
            int add(int a, int b) {
              return a + b;  // @sum
            }
        """,
    },
    library("add.c"),
)


def root_of(editor):
    root = editor(FAMILY).initialize(supportsStartDebuggingRequest=True).configure()
    root.break_at("@call")
    return root.go()


def invitation(root):
    return root.take(lambda message: message.get("command") == "startDebugging", gives_up=True)


def accept(editor, root, request):
    """As an editor does: another adapter, which is told of the same breakpoints."""
    child = editor(FAMILY).initialize()
    child.request(request["arguments"]["request"], **request["arguments"]["configuration"])
    child.event("initialized")
    assert child.break_at("@call")[0]["verified"]
    child.request("configurationDone")
    root.reply(request)
    child.stopped("breakpoint", "@call")
    return child


def family(editor):
    root = root_of(editor)
    requests = [invitation(root), invitation(root)]
    named = {each["arguments"]["configuration"]["name"]: each for each in requests}
    return root, *(accept(editor, root, named[f"rank {rank}"]) for rank in (0, 1))


def thread_ids(vs):
    return [thread["id"] for thread in vs.request("threads")["threads"]]


def test_each_process_stops_and_steps_in_its_own_session(editor):
    root, first, second = family(editor)
    assert [thread_ids(vs) for vs in (root, first, second)] == [
        [root.pid],
        [first.thread],
        [second.thread],
    ]
    assert [vs.request("evaluate", expression="rank")["result"] for vs in (first, second)] == [
        "0",
        "1",
    ]
    second.step("stepIn", "@sum")
    assert (second.value("a"), first.console("p rank")) == ("1", "rank = 0")
    assert "running" in root.refusal("evaluate", expression="rank")
    first.resume()
    first.event("terminated")
    first.request("disconnect")
    assert second.value("a + b") == "6"
    second.resume()
    assert root.exit_code() == 0
    assert root.output() == "[5, 6]\n" and not root.events("stopped")


def test_a_command_for_all_reaches_every_session(editor):
    root, *ranks = family(editor)
    ranks[0].console("all next")
    for vs in ranks:
        assert vs.event("continued")["allThreadsContinued"]
        vs.stopped("step", "@exit")
    ranks[1].console("all continue")
    assert root.exit_code() == 0


@pytest.mark.parametrize("button", ["terminate", "disconnect"])
def test_stop_in_a_child_ends_the_program(editor, button):
    root, first, second = family(editor)
    first.request(button)
    root.event("terminated")
    second.event("terminated")
    assert ends(root.pid) and ends(second.thread)


def test_a_process_whose_session_fails_is_shown_in_the_root(editor):
    root = root_of(editor)
    refused, accepted = invitation(root), invitation(root)
    child = accept(editor, root, accepted)
    root.reply(refused, False, message="no")
    assert root.stopped("breakpoint", "@call")["threadId"] != child.thread
    root.resume()
    child.writer.close()
    assert root.stopped("breakpoint", "@call")["threadId"] == child.thread
    root.resume()
    assert root.exit_code() == 0


def test_a_session_that_opens_too_late_just_ends(editor):
    root = root_of(editor)
    request = invitation(root)["arguments"]
    root.request("terminate")
    root.event("terminated")
    for _ in ("while the root's adapter lives", "after it"):
        late = editor(FAMILY).initialize()
        late.request(request["request"], **request["configuration"])
        late.event("terminated")
        late.request("disconnect")
        root.writer.close()
        root.adapter.wait()
