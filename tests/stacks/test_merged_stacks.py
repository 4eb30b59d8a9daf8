import pytest
from harness import Program, command, library

FILES = {
    "main.py": """
        import ctypes, threading
        lib = ctypes.CDLL("./librelay.so")
        CALLBACK = ctypes.CFUNCTYPE(None)

        def numbers():
            lib.leaf()  # @generator
            yield 1

        def inner():
            return sorted([1], key=lambda _: list(numbers()))  # @inner

        def outer():
            inner()  # @outer

        def idle():
            started.set()
            lib.park()  # @idle

        def deep(n):
            return deep(n - 1) if n else lib.relay(CALLBACK(outer))  # @deep

        started = threading.Event()
        threading.Thread(target=idle, daemon=True).start()
        started.wait()
        deep(2)  # @main
    """,
    "relay.c": """
        #include <unistd.h>
        volatile int sink, parked;

        void park(void) {
          parked = 1;
          for (;;) pause();  // @park
        }

        __attribute__((noinline)) void reached(void) {
          sink = 1;  // @reached
        }

        void leaf(void) {
          while (!parked) continue;
          reached();  // @leaf
          sink = 2;
        }

        static inline __attribute__((always_inline)) void pass_on(void (*callback)(void)) {
          callback();  // @pass_on
          sink = 3;
        }

        void relay(void (*callback)(void)) {
          pass_on(callback);  // @relay
        }
    """,
}
PYTHON_INSIDE = ["numbers @generator", "python @inner", "inner @inner", "outer @outer"]
PYTHON_OUTSIDE = ["deep @deep", "deep @deep", "deep @deep", "<module> @main"]


@pytest.mark.parametrize("flags", ["-g -O0", "-g -O2 -fomit-frame-pointer"])
def test_callbacks_generators_and_inlined_calls(sonde, python, flags):
    program = Program(FILES, library("relay.c", flags=flags))
    native = ["native pass_on @pass_on", "native relay @relay"]
    sonde.start(program, "-b", "reached", "main.py").check(
        ["reached @reached", "leaf @leaf", *PYTHON_INSIDE, *native, *PYTHON_OUTSIDE]
    )


def test_a_stripped_library_keeps_its_place(sonde, python):
    program = Program(FILES, library("relay.c", flags="-O2", link="-s"))
    sonde.start(program, "-b", "reached", "main.py").check(
        ["native reached", "native leaf", *PYTHON_INSIDE, "native relay", *PYTHON_OUTSIDE]
    )


PLAIN = Program(FILES, library("relay.c"))


def test_every_thread_has_its_stack(sonde, python):
    run = sonde.start(PLAIN, "-b", "reached", "main.py").check("@reached", ("thread 2", "park"))
    run.check(("bt", ["native park", "python idle @idle", ...]), ("py started.is_set()", "True"))


def test_all_shows_the_glue_in_its_place(sonde, python):
    run = sonde.start(PLAIN, "-b", "reached", "main.py").check("@reached")
    (shown,), (whole,) = run.send("bt"), run.send("bt --all")
    assert [frame for frame in whole["frames"] if "glue" not in frame] == shown["frames"]
    assert {"CPython", "libffi", "libc"} <= {frame.get("glue") for frame in whole["frames"]}
    assert not [frame for frame in whole["frames"] if "caveat" in frame]


def test_a_threads_uncaught_exception_shows_no_frame_twice(sonde, python):
    code = "import threading; t = threading.Thread(target=lambda: 1 / 0); t.start(); t.join()"
    (raised,) = sonde.batch(None, "-c", code).stops
    names = [frame["function"] for frame in raised["frames"]]
    assert names == ["<lambda>", "Thread.run", "Thread._bootstrap_inner", "Thread._bootstrap"]


OLD_START = Program(
    {
        "main.c": r"""
            int main(void) { __builtin_trap(); }
            __asm__(".globl _start\n_start: mov %rdx, %r9; pop %rsi; mov %rsp, %rdx\n"
                    "and $-16, %rsp; push %rax; push %rsp; xor %ecx, %ecx; xor %r8d, %r8d\n"
                    "lea main(%rip), %rdi; call __libc_start_main@PLT; hlt\n"
                    ".type _start, @function; .size _start, . - _start");
        """
    },
    command("gcc", "-nostartfiles", "main.c", "-o", "main"),
)


def test_an_entry_point_with_no_unwind_information_is_no_gap(sonde):
    (crash,) = sonde.batch(OLD_START, "./main").stops
    assert [(each["function"], each.get("caveat")) for each in crash["frames"]] == [("main", None)]
