"""Ranks that join a front end, on loopback and from network namespaces."""

import os
import re
import signal
import socket
import subprocess

import pytest
from harness import SONDE, Program, error, executable, exits, ok, stop
from harness.debugger import PATIENCE
from harness.pythons import installed
from jobs import JOB, answers, mpirun, sim

RANK = Program(
    {
        "rank.py": """
            import os, sys
            rank = int(os.environ["PMI_RANK"])
            network = os.readlink("/proc/self/ns/net")
            square = rank * rank  # @square
            print("rank", rank, "is done", flush=True)  # @done
            sys.exit(int(sys.argv[1]) if sys.argv[1:] else 0)
        """,
        # Each rank has a network of its own, and a cable to a bridge in the front end's.
        "hosts.sh": """
            set -e
            for rank in 0 1; do
              PMI_RANK=$rank unshare --net sh -ec "
                ip link add eth0 type veth peer name cable$rank netns $$
                nsenter --net=/proc/$$/ns/net ip link set cable$rank master hub up
                ip address add 192.0.2.1$rank/24 dev eth0
                ip link set eth0 up
                exec sonde join 192.0.2.1:4711 python3 rank.py" &
            done
            wait
        """,
        "older_member.py": """
            import hashlib, socket, ssl, struct, sys
            key = hashlib.sha256(open(sys.argv[2], "rb").read().strip()).digest()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = False
            context.set_psk_client_callback(lambda hint: ("sonde", key))
            link = context.wrap_socket(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
            hello = b"\\0" + b"".join(struct.pack("<Q", len(s)) + s for s in (b"0.0.1", b"old"))
            link.sendall(struct.pack("<I", len(hello)) + hello)
            print(link.version(), link.recv(4096)[13:].decode())
        """,
    }
)


class Cluster:
    def __init__(self, sonde, folder):
        self.sonde = sonde
        self.secret = folder / "settings/secret"
        self.env = {"SONDE_SECRET_FILE": self.secret}
        self.members = []

    def listen(self, *words):
        self.front = self.sonde.start(RANK, "--listen", "0", *words, env=self.env)
        self.port = re.search(r"127\.0\.0\.1:(\d+)", self.front.wait_for("notice")["message"])[1]
        return self.front

    def join(self, rank, *arguments):
        options = self.sonde._options(RANK, env={**self.env, "PMI_RANK": rank})
        words = [SONDE, "join", self.port, "python3", "rank.py", *arguments]
        self.members.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options))
        return self.members[-1]

    def two_stopped_ranks(self):
        run = self.listen("-b", "@square")
        self.join(0)
        run.check(stop("@square", rank=0))
        self.join(1)
        wait_for_ranks(run, 2)
        return run


def wait_for_ranks(run, count):
    def stopped():
        return sum(
            len(each["pids"]) for event in run.named("stops")[-1:] for each in event["groups"]
        )

    run.wait_until(lambda: stopped() == count)


def outcome(member):
    return member.communicate(timeout=PATIENCE)[0], member.returncode


@pytest.fixture
def cluster(sonde, tmp_path):
    made = Cluster(sonde, tmp_path)
    yield made
    for member in made.members:
        member.kill()
        member.wait()
        member.stdout.close()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def test_ranks_join_from_under_mpirun(sonde, cluster):
    port = free_port()
    words = ["--listen", port, "-b", "@share", *mpirun(2), SONDE, "join", port, *sim()]
    run = sonde.start(JOB, *words, env=cluster.env).check(
        stop("@share", host=socket.gethostname()),
        ("all wait", ok),
        ("break @native rank 1", ok),
        ("all next", ok),
        ("all print share", answers(r0="1", r1="10")),
        ("all continue", stop("@native", rank=1)),
        ("bt", ["native scale @native", "python main @scale", "python <module>"]),
        ("set share = 20", ok),
        ("print nothing", error("nothing")),
        ("continue", exits(0)),
    )
    assert run.stdout == "total 42\n"


def test_hang_after_across_hosts_sees_through_a_spinning_wait(sonde, cluster):
    port = free_port()
    words = ["--listen", port, "--hang-after", "3", *mpirun(2), SONDE, "join", port]
    run = sonde.batch(JOB, *words, *sim("straggle"), env=cluster.env)
    (hang,) = run.stops
    assert (run.status, hang["reason"]) == (124, "hang")
    waiting, loading = JOB.expand("@reduce"), JOB.expand("@load")
    said = rf"rank 0 waits in MPI_\w+ at {waiting}; rank 1 is in load_batch at {loading}"
    assert re.search(said, hang["description"]), hang["description"]


def test_ranks_join_from_other_networks(sonde, cluster):
    if subprocess.run(["unshare", "-rn", "true"], check=False).returncode != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs network namespaces")
    script = (
        "ip link add hub up type bridge; ip address add 192.0.2.1/24 dev hub;"
        "exec sonde --listen 192.0.2.1:4711 -b rank.py:$0 sh hosts.sh"
    )
    words = ["unshare", "-rn", "sh", "-ec", script, str(RANK.line("done"))]
    path = f"/usr/bin:{SONDE.parent}:/usr/sbin:{os.environ['PATH']}"
    terminal = sonde.terminal(
        RANK, *words, alone=True, env={**cluster.env, "PATH": path, "NO_COLOR": 1}
    )
    terminal.wait_for("ranks 0-1  stopped in <module>")
    terminal.type("all print network\n")
    terminal.wait_for("rank 0  'net:")
    terminal.wait_for("rank 1  'net:")
    terminal.type("all continue\n")
    terminal.wait_for("exited with status 0")


def test_the_front_end_ends_with_its_last_rank_and_reports_a_failure(cluster):
    run = cluster.listen("--batch")
    assert outcome(cluster.join(5, "3")) == ("rank 5 is done\n", 3)
    assert run.finish() == 3
    assert "Status 3 from rank 5" in run.named("notice")[-1]["message"]
    assert cluster.secret.stat().st_mode & 0o777 == 0o600


def test_ranks_run_on_when_the_front_end_goes_away(cluster):
    cluster.two_stopped_ranks().process.kill()
    assert [outcome(each) for each in cluster.members] == [
        (f"rank {r} is done\n", 0) for r in (0, 1)
    ]


def test_quitting_ends_the_ranks(cluster):
    assert cluster.two_stopped_ranks().finish() == 0
    assert [outcome(each) for each in cluster.members] == [("", 137)] * 2


def test_a_lost_rank_is_shown_and_the_other_stays_usable(cluster):
    run = cluster.two_stopped_ranks()
    cluster.members[1].kill()
    assert "Lost the link to rank 1" in run.wait_for("notice")["message"]
    run.check(("all print rank", answers(r0="0")), ("next", "@done"), ("continue", exits(125)))


def test_a_silent_rank_is_shown_and_can_come_back(cluster):
    run = cluster.two_stopped_ranks()
    cluster.members[1].send_signal(signal.SIGSTOP)
    silent = {"groups": [{"value": "0"}, {"ranks": "1", "error": re.compile("is not answering")}]}
    run.check(("all print rank", silent), ("print rank", "0"))
    cluster.members[1].send_signal(signal.SIGCONT)
    run.check(("break @done rank 1", ok), ("all continue", stop("@done", rank=1)))
    run.check(("print square", "1"), ("continue", exits(0)))


def test_a_wrong_secret_or_version_is_refused(sonde, cluster, tmp_path):
    run = cluster.listen("--batch")
    other = tmp_path / "other"
    other.touch(0o600)
    other.write_text("x" * 64)
    refused = sonde.plain(RANK, "join", cluster.port, "rank.py", env={"SONDE_SECRET_FILE": other})
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "no front end with this secret" in refused.stderr
    assert "doesn't have the secret" in run.wait_for("notice")["message"]

    words = [installed("torch", "python"), "older_member.py", cluster.port, cluster.secret]
    assert sonde.alone(RANK, *words).stdout.startswith("TLSv1.3 old has Sonde 0.0.1, and the front")
    assert "Refused a rank" in run.wait_for("notice")["message"]

    assert outcome(cluster.join(0)) == ("rank 0 is done\n", 0)
    assert run.finish() == 0


@pytest.mark.parametrize(
    ("words", "mode", "text", "said"),
    [
        (["join"], 0o600, "x" * 32, "takes an address and then a program"),
        (["join", "port", "rank.py"], 0o600, "x" * 32, "'port' is not an address"),
        (["--listen", "70000"], 0o600, "x" * 32, "'70000' is not an address"),
        (["--listen", "0"], 0o644, "x" * 32, "is open to other users"),
        (["--listen", "0"], 0o600, "hunter2", "shorter than 32 characters"),
    ],
)
def test_a_wrong_call_says_why(sonde, tmp_path, words, mode, text, said):
    secret = tmp_path / "secret"
    secret.write_text(text)
    secret.chmod(mode)
    done = sonde.plain(RANK, *words, env={"SONDE_SECRET_FILE": secret})
    assert done.returncode == 2
    assert said in done.stderr


def test_tab_completes_the_native_globals_of_a_joined_program(sonde, cluster):
    source = "int frame_count = 3;\nint main() {\n  return 0;  // @end\n}\n"
    program = Program({"globals.cpp": source}, executable("globals.cpp"))
    command = ["--", SONDE, "join", port := free_port(), "./globals"]
    terminal = sonde.terminal(program, "--listen", port, "-b", "@end", *command, env=cluster.env)
    terminal.until_prompt()
    assert "frame_count = 3" in terminal.send("p frame_c\t")
