import re

from harness import Program, error, exits, library, ok, variables

VALUES = Program(
    {
        "main.py": """
            import ctypes, threading, weakref
            lib = ctypes.CDLL("./libsum.so")

            class Box:
                pass

            def run(k, xs):
                box = Box()
                gone = weakref.ref(box)
                name = "é"  # @ready
                result = lib.outer(k)  # @call
                del box
                print(k, result, gone() is None)

            run(3, [1, 2])
        """,
        "sum.c": """
            struct point { int x, y; };
            int twice(int n) { return 2 * n; }

            int inner(int n) {
              return n + 1;  // @inner
            }

            int outer(int k) {
              struct point p = {k, 4};
              int extra = 0;
              return inner(p.x) + extra;  // @outer
            }
        """,
    },
    library("sum.c"),
)


def test_python_expressions_and_assignment(sonde, python):
    run = sonde.start(VALUES, "-b", "@ready", "main.py").check(
        "@ready",
        ("locals", variables(k="3", xs="[1, 2]")),
        ("print [x * k for x in xs]", "[3, 6]"),
        ("print box", re.compile("Box object")),
        ("print 1 / 0", error("ZeroDivisionError")),
        ("print nothing", error("NameError")),
        ("print 1 +", error("SyntaxError")),
        ("set k = k + 7", "10"),
        ("print fresh = k * 2", ok),
        ("print fresh + 1", "21"),
        ("continue", exits(0)),
    )
    assert run.stdout == "10 11 True\n"


def test_native_expressions_and_assignment_in_any_frame(sonde, python):
    run = sonde.start(VALUES, "-b", "@inner", "main.py").check(
        "@inner",
        ("print twice(n) + 1", "7"),
        ("print p", error("p")),
        ("up", "@outer"),
        ("locals", variables(k="3", p="{x = 3, y = 4}", extra="0")),
        ("print twice(p.y)", "8"),
        ("set extra = 100", "100"),
        ("up", "@call"),
        ("locals", variables(k="3", xs="[1, 2]", name="'é'")),
        ("print sum(xs) + k", "6"),
        ("set k = 5", "5"),
        ("continue", exits(0)),
    )
    assert run.stdout == "5 104 True\n"


def test_a_call_that_crashes_leaves_the_program_whole(sonde):
    run = sonde.start(VALUES, "-b", "@inner", "main.py").check(
        "@inner",
        ("print ((int (*)(void))8)()", error("crashed")),
        ("print n", "3"),
        ("continue", exits(0)),
    )
    assert run.stdout == "3 4 True\n"


CONTENDED = Program(
    {
        "main.py": """
            import ctypes, threading
            lib = ctypes.CDLL("./libwait.so")
            spinning = threading.Event()

            def spin():
                spinning.set()
                while True:
                    pass

            threading.Thread(target=spin, daemon=True).start()
            spinning.wait()
            x = 20  # @python
            lib.work()
            print(x)  # @after
        """,
        "wait.c": "int work(void) {\n  return 1;  // @work\n}\n",
    },
    library("wait.c"),
)


def test_evaluation_while_another_thread_wants_or_holds_the_gil(sonde, python):
    sonde.start(CONTENDED, "-b", "@python", "-b", "@work", "main.py").check(
        "@python",
        ("print sum(range(5))", "10"),
        ("continue", "@work"),
        ("py x + 1", "21"),
        ("break @after", ok),
        ("continue", "@after"),
        ("continue", exits(0)),
    )


def test_ctrl_c_ends_an_evaluation_that_waits(sonde):
    terminal = sonde.terminal(VALUES, "-b", "@ready", "main.py")
    terminal.until_prompt()
    terminal.type("print print('wait' + 'ing', flush=True) or threading.Event().wait()\n")
    terminal.wait_for("waiting")
    terminal.type("\x03")
    terminal.wait_for("interrupted")
    terminal.until_prompt()
    terminal.type("print k * 111\n")
    terminal.wait_for("333")
