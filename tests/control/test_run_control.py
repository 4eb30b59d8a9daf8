"""Steps, pauses and evaluations that meet an exec, a fault or another process."""

import re
import subprocess

import pytest
from harness import Program, error, executable, exits, library, ok, stop
from troubled import subcommand

EXECS = Program(
    {
        "main.py": """
            import os, sys
            try:
                os.execvp("no-such-program", ["x"])  # @fails
            except OSError:  # @except
                caught = 1  # @caught
            os.execv(sys.executable, [sys.executable, "next.py"])  # @works
        """,
        "next.py": """
            print("second")  # @second
        """,
    }
)


def test_next_goes_over_an_exec_that_fails(sonde, python):
    sonde.start(EXECS, "-b", "@fails", "main.py").check(
        "@fails", ("next", "@except"), ("next", "@caught"), ("continue", exits(0))
    )


def test_next_over_an_exec_stops_in_the_new_program(sonde):
    sonde.start(EXECS, "-b", "@works", "main.py").check(
        "@works", ("next", "@second"), ("continue", exits(0))
    )


def test_an_exec_that_fails_in_an_evaluation_is_its_error(sonde, python):
    sonde.start(EXECS, "-b", "@caught", "main.py").check(
        "@caught",
        ("print os.execv('/no/such', ['x'])", error("FileNotFoundError")),
        ("print 6 * 7", "42"),
        ("next", "@works"),
    )


def test_an_exec_in_an_evaluation_leaves_the_new_program_stopped(sonde):
    run = sonde.batch(
        EXECS,
        *("-b", "@caught", "-b", "@second", "main.py"),
        commands=["print os.execv(sys.executable, [sys.executable, 'next.py'])", *["continue"] * 2],
    )
    assert len(run.errors) == 1 and "the program has replaced itself" in run.errors[0]
    assert run.named("stop")[-1]["breakpoints"] == [2]
    assert run.named("exit")[0]["code"] == 0


NATIVE_EXEC = Program(
    {
        "main.c": """
            #include <unistd.h>
            int counter;
            int main(void) {
              char* words[] = {"x", 0};  // @start
              execv("/no/such", words);  // @exec
              counter = 1;  // @after
              return 0;  // @end
            }
        """
    },
    executable("main.c"),
)


def test_native_steps_and_watchpoints_outlast_an_exec_that_fails(sonde):
    sonde.start(NATIVE_EXEC, "-b", "@exec", "./main").check(
        "@exec", ("next", "@after"), ("continue", exits(0))
    )
    sonde.start(NATIVE_EXEC, "-b", "@start", "./main").check(
        "@start", ("watch counter", ok), ("continue", stop("@end", reason="watch"))
    )


CHILDREN = Program(
    {
        "main.py": """
            import multiprocessing, subprocess, sys
            import work
            if __name__ == "__main__":
                pool = multiprocessing.get_context("fork").Pool(1)
                pool.apply(abs, (1,))
                pool.terminate()  # @ready
        """,
        "work.py": """
            import ctypes
            def square(n):
                return ctypes.CDLL("./libsquare.so").square(n)  # @python
            if __name__ == "__main__":
                print(square(7))
        """,
        "square.c": """
            int square(int n) {
              return n * n;  // @native
            }
        """,
    },
    library("square.c"),
)


@pytest.mark.parametrize("place", ["@python", "@native"])
@pytest.mark.parametrize(
    "call",
    ["int(subprocess.check_output([sys.executable, 'work.py']))", "pool.apply(work.square, (7,))"],
    ids=["new-child", "older-child"],
)
def test_an_evaluation_is_not_held_up_by_a_childs_breakpoint(sonde, place, call):
    sonde.start(CHILDREN, "-b", "@ready", "-b", place, "main.py").check(
        "@ready", (f"print {call}", "49"), ("continue", exits(0))
    )


VFORKS = Program(
    {
        "main.c": """
            #include <signal.h>
            #include <sys/wait.h>
            #include <unistd.h>

            int main(void) {
              sigset_t all;
              sigfillset(&all);
              sigprocmask(SIG_BLOCK, &all, 0);
              pid_t child = vfork();  // @vfork
              if (child == 0) {  // @test
                _exit(7);
              }
              int status = 0;  // @parent
              waitpid(child, &status, 0);
              return WIFEXITED(status) ? WEXITSTATUS(status) : 99;
            }
        """
    },
    executable("main.c"),
)


@pytest.mark.parametrize("command", ["next", "step"])
def test_a_step_over_vfork_leaves_the_child_alone(sonde, command):
    sonde.start(VFORKS, "-b", "@vfork", "./main").check(
        "@vfork", (command, "@test"), (command, "@parent"), ("continue", exits(7))
    )


CALLBACKS = Program(
    {
        "main.py": """
            import ctypes, json
            def encode(value):
                return 1  # @python
            json.JSONEncoder(default=encode, indent=1).encode([object()])
            walk = ctypes.CDLL("./libwalk.so").walk
            walk(ctypes.CDLL("./libvisit.so").visit)  # @call
        """,
        "walk.c": """
            int walk(int (*visit)(int)) { return visit(1) + visit(2); }
        """,
        "visit.c": """
            int visit(int n) {
              return n * 10;  // @native
            }
        """,
    },
    library("walk.c", flags="-O0"),
    library("visit.c"),
)


def test_finish_stops_in_a_python_librarys_frame(sonde, python):
    session = sonde.start(CALLBACKS, "-b", "@python", "main.py")
    session.check(
        "@python",
        ("finish", stop(returned="1")),
        ("bt", [{"file": re.compile("json/encoder.py$")}, ...]),
    )


def test_finish_stops_in_a_native_librarys_frame(sonde):
    sonde.start(CALLBACKS, "-b", "@native", "main.py").check(
        "@native",
        ("delete", ok),
        ("finish", stop("native walk", returned="10")),
        ("finish", "@call"),
    )


HANDLED = Program(
    {
        "main.c": """
            #include <signal.h>
            #include <stdio.h>
            #include <sys/mman.h>
            #include <sys/prctl.h>
            static char* page;
            static void mend(int number) { mprotect(page, 4096, PROT_READ | PROT_WRITE); }
            int main(void) {
              prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
              page = mmap(0, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
              signal(SIGSEGV, mend);
              puts("ready");
              fflush(stdout);
              getchar();
              page[0] = 1;  // @fault
              page[1] = 2;  // @after
              page[2] = 3;  // @later
              return 0;  // @end
            }
        """
    },
    executable("main.c"),
)


@pytest.mark.parametrize(
    "commands",
    [
        [("next", "@after"), ("next", "@later")],
        [("break @later", ok), ("continue", "@later"), ("next", "@end")],
    ],
    ids=["from-the-fault", "later"],
)
def test_next_is_still_a_step_after_a_fault_that_the_program_handles(sonde, commands):
    pipe = subprocess.PIPE
    with sonde.spawn(HANDLED, "./main", stdin=pipe, stdout=pipe) as program:
        program.stdout.readline()
        session = subcommand(sonde, "attach", program.pid, program=HANDLED)
        session.check(stop(reason="pause"))
        program.stdin.close()
        session.check(("continue", stop("@fault", reason="signal")), *commands)
        session.check(("continue", exits(0)))


WAITING = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libwait.so").meet()
        """,
        "wait.cpp": """
            #include <condition_variable>
            #include <cstdio>
            #include <mutex>
            #include <thread>
            static std::mutex mutex;
            static std::condition_variable never;
            static int arrived;
            static void wait_for_all() {
              std::unique_lock<std::mutex> lock(mutex);
              if (++arrived == 2) puts("both wait");
              for (;;) never.wait(lock);
            }
            extern "C" void meet() {
              std::thread other(wait_for_all);
              wait_for_all();
            }
        """,
    },
    library("wait.cpp", link="-pthread"),
)


@pytest.mark.parametrize("attempt", range(5))
def test_ctrl_c_never_shows_the_agents_signal_handler(sonde, attempt):
    terminal = sonde.terminal(WAITING, "main.py")
    terminal.until_prompt()
    terminal.type("continue\n")
    terminal.wait_for("both wait")
    terminal.type("\x03")
    shown = terminal.until_prompt()
    assert "wait_for_all" in shown
    assert "signal handler" not in shown
