"""Signals, system calls, and breakpoints for one thread."""

from harness import Program, error, exits, library, ok, stop

EVENTS = Program(
    {
        "main.py": """
            import os, signal

            got = []
            signal.signal(signal.SIGUSR1, lambda *_: got.append("one"))
            signal.signal(signal.SIGUSR2, lambda *_: got.append("two"))
            os.kill(os.getpid(), signal.SIGUSR1)  # @first
            os.kill(os.getpid(), signal.SIGUSR2)
            os.write(1, b"hello")  # @write
            print(got)  # @end
        """
    }
)


def test_handle_stops_for_one_signal_and_withholds_another(sonde):
    sonde.start(EVENTS, "-b", "@first", "-b", "@end", "main.py").check(
        "@first",
        ("handle SIGUSR1 stop", ok),
        ("handle SIGUSR2 nopass", ok),
        ("handle SIGSEGV nostop noprint pass", ok),
        ("handle SIGSEGV nopass", error("can't be withheld")),
        ("handle SIGUSR1 maybe", error("maybe")),
        ("continue", stop("@first", description="SIGUSR1 has arrived")),
        ("continue", "@end"),
        ("got", "['one']"),
    )


SPECIAL = Program(
    {
        "main.py": """
            import ctypes, os, signal

            got = []
            numbers = [getattr(signal, "SIG" + name) for name in "INT CHLD WINCH TSTP SEGV".split()]
            for number in numbers:
                signal.signal(number, lambda number, _: got.append(signal.Signals(number).name))
            for number in numbers:
                os.kill(os.getpid(), number)  # @kill
            signal.signal(signal.SIGTSTP, signal.SIG_DFL)  # @sent
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            os.kill(os.getpid(), signal.SIGTSTP)
            ctypes.string_at(8)
        """
    }
)
NAMES = ["SIGINT", "SIGCHLD", "SIGWINCH", "SIGTSTP", "SIGSEGV"]


def test_handle_stops_for_the_signals_that_sonde_also_follows(sonde):
    sonde.start(SPECIAL, "main.py").check(
        stop(reason="entry"),
        ("break @sent", ok),
        ("handle " + " ".join(NAMES) + " stop", ok),
        *[("continue", stop("@kill", description=f"{name} has arrived")) for name in NAMES],
        ("continue", "@sent"),
        ("sorted(got)", str(sorted(NAMES))),
        ("handle SIGTSTP noprint nopass", ok),
        ("continue", stop(description="SIGSEGV has arrived")),
        ("continue", stop(reason="signal")),
        ("continue", exits(139)),
    )


def test_handle_withholds_them_until_it_is_told_otherwise(sonde):
    sonde.start(SPECIAL, "main.py").check(
        stop(reason="entry"),
        ("break @sent", ok),
        ("handle SIGINT SIGCHLD SIGWINCH SIGTSTP nopass", ok),
        ("handle SIGWINCH pass", ok),
        ("handle SIGKILL stop", error("No debugger sees it")),
        ("continue", "@sent"),
        ("sorted(got)", "['SIGSEGV', 'SIGWINCH']"),
    )


def test_catch_syscall_sees_the_programs_calls_and_not_the_agents(sonde):
    debugger = sonde.start(EVENTS, "-b", "@first", "-b", "@write", "main.py").check(
        "@first",
        ("catch syscall write connect", ok),
        ("continue", stop("@write", breakpoints=[2])),
        ("continue", stop("@write", description="system call write(0x1, ")),
        ("continue", stop("@write", description="write returned 5")),
        ("delete", ok),
        ("catch syscall wirte", ok),
    )
    debugger.send("continue")
    assert "no system call wirte" in debugger.errors[0]


THREADS = Program(
    {
        "main.py": """
            import ctypes, threading

            lib = ctypes.CDLL("./libtouch.so")

            def work(number):
                go.wait()
                lib.touch(number)  # @python

            go = threading.Event()
            threads = [threading.Thread(target=work, args=[n], name=f"w{n}") for n in range(3)]
            [thread.start() for thread in threads]
            go.set()  # @ready
        """,
        "touch.c": """
            int touch(int number) {
              return number;  // @native
            }
            int unused(void) { return 7; }
        """,
    },
    library("touch.c"),
)


def test_a_breakpoint_for_one_thread(sonde):
    sonde.start(THREADS, "-b", "@ready", "main.py").check(
        "@ready",
        ("break @python thread 3", ok),
        ("break @native thread w1 if number >= 0", ok),
        ("break @native thread 9", error("no thread 9")),
        ("continue", "@python"),
        ("number", "1"),
        ("continue", "@native"),
        ("number", "1"),
        ("continue", exits(0)),
    )


def test_list_and_disassemble_of_a_function_that_is_not_running(sonde):
    debugger = sonde.start(THREADS, "-b", "@ready", "main.py").check("@ready")
    (listing,) = debugger.send("ll unused")
    assert listing["lines"] == ["int unused(void) { return 7; }"]
    (code,) = debugger.send("disassemble unused")
    assert {each["function"] for each in code["instructions"]} == {"unused"}
    assert code["instructions"][0]["text"].startswith("push")
    assert code["instructions"][-1]["text"].startswith("ret")
    debugger.check(("disassemble nothing_at_all", error("no native function")))
