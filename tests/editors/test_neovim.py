"""nvim-dap is in no registry, so a bare table stands in for it and receives the snippet's work.

The other tests hold the adapter to what the real one was seen to need.
"""

import json

from dap_programs import LAYERS
from harness import ROOT, Program, command
from harness.pythons import installed

SNIPPET = ROOT / "editors/neovim/sonde.lua"
EVALUATE = """lua
    local dap = { adapters = {}, configurations = {} }
    package.loaded.dap = dap
    dofile(os.getenv("SNIPPET"))
    local entry = dap.configurations.python[1]
    entry.program = entry.program()
    io.stdout:write(vim.json.encode({ dap.adapters[entry.type], entry }))
""".replace("\n", " ")


def test_the_manual_holds_the_snippet():
    _, code = SNIPPET.read_text().split("\n", 1)
    assert code in (ROOT / "docs/editors.md").read_text()


def test_the_snippets_entry_debugs_the_current_file(sonde, editor):
    nvim = [installed("editors", "nvim"), "--clean", "--headless", "-n", "main.py"]
    done = sonde.alone(LAYERS, *nvim, "-c", EVALUATE, "-c", "quit", env={"SNIPPET": SNIPPET})
    adapter, entry = json.loads(done.stdout)
    assert [adapter["command"], *adapter["args"]] == ["sonde", "dap"]
    vs = editor(LAYERS).initialize().launch("@store", **entry)
    assert vs.stack()[-1]["source"]["path"] == entry["program"]


def test_a_move_of_the_focus_first_releases_the_thread_that_was_shown(editor):
    """Otherwise nvim-dap resumes the program, as it does when a second thread stops."""
    vs = editor(LAYERS).initialize(clientID="neovim").launch("@store")
    for line in ("focus block 2 thread 5", "focus block 0", f"thread {vs.pid}"):
        shown = vs.thread
        vs.console(line)
        assert vs.event("continued") == {"threadId": shown, "allThreadsContinued": False}
        vs.stopped("breakpoint")


def test_after_up_the_first_frame_is_the_selected_one(editor):
    vs = editor(LAYERS).initialize(clientID="neovim").launch("@count")
    for line, reason, mark in (("up", "frame change", "@call"), ("down", "breakpoint", "@count")):
        vs.console(line)
        vs.stopped(reason, mark)


IN_A_HEADER = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libcount.so").count()
        """,
        "count.cpp": """
            #include <vector>
            extern "C" int count() {
              std::vector<int>* volatile none = nullptr;
              return none->size();  // @crash
            }
        """,
    },
    command("g++", "-g", "-shared", "-fPIC", "count.cpp", "-o", "libcount.so"),
)


def test_a_fault_in_a_header_opens_on_the_users_line(editor):
    """nvim-dap opens the first frame that has a source."""
    vs = editor(IN_A_HEADER).initialize(clientID="neovim").launch("@crash")
    vs.request("continue", threadId=vs.thread)
    frames = vs.request("stackTrace", threadId=vs.event("stopped")["threadId"])["stackFrames"]
    first = next(each for each in frames if "source" in each)
    assert (first["source"]["name"], first["line"]) == ("count.cpp", IN_A_HEADER.line("@crash"))
    assert "stl_vector.h" in frames[0]["name"]
