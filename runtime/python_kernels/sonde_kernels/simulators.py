"""What Triton's and Numba's simulators have in common: kernel threads that Sonde can see.

One kernel thread runs at a time. The state of each is kept in the CPU device's runtime, where the
debugger reads it.
"""

import _thread
import builtins
import contextlib
import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from sonde_torch import RUNTIME

NOT_STARTED, RUNNING, WAITING, FINISHED = range(4)
MOST_THREADS = 1024
# A thread that computes for this long may be waiting for another, which is then let run beside it.
LONGEST_TURN_SECONDS = 2
LIBRARIES = ("/sonde_kernels/", "/triton/", "/numba/", "/numba_cuda/", "/numpy/")
Triple = ctypes.c_uint32 * 3


class Dim3(NamedTuple):
    x: int = 0
    y: int = 0
    z: int = 0


# These two are laid out as in runtime/cpu/simulator_abi.h.
class Record(ctypes.Structure):
    _fields_ = (
        ("host", ctypes.c_uint32),
        ("state", ctypes.c_uint32),
        ("block", Triple),
        ("thread", Triple),
    )


class Simulation(ctypes.Structure):
    _fields_ = (
        ("id", ctypes.c_uint32),
        ("launcher", ctypes.c_uint32),
        ("grid", Triple),
        ("block", Triple),
        ("kernel", ctypes.c_char * 256),
        ("thread_count", ctypes.c_uint32),
        ("threads", Record * MOST_THREADS),
    )


runtime = ctypes.PyDLL(RUNTIME)
simulation = Simulation.in_dll(runtime, "sonde_cpu_simulation")


class KernelThread:
    """One of Numba's threads, or one of Triton's programs. A subclass says how it starts."""

    def __init__(self, slot: int, block: Dim3, thread: Dim3) -> None:
        self.block, self.thread = block, thread
        self.record = simulation.threads[slot]
        self.record.state, self.record.block, self.record.thread = NOT_STARTED, block, thread
        self.state = NOT_STARTED
        self.has_yielded = threading.Semaphore(0)
        self.is_woken = _thread.allocate_lock()
        self.is_woken.acquire()
        self.goal: tuple[object, int] | None = None

    def start(self) -> None:
        """Calls `run` on a new host thread."""
        raise NotImplementedError

    def impersonated(self) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, the simulator takes the calling host thread for this kernel thread."""
        raise NotImplementedError

    def become(self, state: int) -> None:
        self.state = self.record.state = state

    def run(self, body: Callable[[], object]) -> None:
        self.record.host = threading.get_native_id()
        self.become(RUNNING)
        try:
            if self.goal is not None:
                sys.settrace(self.wait_at_goal)
            body()
        finally:
            self.become(FINISHED)
            self.has_yielded.release()

    def wait_at_goal(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and (frame.f_code, frame.f_lineno) == self.goal:
            self.wait()
            # Before 3.13 a trace function's return stores this copy, which expressions empty.
            _ = frame.f_locals
        return self.wait_at_goal if self.goal and frame.f_code is self.goal[0] else None

    def wait(self) -> None:
        """Gives up the turn. A plain lock leaves no frames of `threading` above the kernel's."""
        if self.goal is not None:
            self.goal = None
            sys.settrace(None)
        self.become(WAITING)
        self.has_yielded.release()
        self.is_woken.acquire()

    def take_turn(self) -> None:
        """Runs this thread until it waits or finishes."""
        while self.has_yielded.acquire(blocking=False):
            pass
        if self.state == NOT_STARTED:
            self.start()
        elif self.state == WAITING:
            self.become(RUNNING)
            self.is_woken.release()
        elif self.state == FINISHED:
            return
        # The process's own time stands still while the debugger has it stopped.
        limit = time.process_time() + LONGEST_TURN_SECONDS
        while not self.has_yielded.acquire(timeout=0.1) and time.process_time() < limit:
            pass


class Launch:
    """The launch that is running. `find` gives the thread at some coordinates, if it can be run."""

    find: Callable[[Dim3, Dim3], KernelThread | None] | None = None


def begin_launch(kernel: str, grid: Dim3, block: Dim3) -> None:
    simulation.id += 1
    simulation.launcher = threading.get_native_id()
    simulation.kernel, simulation.grid, simulation.block = kernel.encode()[:255], grid, block


@contextlib.contextmanager
def showing(count: int, find: Callable[[Dim3, Dim3], KernelThread | None]) -> Iterator[None]:
    simulation.thread_count, Launch.find = min(count, MOST_THREADS), find
    try:
        yield
    finally:
        simulation.thread_count, Launch.find = 0, None


def kernel_frame() -> FrameType:
    """The calling thread's innermost frame that is neither a simulator's nor the debugger's."""
    frame = sys._getframe()
    while frame.f_back is not None:
        path = frame.f_code.co_filename
        if not path.startswith("<") and not any(part in path for part in LIBRARIES):
            break
        frame = frame.f_back
    return frame


def thread_of(frame: FrameType | None) -> KernelThread | None:
    while frame is not None and frame.f_code is not KernelThread.run.__code__:
        frame = frame.f_back
    return frame.f_locals["self"] if frame is not None else None


def report_out_of_bounds(access: str, index: object, name: str, dtype: object, shape: Any) -> None:
    frame = kernel_frame()
    text = f"out of bounds: {access} of element {index} of `{name}` ({dtype}, shape {list(shape)})"
    path = os.fsencode(os.path.abspath(frame.f_code.co_filename))
    runtime.sonde_cpu_simulated_fault(text.encode(), path, ctypes.c_long(frame.f_lineno))


# The debugger calls the rest, in a stopped program.


def gather(block: tuple[int, int, int], thread: tuple[int, int, int]) -> bool:
    """Runs a thread that has not started up to the caller's line. True if it has finished."""
    wanted = Launch.find and Launch.find(Dim3(*block), Dim3(*thread))
    if wanted is None:
        return False
    if wanted.state == NOT_STARTED:
        frame = kernel_frame()
        wanted.goal = (frame.f_code, frame.f_lineno)
        wanted.take_turn()
    return wanted.state == FINISHED


@contextlib.contextmanager
def seen_from(frame: FrameType) -> Iterator[None]:
    """Lends an expression `threadIdx` and its kin, as builtins so that the program's names win.

    The expression runs on the stopped thread, even in the frame of another.
    """
    thread = thread_of(frame)
    if thread is None:
        yield
        return
    lent = {"threadIdx": thread.thread, "blockIdx": thread.block}
    lent |= {"blockDim": Dim3(*simulation.block), "gridDim": Dim3(*simulation.grid)}
    names = vars(builtins)
    before = {name: names[name] for name in lent if name in names}
    names.update(lent)
    is_foreign = thread is not thread_of(sys._getframe())
    try:
        with thread.impersonated() if is_foreign else contextlib.nullcontext():
            yield
    finally:
        for name in lent:
            names.pop(name, None)
        names.update(before)
