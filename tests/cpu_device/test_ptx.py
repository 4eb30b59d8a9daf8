"""Inline PTX: each computing instruction against the ISA's definition, and in the debugger."""

import random
import re
import struct

import pytest
from device_programs import CHECKING, nvcc
from harness import Program, executable, exits, stop
from ptx_reference import FORMATS, INSTRUCTIONS, decode, width

CASES = 48
REALS = [0, -0.0, 1, -1, 0.5, 1.5, -2.5, 3e9, -3e9, 65520, 464, 1e-40, 6e-8, 1e19]
REALS += [float("inf"), -float("inf"), float("nan")]
C_TYPES = {16: ("unsigned short", "h"), 32: ("unsigned", "r"), 64: ("unsigned long long", "l")}


def c_type(kind):
    """`b32:f32` is a register of the first type that holds the second."""
    register = kind.split(":")[0]
    reals = {"f32": ("float", "f"), "f64": ("double", "d")}
    return reals.get(register) or C_TYPES[width(register)]


def statement(text, kinds):
    inputs = ", ".join(
        f'"{c_type(kind)[1]}"(*({c_type(kind)[0]}*)&at[{number}])'
        for number, kind in enumerate(kinds[1:], 1)
    )
    result, letter = c_type(kinds[0])
    return f'asm("{text}" : "={letter}"(*({result}*)at) : {inputs}); at += {5 * CASES};'


SOURCE = f"""
#include <cstdio>
__global__ void each(unsigned long long* words) {{
  unsigned long long* at = words + 5 * threadIdx.x;
  {chr(10).join(statement(text, kinds) for text, kinds, _ in INSTRUCTIONS)}
}}
int main(int, char** names) {{
  const int count = {5 * CASES * len(INSTRUCTIONS)};
  unsigned long long* words;
  cudaMallocManaged(&words, 8 * count);
  fread(words, 8, count, fopen(names[1], "r"));
  each<<<1, {CASES}>>>(words);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  for (int at = 0; at < count; at += 5) printf("%llu\\n", words[at]);
}}
"""


def some_bits(kind, chance):
    size = width(kind)
    pick = chance.random()
    if kind in ("f32", "f64") and pick < 0.8:
        value = chance.choice(REALS) if pick < 0.4 else chance.uniform(-9, 9)
        return int.from_bytes(struct.pack("<f" if size == 32 else "<d", value), "little")
    if kind.removesuffix("x2") not in FORMATS and pick < 0.6:
        edges = [0, 1, 31, 32, 33, 64, 2**size - 1, 2 ** (size - 1), 2 ** (size - 1) - 1]
        return chance.choice(edges) if pick < 0.3 else chance.randrange(40)
    return chance.getrandbits(size)


def is_same(found, wanted):
    if isinstance(found, tuple):
        return all(map(is_same, found, wanted))
    return found == wanted or (found != found and wanted != wanted)


def test_each_instruction_computes_what_the_isa_defines(sonde, tmp_path):
    chance = random.Random(1)
    cases = [
        (text, kinds, function, [some_bits(kind, chance) for kind in kinds[1:]])
        for text, kinds, function in INSTRUCTIONS
        for _ in range(CASES)
    ]
    words = [word for *_, given in cases for word in [0, *given, 0, 0, 0][:5]]
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}Q", *words))
    program = Program({"each.cu": SOURCE}, executable("each.cu", flags="-g -w"))
    done = sonde.alone(program, "./each", tmp_path / "words", env=CHECKING)
    assert (done.returncode, done.stderr) == (0, "")

    wrong, compared = {}, set()
    for (text, kinds, function, given), line in zip(cases, done.stdout.split(), strict=True):
        values = list(map(decode, given, kinds[1:]))
        kind = kinds[0].split(":")[-1]
        wanted = function(*values)
        if wanted is None:
            continue
        if kind.removesuffix("x2") not in FORMATS:
            wanted = decode(int(wanted), kind)
        compared.add(text)
        if not is_same(decode(int(line), kind), wanted):
            wrong[text] = f"{values} gave {decode(int(line), kind)}, not {wanted}"
    assert wrong == {}
    assert len(compared) == len(INSTRUCTIONS)


def test_the_real_nvcc_accepts_each_instruction(tmp_path):
    (tmp_path / "each.cu").write_text(SOURCE)
    done = nvcc(tmp_path / "each.cu", tmp_path / "each.cubin")
    assert (done.returncode, done.stderr) == (0, "")


FAULTS = Program(
    {
        "faults.cu": r"""
            #include <cstdio>
            __global__ void k(unsigned* in, int fault) {
              __shared__ unsigned tile[128];
              for (int i = 0; i < 4; ++i) tile[4 * threadIdx.x + i] = 0;
              __syncthreads();
              unsigned at = __cvta_generic_to_shared(tile + 4 * threadIdx.x), a, b;
              asm volatile("ld.global.v2.u32 {%0, %1}, [%2];"             // @load
                           : "=r"(a), "=r"(b)
                           : "l"(in + (fault == 1 ? 128 : fault == 2 ? 1 : 0)));
              asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"    // @copy
                           :: "r"(at + (fault == 3 ? 16 : 0)), "l"(in));
              asm volatile("cp.async.wait_all;");                         // @wait
              if (fault != 4) __syncthreads();
              asm volatile("ld.shared.u32 %0, [%1];" : "=r"(a) : "r"(at ^ 16));  // @read
              in[threadIdx.x + 64] = a;
            }
            __global__ void refill(unsigned* in) {
              __shared__ unsigned tile[128];
              const unsigned t = threadIdx.x, at = __cvta_generic_to_shared(tile + t);
              tile[t] = t;
              __syncthreads();
              unsigned sum = 0;
              for (int i = 0; i < 4; ++i) sum += tile[(t + 32 * i) % 128];
              asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"     // @refill
                           :: "r"(at), "l"(in + t));
              asm volatile("cp.async.wait_all;");
              in[t] = sum;
            }
            int main(int, char** words) {
              unsigned* in;
              cudaMallocManaged(&in, 512);
              for (int i = 0; i < 128; ++i) in[i] = i + 7;
              if (atoi(words[1]) == 5) {
                refill<<<1, 128>>>(in);
                cudaDeviceSynchronize();
                for (int i = 0; i < 128; ++i) printf("%u ", in[i]);
              } else {
                k<<<1, 32>>>(in, atoi(words[1]));
              }
              return cudaDeviceSynchronize();
            }
        """
    },
    executable("faults.cu", flags="-g"),
)


@pytest.mark.parametrize(
    ("fault", "mark", "message"),
    [
        (1, "@load", "out.of.bounds"),
        (2, "@load", "misaligned address"),
        (3, "@copy", "out.of.bounds"),
        (4, "@read", "race"),
        (5, "@refill", "race"),
    ],
)
def test_its_accesses_are_checked_on_the_users_line(sonde, fault, mark, message):
    done = sonde.alone(FAULTS, "./faults", str(fault), env=CHECKING)
    assert done.returncode != 0 and re.search(message, done.stderr, re.I), done.stderr
    assert FAULTS.expand(mark) in done.stderr


def test_a_copy_does_not_overtake_other_warps_reads(sonde):
    done = sonde.alone(FAULTS, "./faults", "5")
    assert done.stdout.split() == [str(4 * (t % 32) + 192) for t in range(128)]


def test_a_statement_is_one_step(sonde):
    sonde.start(FAULTS, "-b", "@load", "./faults", "0").check(
        stop("@load"),
        ("step", "@copy"),
        ("print b", "8"),
        ("step", "@wait"),
        ("continue", exits(0)),
    )


def test_going_back_forgets_a_pending_copy(sonde):
    sonde.start(FAULTS, "-b", "@load", "./faults", "0").check(
        stop("@load"),
        ("next", "@copy"),
        ("next", "@wait"),
        ("print tile[0]", "4294967295"),
        ("reverse-next", "@copy"),
        ("print tile[0]", "0"),
        ("next", "@wait"),
        ("continue", exits(0)),
    )
