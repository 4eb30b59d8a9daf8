"""libFuzzer on each parser, and inputs past each limit. tests/fuzz has the entry points."""

import random
import re
import subprocess
from pathlib import Path

import pytest
from fuzz_seeds import SEEDS
from harness import ROOT, Program

HOLDER = Path(__file__).parent / "programs/holds_values.py"
EMPTY = Program({"main.py": "pass"})


def fuzz(sonde, name, seeds, runs, trial, env=None):
    corpus = sonde.scratch / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    program = ROOT / f"build/tests/fuzz_{name}"
    assert program.exists(), "run ./dev test, which builds the fuzzers"
    words = [program, f"-seed={trial.seed}", f"-runs={runs}", "-timeout=60", "-reload=0", corpus]
    with sonde.spawn(None, *words, env=env, stderr=subprocess.PIPE) as fuzzer:
        log = fuzzer.stderr.read().decode(errors="replace")
    if fuzzer.returncode != 0:
        pytest.fail(
            f"in {sonde.scratch}:\n" + log[log.rfind("\n#", 0, log.find("==")) :][:6000], False
        )
    done, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log).groups()
    trial.tally.update(inputs=int(done), edges=int(edges))


@pytest.mark.parametrize(
    ("name", "runs"),
    [
        ("agent_messages", 500_000),
        ("dap_framing", 100_000),
        ("expressions", 100_000),
        ("kernel_source", 50_000),
        ("launch_json", 50_000),
        ("locations", 500_000),
        ("mi", 500_000),
    ],
)
def test_fuzz(sonde, name, runs, trial):
    fuzz(sonde, name, SEEDS[name], trial.size(short=runs // 1000, full=runs), trial)


@pytest.mark.parametrize("python", ["debian", "torch"], indirect=True)
def test_fuzz_interpreter_memory(sonde, python, trial):
    seeds = [random.Random(seed).randbytes(8 * seed) for seed in range(40)]
    pipe = subprocess.PIPE
    with sonde.spawn(None, python, HOLDER, stdin=pipe, stdout=pipe, text=True) as holder:
        env = {"FUZZ_PYTHON": holder.stdout.readline()}
        fuzz(sonde, "interpreter_memory", seeds, trial.size(short=50, full=10_000), trial, env)


@pytest.mark.parametrize(
    ("name", "text", "refusal"),
    [
        ("launch.json", "[" * 101, "nest too deeply"),
        ("launch.json", " " * (4 << 20) + "{}", "larger than 4 MiB"),
        (".env", "A=x\n" + "A=${A}${A}\n" * 60, "larger than 4 MiB"),
    ],
    ids=["deep", "large", "doubling"],
)
def test_a_launch_file_past_a_limit_is_refused(sonde, tmp_path, name, text, refusal):
    (tmp_path / "launch.json").write_text('{"type": "sonde", "code": "pass"}')
    (tmp_path / name).write_text(text)
    done = sonde.plain(EMPTY, "--config", tmp_path / "launch.json")
    assert (done.returncode, refusal in done.stderr) == (2, True), done.stderr[:500]


def test_a_launch_file_that_never_ends_is_refused(sonde):
    done = sonde.plain(EMPTY, "--config", "/dev/zero")
    assert (done.returncode, "larger than 4 MiB" in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("namespace a {" * 100_000 + "}" * 100_000, "brackets nest more than 1024 deep"),
        ("void f() { " + "a." * 500_000 + "k<<<1, 1>>>(); }", "name has more than 1024 parts"),
        ("void f() { k<<<" + "a>>>(x), " * 200_000 + "1>>>(); }", "more than 1024 calls"),
    ],
    ids=["brackets", "name", "configuration"],
)
def test_kernel_source_past_a_limit_is_refused(sonde, tmp_path, source, refusal):
    (tmp_path / "deep.cu").write_text(source + "\n")
    done = sonde.plain(None, "cc", "-c", "deep.cu")
    assert done.returncode == 1 and re.search(f"deep.cu:1: error: .*{refusal}", done.stderr)
