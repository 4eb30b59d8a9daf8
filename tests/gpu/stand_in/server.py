"""The stand-in driver's process. It must be apart from the programs, which are frozen at a stop.

Usage: python3 -m stand_in.server SOCKET. It ends with its standard input.

Each call of programs/driver.c is a connection: one line of words, and one line in answer.
"""

import contextlib
import mmap
import os
import select
import socket
import sys
from collections import deque

from stand_in.backend import INTERNAL_ERROR, Backend, pack
from stand_in.cubin import Cubin
from stand_in.warps import ASSERT, Gpu, Grid, Space

CODE, MEMORY = 0x6000_1000_0000, 0x6000_2000_0000
PROCESSORS = 4
ILLEGAL_ADDRESS_ERROR, ASSERT_ERROR = 700, 710
SHORT_PAUSE, PAUSE_OF_A_SPINNING_GPU = 0.002, 0.02


class Program:
    """One process's context. Its methods that begin with `call_` are the driver's calls."""

    def __init__(self, pid):
        self.pid, self.ended = pid, os.pidfd_open(pid)
        self.gpu = Gpu(PROCESSORS, faulting_warps_end=False)
        self.backend = self.memory = None
        self.is_frozen = self.starts_late = False
        self.modules, self.launches, self.waits = {}, 0, []
        self.error = "0"  # it sticks: a status, and what the driver prints with it

    def call_start(self, answer, thread, descriptor, scene):
        with open(f"/proc/{self.pid}/fd/{descriptor}", "r+b") as file:
            self.memory = Space(mmap.mmap(file.fileno(), 0), MEMORY, [])
        self.gpu.faulting_warps_end = scene == "faulting-warps-end"
        self.starts_late = scene == "kernels-start-at-a-wait"
        if self.backend:
            self.backend.tell_of_context(thread, answer)
        else:
            answer()

    def call_debugger(self, answer, _, *folder):
        self.drop_debugger()
        self.backend = Backend(self, " ".join(folder))
        answer()

    def call_attach(self, answer, _):
        self.backend.is_behind = True
        answer()

    def call_break_down(self, answer, thread):
        self.backend.tell(INTERNAL_ERROR, pack("I", 10), thread, answer)

    def call_allocate(self, answer, _, size):
        start = (self.memory.ranges[-1][1] if self.memory.ranges else MEMORY) + 0x1000 & ~0xFFF
        self.memory.ranges.append((start, start + int(size)))
        answer(f"0 {start}")

    def call_load(self, answer, thread, address, size):
        module = len(self.modules) + 1
        image = self.memory.read(int(address), int(size))
        self.modules[module] = Cubin(image, CODE + (module << 20))
        if self.backend:
            self.backend.tell_of_module(module, thread, lambda: answer(f"0 {module}"))
        else:
            answer(f"0 {module}")

    def call_parameter(self, answer, _, module, kernel, index):
        found = self.modules[int(module)].parameters(kernel)[1][int(index) :]
        answer(f"0 {found[0][0] << 32 | found[0][1]}" if found else "1")

    def call_launch(self, answer, thread, module, kernel, blocks, threads, stream, arguments):
        if self.error != "0":
            return answer(self.error.split()[0])
        self.launches += 1
        cubin, sizes = self.modules[int(module)], (int(blocks), int(threads))
        grid = Grid(self.launches, cubin, kernel, sizes, bytes.fromhex(arguments), self.memory)
        grid.module, grid.launcher = int(module), thread
        self.gpu.streams.setdefault(stream, deque()).append(grid)
        if self.backend and self.backend.announces_launches:
            return self.backend.tell_of_launch(grid, answer)
        return answer()

    def call_wait(self, answer, _, stream):
        self.waits.append((stream, answer))

    def fail(self):
        """Ends every kernel, as a fault does when no debugger is there or it resumes an assert."""
        warp = next((each for each in self.gpu.warps() if each.exception == ASSERT), None)
        self.error = str(ILLEGAL_ADDRESS_ERROR)
        if warp:
            where = f"block: [{warp.block.index},0,0], thread: [{warp.failed.index},0,0]"
            self.error = f"{ASSERT_ERROR} 0 {where} Assertion `{warp.failed.failure}` failed."
        self.gpu.abandon()

    def drop_debugger(self):
        backend, self.backend = self.backend, None
        if backend:
            # A debugger that leaves without detaching leaves the GPU as it was.
            self.is_frozen = backend.is_suspended
            backend.close()

    def is_host_frozen(self):
        with contextlib.suppress(OSError), open(f"/proc/{self.pid}/stat") as status:
            return status.read().rpartition(") ")[2].startswith("t")
        return False

    def run(self):
        """Returns how long it can be left before the next turn: None for as long as one likes."""
        if self.backend and self.backend.is_closed:
            self.drop_debugger()
        # cuda-gdb loses a notification that comes before it has resumed the host from the last.
        if self.backend and self.backend.unsent:
            if not self.is_host_frozen():
                self.backend.notify()
            return SHORT_PAUSE
        if self.backend and self.backend.unanswered_since and self.backend.events:
            self.backend.remind()
            return PAUSE_OF_A_SPINNING_GPU
        if self.backend.holds_gpu if self.backend else self.is_frozen:
            return None
        if self.starts_late and not self.waits:
            return None
        if self.backend and self.gpu.grids() and self.is_host_frozen():
            return SHORT_PAUSE
        if self.gpu.grids() and self.gpu.run():
            if self.backend:
                self.backend.tell_of_stop()
                return 0
            self.fail()
        for wait in list(self.waits):
            stream, answer = wait
            if not (self.gpu.grids() if stream == "all" else self.gpu.streams.get(stream)):
                self.waits.remove(wait)
                answer(self.error)
        if not self.gpu.grids():
            return None
        return PAUSE_OF_A_SPINNING_GPU if self.gpu.warps() and self.gpu.only_spins else 0


def take_call(listener, programs):
    connection, _ = listener.accept()
    with connection.makefile() as lines:
        words = lines.readline().split()
    if not words:
        return connection.close()
    pid, thread, name, *arguments = words

    def answer(text="0"):
        with connection, contextlib.suppress(OSError):
            connection.sendall(f"{text}\n".encode())

    if pid not in programs:
        programs[pid] = Program(int(pid))
    return getattr(programs[pid], f"call_{name}")(answer, int(thread), *arguments)


def main(path):
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    print("ready", flush=True)
    programs = {}
    while True:
        pauses = [pause for each in programs.values() if (pause := each.run()) is not None]
        backends = {
            each.backend.requests: each.backend for each in programs.values() if each.backend
        }
        # cuda-gdb still has requests to make when its program has ended.
        ends = {each.ended: pid for pid, each in programs.items() if not each.backend}
        pause = min(pauses, default=None)
        for ready in select.select([0, listener, *backends, *ends], [], [], pause)[0]:
            if ready == 0:
                return
            if ready is listener:
                take_call(listener, programs)
                break  # it may have replaced a back end
            if ready in backends:
                backends[ready].serve()
            else:
                os.close(programs.pop(ends[ready]).ended)


if __name__ == "__main__":
    main(sys.argv[1])
