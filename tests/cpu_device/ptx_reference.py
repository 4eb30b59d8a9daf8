"""PTX's computing instructions as the ISA defines them, in exact arithmetic on Python's numbers.

Each row of INSTRUCTIONS is (text, the operands' types with the result's first, its function).
"""

import math
import operator
from fractions import Fraction

# The bits of the exponent and of the fraction.
FORMATS = {
    "f16": (5, 10),
    "bf16": (8, 7),
    "f32": (8, 23),
    "f64": (11, 52),
    "e4m3": (4, 3),
    "e5m2": (5, 2),
}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
INSTRUCTIONS = []


def width(kind):
    if kind.endswith("x2"):
        return 2 * width(kind[:-2])
    return 1 + sum(FORMATS[kind]) if kind in FORMATS else int(kind[1:])


def decode(bits, kind):
    """An int, a float, or for a pair a tuple with the low half first."""
    size = width(kind)
    bits %= 1 << size
    if kind.endswith("x2"):
        return decode(bits, kind[:-2]), decode(bits >> size // 2, kind[:-2])
    if kind not in FORMATS:
        return bits - (bits >> size - 1 << size) if kind[0] == "s" else bits
    exponent_bits, fraction_bits = FORMATS[kind]
    exponent, fraction = divmod(bits % (1 << size - 1), 1 << fraction_bits)
    if exponent == (1 << exponent_bits) - 1 and (kind != "e4m3" or fraction == 7):
        value = math.nan if fraction else math.inf
    else:
        power = max(exponent, 1) - (1 << exponent_bits - 1) + 1 - fraction_bits
        value = math.ldexp(fraction + (exponent > 0) * 2**fraction_bits, power)
    return -value if bits >> size - 1 else value


def nearest(value, kind, rounding="rn"):
    """The value of the format that an exact one rounds to. 8-bit floats saturate."""
    exponent_bits, fraction_bits = FORMATS[kind]
    top = (1 << exponent_bits - 1) - 1
    largest = 448 if kind == "e4m3" else (2 - Fraction(1, 2**fraction_bits)) * 2**top
    if value != value or (abs(value) == math.inf and width(kind) > 8):
        return value
    sign = -1 if value < 0 else 1
    value = Fraction(value) if abs(value) != math.inf else sign * Fraction(2 * largest)
    power = abs(value).numerator.bit_length() - value.denominator.bit_length()
    power -= abs(value) < Fraction(2) ** power
    step = Fraction(2) ** (max(power, 1 - top) - fraction_bits)
    result = ROUNDINGS[rounding](value / step) * step
    if abs(result) <= largest:
        return float(result)
    grows = rounding in ("rn", "rp" if sign > 0 else "rm") and width(kind) > 8
    return sign * (math.inf if grows else float(largest))


def exactly(function, *values):
    if all(map(math.isfinite, values)):
        return function(*map(Fraction, values))
    return function(*(math.copysign(1, v) * (v != 0) if math.isfinite(v) else v for v in values))


def clamp(value, kind):
    size = width(kind) - (kind[0] == "s")
    return max(-(1 << size) if kind[0] == "s" else 0, min(value, (1 << size) - 1))


def add(text, kinds, function):
    kinds = kinds.split()
    if "%" not in text:
        text += " " + ", ".join(f"%{number}" for number in range(len(kinds))) + ";"
    INSTRUCTIONS.append((text, kinds, function))


def bit(value, index):
    return value >> index & 1


def from_bits(bits):
    return sum(one << index for index, one in enumerate(bits))


def quotient(a, b):
    return math.trunc(Fraction(a, b)) if b else None


def extract(a, first, count, n, is_signed):
    first, count = first & 255, count & 255
    sign = bit(a, min(first + count - 1, n - 1)) if is_signed and count else 0
    return from_bits(bit(a, first + i) if i < count and first + i < n else sign for i in range(n))


def add_integers(t):
    n = width(t)
    two, three = f"{t} {t} {t}", f"{t} {t} {t} {t}"
    for name, function in {
        "add": operator.add,
        "sub": operator.sub,
        "min": min,
        "max": max,
    }.items():
        add(f"{name}.{t}", two, function)
    add(f"mul.lo.{t}", two, operator.mul)
    add(f"mul.hi.{t}", two, lambda a, b: a * b >> n)
    add(f"mad.lo.{t}", three, lambda a, b, c: a * b + c)
    add(f"mad.hi.{t}", three, lambda a, b, c: (a * b >> n) + c)
    add(f"div.{t}", two, quotient)
    add(f"rem.{t}", two, lambda a, b: a - b * quotient(a, b) if b else None)
    add(f"sad.{t}", three, lambda a, b, c: c + abs(a - b))
    add(f"shr.{t}", f"{t} {t} u32", lambda a, b: a >> min(b, n))
    for name in ("eq", "ne", "lt", "le", "gt", "ge"):
        add(f"set.{name}.u32.{t}", f"u32 {t} {t}", lambda a, b, f=name: -getattr(operator, f)(a, b))
    if n < 64:
        wide = f"{t[0]}{2 * n}"
        add(f"mul.wide.{t}", f"{wide} {t} {t}", operator.mul)
        add(f"mad.wide.{t}", f"{wide} {t} {t} {wide}", lambda a, b, c: a * b + c)
    if n > 16:
        add(f"bfind.{t}", f"u32 {t}", lambda a: max(a, ~a).bit_length() - 1)
        add(
            f"bfind.shiftamt.{t}",
            f"u32 {t}",
            lambda a: n - k if (k := max(a, ~a).bit_length()) else -1,
        )
        add(f"bfe.{t}", f"{t} {t} u32 u32", lambda a, b, c: extract(a, b, c, n, t[0] == "s"))
    for to in ("u16", "s32", "u64"):
        add(f"cvt.{to}.{t}", f"{to} {t}", lambda a: a)
    for to in ("f16", "f32", "f64"):
        for mode in ("rn", "rz", "rp"):
            add(f"cvt.{mode}.{to}.{t}", f"{to} {t}", lambda a, to=to, m=mode: nearest(a, to, m))


def add_bits(n):
    t = f"b{n}"
    for name in ("and", "or", "xor"):
        add(f"{name}.{t}", f"{t} {t} {t}", getattr(operator, f"__{name}__"))
    add(f"not.{t}", f"{t} {t}", operator.invert)
    add(f"cnot.{t}", f"{t} {t}", operator.not_)
    add(f"neg.s{n}", f"s{n} s{n}", operator.neg)
    add(f"abs.s{n}", f"s{n} s{n}", abs)
    add(f"shl.{t}", f"{t} {t} u32", lambda a, b: a << min(b, n))
    add(f"popc.{t}", f"u32 {t}", lambda a: bin(a).count("1"))
    add(f"clz.{t}", f"u32 {t}", lambda a: n - a.bit_length())
    add(f"brev.{t}", f"{t} {t}", lambda a: int(f"{a:0{n}b}"[::-1], 2))
    add(
        f"bfi.{t}",
        f"{t} {t} {t} u32 u32",
        lambda a, b, c, d: from_bits(
            bit(a, i - c % 256) if 0 <= i - c % 256 < d % 256 else bit(b, i) for i in range(n)
        ),
    )


def permute(a, b, choices):
    pool = (b << 32 | a).to_bytes(8, "little")
    chosen = [255 * (pool[c & 7] >> 7) if c & 8 else pool[c] for c in choices]
    return int.from_bytes(bytes(chosen), "little")


def dot(a, b, c, left, right, first=0):
    parts = range(32 // width(left))
    return c + sum(
        decode(a >> i * width(left), left) * decode(b >> 8 * (first + i), right) for i in parts
    )


def add_words():
    three = "b32 b32 b32 b32"
    add("add.sat.s32", "s32 s32 s32", lambda a, b: clamp(a + b, "s32"))
    add("cvt.sat.s8.s32", "s32 s32", lambda a: clamp(a, "s8"))
    add("cvt.sat.u16.s64", "u16 s64", lambda a: clamp(a, "u16"))
    add("mul24.hi.s32", "s32 b32 b32", lambda a, b: decode(a, "s24") * decode(b, "s24") >> 16)
    add("mad24.lo.u32", three, lambda a, b, c: decode(a, "u24") * decode(b, "u24") + c)
    add("lop3.b32 %0, %1, %2, %3, (0xf0 & 0xcc) | 0xaa;", three, lambda a, b, c: a & b | c)
    add("lop3.b32 %0, %1, %2, %3, 0x1A;", three, lambda a, b, c: (a & b | c) ^ a)
    add("prmt.b32", three, lambda a, b, c: permute(a, b, [c >> 4 * i & 15 for i in range(4)]))
    for mode, choose in {
        "f4e": lambda c, i: c + i,
        "b4e": lambda c, i: (c - i) % 8,
        "rc8": lambda c, i: c,
        "ecl": max,
        "ecr": min,
        "rc16": lambda c, i: c % 2 * 2 + i % 2,
    }.items():
        add(
            f"prmt.b32.{mode}",
            three,
            lambda a, b, c, f=choose: permute(a, b, [f(c & 3, i) for i in range(4)]),
        )
    for mode, count in {"clamp": lambda c: min(c, 32), "wrap": lambda c: c & 31}.items():
        add(f"shf.l.{mode}.b32", three, lambda a, b, c, n=count: b << n(c) | a >> 32 - n(c))
        add(f"shf.r.{mode}.b32", three, lambda a, b, c, n=count: b << 32 - n(c) | a >> n(c))
        add(f"bmsk.{mode}.b32", "b32 b32 b32", lambda a, b, n=count: (1 << n(b)) - 1 << n(a))
        add(
            f"szext.{mode}.s32", "s32 b32 b32", lambda a, b, n=count: n(b) and decode(a, f"s{n(b)}")
        )
    add("dp4a.u32.s32", three, lambda a, b, c: dot(a, b, c, "u8", "s8"))
    add("dp2a.lo.s32.u32", three, lambda a, b, c: dot(a, b, c, "s16", "u8"))
    add("dp2a.hi.s32.s32", three, lambda a, b, c: dot(a, b, c, "s16", "s8", 2))
    add("slct.b32.f32", "b32 b32 b32 f32", lambda a, b, c: a if c >= 0 else b)
    add("mov.b64 %0, {%1, %2};", "b64 b32 b32", lambda a, b: b << 32 | a)
    add("mov.b32 {_, %0}, %1;", "b16 b32", lambda a: a >> 16)
    halves = "{ .reg .b32 a<2>, b<2>; mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, %2; "
    for steps, function in {
        "add.cc.u32 a0, a0, b0; addc.u32 a1, a1, b1;": operator.add,
        "sub.cc.u32 a0, a0, b0; subc.u32 a1, a1, b1;": operator.sub,
        # The flag is a carry after a subtraction too.
        "sub.cc.u32 a0, a0, b0; addc.u32 a1, 0, 0;": lambda a, b: (
            (a - b) % 2**32 + ((a % 2**32 >= b % 2**32) << 32)
        ),
        "add.cc.u32 a0, a0, b0; subc.u32 a1, 1, 0;": lambda a, b: a % 2**32 + b % 2**32,
        "mad.lo.cc.u32 a0, b0, b1, a0; madc.hi.u32 a1, b0, b1, a1;": lambda a, b: (
            a + b % 2**32 * (b >> 32)
        ),
    }.items():
        add(halves + steps + " mov.b64 %0, {a0, a1}; }", "u64 u64 u64", function)


def extreme(choose, a, b):
    return b if a != a else a if b != b else choose(a, b)


def predicate(test):
    return f"{{ .reg .pred p; {test}; selp.u32 %0, 1, 0, p; }}"


def add_reals(t):
    two = f"{t} {t} {t}"
    is_short = width(t) == 16
    functions = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
    functions = {"fma": lambda a, b, c: a * b + c, **({} if t == "bf16" else functions)}
    for name, function in functions.items():
        count = 4 if name == "fma" else 3
        for mode in ["rn"] if is_short else ROUNDINGS:

            def one(*values, function=function, mode=mode):
                return nearest(exactly(function, *values), t, mode)

            add(f"{name}.{mode}.{t}", f"{t} " * count, one)
            if is_short:
                add(f"{name}.rn.{t}x2", f"{t}x2 " * count, lambda *v, f=one: tuple(map(f, *v)))
    add(f"min.{t}", two, lambda a, b: extreme(min, a, b))
    add(f"max.{t}", two, lambda a, b: extreme(max, a, b))
    add(f"neg.{t}", f"{t} {t}", operator.neg)
    add(f"abs.{t}", f"{t} {t}", abs)
    if t == "bf16":
        return
    for name, test in {
        "lt": operator.lt,
        "ne": lambda a, b: a < b or a > b,
        "neu": operator.ne,
        "geu": lambda a, b: not a < b,
        "nan": lambda a, b: a != a or b != b,
    }.items():
        add(predicate(f"setp.{name}.{t} p, %1, %2"), f"u32 {t} {t}", test)
    for mode, to in zip(ROUNDINGS, ("s32", "u32", "s64", "u16"), strict=True):

        def to_integer(a, mode=mode, to=to):
            if a != a:
                return 1 << width(to) - 1 if 64 in (width(to), width(t)) else 0
            return clamp(ROUNDINGS[mode](max(-1e30, min(a, 1e30))), to)

        add(f"cvt.{mode}i.{to}.{t}", f"{to} {t}", to_integer)
        add(
            f"cvt.{mode}i.{t}.{t}",
            f"{t} {t}",
            lambda a, m=mode: float(exactly(ROUNDINGS[m], a)) if math.isfinite(a) else a,
        )
    if is_short:
        return
    add(f"copysign.{t}", two, lambda a, b: math.copysign(b, a))
    add(predicate(f"testp.finite.{t} p, %1"), f"u32 {t}", math.isfinite)
    for mode in ROUNDINGS:
        add(
            f"div.{mode}.{t}",
            two,
            lambda a, b, m=mode: nearest(exactly(operator.truediv, a, b), t, m) if b else None,
        )
        add(f"cvt.{mode}.f16.{t}", f"f16 {t}", lambda a, m=mode: nearest(a, "f16", m))


def flushed(a):
    return 0.0 if abs(a) < 2**-126 else a


def to_tf32(a):
    if not math.isfinite(a) or abs(a) > 1e38:
        return None
    step = 2.0 ** (max(math.frexp(a)[1], -125) - 11)
    return math.copysign(math.floor(abs(a) / step + 0.5) * step, a)


def add_singles():
    add(
        "add.sat.f32 %0, %1, -0.25;",
        "f32 f32",
        lambda a: nearest(min(a - 0.25, 1), "f32") if a > 0.25 else 0,
    )
    add(
        "mul.ftz.f32 %0, %1, 0f3F000000;",
        "f32 f32",
        lambda a: flushed(nearest(flushed(a) / 2, "f32")),
    )
    add("max.NaN.f32", "f32 f32 f32", lambda a, b: math.nan if a != a or b != b else max(a, b))
    add("sqrt.rn.f32", "f32 f32", lambda a: nearest(math.sqrt(a), "f32") if a >= 0 else math.nan)
    add(
        "rcp.rz.f32",
        "f32 f32",
        lambda a: nearest(exactly(lambda x: 1 / x, a), "f32", "rz") if a else None,
    )
    for name, function in {
        "ex2": math.exp2,
        "lg2": math.log2,
        "sin": math.sin,
        "cos": math.cos,
        "tanh": math.tanh,
        "rsqrt": lambda a: 1 / math.sqrt(a),
    }.items():
        add(
            f"{name}.approx.f32",
            "f32 f32",
            lambda a, f=function: nearest(f(a), "f32") if 0 < a < 99 else None,
        )
    add("cvt.f32.f16", "f32 f16", lambda a: a)
    add("cvt.f64.f32", "f64 f32", lambda a: a)
    add("cvt.rm.f32.f64", "f32 f64", lambda a: nearest(a, "f32", "rm"))
    add("cvt.rna.tf32.f32", "b32:f32 f32", to_tf32)
    add("cvt.rn.relu.bf16.f32", "bf16 f32", lambda a: 0 if a < 0 else nearest(a, "bf16"))
    for to in ("f16", "bf16"):
        add(
            f"cvt.rz.{to}x2.f32",
            f"{to}x2 f32 f32",
            lambda a, b, to=to: (nearest(b, to, "rz"), nearest(a, to, "rz")),
        )
    for to in ("e4m3", "e5m2"):
        add(
            f"cvt.rn.satfinite.{to}x2.f32",
            f"{to}x2 f32 f32",
            lambda a, b, to=to: (nearest(b, to), nearest(a, to)),
        )
        add(
            f"cvt.rn.satfinite.{to}x2.f16x2",
            f"{to}x2 f16x2",
            lambda a, to=to: tuple(nearest(x, to) for x in a),
        )
        add(f"cvt.rn.f16x2.{to}x2", f"f16x2 {to}x2", lambda a: a)


def parts(value, kind):
    """A register's bytes or half-words, the lowest first."""
    return [decode(value >> at, kind) for at in range(0, 32, width(kind))]


def joined(values):
    size = 32 // len(values)
    return sum(value % 2**size << size * at for at, value in enumerate(values))


def add_video():
    operations = {
        "add": operator.add,
        "sub": operator.sub,
        "absdiff": lambda a, b: abs(a - b),
        "min": min,
        "max": max,
    }
    three = "u32 u32 u32 u32"
    for name, f in operations.items():
        add(f"v{name}.s32.u32.s32.sat", "s32 u32 s32", lambda a, b, f=f: clamp(f(a, b), "s32"))
        add(
            f"v{name}.u32.s32.u32.sat %0.h1, %1.b2, %2.h0, %3;",
            three,
            lambda a, b, c, f=f: joined([c, clamp(f(parts(a, "s8")[2], b % 2**16), "u16")]),
        )
    operations["avrg"] = lambda a, b: int(math.copysign((abs(a + b) + 1) // 2, a + b))
    for name, f in operations.items():
        add(
            f"v{name}4.s32.s32.u32.sat",
            three,
            lambda a, b, c, f=f: joined(
                [clamp(x, "s8") for x in map(f, parts(a, "s8"), parts(b, "u8"))]
            ),
        )
        add(
            f"v{name}2.s32.u32.s32.add",
            three,
            lambda a, b, c, f=f: c + sum(map(f, parts(a, "u16"), parts(b, "s16"))),
        )
    add(
        "vadd4.u32.u32.u32 %0.b20, %1.b0527, %2.b1111, %3;",
        three,
        lambda a, b, c: joined([(b >> 24) + (a >> 8), c >> 8, (b >> 8) + (a >> 8), c >> 24]),
    )
    add(
        "vset4.u32.s32.lt",
        three,
        lambda a, b, c: joined(list(map(operator.lt, parts(a, "u8"), parts(b, "s8")))),
    )
    add("vset.s32.u32.ge.add", "u32 s32 u32 u32", lambda a, b, c: c + (a >= b))
    add("vmin.s32.s32.s32.max", "s32 s32 s32 s32", lambda a, b, c: max(min(a, b), c))
    add("vshl.u32.u32.u32.clamp.add", three, lambda a, b, c: (a << min(b, 32)) + c)
    add("vshr.s32.s32.u32.wrap", "s32 s32 u32", lambda a, b: a >> b % 32)
    add(
        "vmad.s32.s32.u32.sat.shr7 %0, %1.h1, -%2.b0, %3;",
        "s32 s32 u32 s32",
        lambda a, b, c: (c - (a >> 16) * (b % 256)) >> 7,
    )
    add("vshr.u32.s32.u32.sat.clamp", "u32 s32 u32", lambda a, b: max(a >> min(b, 32), 0))
    add(
        "vmad.s32.s32.u32.sat %0, %1, %2, -%3;",
        "s32 s32 u32 s32",
        lambda a, b, c: clamp(a * b - c, "s32"),
    )
    add("vmad.u32.u32.u32.po.sat", three, lambda a, b, c: clamp(a * b + c + 1, "u32"))


for each in ("u16", "s32", "u32", "s64", "u64"):
    add_integers(each)
for each in (32, 64):
    add_bits(each)
for each in ("f16", "bf16", "f32", "f64"):
    add_reals(each)
add_words()
add_singles()
add_video()
