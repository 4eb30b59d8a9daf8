"""Three small jobs, each with a bug. Run one by its name: blur, crash or hang."""

import ctypes
import sys
import threading
from pathlib import Path

ops = ctypes.CDLL(str(Path(__file__).resolve().with_name("libops.so")))


def blur() -> None:
    signal = (ctypes.c_float * 8)(*[6.0] * 8)
    ops.blur(signal, len(signal))
    print("Blurring a flat signal should leave it flat:", list(signal))


def crash() -> None:
    for name in (b"rate", b"momentun"):
        print(name.decode(), "is", ops.setting(name), flush=True)


def hang() -> None:
    for amount in (5, -1, 7):
        print("Depositing", amount, flush=True)
        worker = threading.Thread(target=ops.deposit, args=[amount])
        worker.start()
        worker.join()


{"blur": blur, "crash": crash, "hang": hang}[sys.argv[1]]()
