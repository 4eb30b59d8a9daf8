"""Programs that start processes. The first argument says which."""

import os
import subprocess
import sys
from pathlib import Path

from turns import take_turns


def never_called() -> None:
    print("unreachable")  # @never


def epoch() -> None:
    import torch

    class Noise(torch.utils.data.Dataset):
        def __len__(self) -> int:
            return 4096

        def __getitem__(self, index: int) -> object:
            return torch.rand(3, 64, 64).mul(index).tanh()

    loader = torch.utils.data.DataLoader(Noise(), batch_size=32, num_workers=4)
    take_turns(lambda: sum(1 for _ in loader), on_one_core=False)


def subprocesses(*command: str) -> None:
    take_turns(lambda: [subprocess.run(command, check=True) for _ in range(20)], on_one_core=False)


def kilobytes(process: int) -> int:
    return int(Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0])


def idle_children(count: int) -> None:
    """Their memory and that of this process's parent, which is the debugger if there is one."""
    command = [sys.executable, "-c", "print(flush=True); input()"]
    before = kilobytes(os.getppid())
    pipe = subprocess.PIPE
    children = [subprocess.Popen(command, stdin=pipe, stdout=pipe) for _ in range(count)]
    for child in children:
        assert child.stdout
        child.stdout.readline()
    total = sum(kilobytes(child.pid) for child in children) + kilobytes(os.getppid()) - before
    print(f"kilobytes={total / count}")
    for child in children:
        child.communicate(b"\n")


def rank() -> None:
    from mpi4py import MPI

    number = MPI.COMM_WORLD.rank
    print(number, file=sys.stderr)  # @rank


{
    "epoch": epoch,
    "subprocesses": lambda: subprocesses("/bin/true"),
    "shells": lambda: subprocesses("/bin/sh", "-c", ":"),
    "idle": lambda: idle_children(16),
    "rank": rank,
}[sys.argv[1]]()
