"""nvim-dap is in no registry, so a bare table stands in for it and receives the snippet's work."""

import json

from dap_programs import LAYERS
from harness import ROOT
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
