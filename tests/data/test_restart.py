"""`restart` runs the program as it is now built, with the breakpoints that it had."""

import re
import subprocess

from harness import Program, error, exits, library, ok, stop

COUNTING = Program(
    {
        "main.py": """
            import ctypes, resource  # @first
            print(resource.getrlimit(resource.RLIMIT_NOFILE)[0], flush=True)
            answer = ctypes.CDLL("./libcount.so").count(2)
            print(answer)  # @print
            ctypes.string_at(answer)
        """,
        "count.c": """
            int total;
            int count(int step) {
              int factor = 10;
              total += step * factor;  // @add
              return total;
            }
        """,
    },
    library("count.c"),
)


def test_a_rebuilt_library_is_picked_up(sonde, tmp_path):
    folder = COUNTING.copy_to(tmp_path / "copy")
    source = folder / "count.c"

    def build():
        subprocess.run(
            ["gcc", "-g", "-shared", "-fPIC", source, "-o", folder / "libcount.so"], check=True
        )

    build()
    run = sonde.start(COUNTING, "-b", "main.py:1", "main.py", cwd=folder).check(
        ("break @add if step == 2", ok),
        ("break @print", ok),
        ("delete 1", ok),
        ("continue", stop(breakpoints=[2])),
        ("print factor", "10"),
        ("display factor", ok),
        ("watch total", ok),
        ("skip other.c", ok),
    )
    source.write_text(source.read_text().replace("10", "7"))
    build()
    run.check(
        ("restart", stop(breakpoints=[2])),
        ("info breakpoints", {"breakpoints": [{"id": 2, "hits": 1}, {"id": 3, "hits": 0}]}),
        ("skip", re.compile("other.c")),
        ("continue", stop(breakpoints=[3])),
        ("print answer", "14"),
    )
    assert run.values[-2] == "7" and run.stops[1]["pid"] != run.stops[2]["pid"]
    assert [each["message"][:23] for each in run.named("notice")] == ["Breakpoint 4 is deleted"]


def test_with_no_breakpoint_it_stops_on_the_first_line_even_after_a_crash(sonde, python):
    run = sonde.start(COUNTING, "main.py").check(
        ("continue", stop(reason="signal")),
        ("restart", stop("@first", reason="entry")),
        ("restart now", error("takes no argument")),
        ("continue", stop(reason="signal")),
        ("continue", exits(139)),
    )
    first, second = [line for line in run.stdout.split() if line != "20"]
    assert first == second


def test_a_batch_goes_on_in_the_new_run(sonde):
    run = sonde.batch(
        COUNTING, "-b", "@add", "main.py", commands=["set total = 1", "restart", "p total"]
    )
    assert run.values == ["1", "0"] and len(run.named("exit")) == 1


def test_a_program_that_is_gone_is_not_ended(sonde, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text("#!/bin/sh\npython3 main.py\n")
    wrapper.chmod(0o755)
    run = sonde.start(COUNTING, "-b", "@add", wrapper).check(("restart", "@add"))
    wrapper.unlink()
    run.check(("restart", error("Build it")), ("print step", "2"))
