"""Answers cuda-gdb as the driver's debugger back end would.

A request is its length, a version, its number and its packed arguments. A reply is its length, a
result and its outputs. The structures are those of the toolkit's cudadebugger.h.
"""

import contextlib
import errno
import os
import struct
import time
from collections import deque

from stand_in.warps import ASSERT, LANES, REGISTERS, IllegalAddress

# Results.
INVALID_ACCESS, INVALID_ADDRESS, NO_EVENT, NOT_IN_DEVICE, NOT_SUPPORTED = 8, 0x12, 0x16, 0x1E, 0x2E
# Events.
IMAGE_LOADED, KERNEL_READY, INTERNAL_ERROR, CONTEXT_MADE = 1, 2, 4, 7
ATTACHED, DETACHED, SUSPENDED = 10, 11, 14

CONTEXT, WARPS, APPLICATION = 0xC0, 8, 2
REMINDER = 2  # seconds
NEWEST = (13, 0, 163)
PADDING = bytes(1024)  # cuda-gdb reads outputs even from a reply that has failed

HANDLERS = {}


class Refusal(Exception):
    pass


def request(number, arguments=""):
    """A format that ends in * is followed by bytes."""

    def register(handler):
        HANDLERS[number] = arguments, handler
        return handler

    return register


def pack(layout, *values):
    return struct.pack("<" + layout, *values)


def describe(grid):
    """The part that a grid's information shares with the event of its launch."""
    sizes = (grid.blocks, 1, 1, grid.threads, 1, 1)
    return pack("4Q7IQI", CONTEXT, grid.module, grid.entry, grid.entry, *sizes, APPLICATION, 0, 0)


class Backend:
    def __init__(self, program, folder):
        self.program, self.gpu, self.folder = program, program.gpu, folder
        self.events, self.on_acknowledgement = deque(), []
        self.is_suspended = self.awaits_acknowledgement = self.is_closed = False
        self.announces_launches = self.has_unheard_stop = self.is_detaching = False
        self.version = NEWEST
        self.is_behind = False  # cuda-gdb has come late, and has yet to hear of the context
        self.unsent = None  # a notification
        self.unanswered_since = None
        self.replies = self.notifications = None
        self.unread = b""
        os.mkfifo(f"{folder}/pipe.1000.999")
        self.requests = os.open(f"{folder}/pipe.1000.999", os.O_RDONLY | os.O_NONBLOCK)

    @property
    def holds_gpu(self):
        return self.is_suspended or self.awaits_acknowledgement or self.is_behind

    def tell(self, kind, fields=b"", thread=0, then=None):
        """No warp runs until cuda-gdb has acknowledged the event. `then` is called when it has."""
        self.events.append(pack("I", kind) + fields)
        self.on_acknowledgement += [then] if then else []
        if not self.awaits_acknowledgement:
            self.awaits_acknowledgement = True
            self.unsent = pack("3I", thread, 0, 0)

    def notify(self):
        """If cuda-gdb has not made the FIFO yet, this is called again later."""
        try:
            if self.notifications is None:
                path = f"{self.folder}/pipe.1001.1002"
                self.notifications = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            os.write(self.notifications, self.unsent)
            self.unsent, self.unanswered_since = None, time.monotonic()
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENXIO, errno.EPIPE):
                raise

    def remind(self):
        """cuda-gdb can miss a notification. A driver then sends another, marked as a timeout."""
        if time.monotonic() > self.unanswered_since + REMINDER:
            self.unsent = pack("3I", 0, 0, 1) + pack("3I", 0, 0, 0)

    def tell_of_context(self, thread, then=None):
        self.tell(CONTEXT_MADE, pack("2IQ", 0, thread, CONTEXT), thread, then)

    def tell_of_module(self, module, thread, then=None):
        size = len(self.program.modules[module].image)
        self.tell(IMAGE_LOADED, pack("I4QI", 0, CONTEXT, module, size, module, 0), thread, then)

    def tell_of_launch(self, grid, then):
        fields = pack("2IQ", 0, grid.launcher, grid.number) + describe(grid)
        self.tell(KERNEL_READY, fields, grid.launcher, then)

    def tell_of_the_past(self):
        self.tell_of_context(self.program.pid, self.tell_of_attach)
        for module in self.program.modules:
            self.tell_of_module(module, self.program.pid)

    def tell_of_attach(self):
        """At a halt of its own, since cuda-gdb 12 reads the warps before it takes the events."""
        self.is_behind = False
        self.tell(ATTACHED)

    def tell_of_stop(self):
        self.is_suspended = self.has_unheard_stop = True
        broken = any(warp.is_broken for warp in self.gpu.warps())
        if self.version >= NEWEST:
            self.tell(SUSPENDED, pack("2Q", broken, self.gpu.has_faulted))
        else:  # cuda-gdb 12 has no such event, and looks for itself
            self.unsent = pack("3I", 0, 0, 0)

    def serve(self):
        data = os.read(self.requests, 1 << 20)
        self.is_closed = not data
        self.unread += data
        while len(self.unread) >= 16:
            size, _, number = struct.unpack_from("<Q2I", self.unread)
            if len(self.unread) < size:
                return
            arguments, self.unread = self.unread[16:size], self.unread[size:]
            reply = self.answer(number, arguments) + PADDING
            if self.replies is None:
                self.replies = os.open(f"{self.folder}/pipe.999.1000", os.O_WRONLY)
            with contextlib.suppress(BrokenPipeError):
                os.write(self.replies, pack("Q", 8 + len(reply)) + reply)

    def answer(self, number, data):
        if number not in HANDLERS:
            print(f"stand-in: request {number} is not served", flush=True)
            return pack("I", NOT_SUPPORTED)
        layout, handler = HANDLERS[number]
        fixed = struct.Struct("<" + layout.rstrip("*"))
        rest = [data[fixed.size :]] if layout.endswith("*") else []
        try:
            return pack("I", 0) + (handler(self, *fixed.unpack_from(data), *rest) or b"")
        except Refusal as refusal:
            return pack("I", *refusal.args)
        except IllegalAddress:
            return pack("I", INVALID_ACCESS)

    def close(self):
        for descriptor in (self.requests, self.replies, self.notifications):
            if descriptor is not None:
                os.close(descriptor)
        for waiting in self.on_acknowledgement:
            waiting()

    def warp(self, processor, index):
        return self.gpu.processors[processor].warps[index]

    def thread(self, processor, warp, lane):
        return self.warp(processor, warp).lanes[lane]

    def grid(self, number):
        return next((each for each in self.gpu.grids() if each.number == number), None)

    # The session.

    @request(2, "3I")
    def initialize(self, *version):
        self.version = min(version, NEWEST)
        return pack("3I", *self.version)

    @request(3)
    def finalize(self):
        self.unsent = pack("3I", 0, 1, 0)
        self.notify()
        self.is_closed = True

    @request(65, "I")
    def next_event(self, is_asynchronous):
        self.has_unheard_stop &= bool(is_asynchronous)
        if not is_asynchronous:
            self.unanswered_since = None
        if is_asynchronous or not self.events:
            raise Refusal(NO_EVENT)
        return self.events.popleft()

    @request(55)
    def acknowledge(self):
        self.awaits_acknowledgement = False
        waiting, self.on_acknowledgement = self.on_acknowledgement, []
        # An event that came after cuda-gdb had emptied the queue needs a notification of its own.
        if self.events:
            self.on_acknowledgement, waiting = waiting, []
            last = self.events.pop()
            self.tell(struct.unpack_from("<I", last)[0], last[4:])
        for each in waiting:
            each()

    @request(76, "I")
    def clean_up(self, _):
        self.is_suspended, self.is_detaching = False, True
        self.tell(DETACHED)

    @request(60, "I")
    def set_launch_notifications(self, is_deferred):
        self.announces_launches = not is_deferred

    @request(66, "4xQI")
    def image(self, module, is_relocated):
        cubin = self.program.modules[module]
        return bytes(cubin.image if is_relocated else cubin.original)

    # Run control.

    @request(4)
    def suspend(self):
        # cuda-gdb 12 suspends at every halt, even the one that completes a detach.
        self.is_suspended = not self.is_detaching

    @request(5)
    def resume(self):
        if self.has_unheard_stop:
            return
        self.is_suspended = False
        for warp in self.gpu.warps():
            warp.is_broken = False
        if self.is_behind and not self.awaits_acknowledgement:
            self.tell_of_the_past()
        if any(warp.exception == ASSERT for warp in self.gpu.warps()):
            self.program.fail()

    @request(40, "4xQ")
    def set_breakpoint(self, address):
        if not any(address in cubin.code for cubin in self.program.modules.values()):
            raise Refusal(INVALID_ADDRESS)
        self.gpu.breakpoints.add(address)

    @request(41, "4xQ")
    def unset_breakpoint(self, address):
        self.gpu.breakpoints.discard(address)

    @request(63, "4xQI")
    def adjust(self, address, direction):
        return pack("Q", address + 16 * (direction - 1))

    @request(103, "4x2I4xI")
    def step(self, processor, index, count):
        warp, moved = self.warp(processor, index), set()
        for _ in range(count):
            if warp.valid and not warp.exception:
                moved |= self.gpu.step(warp)
        self.gpu.retire()
        return pack("Q", sum(1 << each.index for each in moved))

    @request(67, "4xI2Q")
    def run_until(self, processor, mask, pc):
        for warp in self.gpu.processors[processor].live_warps:
            while mask >> warp.index & 1 and warp.can_run and warp.place.pc != pc:
                warp.step()
                if self.gpu.is_at_breakpoint(warp):
                    warp.is_broken = True
                    break
        self.gpu.retire()

    # The state of the GPU.

    @request(100)
    def state_sizes(self):
        def part(size, *attributes):
            return pack("33I", size, *attributes, *[0] * (32 - len(attributes)))

        warp = part(44, 4, 0, 4, 8, 12, 12, 12, 4)
        return pack("I", 1 << 16) + part(8, 8, 8, 8) + part(20, 8) + warp + part(8)

    def faulted_processors(self):
        blocks = enumerate(self.gpu.processors)
        live = [n for n, block in blocks if block and any(w.exception for w in block.live_warps)]
        return sum(1 << each for each in {*live, *self.gpu.exited_faults})

    @request(101)
    def state(self):
        blocks = [] if self.is_behind else self.gpu.processors
        active = sum(1 << n for n, block in enumerate(blocks) if block)
        state = pack("2I2Q", 0, 0b110, active, self.faulted_processors())
        for block in filter(None, blocks):
            valid = sum(1 << warp.index for warp in block.live_warps)
            broken = sum(warp.is_broken << warp.index for warp in block.live_warps)
            state += pack("2QI", valid, broken, 0)
            for warp in block.live_warps:
                position = (block.index, 0, 0, warp.index * LANES, 0, 0)
                masks = warp.mask(warp.valid), warp.mask(warp.active)
                state += pack("Q8I", block.grid.number, *position, *masks)
                failure = pack("2IQ", 0b1100, warp.exception, warp.error_pc)
                state += failure if warp.exception else pack("I", 0)
                state += b"".join(pack("Q", each.place.pc) for each in warp.valid)
        return pack("I", len(state)) + state

    @request(84)
    def exception_state(self):
        return pack("Q", self.faulted_processors())

    @request(106, "4xI")
    def processor_exception(self, processor):
        exception, pc = self.gpu.exited_faults.get(processor, (0, 0))
        return pack("IQ?", exception, pc, pc != 0)

    @request(59, "4xQ")
    def grid_status(self, number):
        pending, active, terminated = 1, 2, 4
        grid = self.grid(number)
        started = grid and len(grid.unstarted) < grid.blocks
        return pack("I", active if started else pending if grid else terminated)

    @request(108, "4xQ")
    def grid_information(self, number):
        grid = self.grid(number)
        return pack("IQI", 0, number, grid.launcher) + describe(grid)

    @request(112)
    def warp_resources(self):
        return pack("2I", 0x1000, 32)

    # A thread.

    @request(45, "4x3I")
    def call_depth(self, *thread):
        return pack("I", len(self.thread(*thread).place.calls))

    @request(47, "4x4I")
    def return_address(self, processor, warp, lane, level):
        return pack("Q", self.thread(processor, warp, lane).place.calls[-1 - level])

    @request(104, "4x3I")
    def return_addresses(self, *thread):
        calls = self.thread(*thread).place.calls
        return pack(f"2I{len(calls)}Q", len(calls), 0, *reversed(calls))

    @request(69, "4x5I")
    def registers(self, processor, warp, lane, first, count):
        values = self.thread(processor, warp, lane).registers()[first : first + count]
        return pack(f"{len(values)}I", *values)

    @request(23, "4x5I")
    def set_register(self, processor, warp, lane, number, value):
        self.thread(processor, warp, lane).set_register(number, value)

    # Memory.

    @request(13, "4x2IQI")
    def read_parameters(self, processor, warp, address, size):
        return self.warp(processor, warp).block.grid.bank.read(address, size)

    @request(14, "4x2IQI")
    def read_shared(self, processor, warp, address, size):
        return self.warp(processor, warp).block.shared.read(address, size)

    @request(21, "4x2IQ4x*")
    def write_shared(self, processor, warp, address, data):
        self.warp(processor, warp).block.shared.write(address, data)

    @request(15, "4x3IQI")
    def read_local(self, processor, warp, lane, address, size):
        return self.thread(processor, warp, lane).stack.read(address, size)

    @request(72, "QI")
    def read_global(self, address, size):
        return self.program.memory.read(address, size)

    @request(73, "Q4x*")
    def write_global(self, address, data):
        self.program.memory.write(address, data)

    # With a kernel in focus, cuda-gdb tries the GPU first for every address of the host's too.
    @request(70, "16xQI")
    def read_generic(self, address, size):
        try:
            return self.read_global(address, size)
        except IllegalAddress:
            raise Refusal(NOT_IN_DEVICE) from None

    @request(71, "16xQ4x*")
    def write_generic(self, address, data):
        self.read_generic(address, len(data))
        self.write_global(address, data)

    @request(48)
    def host_address(self):
        raise Refusal(NOT_IN_DEVICE)

    @request(29)
    def processors(self):
        return pack("I", len(self.gpu.processors))


# Requests whose answer never changes. An empty one reads as zeros.
for number, answer in {
    28: pack("I", 1),  # getNumDevices
    30: pack("I", WARPS),  # getNumWarps
    31: pack("I", LANES),  # getNumLanes
    32: pack("I", REGISTERS),  # getNumRegisters
    79: pack("I", 8),  # getNumPredicates
    85: pack("I", 63),  # getNumUniformRegisters
    88: pack("I", 8),  # getNumUniformPredicates
    82: b"No real GPU",  # getDeviceName
    26: b"GH100",  # getDeviceType
    27: b"sm_90",  # getSmType
    105: pack("I", 0b1110),  # getSupportedDebuggerCapabilities
    51: b"",  # readSyscallCallDepth
    77: b"",  # readPredicates
    89: b"",  # readUniformPredicates
    86: b"",  # readUniformRegisterRange
    80: b"",  # readCCRegister
    95: b"",  # readClusterIdx
    109: b"",  # getClusterDim
    74: b"",  # getManagedMemoryRegionInfo
    96: b"",  # getErrorStringEx
    117: b"",  # getCudaExceptionString
    115: b"",  # consumeCudaLogs
    53: b"",  # clearAttachState
}.items():
    HANDLERS[number] = "", lambda _, answer=answer: answer
