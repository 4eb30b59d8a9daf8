"""Breakpoints' commands, scripts, aliases, saved breakpoints and the init file."""

import re

import pytest
from harness import Program, error, library, ok, stop

LOOP = Program(
    {
        "main.py": """
            import ctypes

            native = ctypes.CDLL("./libadd.so")
            for i in range(3):
                native.add(i, 10)  # @call
            print("done")  # @done
        """,
        "add.c": """
            int add(int a, int b) {
              return a + b;  // @add
            }
        """,
    },
    library("add.c"),
)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(LOOP.expand(text))
    return path


def test_commands_run_at_each_hit(sonde):
    run = sonde.start(LOOP, "-b", "@add", "-b", "@done", "main.py").check("@add")
    for line in ["commands 1", "silent", "print a", "py i * 2", "continue", "end"]:
        assert run.send(line) == []
    run.check(("info breakpoints", re.compile("at 1: silent ;; print a")), ("continue", "@done"))
    assert (run.values, len(run.stops)) == (["1", "2", "2", "4"], 2)


def test_an_error_ends_the_commands_and_leaves_the_program_stopped(sonde):
    run = sonde.start(LOOP, "-b", "@call", "main.py").check("@call")
    for line in ["commands 1", "print nothing", "continue"]:
        run.check((line, ok))
    run.check(("continue", error("the commands of breakpoint 1: NameError")), ("p i", "1"))
    run.check(("commands 1", ok), ("end", ok), ("continue", "@call"), ("commands 7", error("7")))


@pytest.mark.parametrize(
    "saved_as", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_a_script_goes_on_after_each_stop(sonde, tmp_path, saved_as):
    script = "# steps\nfor k in 'ab':\n    i += 1\nprint i\nstep\nprint a\nprint nothing\nprint 5"
    (tmp_path / "my script").write_bytes(saved_as(script))
    run = sonde.start(LOOP, "-b", "@call", "main.py")
    run.check("@call", (f"source {tmp_path}/my script", error("my script:7:")))
    assert run.values == ["", "2", "2"]


def test_bad_scripts(sonde, tmp_path):
    (tmp_path / "wide").write_bytes("bt\n".encode("utf-16"))
    sonde.start(LOOP, "-b", "@call", "main.py").check(
        "@call",
        (f"source {tmp_path}/wide", error("UTF-8")),
        (f"source {tmp_path}/none", error("can't be read")),
        (f"source {write(tmp_path / 'later', '# sonde script 2')}", error("later Sonde")),
        (f"source {write(tmp_path / 'open', 'commands 1')}", error("no `end`")),
        (f"source {write(tmp_path / 'self', f'source {tmp_path}/self')}", error("without end")),
        ("p i", "0"),
    )


def test_aliases(sonde):
    run = sonde.start(LOOP, "-b", "@call", "main.py").check(
        "@call",
        ("alias sum p %1 + %2", ok),
        ("sum i 5", "5"),
        ("sum i", error("at least 2 arguments")),
        ("alias hex = print/x", ok),
        ("hex 255", "0xff"),
        ("alias bt bt 1", ok),
        ("alias enter step ;; print b", ok),
        ("enter", "10"),
        ("bt", ["add"]),
        ("define both", ok),
        ("print $arg0 * $argc", ok),
        ("end", ok),
        ("both b 1", "20"),
        ("alias", re.compile(r"^sum = p %1 \+ %2$")),
        ("unalias sum", ok),
        ("unalias sum", error("no alias")),
        ("alias one two", ok),
        ("alias two one", ok),
        ("one", error("without end")),
        ("shell echo 'a;;b' $((1 + 2)); exit 4", re.compile("^a;;b 3$")),
        ("echo one\\ttwo\\n", re.compile("^one\ttwo$")),
    )
    assert "status 4" in run.named("notice")[-1]["message"]


def test_saved_breakpoints_come_back(sonde, tmp_path):
    def described(run):
        keys = ("location", "condition", "hit_condition", "log", "enabled", "temporary")
        listed, *commands = run.send("info breakpoints")
        return [[each.get(key) for key in keys] for each in listed["breakpoints"]], commands

    first = sonde.start(LOOP, "main.py")
    settings = ["break add if a == 1", "commands", "print b", "end", "tbreak @done", "disable 2"]
    settings += ["log '@call if i > 0' i is {i}", "catch raise KeyError, OSError", "ignore 1 2"]
    first.check(stop(), *[(line, ok) for line in settings])
    first.check((f"save breakpoints {tmp_path}/saved", re.compile("Saved 4")))
    second = sonde.start(LOOP, "main.py").check(stop(), (f"source {tmp_path}/saved", ok))
    assert described(second) == described(first)


def test_only_the_users_own_init_file_is_read(sonde, tmp_path):
    write(tmp_path / "config/sonde/init", "alias pi print i\nbogus\nbreak @call\nprint 40 + 2\n")
    folder = LOOP.copy_to(tmp_path / "project")
    for name in (".sonde", ".sondeinit", "init", ".gdbinit", ".pdbrc", "sonde/init"):
        write(folder / name, "shell touch read")
    run = sonde.start(LOOP, "main.py", cwd=folder)
    assert [e["reason"] for e in run.until_prompt() if e["event"] == "stop"] == ["breakpoint"]
    run.check(("pi", "0"))
    assert run.values == ["42", "0"] and "init:2: " in run.errors[0]
    assert not (folder / "read").exists()
    sonde.start(LOOP, "--no-init", "main.py").check(stop(reason="entry"), ("pi", error()))


def test_a_gdb_script_runs_in_a_batch(sonde, tmp_path):
    script = "set pagination off\nbreak add\ncommands\n  print a\n  continue\nend\n"
    script += "break @done\nrun\nprint i\n"
    run = sonde.batch(LOOP, "--init", write(tmp_path / "script", script), "main.py")
    assert (run.values, run.errors, run.status) == (["0", "1", "2", "2"], [], 0)
    assert sonde.plain(LOOP, "--init", "nowhere", "main.py").returncode == 2
