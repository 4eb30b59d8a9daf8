"""What a thread of each kernel in runtime/conformance/program/ops.cu does.

A script yields the mark of each line as the thread comes to it. What follows a `yield` is that
line's effect, and happens as the thread moves on. `t` is a warps.Thread.
"""

import struct


class FailedAssertion(Exception):
    pass


def fill(t, arguments):
    out, stride = struct.unpack("<Qq", arguments)
    tile = t.shared("tile")
    yield "index"
    t["i"] = t.position
    yield "fill"
    tile[t.index] = t["i"] + 1000
    yield "barrier"
    yield "double"
    t["value"] = t["i"]
    yield "twice"
    t["doubled"] = 2 * t["value"]
    yield "store"
    t.memory(out)[t["i"] * (stride if t["i"] == 70 else 1)] = t["doubled"] + tile[63 - t.index]
    yield "last"


def branch(t, arguments):
    out, near = t.memory(*struct.unpack("<Q", arguments)), t.local("near")
    yield "position"
    i = t["i"] = t.position
    for k in range(3):
        yield "loop"
        t["k"] = k
        yield "near"
        near[k] = i + k
    yield "test"
    yield "odd" if i % 2 else "even"
    out[i] = near[1] if i % 2 else near[2]
    yield "join"
    out[i] += 1


def verify(t, arguments):
    yield "which"
    t["i"] = t.position
    yield "assert"
    if t["i"] == struct.unpack("<i", arguments)[0]:
        raise FailedAssertion("i != unwanted")


def spin(t, arguments):
    flags = t.memory(*struct.unpack("<Q", arguments))
    yield "spinner"
    t["i"] = t.position
    yield "started"
    flags[1] = 1
    yield "spin"
    while flags[0] <= t["i"]:
        t.is_spinning = True
        yield "spin"
    t.is_spinning = False


SCRIPTS = {"_Z4fillPil": fill, "_Z6branchPi": branch, "_Z6verifyi": verify, "_Z4spinPVi": spin}
