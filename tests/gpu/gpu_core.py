"""Writes cores of programs/scale.cu that the real cuda-gdb opens with no GPU.

The state is invented, in the tables of cuda-gdb's cudacoredump.h: scale<<<2, 64>>>(data, 100),
where data[k] is k / 2 and a block's tile[t] is t + 1000 * block. Every register of a thread holds
its global index, so each of its int variables reads as that, wherever the compiler has put it.
At VIEW lies an accessor that shows data's first six elements as two columns.
"""

import functools
import re
import struct
import subprocess
from collections import namedtuple
from pathlib import Path

BLOCKS, WARPS, LANES, REGISTERS = 2, 2, 32, 32
FAULTING = 100  # block 1, thread 36
ILLEGAL_ADDRESS = 14
CODE, DATA, BANK = 0x6000_1000_0000, 0x6000_2000_0000, 0x6000_3000_0000
VIEW = DATA + 0x1000
WINDOWS = (0x6000_4100_0000, 0x6000_4300_0000)
STACK, PARAMETERS = 0xFFFD00, 0x210
KERNEL, CALLEE = "_Z5scalePfi", "_Z5twicei"
# In the order of CudbgSectionHeaderTypes.
TABLES = [
    "managed",
    "global",
    "local",
    "shared",
    "regs",
    "elfimg",
    "relfimg",
    "bt",
    "devtbl",
    "ctxtbl",
    "smtbl",
    "gridtbl",
    "ctatbl",
    "wptbl",
    "lntbl",
    "modtbl",
    "pred",
    "param",
    "uregs",
    "upred",
    "cbankstbl",
    "meta",
]

Section = namedtuple("Section", "name type flags address offset size link info align entry")
SECTION = struct.Struct("<2I4Q2I2Q")


def text_at(data, offset):
    return bytes(data[offset:]).partition(b"\0")[0].decode()


def headers_of(cubin):
    """Where the section headers start, the headers, and their names."""
    start, count, table = struct.unpack_from("<Q12x2H", cubin, 40)
    sections = [Section(*SECTION.unpack_from(cubin, start + 64 * n)) for n in range(count)]
    return start, sections, [text_at(cubin, sections[table].offset + s.name) for s in sections]


def sections_of(cubin):
    _, sections, names = headers_of(cubin)
    return {n: cubin[s.offset : s.offset + s.size] for n, s in zip(names, sections, strict=True)}


def load(cubin, base=CODE):
    """The image as a driver would have placed it, and its symbols' addresses."""
    image = bytearray(cubin)
    start, sections, names = headers_of(cubin)
    for n, section in enumerate(sections):
        if names[n].startswith(".text."):
            sections[n] = section._replace(address=base + (n << 13))
            SECTION.pack_into(image, start + 64 * n, *sections[n])
    table = next(each for each in sections if each.type == 2)
    symbols = []
    for at in range(table.offset, table.offset + table.size, 24):
        name, home, value = struct.unpack_from("<I2xHQ", image, at)
        value += sections[home].address if home < len(sections) else 0
        struct.pack_into("<Q", image, at + 8, value)
        symbols.append((text_at(image, sections[table.link].offset + name), value))
    for section in (each for each in sections if each.type == 4):
        entries = cubin[section.offset : section.offset + section.size]
        for where, kind, symbol, addend in struct.iter_unpack("<Q2Iq", entries):
            if kind == 2:  # a whole address, as in the debug information
                target = sections[section.info].offset + where
                struct.pack_into("<Q", image, target, symbols[symbol][1] + addend)
    return image, dict(symbols)


@functools.cache
def instructions(cubin, nvdisasm):
    """Each as (line, offset in its function, text)."""
    listing = subprocess.check_output([nvdisasm, "-c", "-g", cubin], text=True)
    parts = re.split(r'//## File "[^"]*", line (\d+)', listing)[1:]
    return [
        (int(line), int(offset, 16), text)
        for line, code in zip(parts[::2], parts[1::2], strict=True)
        for offset, text in re.findall(r"/\*([0-9a-f]+)\*/\s+(.*)", code)
    ]


class Writer:
    def __init__(self):
        self.contents = bytearray(64)
        self.text = bytearray(b"\0.strtab\0.shstrtab\0")
        self.sections = [Section(*[0] * 10)]

    def intern(self, text):
        offset = len(self.text)
        self.text += f"{text}\0".encode()
        return offset

    def append(self, name, kind, data, parent=(0, 0), address=0, entry=0):
        where = len(self.contents)
        self.contents += data + bytes(-len(data) % 8)
        self.sections.append(Section(name, kind, 0, address, where, len(data), *parent, 1, entry))
        return len(self.sections) - 1

    def blob(self, table, data, parent=(0, 0), address=0, entry=0):
        """`parent` is the section and the row that this belongs to."""
        name = self.intern(f".cudbg.{table}.{len(self.sections)}")
        return self.append(name, 0x8000_0001 + TABLES.index(table), data, parent, address, entry)

    def rows(self, table, layout, rows, parent=(0, 0)):
        data = b"".join(struct.pack("<" + layout, *row) for row in rows)
        return self.blob(table, data, parent, entry=struct.calcsize("<" + layout))

    def save(self, path):
        self.append(1, 3, bytes(self.text))
        names = self.append(9, 3, bytes(self.text))
        identity = b"\x7fELF\2\1\1\x33\7".ljust(16, b"\0")
        header = (4, 190, 1, len(self.contents), 64, 64, len(self.sections), names)
        self.contents[:64] = identity + struct.pack("<2HI16xQ4xH4x3H", *header)
        Path(path).write_bytes(self.contents + b"".join(SECTION.pack(*s) for s in self.sections))


def floats(values):
    return b"".join(struct.pack("<f", value) for value in values)


def write_core(path, cubin, nvdisasm, line, called_from=None, fault=False, lines_from=None):
    """Every thread is at `line`, which is in the callee if there is a line that calls it.

    `lines_from` is the same code with line information, for a cubin that has none.
    """
    original = Path(cubin).read_bytes()
    image, symbols = load(original)
    code = instructions(lines_from or cubin, nvdisasm)
    offset = next(at for each, at, _ in code if each == line)
    pc = symbols[CALLEE if called_from else KERNEL] + offset
    calls = [at + 16 for each, at, text in code if each == called_from and "CALL" in text]
    returns = [(at, symbols[KERNEL] + at, 0) for at in calls]
    threads = WARPS * LANES
    parameters = struct.pack("<Qi", DATA, 100)
    bank = struct.pack("<6I", threads, 1, 1, BLOCKS, 1, 1).ljust(PARAMETERS, b"\0") + parameters

    core = Writer()
    core.rows("meta", "Q4I8x", [(core.intern("tests"), 580, 0, 13, 0)])
    core.blob("global", floats(k / 2 for k in range(100)), address=DATA)
    core.blob("global", struct.pack("<Q4i", DATA, 3, 2, 1, 3), address=VIEW)
    core.blob("global", bank, address=BANK)
    names = [core.intern(name) for name in ("No real GPU", "GH100", "sm_90")]
    limits = (BLOCKS, 64, LANES, 255, 8, 9, 0, 16, 0, 63, 8)
    device = core.rows("devtbl", "3Q12x11I8x", [(*names, *limits)]), 0
    context = core.rows("ctxtbl", "3Q12xI", [(1, *WINDOWS, 1)], device), 0
    module = core.rows("modtbl", "Q", [(2,)], context), 0
    core.blob("relfimg", bytes(image), module)
    core.blob("elfimg", original, module)
    shape = (2, 0, 2, REGISTERS, BLOCKS, 1, 1, threads, 1, 1, 0, 1)
    launch = (1, 1, 3, symbols[KERNEL], 2, 0, PARAMETERS, *shape)
    grid = core.rows("gridtbl", "7Q12I32x", [launch], device), 0
    core.blob("param", parameters, grid)
    core.rows("cbankstbl", "QI4x", [(BANK, len(bank))], grid)
    processors = core.rows("smtbl", "I44x", [(n,) for n in range(BLOCKS)], device)

    def add_warp(warp, first):
        core.blob("uregs", bytes(63 * 4), warp, entry=4)
        core.blob("upred", bytes(8 * 4), warp, entry=4)
        errors = [ILLEGAL_ADDRESS * (fault and first + n == FAULTING) for n in range(LANES)]
        rows = [(pc, offset, n, first % threads + n, errors[n], len(returns)) for n in range(LANES)]
        lanes = core.rows("lntbl", "2Q2I8x2I16x", rows, warp)
        for n in range(LANES):
            values = [first + n] * REGISTERS
            values[1] = STACK
            for _, address, _ in returns:
                values[21], values[20] = divmod(address, 1 << 32)
            core.blob("regs", struct.pack(f"<{REGISTERS}I", *values), (lanes, n), entry=4)
            core.blob("pred", bytes(8 * 4), (lanes, n), entry=4)
            core.blob("local", bytes(128), (lanes, n), address=STACK)
            core.rows("bt", "2QI4x", returns, (lanes, n))

    for block in range(BLOCKS):
        group = core.rows("ctatbl", "QI44x", [(1, block)], (processors, block)), 0
        before = next((at for name, at in symbols.items() if name.endswith("4tile")), 0)
        shared = bytes(before) + floats(t + 1000 * block for t in range(threads))
        core.blob("shared", shared, group)
        firsts = range(block * threads, (block + 1) * threads, LANES)
        every = 2**LANES - 1
        failed = [fault and FAULTING - first in range(LANES) for first in firsts]
        rows = [
            (pc * failed[n], n, every, every, failed[n], REGISTERS, len(shared), every)
            for n in range(WARPS)
        ]
        warps = core.rows("wptbl", "Q3I4xI4xI4xI8xI24x", rows, group)
        for n, first in enumerate(firsts):
            add_warp((warps, n), first)
    core.save(path)
