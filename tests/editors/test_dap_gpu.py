"""A kernel's values in an editor, under the real cuda-gdb on tests/gpu/stand_in."""

import sys

from harness import ROOT

sys.path.append(str(ROOT / "tests/gpu"))

from devices import KERNELS, stand_in_environment


def test_a_gpus_arrays_and_structures_open(editor, sonde):
    with stand_in_environment(sonde) as env:
        vs = editor(KERNELS, env=env).launch("@last", device="cuda", args=["fill"])
        tile = vs.children(vs.locals()["tile"], filter="indexed", start=3, count=2)
        values = {name: each["value"] for name, each in tile.items()}
        assert values == {"[3]": "1003", "[4]": "1004"}
        assert vs.children(vs.evaluate("blockDim"))["x"]["value"] == "64"
        rows = vs.children(vs.evaluate("out@(2, 3)"))
        assert vs.children(rows["[1]"])["[2]"]["value"] == "1068"
