"""With no terminal, a stop waits for `sonde connect`."""

import re
import shlex
import shutil
import signal
import tempfile
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import pytest
from harness import SONDE, Program
from harness.debugger import PATIENCE
from harness.pythons import installed

SERVICE = Program(
    {
        "main.py": """
            import time
            answer = 42
            print("before", flush=True)
            breakpoint()
            print("after", answer, flush=True)
            while answer == 0:
                time.sleep(0.01)
            raise SystemExit(3)
        """
    }
)


@pytest.fixture
def sockets():
    """A short path that Bazel's sandbox shares, and in which no other Sonde waits."""
    folder = tempfile.mkdtemp(dir="/dev/shm")
    yield {"SONDE_SOCKET_FOLDER": folder}
    shutil.rmtree(folder)


class Waiting:
    """A command with no terminal, whose output is read as a log."""

    def __init__(self, sonde, program, *words, **options):
        streams = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
        # The time limit keeps a failing test from reading for ever.
        limit = ["timeout", "--foreground", 3 * PATIENCE]
        self.process = sonde.spawn(program, *limit, *words, text=True, **streams, **options)
        self.log = ""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.finish()

    def command(self):
        for line in self.process.stdout:
            self.log += line
            if found := re.search("To debug, run: (.*)", line):
                return shlex.split(found[1])
        raise AssertionError(self.log)

    def finish(self):
        self.log += self.process.stdout.read()
        return self.process.wait()


def test_a_stop_waits_and_the_printed_command_takes_the_prompt(sonde, sockets):
    with Waiting(sonde, SERVICE, SONDE, "-b", "main.py:3", "main.py", env=sockets) as waiting:
        words = waiting.command()
        terminal = sonde.terminal(SERVICE, *words, alone=True)
        assert "main.py:3" in terminal.until_prompt()
        assert "answer = 42" in terminal.send("p answ\t")
        assert "another terminal" in sonde.alone(SERVICE, *words).stderr
        assert "main.py:3" in terminal.send("restart")
        terminal.send("continue")
        terminal.send("set answer = 0")
        terminal.send("break main.py:7")
        terminal.send("continue")
        terminal.send("delete")
        terminal.type("py print('spinning', flush=True) or time.sleep(1000)\n")
        assert "spinning\n" in waiting.process.stdout
        terminal.child.sendintr()
        assert "interrupted" in terminal.until_prompt()
        terminal.send("set answer = 1")
        terminal.type("continue\n")
        terminal.wait_for("exited with status 3")
        assert terminal.finish() == 0 and waiting.finish() == 3
    assert "before" not in terminal.everything.replace('print("before"', "")
    assert not list(Path(sockets["SONDE_SOCKET_FOLDER"]).iterdir())


def test_a_terminal_that_goes_away_leaves_it_waiting(sonde, sockets):
    with Waiting(sonde, SERVICE, SONDE, "-b", "main.py:5", "main.py", env=sockets) as waiting:
        terminal = sonde.terminal(SERVICE, *waiting.command(), alone=True)
        terminal.until_prompt()
        terminal.child.kill(signal.SIGKILL)
        waiting.command()
        piped = sonde.plain(SERVICE, "connect", stdin="p answer\n", env=sockets)
        assert "answer = 42" in piped.stdout and piped.returncode == 0
        terminal = sonde.terminal(SERVICE, *waiting.command(), alone=True)
        terminal.until_prompt()
        terminal.child.sendeof()
        assert terminal.finish() == 0 and waiting.finish() == 0


def test_a_script_of_commands_still_quits_at_its_end(sonde, sockets):
    with Waiting(sonde, SERVICE, SONDE, "-x", "p 6 * 7", "main.py", env=sockets) as waiting:
        assert waiting.finish() == 0 and "= 42" in waiting.log


def test_there_must_be_one_to_connect_to(sonde, sockets):
    def refusal(*words):
        done = sonde.plain(None, "connect", *words, env=sockets)
        assert done.returncode == 2
        return done.stderr

    assert "no Sonde of yours is waiting" in refusal()
    assert "waiting at gone" in refusal("gone")
    with (
        Waiting(sonde, SERVICE, SONDE, "main.py", "one", env=sockets) as one,
        Waiting(sonde, SERVICE, SONDE, "main.py", "two", env=sockets) as two,
    ):
        paths = [one.command()[-1], two.command()[-1]]
        choices = refusal()
        assert re.search(f"{paths[0]} .* one", choices) and re.search(f"{paths[1]} .* two", choices)


BAZEL = Program(
    {
        "WORKSPACE": "",
        # Bazel's built-in rules are enough, once the repositories that it would fetch are empty.
        ".bazelrc": """
            common --noenable_bzlmod --repository_disable_download
            common --override_repository=rules_cc=%workspace%/empty
            common --override_repository=rules_java_builtin=%workspace%/empty
            build -c dbg --spawn_strategy=sandboxed --sandbox_default_allow_network=false
        """,
        **{
            f"empty/{name}": ""
            for name in ["WORKSPACE", "cc/BUILD", "java/BUILD", "toolchains/BUILD"]
        },
        "empty/cc/defs.bzl": """
            cc_library = native.cc_library
            cc_toolchain = native.cc_toolchain
            cc_toolchain_suite = native.cc_toolchain_suite
        """,
        "empty/java/repositories.bzl": """
            rules_java_dependencies = lambda: None
            rules_java_toolchains = lambda: None
        """,
        "empty/toolchains/local_java_repository.bzl": "local_java_repository = lambda **_: None",
        "empty/toolchains/jdk_build_file.bzl": "JDK_BUILD_TEMPLATE = ''",
        "app/BUILD": """
            cc_binary(name = "libadd.so", srcs = ["add.c"], linkshared = True)
            py_binary(name = "run", main = "main.py", srcs = ["main.py"], data = [":libadd.so"])
            py_test(name = "test", main = "main.py", srcs = ["main.py"], data = [":libadd.so"])
        """,
        "app/add.c": """
            int add(int a, int b) {
              return a + b;
            }
        """,
        "app/main.py": """
            import ctypes
            total = ctypes.CDLL("app/libadd.so").add(1, 2)
            assert total == 3
        """,
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["run", "test"])
def test_bazel(sonde, sockets, verb, tmp_path):
    bazel = Path(installed("bazel", "bazel"))
    workspace = BAZEL.folder
    # conda-forge's wrapper would split an argument that has blanks.
    options = tmp_path / "bazelrc"
    options.write_text(f"build --run_under='sonde -b {workspace}/app/main.py:2'")
    words = [bazel, "--batch", f"--output_base={workspace.parent}/output", f"--bazelrc={options}"]
    words += [verb, f"//app:{verb}"]
    if verb == "test":
        words += [
            "--test_output=streamed",
            "--test_env=SONDE_SOCKET_FOLDER",
            "--nocache_test_results",
        ]
    env = {**sockets, "JAVA_HOME": bazel.parents[1] / "lib/jvm"}
    with Waiting(sonde, BAZEL, *words, env=env) as waiting:
        terminal = sonde.terminal(BAZEL, *waiting.command(), alone=True)
        assert f"{workspace}/app/main.py:2" in terminal.until_prompt()
        entered = terminal.send("step")
        assert f"{workspace}/app/add.c:2" in entered and "return a + b;" in entered
        assert "b = 2" in terminal.send("print b")
        assert f"{workspace}/app/main.py:2" in terminal.send("bt")
        terminal.type("continue\n")
        assert terminal.finish() == 0 and waiting.finish() == 0, waiting.log
