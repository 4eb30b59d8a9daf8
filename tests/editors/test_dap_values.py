"""Variables, expressions and the debug console."""

from dap_programs import LAYERS, SPINNER
from harness.debugger import PATIENCE


def test_each_layer_has_its_scopes(editor):
    vs = editor(LAYERS).launch("@store")
    assert list(vs.scopes(0)) == ["Locals", "Kernel", "Registers"]
    assert list(vs.scopes(2)) == ["Locals", "Registers"]
    assert list(vs.scopes(3)) == ["Locals", "Globals"]
    assert "threadIdx" in vs.children(vs.scopes(0)["Kernel"])
    assert "rip" in vs.children(vs.scopes(2)["Registers"])
    assert vs.children(vs.scopes(3)["Globals"])["SCALE"]["value"] == "3"
    left = vs.children(vs.locals(2)["pair"])["left"]
    assert (left["value"], left["type"]) == ("16", "int")
    assert vs.value(left["evaluateName"], level=2) == "16"
    assert vs.children(vs.locals(3)["point"])["along"]["value"] == "2"


def test_a_long_list_comes_in_pages(editor):
    vs = editor(LAYERS).launch("@call")
    numbers = vs.locals()["numbers"]
    assert numbers["indexedVariables"] == 2500
    page = vs.children(numbers, filter="indexed", start=2498, count=100)
    assert [item["value"] for item in page.values()] == ["2498", "2499"]
    assert vs.children(numbers, filter="named") == {}


def test_an_editor_that_cannot_page_gets_the_rest_on_request(editor):
    vs = editor(LAYERS).initialize().launch("@call")
    parent, values = vs.locals()["numbers"], []
    while parent:
        page = vs.children(parent)
        parent = page.pop("(more)", None)
        assert len(page) <= 1000
        values += [int(item["value"]) for item in page.values()]
    assert values == list(range(2500))


def assign(vs, parent, name, value):
    assert name in vs.children(parent)
    reference = parent["variablesReference"]
    return vs.request("setVariable", variablesReference=reference, name=name, value=value)["value"]


def test_assignments_reach_the_program(editor, python):
    vs = editor(LAYERS).launch("@call", "@launch", python=python)
    assert assign(vs, vs.scopes()["Locals"], "n", "n + 4") == "20"
    assert assign(vs, vs.scopes()["Globals"], "SCALE", "9") == "9"
    assert assign(vs, vs.locals()["point"], "along", "'far'") == "'far'"
    vs.resume("breakpoint")
    assert assign(vs, vs.locals()["pair"], "left", "n + 1") == "21"
    changed = vs.request(
        "setExpression", expression="pair.left", value="pair.left * 2", frameId=vs.frame_id()
    )
    assert changed["value"] == "42"
    vs.resume()
    vs.exit_code()
    assert vs.output() == "total 42 9\n"


def test_a_hover_runs_no_code(editor):
    vs = editor(LAYERS).launch("@call")
    assert vs.evaluate("point.along", "hover")["result"] == "2"
    assert vs.refusal(
        "evaluate", expression="numbers.pop()", frameId=vs.frame_id(), context="hover"
    )
    assert vs.value("len(numbers)") == "2500"
    assert "NameError" in vs.refusal("evaluate", expression="missing", frameId=vs.frame_id())


def test_the_console_tells_expressions_from_commands(editor):
    vs = editor(LAYERS).launch("@call")
    assert vs.console("n") == "16"
    assert vs.console("n + 1") == "17"
    assert vs.console("n if n else 0") == "16"
    assert vs.console("list(range(2))") == "[0, 1]"
    assert vs.console("step = 5") == ""
    assert vs.console("step") == "5"
    assert "16" in vs.console("p n")
    assert "<module>" in vs.console("bt")
    assert "NameError" in vs.refusal("evaluate", expression="c", context="repl")
    assert "libops.so" in vs.console("-exec info shared")
    vs.console("print('x' * 200000)")
    assert vs.output() == "x" * 200000 + "\n"
    assert len(vs.events("stopped")) == 1


def test_commands_that_run_the_program_move_the_editor(editor):
    vs = editor(LAYERS).launch("@first")
    old = vs.frame_id()
    vs.console("next 2")
    vs.event("continued")
    vs.stopped("step", "@nested")
    assert vs.refusal("scopes", frameId=old)


def test_a_breakpoint_made_in_the_console_appears_in_the_editor(editor):
    vs = editor(LAYERS).launch("@call")
    vs.console("-exec break fill if i >= 0 || true")
    made = vs.event("breakpoint", reason="new")["breakpoint"]
    assert made["verified"]
    assert vs.place(made) == (LAYERS.path("@kernel"), LAYERS.line("@kernel"))
    # The editor lists it from now on, with none of its terms.
    assert vs.break_at("@kernel")[0]["id"] == made["id"]
    assert vs.resume("breakpoint", "@kernel")["hitBreakpointIds"] == [made["id"]]
    vs.console("delete 1")
    assert vs.event("breakpoint", reason="removed")["breakpoint"]["line"] == LAYERS.line("@call")
    vs.clear("@kernel")
    vs.resume()
    assert vs.exit_code() == 0


def complete(vs, text, level=0):
    column = len(text.encode("utf-16-le")) // 2 + 1
    found = vs.request("completions", text=text + ")", column=column, frameId=vs.frame_id(level))
    return {text[: len(text) - t["length"]] + t["label"] for t in found["targets"]}


def test_completions(editor):
    vs = editor(LAYERS).launch("@launch")
    assert "1 + pair" in complete(vs, "1 + pa")
    assert complete(vs, "pair.l") == {"pair.left"}
    assert complete(vs, "'😀é', point.a", 1) == {"'😀é', point.across", "'😀é', point.along"}
    assert "backtrace" in complete(vs, "back")
    assert "-exec break forward" in complete(vs, "-exec break forw")


def evaluate_for_ever(vs):
    expression = f"print('begun') or [time.sleep(0.01) for _ in range({int(PATIENCE * 1000)})]"
    seq = vs.send("evaluate", expression=expression, frameId=vs.frame_id(), context="repl")
    vs.until(lambda: "begun" in vs.output())
    return seq


def test_a_slow_request_shows_progress_and_can_be_cancelled(editor):
    vs = editor(SPINNER).launch("@spin")
    slow = evaluate_for_ever(vs)
    queued = vs.send("evaluate", expression="print('queued')")
    progress = vs.event("progressStart", requestId=slow)
    vs.send("cancel", requestId=queued)
    vs.request("cancel", progressId=progress["progressId"])
    assert [vs.response(seq)["message"] for seq in (slow, queued)] == ["cancelled"] * 2
    vs.event("progressEnd", progressId=progress["progressId"])
    assert vs.value("go") == "True"
    assert "queued" not in vs.output()


def test_a_slow_request_does_not_block_pause(editor):
    vs = editor(SPINNER).launch("@spin")
    slow = evaluate_for_ever(vs)
    vs.request("pause", threadId=vs.thread)
    assert vs.response(slow)["message"] == "cancelled"


def test_a_request_that_cannot_be_cut_short_does_not_block_disconnect(editor):
    vs = editor(SPINNER).launch("@spin")
    stubborn = "print('begun') or sum(range(10 ** 15))"
    vs.send("evaluate", expression=stubborn, frameId=vs.frame_id())
    vs.until(lambda: "begun" in vs.output())
    vs.request("disconnect")
    assert vs.adapter.wait(PATIENCE) == 0
