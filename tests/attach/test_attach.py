import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import SONDE, Program, exits, library, ok, stop
from troubled import TROUBLED, eventually, place, places, subcommand

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")


def stops_at(run, program, number, mark):
    run.type("continue\n")
    program.tell(number)
    run.check(mark)


def test_breakpoints_of_each_kind_and_a_second_attach(running, python):
    program = running("serve")
    program.await_sleep()
    run = program.attach("-b", "@later", "-b", "@late").check("@read", ("print sum(secret)", "6"))
    stops_at(run, program, 7, "@later")
    run.check(("continue", "@late"), ("break @answer", ok), ("continue", "@answer"))
    run.check(("step", "@twice"), ("print x", "7"))
    assert run.finish() == 0
    assert program.line() == "14"
    program.await_sleep()

    again = program.attach("-b", "@answer").check("@read")
    stops_at(again, program, 4, "@answer")
    again.check(("print number + 1", "5"))
    again.type("continue\n")
    assert program.line() == "8"
    program.process.stdin.close()
    program.process.stdin = None
    again.check(exits(0))


@pytest.mark.parametrize("marks", [["@read", "@twice"], []], ids=["armed", "unarmed"])
def test_an_exec_is_followed(running, python, marks):
    program = running("replace")
    program.await_sleep()
    run = program.attach(*(word for mark in marks for word in ("-b", mark)))
    run.until_prompt()
    if marks:
        stops_at(run, program, 0, "@read")
        stops_at(run, program, 4, "@twice")
        run.check(("print x", "4"))
        assert program.line() == "ready"
    else:
        run.send("continue &")
        program.tell(0)
        assert program.line() == "ready"
        program.await_sleep()
        run.send("break @answer")
        program.tell(4)
        assert place("@answer") in places(run.wait_for("stop")["frames"])
    assert run.finish() == 0
    assert program.line() == "8"


def test_a_child_that_execs_leaves_its_breakpoints_behind(running):
    program = running("fork_and_replace")
    program.await_sleep()
    run = program.attach("-b", "@twice")
    run.until_prompt()
    stops_at(run, program, 0, "@twice")
    assert program.line() == "replaced"


def test_looking_loads_nothing(running):
    program = running("serve")
    program.await_sleep()
    run = program.attach("--batch", "-x", "print secret")
    assert (run.finish(), run.values) == (0, ["[1, 2, 3]"])
    assert "libsonde" not in Path(f"/proc/{program.pid}/maps").read_text()
    program.tell(2)
    assert program.line() == "4"


def test_a_busy_interpreter(running, python):
    run = running("count").attach()
    run.check(("print total * 0", "0"), ("break @count", ok), ("continue", "@count"))


def test_a_thread_that_is_busy_in_malloc(running):
    running("allocate").attach("-b", "@allocate").check(("continue", "@allocate"))


def test_a_crash_after_the_attach(running):
    program = running("crash_later")
    run = program.attach()
    run.until_prompt()
    stops_at(run, program, 1, stop("@crash", reason="signal"))
    run.check(("continue", exits(139)))


@pytest.mark.parametrize("command", ["break @twice", "step"])
def test_the_program_outlives_a_killed_sonde(running, command):
    program = running("serve")
    program.await_sleep()
    run = program.attach("-b", "@answer")
    run.until_prompt()
    if command == "step":
        run.type("step\n")
        eventually(lambda: "libsonde" in Path(f"/proc/{program.pid}/maps").read_text())
        program.await_sleep()
    else:
        run.send(command)
    run.process.kill()
    eventually(lambda: program.status("TracerPid") == "0")
    program.tell(3)
    assert program.line() == "6"


def test_a_deadlock_in_the_loader_is_named_and_left_alone(running):
    program = running("loader")
    program.diagnosis("deadlock", "the loader's lock", "@dlopen", "@join")
    run = program.attach("-b", "@answer")
    assert "Deadlock" in run.wait_for("stop")["description"]
    assert run.finish() == 0


@as_root
def test_another_mount_and_pid_namespace(running):
    wrapper = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    program = running("serve", wrapper=wrapper)
    program.pid = int(Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text())
    program.await_sleep()
    run = program.attach("-b", "@answer").check("@read")
    stops_at(run, program, 4, "@answer")
    run.check(("step", "@twice"), ("print x", "4"))


def test_the_picker(running, sonde):
    chosen = [running("serve"), running("serve")][1]
    chosen.await_sleep()
    terminal = sonde.terminal(TROUBLED, str(SONDE), "attach", alone=True, env={"NO_COLOR": 1})
    terminal.wait_for("Which one? ")
    number = re.search(rf"(\d+)  process {chosen.pid} .*main.py serve", terminal.everything)[1]
    terminal.type(f"{number}\n")
    terminal.wait_for(place("@read"))
    assert chosen.status("TracerPid") != "0"


def test_by_name(running, sonde, tmp_path):
    link = tmp_path / "python"
    link.symlink_to(sonde.python)
    sonde.python = str(link)
    first = running("serve")
    done = sonde.plain(TROUBLED, "attach", "--batch", link)
    assert "serve" in done.stdout, done.stderr
    second = running("serve")
    done = sonde.plain(TROUBLED, "attach", "--batch", link)
    assert done.returncode == 2
    assert all(str(each.pid) in done.stderr for each in (first, second))


@pytest.mark.parametrize("command", ["attach", "dump"])
def test_what_is_no_process(sonde, command):
    with subprocess.Popen(["true"]) as zombie:
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        for word, cause in [(zombie.pid, "zombie"), (2**22 + 1, "no process"), (0, "no process")]:
            done = sonde.plain(None, command, word)
            assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_refusals_name_their_cause(running, sonde):
    program = running("serve")
    program.await_sleep()
    done = sonde.alone(TROUBLED, "./no_ptrace", SONDE, "attach", str(program.pid))
    assert (done.returncode, "seccomp" in done.stderr) == (125, True), done.stderr
    program.attach().until_prompt()
    assert "already traced" in sonde.plain(TROUBLED, "attach", program.pid).stderr
    assert place("@read") in places(program.dump()["threads"][0]["frames"])


@as_root
def test_another_users_process(running, sonde):
    program = running("serve")
    # By descriptor, since that user may not reach the checkout.
    script = 'exec setpriv --reuid 65534 --regid 65534 --clear-groups /dev/fd/3 attach $1 3<"$0"'
    done = sonde.alone(None, "sh", "-c", script, SONDE, str(program.pid))
    assert "another user" in done.stderr
    assert "CAP_SYS_PTRACE" in done.stderr


def test_an_idle_prompt_needs_no_key(sonde, python):
    terminal, inner = os.openpty()
    words = [python, "-i", "-c", "mark = 40"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], inner)
    options = sonde._options(TROUBLED, env={"PYTHON_BASIC_REPL": "1", "HOME": sonde.scratch})
    with subprocess.Popen(words, **streams, **options) as prompt:
        try:
            said = b""
            while b">>>" not in said:
                said += os.read(terminal, 1000)
            run = subcommand(sonde, "attach", "-b", "@later", prompt.pid)
            run.until_prompt()
            run.type("continue\n")
            os.write(terminal, b"import later\n")
            run.check("@later", ("print __import__('__main__').mark + 2", "42"))
            assert run.finish() == 0
        finally:
            prompt.kill()
            os.close(terminal)
            os.close(inner)


KERNEL = Program(
    {
        "main.py": """
            import ctypes, sys
            library = ctypes.CDLL("./libfill.so")
            print(flush=True)
            sys.stdin.readline()
            print(library.fill())
        """,
        "fill.cu": """
            __global__ void number(int* out) {
              out[threadIdx.x] = threadIdx.x;  // @store
            }
            extern "C" int fill() {
              int out[8];
              number<<<1, 8>>>(out);
              cudaDeviceSynchronize();
              return out[7];
            }
        """,
    },
    library("fill.cu"),
)


def test_a_kernel_breakpoint(sonde):
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sonde.python, "main.py"], **pipes, **sonde._options(KERNEL)) as program:
        program.stdout.readline()
        where = KERNEL.expand("@store if threadIdx.x == 5")
        run = subcommand(sonde, "attach", "-b", where, program.pid)
        run.until_prompt()
        run.type("continue\n")
        os.write(program.stdin.fileno(), b"\n")
        assert run.wait_for("stop")["kernel"]["thread"] == [5, 0, 0]
        assert run.finish() == 0
        assert program.stdout.read() == b"7\n"
