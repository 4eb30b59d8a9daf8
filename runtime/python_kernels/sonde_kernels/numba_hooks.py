"""Runs the threads of Numba's simulator in turn, in the order of their indices."""

import contextlib
import itertools
import operator
import threading
from collections.abc import Iterator
from typing import Any

from sonde_torch import is_checking

from . import simulators
from .simulators import FINISHED, MOST_THREADS, Dim3


class NumbaThread(simulators.KernelThread):
    def __init__(
        self, slot: int, block: Dim3, thread: Dim3, module: Any, manager: Any, arguments: Any
    ) -> None:
        super().__init__(slot % MOST_THREADS, block, thread)
        self.is_at_barrier = False
        self.host = module.BlockThread(
            lambda: self.run(lambda: manager._f(*arguments)), manager, block, thread, manager._debug
        )
        self.host.syncthreads = self.wait_at_barrier

    def start(self) -> None:
        self.host.start()

    def wait_at_barrier(self) -> None:
        self.is_at_barrier = True
        self.wait()
        if self.host.abort:
            raise RuntimeError("another thread of the block has failed")

    @contextlib.contextmanager
    def impersonated(self) -> Iterator[None]:
        own = vars(threading.current_thread())
        before = {name: own[name] for name in ("threadIdx", "blockIdx") if name in own}
        own.update(threadIdx=self.host.threadIdx, blockIdx=self.host.blockIdx)
        try:
            yield
        finally:
            del own["threadIdx"], own["blockIdx"]
            own.update(before)


def run_block(threads: list[NumbaThread]) -> None:
    while live := [each for each in threads if not each.host.ident or each.host.is_alive()]:
        if all(each.is_at_barrier for each in live):
            for each in live:
                each.is_at_barrier = False
        for each in live:
            if not each.is_at_barrier:
                each.take_turn()
            if each.state == FINISHED:
                each.host.join()
                raise_failure(each, threads)
    # One that the debugger has run may have failed too.
    for each in threads:
        raise_failure(each, threads)


def raise_failure(thread: NumbaThread, threads: list[NumbaThread]) -> None:
    if thread.host.exception:
        for each in threads:
            each.host.abort = True
            if each.is_at_barrier:
                each.take_turn()
        error, traceback = thread.host.exception
        # What started the thread is left out.
        while traceback.tb_next and traceback.tb_frame.f_code is not NumbaThread.run.__code__:
            traceback = traceback.tb_next
        raise error.with_traceback(traceback)


def is_allowed(access: str, array: Any, index: Any) -> bool:
    """Reports an index outside the array. A negative one counts from the end, as on a GPU."""
    indices = index if isinstance(index, tuple) else (index,)
    shape = array._item.shape
    if not all(hasattr(each, "__index__") and not getattr(each, "ndim", 0) for each in indices):
        return True
    numbers = [operator.index(each) for each in indices]
    if any(not -size <= number < size for number, size in zip(numbers, shape, strict=False)):
        variables = simulators.kernel_frame().f_locals.items()
        name = next((name for name, value in variables if value is array), "the array")
        shown = numbers[0] if len(numbers) == 1 else numbers
        simulators.report_out_of_bounds(access, shown, name, array._item.dtype, shape)
        return False
    return True


def check_bounds(array_type: Any) -> None:
    get, put = array_type.__getitem__, array_type.__setitem__

    def checked_get(array: Any, index: Any) -> Any:
        """Under --keep-going the program runs on, and reads zero."""
        return get(array, index) if is_allowed("read", array, index) else array._item.dtype.type(0)

    def checked_put(array: Any, index: Any, value: Any) -> None:
        if is_allowed("write", array, index):
            put(array, index, value)

    array_type.__getitem__, array_type.__setitem__ = checked_get, checked_put
    # Without this, a loop over an array would end by reading past it.
    array_type.__iter__ = lambda array: (get(array, index) for index in range(len(array)))


def install(module: Any) -> None:
    def run(manager: Any, grid_point: tuple[int, int, int], *arguments: Any) -> None:
        block, size = Dim3(*grid_point), Dim3(*manager._block_dim)
        if not any(block):
            simulators.begin_launch(manager._f.__name__, Dim3(*manager._grid_dim), size)
        places = itertools.product(range(size.z), range(size.y), range(size.x))
        threads = [
            NumbaThread(slot, block, Dim3(x, y, z), module, manager, arguments)
            for slot, (z, y, x) in enumerate(places)
        ]
        # The simulator has one copy of shared memory, so no other block can start.
        by_place = {(block, each.thread): each for each in threads}
        with simulators.showing(len(threads), lambda at, index: by_place.get((at, index))):
            run_block(threads)

    module.BlockManager.run = run
    if is_checking():
        check_bounds(module.FakeWithinKernelCUDAArray)
