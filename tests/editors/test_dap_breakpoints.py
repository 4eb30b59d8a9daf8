from dap_programs import LAYERS, SPINNER


def last_state(vs, breakpoint):
    changes = [event["breakpoint"] for event in vs.events("breakpoint")]
    return [breakpoint, *(change for change in changes if change["id"] == breakpoint["id"])][-1]


def test_breakpoints_are_verified_when_they_bind(editor, python):
    vs = editor(LAYERS).configure(python=python)
    marks = ["@call", "@count", "@store"]
    asked = [vs.break_at(mark)[0] for mark in marks]
    assert [breakpoint["verified"] for breakpoint in asked[1:]] == [False, False]
    vs.go()
    for mark, breakpoint in zip(marks, asked, strict=True):
        assert vs.stopped("breakpoint", mark)["hitBreakpointIds"] == [breakpoint["id"]]
        state = last_state(vs, breakpoint)
        assert (state["verified"], state["line"]) == (True, LAYERS.line(mark))
        vs.clear(mark)
        vs.resume()
    assert vs.exit_code() == 0
    assert vs.output() == "total 16 3\n"


def test_a_file_that_is_never_loaded_stays_unverified_with_the_reason(editor):
    vs = editor(LAYERS).configure()
    (breakpoint,) = vs.break_at("@unused")
    assert vs.go().exit_code() == 0
    state = last_state(vs, breakpoint)
    assert not state["verified"]
    assert "unused.cpp" in state["message"]
    assert "never bound" in vs.output("console")


def test_a_line_without_code_moves_the_breakpoint(editor):
    vs = editor(LAYERS).launch("@call")
    source = {"path": LAYERS.path("@kernel")}
    wishes = [{"line": LAYERS.line("@kernel") - 1}, {"line": 999}, {"line": 0}]
    moved, beyond, before = vs.request("setBreakpoints", source=source, breakpoints=wishes)[
        "breakpoints"
    ]
    assert (moved["verified"], moved["line"]) == (True, LAYERS.line("@kernel"))
    assert not beyond["verified"] and beyond["message"]
    assert not before["verified"] and before["message"]


def test_conditions_speak_each_layers_language(editor):
    vs = editor(LAYERS).configure()
    vs.break_at("@loop", condition="i == 3 and n > 0")
    vs.break_at("@store", condition="i == 300 && n > 0")
    vs.go().stopped("breakpoint", "@loop")
    assert vs.value("i") == "3"
    vs.resume("breakpoint", "@store")
    assert vs.value("i") == "300"
    vs.resume()
    assert vs.exit_code() == 0


def test_a_hit_count_survives_other_changes_in_its_file(editor):
    vs = editor(LAYERS).configure()
    (first,) = vs.break_at("@loop", hitCondition="%2")
    vs.go().stopped("breakpoint")
    assert vs.value("i") == "1"
    again, _ = vs.break_at("@loop", "@after", hitCondition="%2")
    assert again["id"] == first["id"]
    vs.resume("breakpoint", "@loop")
    assert vs.value("i") == "3"
    (refused,) = vs.break_at("@loop", hitCondition="often")
    assert not refused["verified"] and "often" in refused["message"]


def test_log_points_print_and_do_not_stop(editor):
    vs = editor(LAYERS).configure()
    vs.break_at("@double", logMessage="double of {n}")
    vs.break_at("@launch", logMessage="left is {pair.left}")
    assert vs.go().exit_code() == 0
    assert vs.output("console") == "double of 1\ndouble of 2\nleft is 16\n"
    assert not vs.events("stopped")


def test_function_breakpoints(editor):
    vs = editor(LAYERS).configure()
    names = [{"name": name} for name in ("combine", "forward", "fill", "")]
    *_, nameless = vs.request("setFunctionBreakpoints", breakpoints=names)["breakpoints"]
    assert not nameless["verified"] and nameless["message"]
    vs.go().stopped("function breakpoint", "@combine")
    vs.resume("function breakpoint", "@enter")
    vs.resume("breakpoint", "@kernel")


def test_instruction_breakpoints(editor):
    vs = editor(LAYERS).launch("@enter")
    here = vs.stack()[0]["instructionPointerReference"]
    code = vs.request("disassemble", memoryReference=here, instructionCount=3)["instructions"]
    offset = int(code[2]["address"], 16) - int(here, 16)
    wishes = [{"instructionReference": here, "offset": offset}]
    assert vs.request("setInstructionBreakpoints", breakpoints=wishes)["breakpoints"][0]["verified"]
    vs.resume("instruction breakpoint")
    assert int(vs.stack()[0]["instructionPointerReference"], 16) == int(here, 16) + offset


def test_data_breakpoints(editor):
    vs = editor(LAYERS).launch("@enter")
    by_name = vs.request("dataBreakpointInfo", name="counter", frameId=vs.frame_id())
    scope = vs.scopes()["Locals"]
    assert "sum" in vs.children(scope)
    local = vs.request(
        "dataBreakpointInfo", name="sum", variablesReference=scope["variablesReference"]
    )
    wishes = [{"dataId": info["dataId"], "accessType": "write"} for info in (by_name, local)]
    planted = vs.request("setDataBreakpoints", breakpoints=wishes)["breakpoints"]
    assert [breakpoint["verified"] for breakpoint in planted] == [True, True]
    vs.resume("data breakpoint")
    assert vs.value("counter") == "1"
    # The editor sends the old id again, though its frame's number has died.
    assert vs.request("setDataBreakpoints", breakpoints=wishes[1:])["breakpoints"] == planted[1:]
    vs.resume("data breakpoint")
    assert vs.value("sum") == "16"
    in_python = vs.request("dataBreakpointInfo", name="n", frameId=vs.frame_id(1))
    assert in_python["dataId"] is None


def test_a_breakpoint_can_be_set_while_the_program_runs(editor):
    vs = editor(SPINNER).launch()
    vs.until(lambda: "ready" in vs.output())
    vs.break_at("@spin")
    vs.stopped("breakpoint", "@spin")


def test_lines_may_count_from_zero(editor):
    vs = editor(LAYERS).initialize(linesStartAt1=False, columnsStartAt1=False).configure()
    line = LAYERS.line("@call") - 1
    vs.request(
        "setBreakpoints", source={"path": LAYERS.path("@call")}, breakpoints=[{"line": line}]
    )
    vs.go().stopped("breakpoint")
    assert (vs.stack()[0]["line"], vs.stack()[0]["column"], vs.value("n")) == (line, 0, "16")
