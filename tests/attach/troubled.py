"""A program that gets into each kind of trouble, and the ways to start it and look at it."""

import json
import os
import select
import subprocess
import time
from pathlib import Path

from harness import SONDE, Program, executable, library
from harness.debugger import PATIENCE, Debugger

TROUBLED = Program(
    {
        "main.py": """
            import atexit, ctypes, os, queue, sys, threading, time

            free, held = ctypes.CDLL("./libnative.so"), ctypes.PyDLL("./libnative.so")

            def ready():
                os.write(1, b"ready\\n")

            def start(target):
                thread = threading.Thread(target=target)
                thread.start()
                return thread

            def answer(line):
                number = int(line)
                if number == 7:
                    import later
                doubled = free.twice(number)  # @answer
                os.write(1, b"%d\\n" % doubled)

            def serve():
                secret = [1, 2, 3]
                ready()
                for line in sys.stdin:  # @read
                    answer(line)

            def replace():
                ready()
                os.read(0, 2)
                os.execv(sys.executable, [sys.executable, "main.py", "serve"])

            def fork_and_replace():
                ready()
                os.read(0, 2)
                if os.fork() == 0:
                    os.execv("/bin/echo", ["echo", "replaced"])
                os.wait()
                answer("1")

            def count():
                total = 0
                ready()
                while True:
                    total += 1  # @count

            def allocate():
                free.allocate()

            def spin():
                flag = False
                ready()
                while not flag:
                    pass

            def slow():
                for step in range(14):
                    time.sleep(0.15)
                free.compute()

            def gil():
                callback = ctypes.CFUNCTYPE(None)(lambda: None)
                start(lambda: free.lock_then_call(callback))  # @gil_other
                free.await_locked()
                ready()
                held.take_lock()  # @gil_main

            def mutexes():
                thread = start(lambda: free.cross(1))
                ready()
                free.cross(0)

            def loader():
                ready()
                ctypes.CDLL("./libstuck.so")

            def locks():
                a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
                def take(first, second):
                    with first:
                        both.wait()
                        second.acquire()  # @second
                start(lambda: take(a, b))
                ready()
                take(b, a)

            def starve():
                for _ in range(3):
                    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
                ready()
                queue.Queue().get()  # @get

            def named():
                def wait():
                    queue.Queue().get()  # @named
                threading.Thread(target=wait, name="loader \\u00e9", daemon=True).start()
                threading.Thread(target=wait, name="saver", daemon=True).start()
                ready()
                time.sleep(600)

            def parent():
                import subprocess
                tool = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
                subprocess.run([sys.executable, "main.py", "starve"])  # @parent

            def linger():
                start(lambda: time.sleep(600))  # @linger
                ready()

            def handler():
                atexit.register(lambda: time.sleep(600))  # @handler
                ready()

            def destructor():
                free.stick_at_exit()
                ready()

            def assembly():
                ready()
                free.call_bare()  # @bare

            def crash():
                size = 42
                free.crash(size)  # @crash_call

            def crash_later():
                ready()
                sys.stdin.readline()
                crash()

            def overflow():
                free.recurse(0)  # @overflow

            def foreign():
                free.crash_on_thread()

            def initialiser():
                ctypes.CDLL("./libbroken.so")  # @import

            def shutdown():
                free.crash_at_exit()

            def terminate():
                ctypes.CDLL("./libthrower.so").escape()  # @terminate

            globals()[sys.argv[1]]()
        """,
        "later.py": """
            import ctypes
            ctypes.CDLL("./liblater.so").late()  # @later
        """,
        "later.c": """
            int late(void) {
              return 5;  // @late
            }
        """,
        "native.c": r"""
            #include <pthread.h>
            #include <stdlib.h>
            #include <time.h>
            #include <unistd.h>
            static pthread_mutex_t locks[2];
            static volatile int locked, wanted;
            int twice(int x) {
              return 2 * x;  // @twice
            }
            void allocate(void) {
              write(1, "ready\n", 6);
              for (;;) {
                free(malloc(100000));  // @allocate
              }
            }
            void compute(void) {
              const time_t end = time(0) + 3;
              for (volatile long i = 0; time(0) < end;)
                for (int j = 0; j < 1000000; ++j) ++i;
            }
            void lock_then_call(void (*callback)(void)) {
              pthread_mutex_lock(&locks[0]);
              for (locked = 1; !wanted;) usleep(1000);
              callback();  // @wants_gil
            }
            void await_locked(void) {
              while (!locked) usleep(1000);
            }
            void take_lock(void) {
              wanted = 1;
              pthread_mutex_lock(&locks[0]);  // @wants_mutex
            }
            void cross(int own) {
              pthread_mutex_lock(&locks[own]);
              for (__sync_fetch_and_add(&locked, 1); locked < 2;) usleep(1000);
              pthread_mutex_lock(&locks[!own]);  // @cross
            }
            static void stick(void) {
              pause();  // @stick
            }
            void stick_at_exit(void) { atexit(stick); }
            asm(".text; .type bare, @function; bare: push %rbp; sub $4096, %rsp; xor %ebp, %ebp;"
                "1: mov $34, %eax; syscall; jmp 1b; .size bare, . - bare");
            void bare(void);
            void call_bare(void) {
              bare();  // @call_bare
            }
            void crash(int size) {
              int half = size / 2;
              *(volatile int*)0 = half;  // @crash
            }
            int recurse(int depth) {
              volatile char room[4096];
              return recurse(depth + 1) + room[0];
            }
            static void* crasher(void* unused) { crash(2); return unused; }
            void crash_on_thread(void) {
              pthread_t thread;
              pthread_create(&thread, 0, crasher, 0);
              pthread_join(thread, 0);
            }
            static void last(void) { crash(2); }
            void crash_at_exit(void) { atexit(last); }
        """,
        "stuck.c": """
            #include <dlfcn.h>
            #include <pthread.h>
            static void* load(void* unused) {
              return dlopen("libm.so.6", RTLD_NOW);  // @dlopen
            }
            __attribute__((constructor)) static void start(void) {
              pthread_t thread;
              pthread_create(&thread, 0, load, 0);
              pthread_join(thread, 0);  // @join
            }
        """,
        "broken.c": """
            __attribute__((constructor)) static void start(void) {
              *(volatile int*)0 = 1;  // @initialiser
            }
        """,
        "thrower.cpp": """
            extern "C" void escape() {
              throw 1;  // @throw
            }
        """,
        "no_ptrace.c": """
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int main(int count, char** words) {
              struct sock_filter rules[] = {
                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
              struct sock_fprog filter = {4, rules};
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
              if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) return 99;
              return execv(words[1], words + 1);
            }
        """,
    },
    library("native.c"),
    library("later.c"),
    library("stuck.c"),
    library("broken.c"),
    library("thrower.cpp"),
    executable("no_ptrace.c"),
)


def place(mark):
    return TROUBLED.expand(mark)


def eventually(look):
    """For states of another process that raise no event."""
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came to that"
        time.sleep(0.02)
    return found


class Running:
    """TROUBLED, started with no Sonde."""

    def __init__(self, sonde, trouble, wrapper=()):
        self.sonde = sonde
        self.options = sonde._options(TROUBLED)
        words = [*wrapper, sonde.python, "main.py", trouble]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(words, stdin=pipe, stdout=pipe, bufsize=0, **self.options)
        self.pid = self.process.pid

    def line(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the program is silent"
        return self.process.stdout.readline().decode().strip()

    def tell(self, number):
        self.process.stdin.write(b"%d\n" % number)

    def await_sleep(self):
        eventually(lambda: self.status("State").startswith("S"))

    def status(self, name):
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(line.split("\t")[1] for line in lines if line.startswith(name + ":"))

    def attach(self, *words):
        return subcommand(self.sonde, "attach", *words, self.pid)

    def dump(self, *words):
        return dump(self.sonde, *words, self.pid)

    def diagnosis(self, kind, *parts):
        """Waits for one of that kind whose message has all the parts."""

        def look():
            found = [each["message"] for each in self.dump()["diagnosis"] if each["kind"] == kind]
            return next((text for text in found if all(place(p) in text for p in parts)), None)

        return eventually(look)

    def close(self):
        self.process.kill()
        self.process.communicate()


def subcommand(sonde, name, *words, program=TROUBLED):
    fifo = sonde.scratch / f"events-{len(sonde._runs)}"
    os.mkfifo(fifo)
    words = [str(SONDE), name, "--json", "--output", str(fifo), *sonde._expand(program, words)]
    sonde._runs.append(Debugger(words, program, fifo, **sonde._options(program)))
    return sonde._runs[-1]


def dump(sonde, *words):
    done = sonde.plain(TROUBLED, "dump", "--json", *words, env={"SONDE_GDB": "/no/gdb"})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def places(frames):
    return [f"{os.path.basename(frame['file'])}:{frame['line']}" for frame in frames]
