"""Holds a value of each kind, says where its interpreter is, and waits to be read."""

import ctypes
import os
import sys


class Plain:
    def __init__(self):
        self.items = [{"key": 1}]


class Slotted:
    __slots__ = ("only",)


def address(name):
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name))


def hold(captured):
    plain, slotted = Plain(), Slotted()
    slotted.only = lambda: captured
    numbers = (-(10**30), 1.5, 2j, None)
    texts = ["a", "\xe9\u6570", b"\xff", bytearray(b"b")]
    others = {frozenset({1}): {2}, range(3): ValueError("bad")}
    print(os.getpid(), address("_PyRuntime"), address("Py_Version"), flush=True)
    yield sys.stdin.readline()


list(hold("cell"))
