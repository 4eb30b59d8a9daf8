"""A parked kernel thread is unwound through the hooks, whichever compiler has built Sonde."""

import re
import subprocess

from harness import ROOT


def rules_by(compiler, folder):
    built = folder / f"{compiler}.o"
    subprocess.run([compiler, "-c", ROOT / "runtime/cpu/engine/context.S", "-o", built], check=True)
    tables = subprocess.check_output(["readelf", "--debug-dump=frames-interp", built], text=True)
    functions = [entry for entry in tables.split("\n\n") if " FDE " in entry]
    # They come in any order, and their instructions may differ in length.
    return sorted(re.findall(r"^[0-9a-f]{16} (.*)", entry, re.M) for entry in functions)


def test_gcc_and_clang_write_the_same_rules(tmp_path):
    rules = rules_by("gcc", tmp_path)
    assert sum(map(len, rules)) > 100
    assert rules_by("clang", tmp_path) == rules
