"""The checks that `sonde cc -G` adds, against Capstone's reading of the finished code."""

import struct

import capstone
import pytest
from capstone import x86
from device_programs import HAZARDS
from elftools.elf.elffile import ELFFile
from harness import Program, executable

READ, WRITE, UPDATE, ATOMIC = range(4)
POINT = struct.Struct("<iiIiBBBBI")
CHECK_TAIL = 7

EVERY_WIDTH = {
    "widths.cu": """
        typedef float Four __attribute__((vector_size(16)));
        typedef int Eight __attribute__((vector_size(32)));
        typedef short Pair __attribute__((vector_size(4)));
        struct Bits { unsigned low : 3, high : 20; };
        struct Odd { char bytes[7]; };
        template <class T> __device__ void move(T* p) { p[0] = p[1]; }
        template <class T> __device__ void compute(T* p) { p[0] += p[1] * p[2], p[3] = -p[4]; }
        template <class T> __device__ void convert(T* p, float* f, double* d, long* n) {
          compute(p), *f = p[0], *d = p[1], *n = p[2], p[3] = *f, p[4] = *d, p[5] = p[0] < p[1];
        }
        template <class T> __device__ void swap(T* p) {
          __atomic_fetch_add(p, 1, 5), __atomic_exchange_n(p, 1, 5), __atomic_fetch_or(p, 1, 5);
          __atomic_store_n(p, __atomic_load_n(p, 5), 3), __sync_val_compare_and_swap(p, 1, 2);
        }
        template <class... T> __device__ void scalars(void* p) {
          (convert((T*)p, (float*)p, (double*)p, (long*)p), ...);
        }
        __device__ int counter;
        __global__ void widths(void* p) {
          scalars<bool, char, unsigned char, short, unsigned short, int, unsigned, long, float,
                  double, long double, __int128, volatile int>(p);
          swap((char*)p), swap((short*)p), swap((int*)p), swap((long*)p);
          compute((Four*)p), compute((Eight*)p), compute((Pair*)p);
          move((Odd*)p), move((float3*)p), move((double4*)p), move((_Float16*)p);
          ((Bits*)p)->high = ((Bits*)p)->low + counter++;
        }
        int main() {}
    """
}
PROGRAMS = {
    "sse": (Program(EVERY_WIDTH, executable("widths.cu", flags="-g -w")), "widths"),
    "avx": (Program(EVERY_WIDTH, executable("widths.cu", flags="-g -w -march=haswell")), "widths"),
    "hazards": (HAZARDS, "hazards"),
}


def memory_operand(instruction):
    if instruction.mnemonic in ("lea", "nop", "call", "jmp") or "rep" in instruction.mnemonic:
        return None
    return next((each for each in instruction.operands if each.type == x86.X86_OP_MEM), None)


def direction(instruction, operand):
    """By Intel's order of operands. Capstone 4 has the flags of many stores wrong."""
    name = instruction.mnemonic.removeprefix("v")
    if name.startswith(("lock", "xchg")):
        return ATOMIC
    if instruction.operands[0].type != x86.X86_OP_MEM:
        return READ
    if name.startswith(("mov", "set", "fst", "fist", "pextr", "extract")):
        return WRITE
    return UPDATE if operand.access & capstone.CS_AC_WRITE and name != "test" else READ


def is_in_frame_or_fixed(operand):
    place = operand.mem
    is_plain_frame = place.base == x86.X86_REG_RBP and place.index == 0
    fixed = (x86.X86_REG_RSP, x86.X86_REG_RIP, x86.X86_REG_R11)
    return is_plain_frame or place.base in fixed or place.segment != 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_access_has_a_check_of_its_size_and_direction(name):
    program, file = PROGRAMS[name]
    with open(program.build("/usr/bin/python3") / file, "rb") as stream:
        elf = ELFFile(stream)
        text, table = (elf.get_section_by_name(each) for each in (".text", "sonde_cpu_points_2"))
        checks = {
            table["sh_addr"] + index * POINT.size + distance + CHECK_TAIL: (access, size)
            for index, (distance, _, _, _, access, size, *_) in enumerate(
                POINT.iter_unpack(table.data())
            )
            if distance != 0 and access <= ATOMIC
        }
        functions = [
            (symbol["st_value"], symbol["st_size"])
            for symbol in elf.get_section_by_name(".symtab").iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC"
            and symbol.name.startswith("_Z")
            and "4Glue" not in symbol.name
        ]
        code, start = text.data(), text["sh_addr"]

    decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    decoder.detail = True
    wrong, sizes = [], set()
    for address, size in functions:
        for each in decoder.disasm(code[address - start :][:size], address):
            operand = memory_operand(each)
            check = checks.get(each.address)
            if operand is None or (check is None and is_in_frame_or_fixed(operand)):
                continue
            sizes.add(operand.size)
            if check != (direction(each, operand), operand.size):
                wrong.append(f"{each.mnemonic} {each.op_str}: {check}")
    assert sorted(set(wrong)) == []
    assert sizes >= ({4, 8} if name == "hazards" else {1, 2, 4, 8, 10, 16})
