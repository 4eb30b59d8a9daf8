"""A kernel's values in an editor, with the GPU replayed: see tests/gpu/replay_gdb.py."""

import sys

from harness import ROOT

sys.path.append(str(ROOT / "tests/gpu"))

from gpu_programs import SCALE, replaying


def test_a_gpus_arrays_and_structures_open(editor, tmp_path):
    vs = editor(SCALE, env=replaying(tmp_path, "cuda")).launch("@store", device="cuda")
    tile = vs.children(vs.locals()["tile"], filter="indexed", start=3, count=2)
    assert {name: each["value"] for name, each in tile.items()} == {"[3]": "1003", "[4]": "1004"}
    assert vs.children(vs.evaluate("threadIdx"))["x"]["value"] == "36"
    rows = vs.children(vs.evaluate("data@(2, 3)"))
    assert vs.children(rows["[1]"])["[2]"]["value"] == "2.5"
