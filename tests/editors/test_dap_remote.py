"""`--listen`, and sources that lie elsewhere for the editor than for the program."""

import contextlib
import socket
import stat
from subprocess import PIPE

import pytest
from dap_client import Editor
from dap_programs import ECHO, LAYERS
from harness import SONDE
from harness.debugger import PATIENCE


@contextlib.contextmanager
def listening(sonde, program, address, **options):
    """Gives the line that the listener prints."""
    words = (SONDE, "dap", "--listen", address)
    with sonde.spawn(program, *words, stdout=PIPE, text=True, **options) as listener:
        try:
            yield listener.stdout.readline()
        finally:
            listener.terminate()
    assert listener.returncode == 0


@contextlib.contextmanager
def connected(address, program):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as link:
        link.connect(address)
        with link.makefile("wb") as writer:
            yield Editor(link, writer, program).initialize(supportsRunInTerminalRequest=True)


@pytest.fixture
def socket_path(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "dap"


@pytest.mark.parametrize("root", ["/home/me/dé bug", "c:\\Users\\me\\project"])
def test_paths_differ_on_the_two_sides(sonde, socket_path, root):
    def local(name):
        return root + ("/" if root.startswith("/") else "\\") + name

    mappings = [{"localRoot": root, "remoteRoot": str(LAYERS.folder)}]
    with listening(sonde, LAYERS, socket_path), connected(str(socket_path), LAYERS) as vs:
        vs.configure(program=local("main.py"), workspaceFolder=root, pathMappings=mappings)
        wishes = [{"line": LAYERS.line("@store")}]
        vs.request("setBreakpoints", source={"path": local("fill.cu")}, breakpoints=wishes)
        vs.go().stopped("breakpoint")
        assert [frame["source"]["path"] for frame in vs.stack()] == [
            local(name) for name in ("fill.cu", "fill.cu", "ops.cpp", "main.py", "main.py")
        ]


def test_a_file_that_no_mapping_covers_is_sent(editor):
    mappings = [{"localRoot": "/here", "remoteRoot": "/there"}]
    vs = editor(LAYERS).launch("@count", pathMappings=mappings, adapter=["ssh"])
    reference = vs.stack()[0]["source"]["sourceReference"]
    assert vs.request("source", sourceReference=reference)["content"] == LAYERS.files["ops.cpp"]


def test_sources_that_moved_after_the_build(editor, tmp_path):
    moved = LAYERS.copy_to(tmp_path / "moved")
    vs = editor(LAYERS).configure(cwd=str(moved), sourceFileMap={str(LAYERS.folder): str(moved)})
    places = [(str(moved / "main.py"), LAYERS.line("@call"))]
    places += [(str(moved / "ops.cpp"), LAYERS.line("@count"))]
    for path, line in places:
        vs.request("setBreakpoints", source={"path": path}, breakpoints=[{"line": line}])
    vs.go()
    for place in places:
        vs.stopped("breakpoint")
        assert vs.place(vs.stack()[0]) == place
        vs.resume()


def test_a_workspace_behind_a_link_keeps_its_names(editor, tmp_path):
    (tmp_path / "link").symlink_to(LAYERS.build())
    vs = editor(LAYERS).configure(cwd=str(tmp_path / "link"))
    place = str(tmp_path / "link/ops.cpp"), LAYERS.line("@count")
    vs.request("setBreakpoints", source={"path": place[0]}, breakpoints=[{"line": place[1]}])
    vs.go().stopped("breakpoint")
    assert vs.place(vs.stack()[0]) == place


def test_the_socket_is_its_owners_and_serves_one_editor_after_another(sonde, socket_path):
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(socket_path))
    with listening(sonde, ECHO, socket_path, umask=0):
        assert stat.S_IMODE(socket_path.stat().st_mode) == 0o600
        assert "in use" in sonde.plain(ECHO, "dap", "--listen", socket_path).stderr
        for _ in range(2):
            with connected(str(socket_path), ECHO) as vs:
                assert vs.launch().exit_code() == 0
    assert not socket_path.exists()


@pytest.mark.parametrize("given", [None, "a-token-of-my-own-making"])
def test_a_port_requires_the_token(sonde, given):
    with listening(sonde, ECHO, "0", env={"SONDE_TOKEN": given}) as greeting:
        words = greeting.split()
        address = ("127.0.0.1", int(words[2].removeprefix("127.0.0.1:")))
        token = given or words[-1]
        assert not given or given not in greeting
        for wrong in ({}, {"token": ""}, {"token": token[:-1]}, {"token": token + "x"}):
            with connected(address, ECHO) as vs:
                assert vs.refusal("source", sourceReference=0, source={"path": ECHO.path("@print")})
                assert "token" in vs.refusal("launch", program="main.py", **wrong)
                vs.reader.settimeout(PATIENCE)
                assert vs.reader.recv(1) == b""
        with connected(address, ECHO) as vs:
            vs.launch("@print", token=token)
            assert vs.value("os.environ.get('SONDE_TOKEN')") == "None"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--listen", "0.0.0.0:0"], "only on 127.0.0.1"),
        (["--listen", "70000"], "no port"),
        (["--listen", "main.py"], "in use"),
        (["--listen"], "--listen ADDRESS"),
    ],
)
def test_addresses_that_are_refused(sonde, words, cause):
    run = sonde.plain(ECHO, "dap", *words)
    assert run.returncode == 2 and cause in run.stderr
    assert (ECHO.folder / "main.py").is_file()
