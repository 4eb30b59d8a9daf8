# Runs on every version. Prints what Python itself says of its locals, then waits to be read.
import collections
import json
import random
import struct
import sys


class Plain(object):
    shared = "of the class"

    def __init__(self):
        self.x = 1
        self.y = [2]

    @property
    def computed(self):
        raise AssertionError("looking ran code")

    def method(self):
        pass


class Slotted(object):
    __slots__ = ("a", "unset", "b")


class SlottedChild(Slotted):
    pass


class Shadowed(object):
    x = property(lambda self: 2)


class Intercepted(Plain):
    def __getattribute__(self, name):
        return 5


class OwnRepr(Plain):
    def __repr__(self):
        return "mine"


class Numbered(int):
    pass


class Pair(tuple):
    pass


class Indexed(list):
    def __getitem__(self, index):
        return 9


hidden_by_a_local = "global"
a_global = {"k": (1, 2), 3: "three", "a]b": 4}


def show(first, captured):
    rng = random.Random(1)
    none, yes, no, dots = None, True, False, Ellipsis
    ints = [0, 1, -1, 2**30, -(2**30) + 1, 2**63, -(10**40), 10**9, 10**18 + 7]
    floats = [0.0, -0.0, 1.5, 1e15, 1e16, 1e-4, 1e-5, 1e100, 5e-324, float("inf"), float("nan")]
    any_floats = [struct.unpack("d", struct.pack("Q", rng.getrandbits(64)))[0] for _ in range(30)]
    any_ints = [rng.getrandbits(bits) - 2 ** (bits - 1) for bits in range(1, 200, 9)]
    complexes = [1j, -1j, 1 + 2j, 1.5 - 0.25j]
    texts = ["", "it's", 'a "b"', "'\"", "\\\n\t\r\x1b[2J\x7f"]
    wide = json.loads('["d\\u00e9\\u00a0", "\\u6570\\u636e\\u202e", "\\ud800"]')
    raw = [b"", b"\x00\xff'", b"abc"]
    tuples = [(), (1,), (1, (2, 3))]
    sets = [set(), {1, 2, 3}, frozenset(), frozenset(["a"])]
    thinned_set = set(range(8))
    thinned_set -= {2, 5}
    dicts = [{}, {"a": 1, "b": [2]}, {1: 2, (3,): None}]
    thinned_dict = dict.fromkeys(range(300))
    for key in range(2, 298):
        del thinned_dict[key]
    cycle = [1]
    cycle.append({"back": cycle})
    others = [show, len, [].append, int, Plain, slice(1, None), range(2), range(1, 9, 3)]
    errors = [ValueError("bad"), KeyError(), OSError(2, "gone")]
    plain = Plain()
    reordered = Plain()
    del reordered.x
    reordered.z, reordered.x = 3, 4
    with_dict = Plain()
    vars(with_dict)["z"] = 3
    crowded = Plain()
    for key in range(100):
        setattr(crowded, "a%d" % key, key)
    slotted = SlottedChild()
    slotted.a, slotted.b, slotted.c = 1, 2, 3
    numbered, pair = Numbered(-(2**40)), Pair((1, 2, 3))
    numbered.unit = pair.unit = "m"
    shadowed = Shadowed()
    vars(shadowed)["x"] = 1
    indexed = Indexed([1])

    loose_own, loose_intercepted = OwnRepr(), Intercepted()
    loose_ordered = collections.defaultdict(list, a=[1])
    loose_long_text, loose_long_list, loose_huge = "x" * 10**6, [0] * 10**6, 7**4000
    loose_bytearray, loose_module = bytearray(b"abc"), json
    loose_deep = []
    for key in range(50):
        loose_deep = [loose_deep]
    hidden_by_a_local = None
    del hidden_by_a_local, rng

    def closure():
        return captured

    print(json.dumps({k: repr(v) for k, v in locals().items() if not k.startswith("loose_")}))
    sys.stdout.flush()
    sys.stdin.readline()


show("first", "captured")
