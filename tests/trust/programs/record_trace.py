"""Runs a script under sys.settrace, and prints what happens in that file as JSON.

An event is [kind, clock, stack]. A stack lists [frame number, function, line], innermost first.
The kinds are line, return, yield, await, unwind, resume, and back: a frame's first instruction
after a call.
"""

import dis
import inspect
import json
import sys

MOST_EVENTS = 20000
script = sys.argv[1]
names = {"__name__": "__main__"}
events = []
numbers = {}
raising = set()
in_call = set()


def stack_of(frame):
    while frame is not None:
        if frame.f_code.co_filename == script:
            yield frame
        frame = frame.f_back


def line_of(frame):
    """As in a traceback. A traced frame of 3.9 keeps the line of its last event instead."""
    if sys.version_info >= (3, 10):
        return frame.f_lineno
    starts = dis.findlinestarts(frame.f_code)
    return [frame.f_lineno, *(line for offset, line in starts if offset <= frame.f_lasti)][-1]


def way_out(frame):
    if id(frame) in raising:
        return "unwind"
    code = frame.f_code
    # A suspended frame stands on its yield, or from 3.13 just after it.
    at = dis.opname[code.co_code[frame.f_lasti]]
    sending = code.co_code[frame.f_lasti + 2 : frame.f_lasti + 3] == bytes([72])
    if at in ("YIELD_VALUE", "RESUME") or (sys.version_info < (3, 11) and sending):
        return "await" if code.co_flags & inspect.CO_COROUTINE else "yield"
    return "return" if at.startswith("RETURN") else "unwind"


def trace(frame, event, argument):
    if frame.f_code.co_filename != script or len(events) > MOST_EVENTS:
        return None
    key = id(frame)
    kind = event
    if event == "call":
        kind = "resume" if frame.f_trace is not None else None
        frame.f_trace = trace  # from 3.13, the next line does nothing without it
        frame.f_trace_opcodes = True
        if kind is None:
            numbers[key] = len(events)
        in_call.update(id(each) for each in stack_of(frame.f_back))
    elif event == "exception":
        raising.add(key)
        kind = None
    elif event == "return":
        kind = way_out(frame)
    elif event == "opcode" and frame.f_lineno is None:
        kind = None
    elif event == "opcode":
        kind = "back" if key in in_call else None
        in_call.discard(key)
    if event != "exception":
        raising.discard(key)
    if kind is not None:
        stack = [[numbers[id(f)], f.f_code.co_name, line_of(f)] for f in stack_of(frame)]
        events.append([kind, names.get("clock"), stack])
    return trace


with open(script) as source:
    code = compile(source.read(), script, "exec")
# 3.12 reports instructions only if some frame has asked before tracing starts.
sys._getframe().f_trace_opcodes = True
sys.settrace(trace)
exec(code, names)
sys.settrace(None)
json.dump(events, sys.stdout)
