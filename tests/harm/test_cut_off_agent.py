"""The agent reaches Sonde from a program that can't use a socket."""

import pytest
from awkward import Job
from harness import Program, exits, library, stop
from troubled import subcommand

CUT_OFF = Program(
    {
        "main.py": """
            import ctypes, os, resource, sys
            native = ctypes.CDLL("./libcut.so")
            if sys.argv[1] == "descriptors":
                resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
            else:
                assert getattr(native, sys.argv[1])() == 0
            if sys.argv[2] == "waits":
                print("ready", os.getpid(), flush=True), sys.stdin.readline()
            total = 41  # @total
            if sys.argv[2] == "crashes":
                native.crash()
            print(total + 1)  # @print
        """,
        "cut.c": """
            #define _GNU_SOURCE
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sched.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            static int forbid_sockets(unsigned action) {
              struct sock_filter rules[] = {
                  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
                  BPF_STMT(BPF_RET | BPF_K, action), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
              prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
              return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
            }
            int refusing_filter(void) { return forbid_sockets(SECCOMP_RET_ERRNO | EPERM); }
            int killing_filter(void) { return forbid_sockets(SECCOMP_RET_KILL_PROCESS); }
            int network(void) {
              return unshare(CLONE_NEWNET) && unshare(CLONE_NEWUSER | CLONE_NEWNET);
            }
            void crash(void) {
              *(volatile int*)0 = 1;  // @crash
            }
        """,
    },
    library("cut.c"),
)
EACH_WAY = pytest.mark.parametrize(
    "way", ["descriptors", "network", "refusing_filter", "killing_filter"]
)


@EACH_WAY
def test_breakpoints_steps_and_evaluation(sonde, way):
    run = sonde.start(CUT_OFF, "-b", "@total", "main.py", way, "ends")
    run.check("@total", ("break @print", {"event": "breakpoint"}), ("continue", "@print"))
    run.check(("print [total] * 2", "[41, 41]"), ("continue", exits(0)))
    assert run.stdout == "42\n"


@EACH_WAY
def test_a_crash(sonde, way):
    run = sonde.start(CUT_OFF, "--batch", "main.py", way, "crashes")
    run.check(stop("@crash", reason="signal"))
    assert run.finish() == 139


@EACH_WAY
def test_after_a_detach(sonde, way):
    run = sonde.batch(
        CUT_OFF, "-b", "@total", "-b", "@print", "-x", "detach", "main.py", way, "ends"
    )
    assert (run.status, run.stdout, len(run.stops)) == (0, "42\n", 1)


@pytest.mark.parametrize("way", ["network", "killing_filter"])
def test_an_attach(sonde, way):
    with Job(sonde, CUT_OFF, "python3", "main.py", way, "waits") as job:
        run = subcommand(sonde, "attach", job.pid)
        run.send(CUT_OFF.expand("break @print"))
        job.tell("")
        run.send("continue")
        assert run.value("total * 2") == "82" and run.finish() == 0
        assert job.finish() == ("42\n", 0)
