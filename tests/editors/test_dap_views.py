"""What an editor shows stays true when a value, a frame or a breakpoint changes."""

import pytest
from dap_client import LIKE_VS_CODE
from dap_programs import LAYERS, SPINNER
from harness import Program, library

UNSYNCHRONISED = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libcount.so").run()
        """,
        "count.cu": """
            __global__ void count(int* out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;
              out[i] = i;  // @store
            }

            extern "C" void run() {
              int* out = nullptr;
              cudaMalloc(&out, 256 * sizeof(int));
              count<<<2, 128>>>(out);  // @launch
            }
        """,
    },
    library("count.cu"),
)


def test_every_change_of_a_value_refreshes_the_views_and_a_watch_does_not(editor):
    vs = editor(LAYERS).initialize(**LIKE_VS_CODE, supportsMemoryEvent=True).launch("@count")
    reference = vs.locals()["pointer"]["memoryReference"]
    vs.request("readMemory", memoryReference=reference, offset=1, count=4)
    assert vs.value("pair.left") == "16" and not vs.events("invalidated")
    assert "left" in vs.children(pair := vs.locals()["pair"])
    members = pair["variablesReference"]
    vs.request("setVariable", variablesReference=members, name="left", value="1")
    assert vs.event("memory") == {"memoryReference": reference, "offset": 0, "count": 5}
    vs.request("setExpression", expression="counter", value="2", frameId=vs.frame_id())
    vs.console("counter = 3")
    vs.console("set counter = 4")
    vs.refusal("evaluate", expression="counter = 5, missing", context="repl")
    assert vs.events("invalidated") == [{"areas": ["variables"]}] * 5


def test_the_call_stack_follows_up_and_down(editor):
    vs = editor(LAYERS).launch("@count")

    def selected(reason):
        vs.stopped(reason)
        shown = (each for each in vs.stack() if "presentationHint" not in each)
        return next(shown)

    vs.console("up")
    # For the reasons "breakpoint" and "step", VS Code would select the innermost frame again.
    frame = selected("frame change")
    assert frame["name"] == "main"
    ask = {"frameId": frame["id"], "context": "repl"}
    assert vs.request("evaluate", expression="i", **ask)["result"] == "4"
    assert vs.request("evaluate", expression="p i", **ask)["result"] == "i = 4"
    vs.request("evaluate", expression="down", **ask)
    assert selected("breakpoint")["name"] == "forward"


def test_a_distant_frame_is_among_those_that_an_editor_fetches_first(editor):
    source = """
        def descend(depth):
            if depth:
                descend(depth - 1)
            return depth  # @deepest

        descend(30)
    """
    vs = editor(Program({"main.py": source})).launch("@deepest")
    vs.console("frame 25")
    vs.stopped("frame change")
    assert vs.value("depth") == "25"
    vs.console("frame 0")
    vs.stopped("breakpoint")
    assert len(vs.stack()) == 32


def test_the_focus_is_that_of_the_frame_that_is_asked_about(editor):
    vs = editor(LAYERS).launch("@store")
    threads = vs.request("threads")["threads"]
    warp = next(each["id"] for each in threads if each["name"].startswith("warp 3"))
    frame = vs.stack(warp)[0]["id"]
    assert vs.request("sonde/kernels", frameId=frame)["focus"]["thread"] == [96, 0, 0]
    lanes = vs.request("sonde/lanes", frameId=frame, expression="threadIdx.x")["lanes"]
    assert [lane["value"] for lane in lanes] == [str(number) for number in range(96, 128)]
    assert "kernel's" in vs.refusal("sonde/lanes", frameId=vs.frame_id(1), expression="n")


def test_the_members_of_threadidx_are_the_selected_threads(editor):
    vs = editor(LAYERS).launch("@store")
    for number in ("5", "70"):
        vs.console(f"focus thread {number}")
        vs.stopped("breakpoint")
        for row in (vs.children(vs.scopes()["Kernel"])["threadIdx"], vs.evaluate("threadIdx")):
            assert vs.children(row)["x"]["value"] == number


def test_looking_across_a_block_starts_no_thread(editor):
    vs = editor(UNSYNCHRONISED).launch("@launch")
    vs.step("stepIn")
    vs.step("next", "@store")
    before = vs.request("sonde/kernels")
    lanes = vs.request("sonde/lanes", expression="i + 6", wholeBlock=True)["lanes"]
    assert lanes[0] == {"thread": [0, 0, 0], "value": "6"}
    assert lanes[127] == {"thread": [127, 0, 0], "value": "<not started>"}
    assert vs.request("sonde/kernels") == before


def test_a_hit_count_starts_again_when_it_is_edited(editor):
    vs = editor(LAYERS).configure()
    vs.break_at("@loop", hitCondition="3")
    vs.go().stopped("breakpoint")
    assert vs.value("i") == "2"
    vs.break_at("@loop", hitCondition="2")
    assert vs.resume("breakpoint")["hitBreakpointIds"] == [1]
    assert vs.value("i") == "4"


def test_del_is_pythons_unless_a_number_follows(editor):
    vs = editor(LAYERS).launch("@call")
    vs.console("del numbers[1:]")
    assert vs.value("numbers") == "[0]"
    vs.console("del 1")
    vs.event("breakpoint", reason="removed")


def test_restart_ignores_an_entry_that_was_reread_for_another_debugger(editor):
    vs = editor(LAYERS).launch("@call", type="sonde", args=["first"])
    for kind in ("debugpy", "pythoncpp"):
        vs.request("restart", arguments={"type": kind, "program": "${file}"})
        vs.stopped("breakpoint", "@call")
        assert vs.value("__import__('sys').argv[1:]") == "['first']"


def test_stop_is_quiet_but_a_kill_from_elsewhere_is_not(editor):
    vs = editor(SPINNER).launch("@spin")
    vs.request("terminate")
    vs.event("terminated")
    assert vs.output("console") == ""
    vs = editor(None).launch(code="import os; os.kill(os.getpid(), 9)")
    vs.event("terminated")
    assert "SIGKILL" in vs.output("console")


@pytest.mark.parametrize(("remote_root", "is_local"), [(".", True), ("/", False)])
def test_mappings_of_a_folder_to_itself_keep_the_terminal(editor, remote_root, is_local):
    folder = str(SPINNER.build())
    vs = editor(SPINNER).initialize(supportsRunInTerminalRequest=True)
    vs.configure(code="pass", pathMappings=[{"localRoot": folder, "remoteRoot": remote_root}])
    vs.request("configurationDone")
    first = vs.take(lambda message: message.get("command") in ("runInTerminal", "launch"))
    assert (first["command"] == "runInTerminal") == is_local


def test_a_hit_count_counts_a_kernels_threads(editor):
    vs = editor(UNSYNCHRONISED).configure()
    vs.break_at("@store", hitCondition="%100")
    vs.go().stopped("breakpoint")
    assert vs.value("i % 128") == "99"
    vs.resume("breakpoint")
    assert vs.value("i % 128") == "71"
    vs.resume()
    assert vs.exit_code() == 0


def test_a_log_message_is_an_f_string_in_every_layer(editor):
    shared = "{n:.2f} {n:>4}|{n:#x} {n=} {n = :03d} {n!r:}|"
    in_python = shared + "{str(n)!r} {n:{n // 4}} {'a:b'[1:]!s:^5}|{n != 2}"
    vs = editor(LAYERS).configure()
    vs.break_at("@call", logMessage=in_python)
    vs.break_at("@count", logMessage=shared + "{n > 2 ? ::counter : 1:2} {0.1f:.10f} {n:s}")
    vs.break_at("@store", logMessage=shared, condition="i == 7")
    assert vs.go().exit_code() == 0
    python, native, kernel = vs.output("console").splitlines()
    assert python == eval(f'f"{in_python}"', {"n": 16})
    assert kernel == eval(f'f"{shared}"', {"n": 16})
    assert native.startswith(kernel + " 0 0.1000000015 <the format `s` doesn't suit 16")


STRINGS = Program(
    {
        "main.py": "import ctypes; ctypes.CDLL('./libgreet.so').greet()",
        "greet.cpp": """
            #include <stdexcept>
            #include <string>

            extern "C" void greet() {
              std::string name = "Ada";
              throw std::runtime_error(name);  // @throw
            }
        """,
    },
    library("greet.cpp"),
)


def test_set_value_on_a_string_and_the_popup_of_an_uncaught_exception(editor):
    vs = editor(STRINGS).launch("@throw")
    scope = vs.scopes()["Locals"]
    for text in ('"Bo"', '"a name too long to lie in place"'):
        assert "name" in vs.children(scope)
        changed = vs.request(
            "setVariable", variablesReference=scope["variablesReference"], name="name", value=text
        )
        assert changed["value"] == text
    vs.resume("exception")
    popup = vs.request("exceptionInfo", threadId=vs.thread)["description"]
    assert popup.endswith("std::runtime_error: a name too long to lie in place")
