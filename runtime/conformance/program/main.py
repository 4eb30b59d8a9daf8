"""The host's side of the conformance checks. Each word on the command line is a thing to do."""

import ctypes
import os
import sys
import threading
import time

FAR = 1 << 36
PR_SET_PTRACER = 0x59616D61
ops = ctypes.CDLL("./liboptimised.so" if "optimise" in sys.argv else "./libops.so")


def optimise() -> None:
    """It has chosen the library above."""


def allow_attach() -> None:
    """Under Yama, lets the parent's other children attach."""
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(os.getppid()), 0, 0, 0)


def fill(stride: int = 1) -> None:
    ops.run_fill(ctypes.c_long(stride))  # @call


def synchronize() -> None:
    ops.result()


def diverge() -> None:
    ops.run_branch()  # @call_branch


def diverge_aside() -> None:
    thread = threading.Thread(target=diverge)
    thread.start()
    thread.join()


def verify() -> None:
    ops.run_verify(70)  # @call_verify


def overrun() -> None:
    fill(FAR)


def train() -> None:
    """One kernel of one shape is launched from three lines, and only the second launch faults."""
    fill()  # @before
    fill(FAR)  # @guilty
    fill()  # @after


def spin() -> None:
    """The kernel runs until another thread has finished `wait`."""
    threading.Thread(target=release).start()
    ops.run_spin()  # @call_spin


def release() -> None:
    while not ops.is_spinning():
        time.sleep(0.01)
    wait()
    ops.release()


def misuse() -> None:
    ops.free_wrongly()  # @call_free


def wait() -> None:
    """Until the check makes a file."""
    print("waiting", flush=True)
    while not os.path.exists(os.environ["CONFORMANCE_GO"]):
        time.sleep(0.01)


def report() -> None:
    element = ops.result()  # @wait
    print("result", element, flush=True)  # @report
    if element < 0:
        sys.exit(1)


# A real job has other threads, and so the vendor's gdb has more than one to choose from.
threading.Thread(target=threading.Event().wait, daemon=True).start()
if ops.prepare() != 0:
    sys.exit("the device can't be used")
for word in [*sys.argv[1:], "report"]:
    globals()[word]()  # @do
