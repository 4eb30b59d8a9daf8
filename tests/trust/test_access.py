"""Another local user against a session, and files that must not be run unasked."""

import json
import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from dap_client import frame_bytes
from harness import SONDE, Program, executable, exits, library

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
NOBODY = 65534

SIMPLE = Program(
    {
        "main.py": """
            import ctypes, os, sys
            secret = "swordfish"
            ctypes.CDLL("./libnative.so").twice(1)  # @call
            if sys.argv[1:]:
                os.abort()
        """,
        "native.c": """
            int twice(int x) {
              return 2 * x;  // @twice
            }
        """,
        "witness.c": """
            #include <fcntl.h>
            #include <stdlib.h>
            __attribute__((constructor)) static void tell(void) { creat(getenv("WITNESS"), 0600); }
        """,
        "crash.c": """
            int main(void) {
              int x = 7;
              *(volatile int*)0 = x;
            }
            __asm__(".pushsection .debug_gdb_scripts, \\"MS\\",@progbits,1\\n.byte 4\\n"
                    ".ascii \\"script\\\\nimport os; open(os.environ['WITNESS'], 'w')\\\\n\\"\\n"
                    ".byte 0\\n.popsection");
        """,
    },
    library("native.c"),
    library("witness.c"),
    executable("crash.c", link="-Wl,-rpath,$ORIGIN"),
)

# Sends its input to a socket, and prints the answer or the error.
CLIENT = """
import json, socket, sys
address = json.loads(sys.argv[1])
link = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
try:
    link.connect(address if isinstance(address, str) else tuple(address))
    link.sendall(sys.stdin.buffer.read())
    if isinstance(address, str):
        link.shutdown(socket.SHUT_WR)
    sys.stdout.buffer.write(link.makefile("rb").read())
except OSError as error:
    print(type(error).__name__)
"""


def send(address, data, user=NOBODY):
    words = ["/usr/bin/python3", "-I", "-c", CLIENT, json.dumps(address)]
    options = {"user": user, "group": user, "extra_groups": [], "cwd": "/", "timeout": 120}
    return subprocess.run(words, input=data, stdout=subprocess.PIPE, check=True, **options).stdout


def listening_sockets(pids):
    """The names of those that the processes hold, from the kernel's own tables."""
    held = {os.readlink(fd) for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()}
    found = []
    for table, inode, name in ("unix", 6, 7), ("tcp", 9, 1), ("tcp6", 9, 1), ("udp", 9, 1):
        for row in map(str.split, Path("/proc/net", table).read_text().splitlines()):
            if len(row) > name and f"socket:[{row[inode]}]" in held:
                found.append(row[name])
    return found


@pytest.fixture
def open_folder():
    """Unlike tmp_path, one that any user can enter."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


@as_root
def test_a_session_has_one_socket_which_answers_no_other_user(sonde):
    run = sonde.start(SIMPLE, "-b", "@call", "-b", "@twice", "main.py").check("@call")
    (name,) = listening_sockets(sonde.processes())
    address = "\0" + name.removeprefix("@")
    # Zeros of the right length are a well-formed request, from a program that has just started.
    requests = (bytes(size) for size in range(160, 400, 8))
    request = next(each for each in requests if send(address, each, user=0))
    assert send(address, request) in (b"", b"BrokenPipeError\n", b"ConnectionResetError\n")
    run.check(("continue", "@twice"), ("continue", exits(0)))


@as_root
def test_an_editors_socket_refuses_another_user(sonde, open_folder):
    path = str(open_folder / "dap")
    words = (SONDE, "dap", "--listen", path)
    with sonde.spawn(SIMPLE, *words, stdout=subprocess.PIPE, umask=0) as listener:
        try:
            listener.stdout.readline()
            assert send(path, b"") == b"PermissionError\n"
        finally:
            listener.terminate()


@as_root
def test_an_editors_port_starts_nothing_for_another_user(sonde, open_folder):
    code = f"open({str(open_folder / 'ran')!r}, 'w')"
    requests = [("initialize", {}), ("launch", {"code": code}), ("configurationDone", {})]
    stream = b"".join(
        frame_bytes({"seq": seq, "type": "request", "command": command, "arguments": arguments})
        for seq, (command, arguments) in enumerate(requests, 1)
    )
    words = (SONDE, "dap", "--listen", "0")
    with sonde.spawn(SIMPLE, *words, stdout=subprocess.PIPE, text=True) as listener:
        try:
            port = int(re.search(r":(\d+)", listener.stdout.readline())[1])
            assert listening_sockets([listener.pid]) == [f"0100007F:{port:04X}"]
            assert b"the token is missing" in send(["127.0.0.1", port], stream)
        finally:
            listener.terminate()
    assert not (open_folder / "ran").exists()


def is_private(path):
    return path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) == 0


@pytest.fixture
def no_umask():
    before = os.umask(0)
    yield
    os.umask(before)


@pytest.mark.parametrize("exists", [False, True])
def test_a_saved_core_is_private(sonde, tmp_path, no_umask, exists):
    core = tmp_path / "saved core"
    if exists:
        core.write_text("an earlier core")
    run = sonde.batch(SIMPLE, "--save-core", core, "main.py", "crash")
    assert run.status == 128 + signal.SIGABRT
    assert b"swordfish" in core.read_bytes() and is_private(core)


def test_the_history_is_private(sonde, tmp_path, no_umask):
    terminal = sonde.terminal(SIMPLE, "main.py")
    terminal.until_prompt()
    terminal.send("print 'swordfish'")
    terminal.type("quit\n")
    terminal.finish()
    history = tmp_path / "state/sonde/history"
    assert "swordfish" in history.read_text() and is_private(history)


@pytest.fixture
def planted(tmp_path):
    """A folder of files that tools are known to run, each of which would make the file `ran`."""
    folder = SIMPLE.copy_to(tmp_path / "planted")
    touch = f"open({str(folder / 'ran')!r}, 'w')"
    for name in (
        ".gdbinit",
        ".gdbearlyinit",
        ".cuda-gdbinit",
        "crash-gdb.gdb",
        "libnative.so-gdb.gdb",
    ):
        (folder / name).write_text(f"shell touch {folder}/ran\n")
    for name in (
        "sitecustomize",
        "usercustomize",
        "crash-gdb",
        "libnative.so-gdb",
        "json",
        "ast",
        "gdb",
    ):
        (folder / f"{name}.py").write_text(touch)
    (folder / ".pdbrc").write_text(touch)
    for name in "gdb", "cuda-gdb", "rocgdb", "iconv":
        (folder / name).write_text(f"#!/bin/sh\ntouch {folder}/ran\n")
        (folder / name).chmod(0o755)
    for name in "libthread_db.so.1", "libdebuginfod.so.1", "libsonde-agent.so":
        shutil.copy(folder / "libwitness.so", folder / name)
    return folder


def test_nothing_in_the_working_folder_is_run(sonde, planted):
    # A script that adds to an unset variable leaves an empty entry, which a shell takes for ".".
    path = "/usr/sbin::/usr/bin:/bin"
    options = {"cwd": planted, "env": {"WITNESS": planted / "ran", "PATH": path}}
    words = ("--python", "/usr/bin/python3", "-b", "@call", "-b", "@twice", "main.py")
    commands = ["print len(secret) + 1", "continue", "print x + 1", "backtrace"]
    assert sonde.batch(SIMPLE, *words, commands=commands, **options).values == ["10", "2"]
    assert sonde.batch(SIMPLE, "./crash", commands=["print x + 1"], **options).values == ["8"]
    assert (
        "python" in sonde.plain(SIMPLE, "doctor", "--python", "/usr/bin/python3", **options).stdout
    )
    assert not (planted / "ran").exists()


def test_nothing_that_a_core_names_is_run(sonde, planted):
    """gdb would take libthread_db from beside a core's libc, when its own doesn't fit that."""
    libc = Path("/lib/x86_64-linux-gnu/libc.so.6").read_bytes()
    (planted / "libc.so.6").write_bytes(libc.replace(b"nptl_version", b"nptl_unknown"))
    options = {"cwd": planted, "env": {"WITNESS": planted / "ran"}}
    sonde.batch(SIMPLE, "--save-core", planted / "core", "./crash", **options)
    (planted / "ran").unlink(missing_ok=True)
    words = ("--batch", "--json", "-x", "print x + 1", "-x", "gdb sharedlibrary", "core")
    assert '"value":"8"' in sonde.plain(SIMPLE, "core", *words, **options).stdout
    assert sonde.plain(SIMPLE, "dump", "--core", "core", **options).returncode == 0
    assert not (planted / "ran").exists()
