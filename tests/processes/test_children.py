"""Breakpoints, steps and crashes in the processes that a program starts."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import Program, error, executable, exits, library, ok, stop
from harness.debugger import PATIENCE
from harness.pythons import installed

FAMILY = Program(
    {
        "work.py": """
            import ctypes, sys
            native = ctypes.CDLL("./libwork.so")

            def work(n=3):
                doubled = native.twice(n)  # @work
                return doubled  # @worked

            if __name__ == "__main__":
                sys.exit(work() - 6)  # @first
        """,
        "work.c": """
            #include <stdio.h>
            #include <unistd.h>
            int run_with_popen(const char* command) {
              return pclose(popen(command, "r"));
            }
            int twice(int n) {
              return 2 * n;  // @twice
            }
            int crash(int* nowhere) {
              return *nowhere;  // @crash
            }
            int split(void) {
              int child = fork();  // @split
              return child;  // @after_split
            }
        """,
        "start.py": """
            import concurrent.futures, multiprocessing, os, shlex, subprocess, sys
            import work
            CHILD = [sys.executable, "work.py"]

            def by_fork():
                child = os.fork()
                if child == 0:
                    os._exit(work.work() - 6)
                return os.waitpid(child, 0)[1]

            def by_pool(method):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    return pool.apply(work.work) - 6

            def by_futures():
                with concurrent.futures.ProcessPoolExecutor(1) as pool:
                    return pool.submit(work.work).result() - 6

            WAYS = {
                "os.fork": by_fork,
                "subprocess": lambda: subprocess.call(CHILD),
                "preexec_fn": lambda: subprocess.call(CHILD, preexec_fn=os.getpid),
                "empty environment": lambda: subprocess.call(CHILD, env={}),
                "shell": lambda: subprocess.call(shlex.join(CHILD) + "; exit $?", shell=True),
                "posix_spawn": lambda: os.waitpid(os.posix_spawn(CHILD[0], CHILD, {}), 0)[1],
                "system": lambda: os.system(shlex.join(CHILD)),
                "popen": lambda: by_popen(),
                "fork": lambda: by_pool("fork"),
                "spawn": lambda: by_pool("spawn"),
                "forkserver": lambda: by_pool("forkserver"),
                "futures": by_futures,
            }

            def by_popen():
                return work.native.run_with_popen(shlex.join(CHILD).encode())

            if __name__ == "__main__":
                failures = sum(WAYS[way]() != 0 for way in sys.argv[1:])  # @begin
                sys.exit(failures)  # @end
        """,
        "forks.py": """
            import os, work
            child = os.fork()  # @fork
            if child == 0:  # @after_fork
                os._exit(7)
            print("python child", os.waitpid(child, 0)[1] >> 8)
            child = work.native.split()
            if child == 0:
                os._exit(8)
            print("native child", os.waitpid(child, 0)[1] >> 8)
        """,
        "threaded.py": """
            import start, threading
            def spin():
                while True:
                    sum(range(100))
            threading.Thread(target=spin, daemon=True).start()
            raise SystemExit(start.by_fork())
        """,
        "nested.py": """
            import subprocess, sys
            sys.exit(subprocess.call([sys.executable, "threaded.py"]))
        """,
        "replace.py": """
            import os, sys, work
            try:
                os.execv("/no/such/program", ["x"])
            except OSError:
                work.work(1)
            os.execv(sys.executable, [sys.executable, "work.py"])
        """,
        "leaves.py": """
            import os, subprocess, sys
            late = "import sys; sys.stdin.read(); import work; print(work.work(), flush=True)"
            subprocess.Popen([sys.executable, "-c", late], stdin=subprocess.PIPE)
            os._exit(3)
        """,
        "waits.py": """
            import os, signal, subprocess, threading, work
            child = os.fork()
            if child == 0:
                threading.Thread(target=signal.pause, daemon=True).start()
                work.work()
                subprocess.call("sleep 1000; true", shell=True)
            print("status", os.waitpid(child, 0)[1], flush=True)
        """,
        "shell.py": """
            import os
            print(os.system("echo $0 $# \\"it's\\" '$HOME'; env | grep -v ^_= | sort; exit 3"))
            print(os.system("kill -9 $$"), os.system(""))
        """,
        "loader.py": """
            import sys, torch, work

            class Numbers(torch.utils.data.Dataset):
                def __len__(self):
                    return 8

                def __getitem__(self, index):
                    if index == 5 and "crash" in sys.argv:
                        work.native.crash(None)
                    return index  # @item

            print(sum(int(each) for each in torch.utils.data.DataLoader(Numbers(), num_workers=2)))
        """,
        "test_work.py": """
            import work
            def test_work():
                assert work.work() == 6
        """,
    },
    library("work.c"),
)
WAYS = [
    *("os.fork", "subprocess", "preexec_fn", "empty environment", "shell", "posix_spawn"),
    *("system", "popen", "fork", "spawn", "forkserver", "futures"),
]
on_torch = pytest.mark.parametrize("python", ["torch"], indirect=True)


def tracer_of(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0])


@pytest.mark.parametrize("way", WAYS)
def test_breakpoints_hold_in_a_child(sonde, way):
    run = sonde.start(FAMILY, "-b", "@work", "-b", "@twice", "start.py", way).check(
        "@work",
        ("continue", ["native twice @twice", "python work @work", ...]),
        ("print n", "3"),
        ("continue", exits(0)),
    )
    assert run.stops[0]["pid"] != run.named("exit")[0]["pid"]


def test_a_child_stops_on_its_first_line(sonde, python):
    sonde.start(FAMILY, "-b", "@begin", "start.py", "subprocess").check(
        "@begin",
        ("delete", ok),
        ("break work.py:1", ok),
        ("continue", "work.py:1"),
        ("continue", exits(0)),
    )


def test_a_kernel_stops_in_a_forked_child(sonde):
    program = Program(
        {
            "main.py": """
                import ctypes, os
                kernels = ctypes.CDLL("./libfill.so")
                kernels.run(1)
                if os.fork() == 0:
                    os._exit(kernels.run(2))
                print(os.wait()[1] >> 8)
            """,
            "fill.cu": """
                __global__ void fill(int* out, int value) {
                  out[threadIdx.x] = value;  // @fill
                }
                extern "C" int run(int value) {
                  int out[1];
                  fill<<<1, 1>>>(out, value);
                  cudaDeviceSynchronize();
                  return out[0];
                }
            """,
        },
        library("fill.cu"),
    )
    run = sonde.start(program, "-b", "@fill", "main.py")
    run.check("@fill", ("continue", "@fill"), ("print value", "2"), ("continue", exits(0)))
    alone = sonde.start(program, "--no-children", "-b", "@fill", "main.py")
    alone.check("@fill", ("continue", exits(0)))
    assert run.stdout == alone.stdout == "2\n"


@pytest.mark.parametrize("options", [[], ["--no-children"]])
def test_a_step_over_a_fork_stays_in_the_parent(sonde, python, options):
    run = sonde.start(FAMILY, *options, "-b", "@fork", "-b", "@split", "forks.py").check(
        "@fork",
        ("step", "@after_fork"),
        ("continue", "@split"),
        ("next", "@after_split"),
        ("continue", exits(0)),
    )
    assert run.stdout == "python child 7\nnative child 8\n"
    assert len({each["pid"] for each in run.stops}) == 1


def test_no_children_leaves_them_alone(sonde):
    words = ["--no-children", "-b", "@work", "-b", "@twice", "-b", "@end", "start.py", *WAYS]
    sonde.start(FAMILY, *words).check("@end", ("print failures", "0"), ("continue", exits(0)))


def test_no_children_still_finds_the_program_behind_a_wrapper(sonde):
    words = ["--no-children", "-b", "@work", "sh", "-c", "python3 work.py; exit $?"]
    sonde.start(FAMILY, *words).check("@work", ("continue", exits(0)))


def test_a_plain_tool_gets_no_agent_and_one_that_starts_others_does(sonde):
    text = """
        import subprocess
        for close_fds in (True, False):  # by exec, and by posix_spawn
            for tool in (["/bin/cat"], ["/bin/sh", "-c", "cat /proc/$$/maps; :"], ["./own"]):
                maps = subprocess.check_output([*tool, "/proc/self/maps"], close_fds=close_fds)
                print(b"libsonde" in maps, end=" ")
    """
    own = """
        #include <stdio.h>
        int main(int count, char** words) {
          FILE* file = fopen(words[1], "r");
          for (int byte; (byte = getc(file)) != EOF;) putchar(byte);
        }
    """
    program = Program({"main.py": text, "own.c": own}, executable("own.c"))
    assert sonde.batch(program, "main.py").stdout == "False True True " * 2


def test_a_threaded_child_forks_again(sonde, python):
    sonde.start(FAMILY, "-b", "@work", "-b", "@twice", "nested.py").check(
        "@work",
        ("processes", {"processes": [{"stopped": False}, {"stopped": False}, {"stopped": True}]}),
        ("continue", "@twice"),
        ("continue", exits(0)),
    )


def test_the_session_goes_on_after_an_exec(sonde, python):
    run = sonde.start(FAMILY, "-b", "@twice", "-b", "@first", "replace.py").check(
        "@twice",
        ("print n", "1"),
        ("continue", "@first"),
        ("continue", "@twice"),
        ("print n", "3"),
        ("continue", exits(0)),
    )
    assert len({each["pid"] for each in run.stops}) == 1


def test_a_child_that_outlives_the_program_is_still_debugged(sonde):
    run = sonde.start(FAMILY, "-b", "@work", "leaves.py")
    run.check("@work", ("next", "@worked"), ("continue", exits(3)))
    assert run.stdout == "6\n"


def test_with_no_breakpoint_such_a_child_runs_on_alone(sonde):
    assert sonde.plain(FAMILY, "--batch", "--output", "/dev/null", "leaves.py").stdout == "6\n"


@pytest.mark.parametrize("preload", [None, "libm.so.6"])
def test_system_behaves_as_it_does_alone(sonde, preload):
    env = {"LD_PRELOAD": preload}
    alone = sonde.alone(FAMILY, "python3", "shell.py", env=env)
    assert alone.stdout.startswith("sh 0 it's $HOME\n")
    assert sonde.batch(FAMILY, "shell.py", env=env).stdout == alone.stdout


def test_gdb_leaves_a_child_that_runs_on_and_comes_back(sonde):
    run = sonde.start(FAMILY, "-b", "@work", "waits.py").check("@work", ("step", "@twice"))
    run.check(("print n", "3"))
    child = run.stops[0]["pid"]
    assert tracer_of(child) != 0
    assert tracer_of(run.send("processes")[0]["processes"][0]["pid"]) == 0
    run.check(("delete", ok), ("continue &", ok))
    deadline = time.monotonic() + PATIENCE
    while tracer_of(child) != 0:
        assert time.monotonic() < deadline
        time.sleep(0.05)  # the kernel has no event for this
    run.check(
        ("interrupt", stop(reason="pause", pid=child)), ("py __import__('os').getpid()", str(child))
    )
    # The fixture checks that the shell and its sleep don't outlive this.
    assert run.finish() == 0


def test_a_child_that_is_killed_at_a_stop_ends_for_its_parent_too(sonde):
    run = sonde.start(FAMILY, "-b", "@work", "waits.py").check("@work")
    os.kill(run.stops[0]["pid"], signal.SIGKILL)
    assert run.wait_for("exit")["code"] == 0
    run.finish()
    assert run.stdout == "status 9\n"


def test_processes_keep_their_numbers(sonde):
    sonde.start(FAMILY, "-b", "@work", "start.py", "os.fork", "os.fork").check(
        "@work",
        ("continue", "@work"),
        ("processes", {"processes": [{"number": 1}, {"number": 3, "selected": True}]}),
        ("process 2", error("there is no process 2")),
        ("process 1", {"event": "message"}),
        ("process 3", "@work"),
        ("continue", exits(0)),
    )


@on_torch
def test_a_breakpoint_in_a_dataset_stops_in_a_worker(sonde, python):
    run = sonde.batch(FAMILY, "-b", "Numbers.__getitem__", "loader.py", commands=["print index"])
    assert run.stops[0]["pid"] != run.named("exit")[0]["pid"]
    assert run.values[0] in ("0", "1")
    assert (run.stdout, run.status, run.errors) == ("28\n", 0, [])


@on_torch
def test_a_crash_in_a_worker_stops_in_that_worker(sonde, python):
    run = sonde.start(FAMILY, "-b", "@first", "loader.py", "crash").check(
        stop("native crash @crash", reason="signal"),
        ("py index", "5"),
    )
    assert run.send("processes")[0]["processes"][0]["stopped"] is False
    assert run.finish() == 0


def test_a_breakpoint_holds_in_a_worker_of_pytest_xdist(sonde):
    pytest_there = installed("mpi", "pytest")
    words = [pytest_there, "-q", "-n", "1", "-p", "no:cacheprovider", "test_work.py"]
    run = sonde.batch(FAMILY, "-b", "@twice", *words, commands=["print n"])
    assert (run.values, run.status) == (["3"], 0)
