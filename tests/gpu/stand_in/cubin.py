"""What a cubin says of its instructions, lines, parameters and variables."""

import functools
import re
import struct
import subprocess
import tempfile
from collections import deque, namedtuple
from pathlib import Path

from gpu_core import load, sections_of

WIDTH = 16  # of an instruction
FULL_REGISTER = 5

Instruction = namedtuple("Instruction", "function line text")
# A thread's pc, and the return addresses of its calls, outermost first.
Place = namedtuple("Place", "pc calls")


@functools.cache
def listing(image, *tool):
    with tempfile.NamedTemporaryFile() as file:
        file.write(image)
        file.flush()
        return subprocess.run([*tool, file.name], capture_output=True, text=True, check=True).stdout


def ptx_register(number):
    """DWARF numbers a PTX register by the bytes of its name."""
    return int(number).to_bytes(8, "big").lstrip(b"\0").decode()


class Cubin:
    def __init__(self, original, base):
        self.original = original
        self.image, self.symbols = load(original, base)
        self.sections = sections_of(original)
        self.is_optimised = ".debug_info" not in self.sections
        self.code, self.labels, self.marks = {}, dict(self.symbols), {}
        self.frame_sizes = {}  # by function: the pc that makes its frame, and the frame's size
        self.read_code(listing(original, "nvdisasm", "-c", "-g"))
        self.read_variables(listing(bytes(self.image), "readelf", "--debug-dump=info,loc"))
        self.routes = {}

    def read_code(self, assembly):
        function, line, waiting = None, 0, []
        for text in assembly.splitlines():
            if found := re.match(r"\.text\.(\S+):", text):
                function, line = found[1], 0
            elif found := re.search(r'## File "([^"]*)", line (\d+)', text):
                line = int(found[2])
                self.marks = self.marks or marks_in(found[1])
            elif found := re.match(r"(\.L_x_\d+):", text):
                waiting.append(found[1])
            elif found := re.match(r"\s*/\*([0-9a-f]+)\*/\s+(.*)", text):
                pc = self.symbols[function] + int(found[1], 16)
                self.code[pc] = Instruction(function, line, found[2])
                while waiting:
                    self.labels[waiting.pop()] = pc
                if frame := re.match(r"IADD3 R1, R1, -0x(\w+)", found[2]):
                    self.frame_sizes[function] = pc, int(frame[1], 16)

    def read_variables(self, dwarf):
        """A variable is in PTX registers, at a shared address, or at an offset in its frame."""
        self.in_registers, self.shared, self.local = {}, {}, {}
        lists, current = {}, None
        for offset, register in re.findall(r"^ +(\w{8}) (?:.*DW_OP_regx: (\d+)|<End)", dwarf, re.M):
            current = lists.setdefault(int(offset, 16), []) if current is None else current
            current = current.append(ptx_register(register)) or current if register else None
        function = None
        for entry in dwarf.split("Abbrev Number")[1:]:
            if "DW_TAG_subprogram" in entry:
                function = re.search(r"linkage_name *: (\S+)", entry)[1]
            name = re.search(r"DW_AT_name *: (\w+)", entry)
            if not name or "DW_AT_location" not in entry:
                continue
            key = function, name[1]
            if found := re.search(r"DW_AT_location *: (\w+) \(location list", entry):
                self.in_registers[key] = lists[int(found[1], 16)]
            elif found := re.search(r"DW_OP_regx: (\d+)", entry):
                self.in_registers[key] = [ptx_register(found[1])]
            elif found := re.search(r"DW_OP_fbreg: (-?\d+)", entry):
                self.local[key] = int(found[1])
            elif re.search(r"address_class: 8", entry):
                self.shared[key] = int(re.search(r"DW_OP_addr: (\w+)", entry)[1], 16)

    @functools.cached_property
    def register_map(self):
        """By function and PTX register: the SASS registers that hold it, and at which offsets."""
        data, at, table = self.sections.get(".nv_debug_info_reg_sass", b""), 0, {}
        while at < len(data):
            function = data[at : data.index(0, at)].decode()
            (count,) = struct.unpack_from("<I", data, at + len(function) + 1)
            at += len(function) + 5
            for _ in range(count):
                name = data[at + 4 : data.index(0, at + 4)].decode()
                target, start, end = struct.unpack_from("<3I", data, at + len(name) + 5)
                at += len(name) + 17
                if target >> 24 == FULL_REGISTER:
                    table.setdefault((function, name), []).append((target & 0xFF, start, end))
        return table

    def homes(self, pc):
        """(register, variable) in the function at `pc`. Those that are live there come last."""
        function = self.code[pc].function
        offset = pc - self.symbols[function]
        found = [
            (start <= offset <= end, register, name)
            for (owner, name), names in self.in_registers.items()
            for each in (names if owner == function else [])
            for register, start, end in self.register_map.get((function, each), [])
            if start <= offset
        ]
        return [each[1:] for each in sorted(found)]

    def parameters(self, kernel):
        """Where the parameters start in the constant bank, and each one's offset and size."""
        data, at, start, found = self.sections[f".nv.info.{kernel}"], 0, 0, {}
        while at < len(data):
            form, attribute, size = struct.unpack_from("<2BH", data, at)
            if (form, attribute) == (4, 0x0A):
                (start,) = struct.unpack_from("<4xH", data, at + 4)
            elif (form, attribute) == (4, 0x17):
                ordinal, offset, bits = struct.unpack_from("<4x2HI", data, at + 4)
                found[ordinal] = offset, bits >> 18
            at += 4 + (size if form == 4 else 0)
        return start, [found[each] for each in sorted(found)]

    def successors(self, place):
        """Every place that control can reach in one instruction, whatever the data."""
        text, following = self.code[place.pc].text, place.pc + WIDTH
        target = re.search(r"`\((\S+)\)", text)
        operation = re.sub(r"^@\S+ ", "", text)
        places = [Place(following, place.calls)] if text.startswith("@") else []
        if operation.startswith("BRA"):
            places.append(Place(self.labels[target[1]], place.calls))
        elif operation.startswith("CALL"):
            places.append(Place(self.labels[target[1]], (*place.calls, following)))
        elif operation.startswith("RET"):
            places.append(Place(place.calls[-1], place.calls[:-1]))
        elif not operation.startswith(("EXIT", "BPT")):
            places.append(Place(following, place.calls))
        return [each for each in places if each.pc in self.code]

    def route(self, start, goal):
        """The fewest places that lead to a line's start, or to an instruction that matches."""
        if (start, goal) not in self.routes:
            self.routes[start, goal] = self.search(start, goal)
        return deque(self.routes[start, goal])

    def search(self, start, goal):
        def arrives(before, place):
            here = self.code[place.pc]
            if isinstance(goal, str):
                return re.search(goal, here.text)
            turns_back = place.pc <= before.pc and place.calls == before.calls
            return here.line == goal and (self.code[before.pc].line != goal or turns_back)

        paths, seen = deque([(start,)]), set()
        while paths:
            path = paths.popleft()
            for place in self.successors(path[-1]):
                if arrives(path[-1], place):
                    return (*path[1:], place)
                if place not in seen:
                    seen.add(place)
                    paths.append((*path, place))
        raise LookupError(f"no way from {self.code[start.pc]} to {goal}")


def marks_in(path):
    lines = Path(path).read_text().splitlines()
    return {m: n for n, line in enumerate(lines, 1) for m in re.findall(r"// @(\w+)$", line)}
