"""The commands of the prompt."""

import re

import pytest
from harness import ROOT, Program, error, executable, exits, library, ok, stop, variables

MIXED = Program(
    {
        "main.py": """
            import ctypes

            def accumulate(count):
                total = 0  # @start
                for i in range(count):  # @loop
                    total += native.add(i, 10)  # @call
                return total  # @return

            native = ctypes.CDLL("./libadd.so")
            print("total", accumulate(5))  # @top
        """,
        "add.c": """
            int calls;

            int add(int a, int b) {
              int sum = a + b;  // @add
              calls += 1;  // @count
              return sum;  // @counted
            }
        """,
    },
    library("add.c"),
)
WAITING = Program(
    {
        "main.py": """
            import ctypes, os, sys, threading, time

            def idle():
                started.set()
                time.sleep(600)  # @idle

            native = ctypes.CDLL("./libtick.so")
            started = threading.Event()
            threading.Thread(target=idle, daemon=True).start()
            started.wait()
            try:
                while not os.path.exists(sys.argv[1]):  # @loop
                    native.tick()  # @call
                    time.sleep(0.01)
            except KeyboardInterrupt:
                sys.exit(9)
        """,
        "tick.c": """
            int ticks;
            void tick(void) {
              ticks += 1;  // @tick
            }
        """,
    },
    library("tick.c"),
)
FAMILY = Program(
    {
        "main.py": """
            import os
            child = os.fork()
            role = "parent" if child else "child"
            print(role, flush=True)  # @both
            if child:
                os.wait()
        """
    }
)
KERNEL = Program(
    {
        "main.cu": """
            __global__ void fill(int *out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;  // @entry
              out[i] = i;  // @store
            }

            int main() {
              int *out;
              cudaMalloc(&out, 128 * sizeof(int));
              fill<<<2, 64>>>(out);
              return cudaDeviceSynchronize();  // @after
            }
        """
    },
    executable("main.cu"),
)


def breakpoint(**fields):
    return {"event": "breakpoint", **fields}


def listed(name, rows):
    return {"event": name, name: rows}


def at(sonde, mark, program=MIXED, *arguments):
    words = ["./main"] if program is KERNEL else ["main.py", *arguments]
    return sonde.start(program, "-b", mark, *words).check(mark, ("delete", ok))


def test_short_forms_of_gdb_and_pdb(sonde):
    at(sonde, "@top").check(
        ("s", "@start"),
        ("n", "@loop"),
        ("a", variables(count="5", total="0")),
        ("w", ["accumulate", "<module>"]),
        ("u", "@top"),
        ("d", "@loop"),
        ("!total = 100", ok),
        ("pp total", "100"),
        ("b @@call, i == 3", breakpoint(id=2, condition="i == 3")),
        ("cont", "@call"),
        ("p i", "3"),
        ("cl 2", ok),
        ("unt @@return", "@return"),
        ("r", stop("@top", returned="160")),
        ("q", exits(0)),
    )


def test_a_count_repeats_a_step_until_something_else_stops_it(sonde):
    run = at(sonde, "@start")
    assert [e["frames"][0]["line"] for e in run.send("next 3")] == [5, 6, 5]
    run.check(("break @add", ok))
    assert [e["reason"] for e in run.send("next 50")] == ["step", "breakpoint"]


def test_managing_breakpoints(sonde):
    at(sonde, "@start").check(
        ("break @call", breakpoint(id=2, sites=["python accumulate @call"])),
        ("break add if a == 4", breakpoint(id=3, sites=["native add @add"], condition="a == 4")),
        ("tbreak @return", breakpoint(id=4, temporary=True)),
        ("ignore 2 2", breakpoint(id=2)),
        ("continue", stop("@call", breakpoints=[2])),
        ("print i", "2"),
        ("disable 2-3", breakpoint(id=3, enabled=False)),
        ("condition 3 a == 3", breakpoint(id=3, condition="a == 3", enabled=False)),
        ("enable 3", breakpoint(id=3, enabled=True)),
        ("continue", stop("@add", breakpoints=[3])),
        ("print a", "3"),
        ("delete 3 9", error("no breakpoint 9")),
        ("info breakpoints", listed("breakpoints", [{"hits": 3}, {"hits": 1}, {"hits": 0}])),
        ("continue", stop("@return", breakpoints=[4])),
        ("i b", listed("breakpoints", [{"id": 2}, {"id": 3}])),
        ("break", breakpoint(sites=["@return"])),
        ("continue", exits(0)),
    )


def test_log_messages_do_not_stop(sonde):
    run = at(sonde, "@start").check(
        ("log @call i is {i}", ok), ("log '@count if a > 2' \"sum={sum}\"", ok), ("c", exits(0))
    )
    expected = ["i is 0", "i is 1", "i is 2", "i is 3", "sum=13", "i is 4", "sum=14"]
    assert [event["message"] for event in run.named("log")] == expected


def test_watchpoints(sonde):
    at(sonde, "@add").check(
        ("watch calls if calls == 3", breakpoint(id=2)),
        ("continue", stop("@counted", reason="watch", breakpoints=[2])),
        ("print a", "2"),
        ("delete", ok),
        ("rwatch calls", ok),
        ("continue", stop("@count", reason="watch")),
        ("delete", ok),
        ("awatch calls", ok),
        ("continue", stop("@counted", reason="watch")),
        ("print calls", "4"),
    )


def test_moving_between_frames(sonde):
    run = at(sonde, "@add").check(
        ("down", error("innermost")),
        ("up", "python accumulate @call"),
        ("up 9", "@top"),
        ("up", error("outermost")),
        ("frame 0", "@add"),
        ("frame accumulate", "@call"),
        ("frame", {"number": "1"}),
        ("frame 3", error("no frame 3")),
        ("bt 2", ["add", "accumulate"]),
        ("frame h1", {"number": "h1", "frame": {"kind": "native"}}),
        ("up", "@call"),
    )
    (everything,) = run.send("bt --all")
    shown = [frame["function"] for frame in everything["frames"] if "glue" not in frame]
    assert shown == ["add", "accumulate", "<module>"]
    assert len(everything["frames"]) > 5


def test_values(sonde):
    at(sonde, "@count").check(
        ("set sum = 255", "255"),
        ("set var b <<= 1 + 1", "40"),
        ("set a = b == 40", "1"),
        ("p/x sum", "0xff"),
        ("whatis sum", re.compile("^int$")),
        ("py count * 2", "10"),
        ("info locals", variables(a="1", b="40", sum="255")),
        ("info registers", listed("variables", [..., {"name": "rip"}, ...])),
        ("gdb output sum + 1", re.compile("256")),
        ("up", ok),
        ("set total += 1000", "1000"),
        ("info globals", listed("variables", [..., {"name": "native"}, ...])),
        ("continue", exits(0)),
    ).wait_for_output("total 305")


def test_a_display_shows_in_its_own_layer(sonde):
    run = at(sonde, "@call").check(
        ("display total + i", "0"),
        ("display nothing", error("nothing")),
        ("next", "10"),
        ("next", "11"),
    )
    assert [event["event"] for event in run.send("step")] == ["stop"]
    run.check(("display", re.compile(r"1: total \+ i")), ("undisplay 1", ok))
    assert [event["event"] for event in run.send("finish")] == ["stop"]


def test_listing_source(sonde):
    lines = MIXED.files["main.py"].splitlines()
    at(sonde, "@call").check(
        ("list", {"file": MIXED.path("@call"), "first": 1, "lines": lines}),
        ("list", error("ends at line 10")),
        ("list 3,4", {"lines": lines[2:4]}),
        ("list", {"first": 5}),
        ("list -", {"lines": lines[:4]}),
        ("list add.c:4,4", {"lines": ["  int sum = a + b;  // @add"]}),
        ("break @@count", breakpoint(sites=["@count"])),
        ("list accumulate", {"file": MIXED.path("@call")}),
        ("list nowhere.c:1", error("nowhere.c")),
    )


def test_machine_code(sonde):
    run = at(sonde, "@add")
    code = run.send("disassemble 8")[0]["instructions"]
    (here,) = [index for index, instruction in enumerate(code) if instruction["current"]]
    run.check(
        ("stepi", stop(frames=[{"pc": code[here + 1]["address"]}, ...])),
        ("nexti", stop(frames=[{"pc": code[here + 2]["address"]}, ...])),
        ("libraries libadd", listed("libraries", [{"debug_info": True}])),
        ("up", ok),
        ("disassemble", error("Python frame")),
    )


def test_threads(sonde, tmp_path):
    run = at(sonde, "@call", WAITING, tmp_path / "end")
    run.check(
        ("threads", listed("threads", [{"selected": True, "frame": "@call"}, {"selected": False}])),
        ("thread 2", {"event": "focus"}),
        ("bt", [..., "python idle", ...]),
        ("thread 3", error("no thread 3")),
        (f"thread {run.stops[0]['thread']}", "@call"),
    )


@pytest.mark.parametrize("mark", ["@call", "@tick"])
def test_breakpoints_come_and_go_while_the_program_runs(sonde, tmp_path, mark):
    run = at(sonde, "@loop", WAITING, tmp_path / "end")
    run.check(("continue &", ok), ("bt", error("running")), (f"break {mark}", breakpoint(id=2)))
    run.check(stop(mark, breakpoints=[2]), ("delete", ok), (f"log {mark} passed", ok), ("c &", ok))
    run.wait_for("log")
    run.check(("delete", re.compile("Deleted")), ("interrupt", stop(reason="pause")))
    run.check(("interrupt", error("stopped already")), ("continue &", ok))
    (tmp_path / "end").touch()
    assert run.wait_for("exit")["code"] == 0


def test_signal_reaches_the_program(sonde, tmp_path):
    at(sonde, "@call", WAITING, tmp_path / "end").check(("signal SIGINT", exits(9)))


def test_detach_lets_the_program_finish(sonde):
    run = sonde.start(MIXED, "-b", "@call", "-b", "@add", "main.py").check(("detach", exits(0)))
    assert (len(run.stops), run.stdout) == (1, "total 60\n")


def test_stops_of_several_processes_take_turns(sonde):
    run = sonde.start(FAMILY, "-b", "@both", "main.py").check("@both")
    run.wait_until(lambda: run.named("notice") or run.named("stops"))
    run.check(
        ("processes", listed("processes", [{"stopped": True}, {"stopped": True}])),
        ("process 1", "@both"),
        ("p role", "'parent'"),
        ("process 2", "@both"),
        ("p role", "'child'"),
        ("continue", "@both"),
        ("p role", "'parent'"),
        ("continue", exits(0)),
    )


def test_kernels(sonde):
    launch = {"name": "fill", "device": "cpu", "grid": [2, 1, 1], "block": [64, 1, 1]}
    sonde.start(KERNEL, "./main").check(
        stop("native main", reason="entry"),
        ("kernels", listed("kernels", [])),
        ("focus thread 1", error("not in a kernel")),
        ("catch launch", ok),
        ("continue", stop("device fill @entry", block=(0, 0, 0), thread=(0, 0, 0))),
        ("kernels", listed("kernels", [launch])),
        ("next", "@store"),
        ("focus block 0,0,0 thread (40, 0, 0)", {"kernel": {"thread": [40, 0, 0]}}),
        ("print i", "40"),
        ("focus thread 64", error()),
        ("focus warp 1", error("block or thread")),
        ("break @after", ok),
        ("continue", "@after"),
        ("launches", listed("launches", [launch])),
    )


def test_mistakes_name_their_cause_and_change_nothing(sonde):
    at(sonde, "@call").check(
        ("contineu", error("Did you mean `continue`?")),
        ("totally", error("`print EXPRESSION`")),
        ("run", error("`continue`")),
        ("next soon", error("'soon' is not a count")),
        ("next 0", error("1 or more")),
        ("next 99999999999999999999", error("not a count")),
        ("finish now", error("takes no argument")),
        ("continue 3", error("`ignore`")),
        ("print", error("For example: print")),
        ("print/q i", error("/q")),
        ("set total", error("TARGET = VALUE")),
        ("break @call if", error("needs a condition")),
        ("break main.py:0", error()),
        ("log @call", error("a message")),
        ("catch nothing", error("launch")),
        ("condition 7 i", error("no breakpoint 7")),
        ("signal SIGNOTHING", error("SIGNOTHING")),
        ("info nothing", error("breakpoints")),
        ("process 0", error("`processes`")),
        ("help nothing", error("nothing")),
        ("", ok),
        ("# a comment", ok),
        ("info breakpoints", listed("breakpoints", [])),
        ("next", "@loop"),
    )


def test_every_command_has_an_example_and_is_in_the_manual(sonde):
    run = at(sonde, "@start")
    manual = (ROOT / "docs/commands.md").read_text()
    names = re.findall(r"^  ([\w-]+)", run.send("help")[0]["message"], re.MULTILINE)
    assert len(names) > 35
    for name in names:
        page = run.send(f"help {name}")[0]["message"]
        assert re.search(r"Examples:\n  \S", page)
        others = re.search(r"^Also: (.*)", page, re.MULTILINE)
        for spelling in [name, *(others[1].split(", ") if others else [])]:
            assert re.search(rf"`{re.escape(spelling)}[` ]", manual), spelling


def test_the_program_reads_the_input_that_follows_a_command(sonde):
    run = sonde.start(MIXED, "-c", "line = input()\nprint(line.upper())")
    assert (run.finish("continue\nfor the program\n"), run.stdout) == (0, "FOR THE PROGRAM\n")


def test_the_end_of_the_input_quits(sonde):
    run = at(sonde, "@add")
    assert (run.finish(), run.stdout) == (0, "")
