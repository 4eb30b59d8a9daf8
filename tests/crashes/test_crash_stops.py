import pytest
from harness import Program, executable, exits, library, stop

CRASHES = Program(
    {
        "main.py": """
            import ctypes, faulthandler, sys
            if "faulthandler" in sys.argv:
                faulthandler.enable()
            lib = ctypes.CDLL("./libcrash.so")

            def run(name):
                size = 7
                getattr(lib, name)(0)  # @call

            run(sys.argv[1])
            print("survived")
        """,
        "crash.c": """
            #include <assert.h>
            #include <pthread.h>
            #include <setjmp.h>
            #include <signal.h>
            #include <string.h>
            #include <sys/mman.h>
            #include <unistd.h>

            void null(int zero) {
              int* pointer = (int*)(long)zero;
              *pointer = 1;  // @null
            }
            int divide(int zero) {
              return 7 / zero;  // @divide
            }
            void asserts(int zero) {
              assert(zero);  // @asserts
            }
            int overflow(int n) { volatile char a[4000]; return overflow(n) + *a; }  // @overflow
            void in_libc(int zero) {
              memset((void*)(long)zero, 1, zero + 64);  // @in_libc
            }
            void wild(int zero) {
              ((void (*)(void))(long)zero)();  // @wild
            }

            static void* crash_thread(void* unused) { null(0); return 0; }
            void on_thread(int zero) {
              pthread_t thread;
              pthread_create(&thread, 0, crash_thread, 0);
              pthread_join(thread, 0);
            }

            static sigjmp_buf recovery;
            static void recover(int signal) { siglongjmp(recovery, 1); }
            void handled(int zero) {
              signal(SIGSEGV, recover);
              if (!sigsetjmp(recovery, 1)) null(0);
            }

            static void leave(int signal) { _exit(9); }
            void exits(int zero) {
              signal(SIGSEGV, leave);
              null(0);
            }

            static _Alignas(4096) char page[4096];
            static void repair(int signal) { mprotect(page, sizeof page, PROT_READ | PROT_WRITE); }
            void repairs_once(int zero) {
              sigaction(SIGSEGV, &(struct sigaction){{repair}, .sa_flags = SA_RESETHAND}, 0);
              mprotect(page, sizeof page, PROT_NONE);
              page[0] = 1;
              null(0);
            }

            static void give_up(int number) { signal(number, SIG_DFL); }
            void gives_up(int zero) {
              signal(SIGSEGV, give_up);
              null(0);
            }
            static void raise_again(int number) { give_up(number), raise(number); }
            void raises_again(int zero) {
              signal(SIGSEGV, raise_again);
              null(0);
            }
        """,
    },
    library("crash.c"),
)


@pytest.mark.parametrize(
    ("name", "description", "status"),
    [
        ("null", "null pointer", 139),
        ("divide", "division by zero", 136),
        ("overflow", "stack overflow", 139),
    ],
)
@pytest.mark.parametrize("handler", ["none", "faulthandler"])
def test_one_stop_at_the_faulting_line(sonde, name, description, status, handler):
    sonde.start(CRASHES, "-b", "unused.py:1", "main.py", name, handler).check(
        stop(f"native {name} @{name}", reason="signal", description=description),
        ("py size", "7"),
        ("continue", exits(status)),
    )


def test_the_whole_stack_and_its_variables(sonde, python):
    sonde.start(CRASHES, "-b", "unused.py:1", "main.py", "null").check(
        "@null",
        ("bt", ["native null @null", "python run @call", "python <module>"]),
        ("print pointer", "0x0"),
        ("py size * 2", "14"),
    )


@pytest.mark.parametrize(("name", "status"), [("asserts", 134), ("in_libc", 139), ("wild", 139)])
def test_a_crash_in_a_callee_shows_that_and_selects_the_users_line(sonde, name, status):
    sonde.start(CRASHES, "-b", "unused.py:1", "main.py", name).check(
        ["native", f"native {name} @{name}", "python run @call", ...],
        ("print zero", "0"),
        ("continue", exits(status)),
    )


def test_on_a_thread_that_python_does_not_know(sonde):
    run = sonde.batch(CRASHES, "main.py", "on_thread")
    (crash,) = run.stops
    assert [frame["function"] for frame in crash["frames"]] == ["null", "crash_thread"]
    assert (crash["thread"] != crash["pid"], run.status) == (True, 139)


def test_a_fault_that_the_program_recovers_from_is_no_crash(sonde):
    run = sonde.batch(CRASHES, "main.py", "handled")
    assert (run.stops, run.stdout, run.status) == ([], "survived\n", 0)


@pytest.mark.parametrize("name", ["repairs_once", "gives_up", "raises_again"])
def test_after_a_handler_has_gone_only_the_fatal_fault_is_reported(sonde, name):
    sonde.start(CRASHES, "-b", "unused.py:1", "main.py", name).check(
        stop("@null", reason="signal", description="null pointer"), ("continue", exits(139))
    )


def test_a_handler_that_exits_does_not_hide_the_fault(sonde):
    sonde.start(CRASHES, "-b", "unused.py:1", "main.py", "exits").check(
        "@null", ("continue", exits(9))
    )


STATIC = Program(
    {"main.c": "int main(void) {\n  int* p = 0;  // @start\n  return *p;  // @read\n}\n"},
    executable("main.c", link="-static"),
)


def test_a_program_that_cannot_take_the_agent(sonde):
    sonde.start(STATIC, "./main").check(
        stop("@start", reason="entry"),
        ("continue", stop("@read", reason="signal", description="null pointer")),
        ("continue", exits(139)),
    )
