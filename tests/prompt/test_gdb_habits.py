"""gdb's commands, with no prefix. Where gdb has an answer, Sonde's is compared with it."""

import re
import shutil
import subprocess

from harness import Program, error, executable, exits, library, ok, stop, variables
from harness.pythons import python_path

RECORDS = Program(
    {
        "records.c": """
            struct Node { int key; struct Node *next; };
            struct Wide { long first[3], second[3]; struct Node node; const char *label; };

            static int leaf_sum(struct Node *node) {  // @header
              int sum = 0;  // @leaf
              for (; node; node = node->next) {
                sum += node->key;  /* } */
              }
              return sum;
            }  // @closing

            static int leaf_count(void) { return 2; }  // @count

            int main(void) {
              struct Node tail = {-2, 0}, head = {300, &tail}, *list = &head;
              struct Wide wide = {{1, 2, 3}, {4, 5, 6}, {7, 0}, "wide"};
              short small = -3;
              unsigned long big = 0xfffffffffffffff0;
              unsigned char bytes[3] = {1, 65, 200};
              int words[4] = {10, -11, 12, 13};
              list->key += 1;  // @ready
              int total = leaf_sum(list);  // @call
              total += leaf_count();  // @after
              return total != 301;  // @end
            }
        """
    },
    executable("records.c"),
)
THREADED = Program(
    {
        "main.py": """
            import ctypes, threading

            def wait(number):
                ready.wait()
                done.wait()

            ready, done = threading.Barrier(3), threading.Event()
            for number in (1, 2):
                threading.Thread(target=wait, args=[number * 10]).start()
            ready.wait()
            words = (ctypes.c_int * 2)(17, 18)
            ctypes.CDLL("./libtouch.so").touch(5)  # @call
            done.set()
        """,
        "touch.c": """
            int touch(int number) {
              return number + 1;  // @touch
            }
        """,
    },
    library("touch.c"),
)


def ready(sonde):
    return sonde.start(RECORDS, "-b", "@ready", "./records").check("@ready")


def text_of(events):
    return "\n".join(event.get("value", event.get("message", "")) for event in events)


def test_formats_and_memory_agree_with_gdb(sonde):
    prints = [f"p/{f} {v}" for f in "xduotzc" for v in ("small", "big", "tail.key", "bytes[1]")]
    prints += ["p/x words", "p/d bytes", "p/x tail", "p/x 2.75"]
    others = ["x/4dw words", "x/3xb &bytes", "x/s wide.label", "ptype struct Node", "ptype wide"]
    others += ['printf "%d-%s\\n", small, wide.label']
    script = [f"break {RECORDS.expand('@ready')}", "run"]
    script += [each for command in prints + others for each in ("echo ~~", command)]
    words = [word for command in script for word in ("-ex", command)]
    said = sonde.alone(RECORDS, "gdb", "-nx", "-batch", *words, "./records").stdout
    run = ready(sonde)
    for command, answer in zip(prints + others, said.split("~~")[1:], strict=True):
        expected = re.sub(r"^(\$\d+ = |0x\w+:)", "", answer.strip())
        if command.startswith("p/c"):
            expected, answer = expected.split()[0], text_of(run.send(command)).split()[0]
            assert int(answer) % 256 == int(expected) % 256, command
        else:
            assert re.sub(r"^0x\w+:", "", text_of(run.send(command))) == expected, command


def test_the_history_holds_what_was_printed(sonde):
    ready(sonde).check(
        ("p *list", re.compile("key = 300")),
        ("p $", re.compile("key = 300")),
        ("p $1.key", "300"),
        ("p $ + 1", "301"),
        ("p $$", "300"),
        ("p/x", "0x12d"),
        ("p list", ok),
        ("p $->next", ok),
        ("next", "@call"),
        ("p $->key", "-2"),
        ("p $2", "300"),
        ("p $1.key", error("only the text")),
        ("x/dw $4", re.compile("301$")),
        ("show values", variables(**{"$2": "300", "$3": "301"})),
    )


def test_frames_and_functions(sonde):
    lines = RECORDS.files["records.c"].splitlines()
    run = ready(sonde).check(
        ("pp wide", re.compile(r"^\{\n  first = .*,\n  second = ")),
        ("small * 2", "-6"),
        ("nxet", error("no command called")),
        ("advance leaf_sum", stop("@leaf", reason="step")),
        ("ll", {"lines": lines[RECORDS.line("@header") - 1 : RECORDS.line("@closing")]}),
        ("info frame", re.compile(r"^pc 0x\w+ in .*records\n.*\ncalled by #1, main at records.c")),
        ("info registers rsp", {"variables": [{"name": "rsp"}]}),
        ("info registers eflags", re.compile("^eflags")),
        ("info line leaf_count", re.compile(f"Line {RECORDS.line('@count')} ")),
        ("info symbol main", re.compile("^main in section")),
        ("bt -1", ["main"]),
        ("bt full", variables(small="-3")),
        ("faas p small", "-3"),
        ("advance @count", stop("@call", reason="step")),
        ("rbreak ^leaf_", {"event": "breakpoint", "location": "leaf_sum"}),
        ("continue", "@count"),
        ("clear leaf_sum", re.compile("Deleted")),
        ("clear @count", re.compile("Deleted")),
        ("clear @count", error("no breakpoint at")),
        ("rbreak (", error("regular expression")),
        ("rbreak nothing", error("0 of your functions")),
    )
    assert len(run.send("info breakpoints")[0]["breakpoints"]) == 1


def test_watch_a_location(sonde):
    ready(sonde).check(
        ("watch -l list->key", ok), ("c", stop(reason="watch", description="from 300 to 301"))
    )


def test_gcore(sonde, tmp_path):
    ready(sonde).check((f"gcore {tmp_path}/a core", re.compile("Saved")), ("c", exits(0)))
    words = ["core", "--batch", "-x", "p/x small", tmp_path / "a core"]
    assert "small = 0xfffd" in sonde.plain(RECORDS, *words).stdout


def test_thread_apply(sonde):
    run = sonde.start(THREADED, "-b", "@touch", "main.py").check("@touch")
    numbers = run.send("thread apply all frame apply all -s p number")
    assert [e["value"] for e in numbers if e["event"] == "value"] == ["5", "2", "10", "20"]
    assert len([e for e in run.send("thread apply 2-3 bt") if e["event"] == "stack"]) == 2
    run.check(
        ("thread apply 1 next", error("can't be applied")),
        ("thread apply 9 bt", error("no thread 9")),
        ("thread apply all", error("needs threads and a command")),
        ("p number", "5"),
        ("up", "@call"),
        ("x/2dw words", re.compile(r"17\s+18$")),
        ("x/1gd id(words)", ok),
        ("x done", error("id(done)")),
    )


def test_sources_that_have_moved(sonde, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new place"
    (old / "deep").mkdir(parents=True)
    (old / "deep/records.c").write_text(RECORDS.files["records.c"])
    subprocess.run(["gcc", "-g", "deep/records.c", "-o", "../records"], cwd=old, check=True)
    shutil.move(old, new)
    sonde.start(RECORDS, "-b", "@call", tmp_path / "records").check(
        stop(),
        ("list", error("`directory`")),
        (f"set substitute-path {old} {new}", ok),
        ("list", {"event": "source"}),
        ("unset substitute-path", ok),
        ("list .", error("`directory`")),
        ("directory /nowhere", error("no folder")),
        (f"directory {new}", ok),
        ("step", stop(frames=[{"function": "leaf_sum", "file": f"{new}/deep/records.c"}, ...])),
        ("list", {"event": "source"}),
    )


def test_every_command_of_gdb_and_pdb_works_or_names_sondes_way(sonde):
    def gdb_says(command):
        return subprocess.check_output(["gdb", "-nx", "-batch", "-ex", command], text=True)

    rows = re.findall(r"^([a-z][\w-]*(?:, [\w!|-]+)*) --", gdb_says("help all"), re.M)
    listing = "import pdb; print(*[n[3:] for n in dir(pdb.Pdb) if n.startswith('do_')])"
    of_pdb = subprocess.check_output([python_path("py314"), "-c", listing], text=True).split()
    names = {name for row in rows for name in row.split(", ")} | set(of_pdb)
    assert len(names) > 200
    run = ready(sonde)
    vague = re.compile("Did you mean|`help` lists the commands|Choose from")
    assert [name for name in names if vague.search(text_of(run.send(f"help {name}")))] == []
    topics = sorted(set(re.findall(r"^info ([\w-]+)", gdb_says("help info"), re.M)))
    assert [t for t in topics if vague.search(text_of(run.send(f"info {t} leaf_sum")))] == []
    run.check(
        ("set pagination off", ok),
        ("set print pretty on", error("`pp`")),
        ("set follow-fork-mode child", error("`processes`")),
        ('dprintf main,"hi"', error("`log`")),
        ("catch fork", error("break fork")),
    )


PRINTERS = """
import gdb

class NodePrinter:
    def __init__(self, node):
        self.node = node

    def to_string(self):
        return "node with key %d" % int(self.node["key"])

def register_node_printers(objfile):
    gdb.pretty_printers.append(lambda v: NodePrinter(v) if v.type.tag == "Node" else None)
"""


def test_gdbs_pretty_printers(sonde, tmp_path):
    for name, text in [("printers.py", PRINTERS), ("broken.py", "1 / 0"), ("empty.py", "")]:
        (tmp_path / name).write_text(text)
    ready(sonde).check(
        (f"source {tmp_path}/broken.py", error("could not run")),
        (f"source {tmp_path}/empty.py", error("registers no")),
        (f"source {tmp_path}/printers.py", ok),
        ("print head", "node with key 300"),
        ("print *list->next", "node with key -2"),
        ("print head.key", "300"),
        ("locals", variables(tail="node with key -2")),
    )
