"""Has NumPy allocate its arrays where the CPU device knows their bounds."""

import ctypes
import sys
from types import ModuleType

from . import RUNTIME, say

# A place in NumPy's C API, which never moves. It came with 1.22.
DEFAULT_HANDLER = 306
FIRST_VERSION = (1, 22)


def content(capsule: object, name: bytes | None) -> int:
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address: int = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    return address


def install(numpy: ModuleType) -> None:
    if tuple(int(part) for part in numpy.__version__.split(".")[:2]) < FIRST_VERSION:
        say(f"the bounds of arrays are not checked, since NumPy {numpy.__version__} is too old.")
        return
    core = sys.modules.get("numpy._core._multiarray_umath")
    core = core or sys.modules["numpy.core._multiarray_umath"]
    table = ctypes.cast(content(core._ARRAY_API, None), ctypes.POINTER(ctypes.c_void_p))
    handler = content(ctypes.py_object.from_address(table[DEFAULT_HANDLER]).value, b"mem_handler")
    ctypes.CDLL(RUNTIME).sonde_cpu_take_arrays(ctypes.c_void_p(handler))
