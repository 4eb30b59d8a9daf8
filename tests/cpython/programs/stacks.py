# Runs on every version. Prints what Python itself says of its stacks, then waits to be read.
import json
import os
import sys
import threading

at_module_level = 7
parked = threading.Lock()
arrived = threading.Lock()


def frames_from(frame):
    frames = []
    while frame is not None:
        frames.append([frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    return frames


def report():
    line = (json.dumps(frames_from(sys._getframe(1))) + "\n").encode()
    os.write(1, line)
    os.read(0, 1)


def generator():
    yield 1
    yield report()


class Made(object):
    def __init__(self, last):
        if last:
            list(generator())


def called_from_c(item):
    # Enough calls for the interpreter to specialise this one.
    for count in range(3000):
        Made(count == 2999)


def far_down():
    # A jump of more lines than one entry of a line table can hold.
    source = "def far(f):\n    for _ in [0]:\n" + "\n" * 700 + "        sorted([0], key=f)\n"
    names = {}
    code = compile(source, "<far>", "exec")
    eval(code, names)
    return names["far"]


def recurse(depth):
    if depth:
        return recurse(depth - 1)
    return far_down()(called_from_c)


def worker():
    arrived.release()
    parked.acquire()


parked.acquire()
arrived.acquire()
thread = threading.Thread(target=worker)
thread.daemon = True
thread.start()
arrived.acquire()


class Body(object):
    in_class_body = 8
    recurse(3)
