"""A data-parallel job that hangs: its ranks don't all make the same collective calls.

    sonde -- torchrun --nproc-per-node 4 train.py

When it has gone quiet, press Ctrl-C and type `all bt`. Or start it without Sonde, and run
`sonde dump --tree PID` on torchrun. With --fixed, it runs to its end.
"""

import sys

import torch
import torch.distributed as dist

SAMPLES = 67
BATCH = 8


def batches_for(rank: int, ranks: int) -> tuple[torch.Tensor, ...]:
    samples = torch.linspace(-1, 1, SAMPLES)
    share = SAMPLES // ranks // BATCH * BATCH
    # The planted bug: the last rank takes what is left over, and so has one batch more.
    end = None if rank == ranks - 1 and "--fixed" not in sys.argv else (rank + 1) * share
    return samples[rank * share : end].split(BATCH)


def average(gradient: torch.Tensor) -> torch.Tensor:
    dist.all_reduce(gradient)
    return gradient / dist.get_world_size()


def train(rank: int, ranks: int) -> torch.Tensor:
    weight = torch.zeros(1)
    for x in batches_for(rank, ranks):
        gradient = (2 * (weight * x - 3 * x) * x).mean().reshape(1)
        weight -= 0.5 * average(gradient)
    return weight


def main() -> None:
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    weight = train(rank, dist.get_world_size())
    print(f"rank {rank} has trained", flush=True)
    dist.barrier()
    if rank == 0:
        print(f"weight: {weight.item():.2f}")
    dist.destroy_process_group()


main()
