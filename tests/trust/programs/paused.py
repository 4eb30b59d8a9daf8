"""Works for ever in two threads. CPython writes the stack of one that gets SIGUSR1."""

import ctypes
import faulthandler
import functools
import itertools
import json
import os
import re
import signal
import sys
import threading

Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)
library = ctypes.CDLL("./libbounce.so")


def through_c(function, argument):
    def from_c(argument):
        function(argument)
        return 0

    library.bounce(Callback(from_c), argument)


class Recursive:
    def __init__(self, depth):
        descend(depth)

    def __getitem__(self, depth):
        return descend(depth)


def generate(depth):
    yield descend(depth)


async def wait(depth):
    return descend(depth)


def run(coroutine):
    try:
        coroutine.send(None)
    except StopIteration:
        pass


WAYS = itertools.cycle(
    [
        lambda depth: through_c(descend, depth),
        lambda depth: sorted([depth], key=descend),
        lambda depth: list(generate(depth)),
        lambda depth: Recursive(0)[depth],
        lambda depth: re.sub("a", lambda _: str(descend(depth)), "a"),
        lambda depth: json.dumps([...], default=lambda _: descend(depth)),
        lambda depth: [descend(each) for each in [depth]],
        lambda depth: run(wait(depth)),
        lambda depth: Recursive(depth),
        lambda depth: functools.reduce(lambda _, each: descend(each), [0, depth]),
        lambda depth: eval("descend(depth)"),
    ]
)


def descend(depth):
    if depth > 0:
        next(WAYS)(depth - 1)
    return 0


def callbacks():
    return lambda: descend(8)


def numpy():
    import numpy as np

    grid = np.random.default_rng(1).random((60, 60))

    def work():
        np.apply_along_axis(lambda row: np.sort(row)[0], 0, np.linalg.inv(grid @ grid))
        np.vectorize(lambda x: descend(3))(grid[0, :4])
        through_c(lambda n: np.percentile(np.fft.fft(grid).real, n), 50)

    return work


def torch():
    import torch

    class Twice(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x * 2

        @staticmethod
        def backward(context, gradient):
            descend(3)
            return gradient * 2

    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.Linear(64, 1))
    model[0].weight.register_hook(lambda gradient: gradient.clamp(-1, 1))
    optimizer = torch.optim.Adam(model.parameters())

    def work():
        optimizer.zero_grad()
        Twice.apply(model(torch.randn(64, 64))).square().mean().backward()
        optimizer.step()

    return work


def serve(first):
    work = globals()[sys.argv[1]]()
    work()
    os.write(1, b"thread %d\n" % threading.get_native_id())
    if first:
        threading.Thread(target=serve, args=(False,), daemon=True).start()
    else:
        os.write(1, b"ready\n")
    while True:
        work()


pipe = os.open(sys.argv[2], os.O_WRONLY)
library.mark_end_on(signal.SIGUSR1, pipe)
faulthandler.register(signal.SIGUSR1, pipe, all_threads=False, chain=True)
sys.setswitchinterval(0.0005)
serve(True)
