"""Debian's Slurm on one node, and Open MPI. Both run in a network that has only a loopback."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from awkward import JOB, Job, state_of
from harness import SONDE, Program, executable
from troubled import eventually

pytestmark = pytest.mark.slow

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
MailProg=/bin/true
ReturnToService=2
KillWait=10
StateSaveLocation={folder}
SlurmdSpoolDir={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
"""
QUIET = [SONDE, "--batch", "--output", "/dev/null"]
WAYS = {
    "alone": ["python3"],
    "batch": QUIET,
    "under gdb": [*QUIET, "-b", JOB.expand("@unreached")],
}


@pytest.fixture(scope="module")
def network():
    """The words that run a command there."""
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root")
    # Slurm resolves no name unless there is an address besides 127.0.0.1.
    script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--net", "sh", "-c", script], **pipes) as holder:
        assert holder.stdout.readline()
        yield ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]


@pytest.fixture(scope="module")
def slurm(network):
    """The words that run one of its commands."""
    folder = Path(tempfile.mkdtemp())
    host = os.uname().nodename.partition(".")[0]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
    # slurmd starts its cgroup plugin even if nothing uses it. This keeps it from the real ones.
    (folder / "cgroup.conf").write_text(f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={folder}\n")
    words = [*network, "env", f"SLURM_CONF={folder}/slurm.conf"]
    with open(folder / "log", "w") as log:
        daemons = [
            subprocess.Popen([*words, f"/usr/sbin/{name}", "-D"], stdout=log, stderr=log)
            for name in ("slurmctld", "slurmd")
        ]
    try:
        eventually(lambda: "idle\n" in ask(words, "sinfo", "--noheader", "--format=%t"))
        yield words
    finally:
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()
        shutil.rmtree(folder)


def ask(slurm, *words):
    return subprocess.run([*slurm, *words], capture_output=True, text=True).stdout


def srun(sonde, slurm, *words):
    job = Job(sonde, JOB, *slurm, "srun", "--quiet", *words)
    environment = Path(f"/proc/{job.pid}/environ").read_text().split("\0")
    job.id = dict(entry.split("=", 1) for entry in environment if entry)["SLURM_JOB_ID"]
    return job


@pytest.mark.parametrize("way", WAYS)
def test_scancel_with_a_signal(sonde, slurm, way):
    with srun(sonde, slurm, *WAYS[way], "main.py", "SIGTERM") as job:
        for name in ("USR1", "USR2", "TERM"):
            ask(slurm, "scancel", f"--signal={name}", job.id)
            assert job.process.stdout.readline() == f"got SIG{name}\n"
        assert (job.process.wait(), job.process.stdout.read()) == (3, "checkpoint\n")


@pytest.mark.parametrize("way", WAYS)
def test_suspend_and_resume(sonde, slurm, way):
    with srun(sonde, slurm, *WAYS[way], "main.py") as job:
        ask(slurm, "scontrol", "suspend", job.id)
        job.await_state("Tt")
        job.tell(21)
        assert not select.select([job.process.stdout], [], [], 3)[0] and state_of(job.pid) in "Tt"
        ask(slurm, "scontrol", "resume", job.id)
        assert job.finish() == ("sum 42\n", 5)


def test_a_time_limit(sonde, slurm):
    """Slurm looks at its limits twice a minute, so the three jobs run together."""
    jobs = [srun(sonde, slurm, "--time=9", *words, "main.py", "SIGTERM") for words in WAYS.values()]
    for job in jobs:
        ask(slurm, "scontrol", "update", f"JobId={job.id}", "EndTime=now+2")
    results = []
    for job in jobs:
        with job:
            results.append((job.process.wait(), job.process.stdout.read()))
    # Slurm sends the signal twice, and the two may merge. That holds for the bare run too.
    assert set(results) <= {(3, "got SIGTERM\n" * times + "checkpoint\n") for times in (1, 2)}


@pytest.mark.parametrize("victim", ["gdb", "debugger"])
def test_a_step_outlives_the_debugger(sonde, slurm, victim):
    with srun(sonde, slurm, *WAYS["under gdb"], "main.py") as job:
        status = Path(f"/proc/{job.pid}/status").read_text()
        field = "TracerPid:" if victim == "gdb" else "PPid:"
        os.kill(int(status.split(f"\n{field}")[1].split()[0]), signal.SIGKILL)
        job.tell(21)
        assert job.finish() == ("sum 42\n", 5)


def test_ranks_that_join_get_a_signal_once(sonde, slurm, tmp_path):
    ranks = ["srun", "--quiet", "--ntasks=2", "--job-name=ranks", SONDE, "join", "127.0.0.1:4711"]
    front_end = [SONDE, "--batch", "--output", tmp_path / "said", "--listen", "4711"]
    stops = ["-b", JOB.expand("@ready"), "-x", "all continue"]
    env = {"SONDE_SECRET_FILE": tmp_path / "secret"}
    with Job(sonde, JOB, *slurm, *front_end, *stops, *ranks, "main.py", "SIGUSR1", env=env) as job:
        job.until("ready")
        ask(slurm, "scancel", "--signal=USR1", "--name=ranks")
        assert job.process.wait() == 3
        assert sorted(job.process.stdout) == ["checkpoint\n"] * 2 + ["got SIGUSR1\n"] * 2
    assert "Stopped at breakpoint 1" in (tmp_path / "said").read_text()


RANKS = Program(
    {
        "ranks.c": """
            #include <mpi.h>
            #include <signal.h>
            #include <stdio.h>
            #include <unistd.h>
            volatile sig_atomic_t signals;
            void count(int number) { ++signals; }
            int main(void) {
              int rank, total;
              signal(SIGUSR1, count);
              MPI_Init(0, 0);
              MPI_Comm_rank(MPI_COMM_WORLD, &rank);  // @rank
              MPI_Barrier(MPI_COMM_WORLD);
              if (rank == 0) printf("ready %d\\n", getpid()), fflush(stdout);
              while (!signals) usleep(10000);
              for (int i = 0; i < 50; ++i) usleep(10000);
              MPI_Reduce((int*)&signals, &total, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
              if (rank == 0) printf("signals %d\\n", total);
              MPI_Finalize();
            }
        """
    },
    executable(
        "ranks.c",
        flags="-g -I/usr/lib/x86_64-linux-gnu/openmpi/include",
        link="-L/usr/lib/x86_64-linux-gnu/openmpi/lib -lmpi",
    ),
)


@pytest.mark.parametrize("way", ["alone", "around mpirun", "in each rank", "joined"])
def test_open_mpi_forwards_a_signal(sonde, network, tmp_path, way):
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    mpirun += ["--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"]
    debugger = [*QUIET, "-b", RANKS.expand("@rank")]
    words = {
        "alone": mpirun,
        "around mpirun": [*debugger, *mpirun],
        "in each rank": [*mpirun, *debugger],
        "joined": [*debugger, "--listen", "4711", *mpirun, SONDE, "join", "127.0.0.1:4711"],
    }[way]
    env = {"SONDE_SECRET_FILE": tmp_path / "secret"}
    with Job(sonde, RANKS, *network, *words, "./ranks", env=env) as job:
        job.process.send_signal(signal.SIGUSR1)
        assert job.finish() == ("signals 2\n", 0)
