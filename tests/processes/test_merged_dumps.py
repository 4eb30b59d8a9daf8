"""Dumps from several hosts, of a job that was started without Sonde."""

import contextlib
import json
import subprocess

import pytest
from harness import SONDE, Program

STUCK = Program(
    {
        "main.py": """
            import os, signal

            def load_batch():
                os.write(1, b"."); signal.pause()  # @load

            if os.environ["PMI_RANK"] == "4":
                load_batch()
            os.write(1, b"."); signal.pause()  # @usual
        """
    }
)


def dump_of_a_host(sonde, host, ranks):
    name = f"--job={sonde.scratch}/{host}"
    with contextlib.ExitStack() as cleanup:
        for rank in ranks:
            options = {"env": {"PMI_RANK": rank}, "stdout": subprocess.PIPE}
            process = sonde.spawn(STUCK, sonde.python, "main.py", name, **options)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            process.stdout.read(1)
        done = sonde.plain(STUCK, "dump", "--tree", "--json", name.removeprefix("--"))
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_hosts_dumps_make_one_tree(sonde, tmp_path):
    first, second = dump_of_a_host(sonde, "a", [0, 1]), dump_of_a_host(sonde, "b", [3, 4])
    (tmp_path / "a.json").write_text(first)
    (tmp_path / "b.json").write_text(second)
    said = (
        f"ranks 0-1,3 are in <module> at {STUCK.expand('@usual')}; "
        f"rank 4 is in load_batch at {STUCK.expand('@load')}; there is no dump of rank 2"
    )
    assert said in sonde.plain(None, "dump", "--merge", *tmp_path.glob("?.json")).stdout

    labelled = "".join(f"7: {line}\r\n" for line in (first + second + first).splitlines())
    words = [SONDE, "dump", "--merge", "--json"]
    merged = subprocess.check_output(words, input="srun: job queued\n" + labelled, text=True)
    assert json.loads(merged)["message"] == said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Process 7: python\n", "no dump to merge"),
        ('\n{"version":1,"pid":7,"thr', "dump.json:2 is not a whole dump"),
        ('{"version":2}', "newer Sonde"),
    ],
)
def test_what_is_no_dump(sonde, tmp_path, text, cause):
    (tmp_path / "dump.json").write_text(text)
    done = sonde.plain(None, "dump", "--merge", tmp_path / "dump.json")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
