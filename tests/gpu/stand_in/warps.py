"""Scripted threads. Each walks its kernel's real instructions, to the lines that its script names.

No instruction is executed: branches go wherever the next line is, and values come from the script.
"""

import struct
from collections import deque

from stand_in.cubin import WIDTH, Place
from stand_in.scripts import SCRIPTS, FailedAssertion

LANES, REGISTERS = 32, 255
STACK_TOP, STACK_SIZE = 0xFFFDC0, 0x100
ASSERT, ILLEGAL_ADDRESS = 12, 14
GLOBAL_STORE = r"^(@\S+ )?STG?\.E"


class IllegalAddress(Exception):
    pass


class Space:
    """Bytes at some addresses. `ranges` holds each valid start and end."""

    def __init__(self, data, base=0, ranges=None):
        self.data, self.base = data, base
        self.ranges = [(base, base + len(data))] if ranges is None else ranges

    def span(self, address, size):
        if not any(start <= address and address + size <= end for start, end in self.ranges):
            raise IllegalAddress
        return slice(address - self.base, address - self.base + size)

    def read(self, address, size):
        return bytes(self.data[self.span(address, size)])

    def write(self, address, data):
        self.data[self.span(address, len(data))] = data


class Integers:
    def __init__(self, space, address):
        self.space, self.address = space, address

    def __getitem__(self, index):
        return struct.unpack("<i", self.space.read(self.address + 4 * index, 4))[0]

    def __setitem__(self, index, value):
        self.space.write(self.address + 4 * index, struct.pack("<i", value))


class Thread(dict):
    """As a dict, it holds the variables that are in registers."""

    def __init__(self, block, index):
        self.block, self.grid, self.cubin = block, block.grid, block.grid.cubin
        self.index, self.position = index, block.index * self.grid.threads + index
        self.stack = Space(bytearray(STACK_SIZE), STACK_TOP - STACK_SIZE)
        self.place = Place(self.grid.entry, ())
        self.script = SCRIPTS[self.grid.kernel](self, self.grid.arguments)
        self.route = deque()
        self.failure = None  # what happens at the route's end
        self.barriers = 0  # how many it has passed
        self.is_spinning = self.has_ended = False

    def shared(self, name):
        return Integers(self.block.shared, self.cubin.shared.get((self.grid.kernel, name), 0))

    def local(self, name):
        offset = self.cubin.local.get((self.grid.kernel, name), -STACK_SIZE)
        return Integers(self.stack, STACK_TOP + offset)

    def memory(self, address):
        return Integers(self.grid.memory, address)

    @property
    def text(self):
        return self.cubin.code[self.place.pc].text

    @property
    def is_at_barrier(self):
        return self.text.startswith("BAR.")

    def next_goal(self):
        try:
            if not self.cubin.is_optimised:
                return self.cubin.marks[next(self.script)]
            # Optimised code mixes its lines, so it is taken from one barrier or store to the next.
            if self.place.pc != self.grid.entry and not self.is_at_barrier:
                return "^EXIT"
            return r"^BAR\." if "barrier" in self.script else GLOBAL_STORE
        except StopIteration:
            return "^EXIT"
        except IllegalAddress as failure:
            self.failure = failure
            return GLOBAL_STORE
        except FailedAssertion as failure:
            self.failure = failure
            return "CALL.*__assertfail"

    def advance(self):
        """Moves by one instruction. Returns the failure, if this is the instruction that fails."""
        if not self.route and self.failure:
            return self.failure
        if not self.route and self.text.startswith("EXIT"):
            self.has_ended = True
            return None
        self.barriers += self.is_at_barrier
        self.route = self.route or self.cubin.route(self.place, self.next_goal())
        self.place = self.route.popleft()
        return None

    def frames(self):
        return [*self.place.calls, self.place.pc]

    def registers(self):
        values = [0] * REGISTERS
        values[1] = STACK_TOP
        for pc in self.frames():
            for register, name in self.cubin.homes(pc):
                values[register] = self.get(name, values[register]) & 0xFFFFFFFF
        for pc in self.frames():
            made_at, size = self.cubin.frame_sizes.get(self.cubin.code[pc].function, (0, 0))
            values[1] -= size * (pc > made_at)
        if self.place.calls:
            values[21], values[20] = divmod(self.place.calls[-1], 1 << 32)
        return values

    def set_register(self, number, value):
        if name := dict(self.cubin.homes(self.place.pc)).get(number):
            self[name] = value


class Warp:
    def __init__(self, block, index):
        first = index * LANES
        last = min(first + LANES, block.grid.threads)
        self.block, self.index = block, index
        self.lanes = [Thread(block, each) for each in range(first, last)]
        self.is_broken = False  # it has run into a breakpoint, which it passes when it is resumed
        self.is_new = True
        self.exception = self.error_pc = 0
        self.failed = None
        self.regroup()

    def regroup(self):
        """The lanes that are furthest behind run first, which also brings them together again."""
        self.valid = [each for each in self.lanes if not each.has_ended]
        places = (each.place for each in self.valid)
        self.place = min(places, key=lambda each: (-len(each.calls), each.pc), default=None)
        self.active = [each for each in self.valid if each.place == self.place]

    @staticmethod
    def mask(threads):
        return sum(1 << each.index % LANES for each in threads)

    @property
    def is_waiting(self):
        """Whether some thread of its block has yet to reach the barrier that it is at."""
        me = self.active[0]
        return me.is_at_barrier and any(
            each.barriers + each.is_at_barrier <= me.barriers
            for warp in self.block.warps
            for each in warp.valid
        )

    @property
    def can_run(self):
        return bool(self.valid) and not self.exception and not self.is_waiting

    def step(self):
        self.is_broken = False
        pc = self.place.pc
        failed = [each for each in self.active if each.advance()]
        if failed:
            self.failed = failed[0]
            is_assert = isinstance(self.failed.failure, FailedAssertion)
            self.exception, self.error_pc = ASSERT if is_assert else ILLEGAL_ADDRESS, pc
            # A bad store is noticed only after the warp has moved on.
            for each in [] if is_assert else self.active:
                each.place = Place(pc + WIDTH, each.place.calls)
        self.regroup()

    def end(self):
        for each in self.lanes:
            each.has_ended = True
        self.regroup()


class Block:
    def __init__(self, grid, index):
        self.grid, self.index = grid, index
        self.shared = Space(bytearray(0x1000))
        self.warps = [Warp(self, each) for each in range(-(-grid.threads // LANES))]

    @property
    def live_warps(self):
        return [warp for warp in self.warps if warp.valid]


class Grid:
    def __init__(self, number, cubin, kernel, sizes, arguments, memory):
        self.number, self.cubin, self.kernel, self.memory = number, cubin, kernel, memory
        self.blocks, self.threads = sizes
        self.entry, self.arguments = cubin.symbols[kernel], arguments
        start, _ = cubin.parameters(kernel)
        bank = struct.pack("<6I", self.threads, 1, 1, self.blocks, 1, 1).ljust(start, b"\0")
        self.bank = Space(bytearray(bank + arguments))
        self.unstarted = deque(range(self.blocks))


class Gpu:
    """Each multiprocessor holds one block at a time."""

    def __init__(self, processors, faulting_warps_end):
        self.processors = [None] * processors
        self.faulting_warps_end = faulting_warps_end
        self.streams = {}  # the unfinished grids of each, in order
        self.breakpoints = set()
        self.exited_faults = {}  # by multiprocessor: an exception and its pc

    def warps(self):
        return [warp for block in self.processors if block for warp in block.live_warps]

    def grids(self):
        return [grid for queue in self.streams.values() for grid in queue]

    @property
    def has_faulted(self):
        return bool(self.exited_faults) or any(warp.exception for warp in self.warps())

    @property
    def only_spins(self):
        return all(warp.active[0].is_spinning for warp in self.warps())

    def retire(self):
        for number, block in enumerate(self.processors):
            for warp in block.live_warps if block and self.faulting_warps_end else []:
                if warp.exception == ILLEGAL_ADDRESS:
                    self.exited_faults[number] = warp.exception, warp.error_pc
                    warp.end()
            if block and not block.live_warps:
                self.processors[number] = None
        resident = {block.grid for block in self.processors if block}
        for queue in self.streams.values():
            if queue and not queue[0].unstarted and queue[0] not in resident:
                queue.popleft()

    def run(self):
        """Moves every warp by an instruction. Returns whether one has stopped the GPU."""
        for grid in [queue[0] for queue in self.streams.values() if queue]:
            while grid.unstarted and None in self.processors:
                self.processors[self.processors.index(None)] = Block(grid, grid.unstarted.popleft())
        arrivals = []
        for warp in self.warps():
            if warp.can_run and not (warp.is_new and self.is_at_breakpoint(warp)):
                warp.step()
                arrivals += [warp] if self.is_at_breakpoint(warp) else []
            elif warp.is_new:
                arrivals.append(warp)
            warp.is_new = False
        for warp in arrivals:
            warp.is_broken = True
        self.retire()
        return self.has_faulted or bool(arrivals)

    def is_at_breakpoint(self, warp):
        return bool(warp.valid) and warp.place.pc in self.breakpoints

    def step(self, warp):
        """At a barrier, the block's other warps run up to it first. Returns those that moved."""
        moved = {warp}
        while warp.is_waiting and not self.has_faulted:
            behind = [w for w in warp.block.live_warps if not w.active[0].is_at_barrier]
            moved.update(behind)
            for each in behind:
                each.step()
        warp.step()
        return moved

    def abandon(self):
        self.processors = [None] * len(self.processors)
        self.streams.clear()
        self.exited_faults.clear()
