"""What is particular to a processor stays in the agent's architecture layer."""

import re

from harness import ROOT

PARTICULAR = re.compile(r"\basm\b|\bgregs\b|R_X86|x86[-_]64|\bint3\b|GLIBC_2\.2\.5|__builtin_ia32")


def test_only_the_architecture_layer_knows_the_processor():
    files = [
        file
        for folder in ("agent", "launches")
        for file in (ROOT / "runtime" / folder).rglob("*")
        if file.suffix in (".h", ".cpp", ".S") and ROOT / "runtime/agent/arch" not in file.parents
    ]
    assert len(files) > 50
    assert [str(f) for f in files if f.suffix == ".S" or PARTICULAR.search(f.read_text())] == []
