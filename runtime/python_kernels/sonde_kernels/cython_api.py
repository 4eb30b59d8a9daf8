"""Replaces the C functions that a Cython module exports to other Cython modules."""

import ctypes
import os
import re
from collections.abc import Callable
from typing import Any

from .driver import HOME

OBJECT, INTEGER, REAL = range(3)  # as in cython_thunks.cpp
thunks = ctypes.PyDLL(os.path.join(HOME, "libsonde_cpu_cython.so"))
thunks.sonde_cpu_thunk.argtypes = [ctypes.py_object, ctypes.c_int, ctypes.c_longlong]
thunks.sonde_cpu_thunk.restype = ctypes.c_void_p
name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
set_pointer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_SetPointer", ctypes.pythonapi)
)
slot_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
CALL_SLOT, CALL_OFFSET = 50, 112  # Py_tp_call, and how far after an object's header it lies
kept: list[object] = []


def is_object(kind: str) -> bool:
    return kind.startswith(("PyObject", "struct __pyx_obj_"))


def reader(kind: str) -> Callable[[int], list[Any]]:
    """What a parameter of this type adds to the arguments, given the register that held it."""
    if "__pyx_skip_dispatch" in kind:
        return lambda word: []
    if "__pyx_optional_args" in kind:
        # A count, and then the values that were given. Each function here has one, of 32 bits.
        return lambda word: [ctypes.c_uint.from_address(word + 4).value] if word else []
    if is_object(kind):
        return lambda word: [ctypes.cast(word, ctypes.py_object).value]
    if re.search(r"size_t|intptr_t|intmax_t|\*", kind):
        return lambda word: [word]
    return lambda word: [ctypes.c_int(word).value]


def is_function(capsule: object) -> bool:
    return b"(" in name_of(capsule)


def redirect(capsule: object, function: Callable[..., Any], on_error: int) -> None:
    """A capsule's name is its C signature. `on_error` is an integer result's `except` value."""
    result, _, parameters = name_of(capsule).decode().rstrip(")").partition("(")
    readers = [reader(kind.strip()) for kind in parameters.split(",") if kind != "void"]

    def call(*words: int) -> Any:
        return function(
            *[each for read, word in zip(readers, words, strict=False) for each in read(word)]
        )

    kept.append(call)
    returns = OBJECT if is_object(result) else REAL if result.startswith("float") else INTEGER
    set_pointer(
        capsule, thunks.sonde_cpu_thunk(call, returns, 0 if returns == OBJECT else on_error)
    )


def redirect_call(kind: type, function: Callable[..., Any]) -> None:
    """Replaces the tp_call of a Cython class, whose `__call__` can't be set and stays as it was."""

    def call(instance: int, given: int, named: int, *_: int) -> Any:
        def value(word: int) -> Any:
            return ctypes.cast(word, ctypes.py_object).value

        return function(value(instance), *value(given), **(value(named) if named else {}))

    slot = ctypes.c_void_p.from_address(id(kind) + object.__basicsize__ + CALL_OFFSET)
    if slot.value == slot_of(kind, CALL_SLOT):
        kept.append(call)
        slot.value = thunks.sonde_cpu_thunk(call, OBJECT, 0)
