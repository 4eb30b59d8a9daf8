"""Breakpoints and pauses while several threads compete for the GIL."""

import os

from harness import Program, library, ok, stop

ROUNDS = 5

CONTENDED = Program(
    {
        "main.py": """
            import ctypes, os, sys, threading
            lib = ctypes.CDLL("./libwork.so")

            def descend(depth):
                total = 0
                for each in range(20):
                    total += each
                return descend(depth - 1) + total if depth else total

            def spin():
                while True:
                    descend(30)

            def native():
                while True:
                    lib.work()
                    lib.work()  # @after

            def sleepy():
                requests = os.open(sys.argv[2], os.O_RDONLY)
                print("ready", flush=True)
                while os.read(requests, 1):
                    sum(each for each in range(50_000))

            for _ in range(3):
                threading.Thread(target=spin, daemon=True).start()
            globals()[sys.argv[1]]()
        """,
        "work.c": "int calls;\nint work(void) {\n  return ++calls;  // @work\n}\n",
    },
    library("work.c"),
)


def test_a_breakpoint_set_at_a_native_stop_holds_on_the_very_next_line(sonde, python):
    run = sonde.start(CONTENDED, "-b", "@work", "main.py", "native").check("@work")
    for number in range(2, 2 + ROUNDS):
        run.check(
            ("break @after", ok),
            ("continue", "@after"),
            (f"delete {number}", ok),
            ("continue", "@work"),
            ("continue", "@work"),
        )


def test_every_pause_can_evaluate(sonde, python, tmp_path):
    os.mkfifo(tmp_path / "requests")
    with open(tmp_path / "requests", "r+b", buffering=0) as requests:
        run = sonde.start(CONTENDED, "main.py", "sleepy", tmp_path / "requests")
        run.check(stop(reason="entry"), ("continue &", ok))
        run.wait_for_output("ready")
        for _ in range(ROUNDS):
            # The main thread works for a moment, and then goes back to sleep.
            requests.write(b"!")
            run.type("interrupt\n")
            assert run.wait_for("stop")["reason"] == "pause"
            run.until_prompt()
            run.check(("print sum(range(5))", "10"), ("continue &", ok))
