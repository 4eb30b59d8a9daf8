"""Writes a Python program from a seed. It ends, and does the same on every run."""

import random

# `clock` tells apart two visits to one line.
PRELUDE = """\
import asyncio, contextlib, functools, heapq
clock = 0

class Guard:
    def __init__(self, swallows):
        self.swallows = swallows
    def __enter__(self):
        return self
    def __exit__(self, kind, error, traceback):
        return self.swallows
    def __add__(self, other):
        return other + 1
    @property
    def size(self):
        return 2

@contextlib.contextmanager
def managed():
    try:
        yield
    finally:
        pass

def logged(function):
    @functools.wraps(function)
    def wrapper(x):
        result = function(x)
        return result
    return wrapper

def short(x): return x + 1

def down(n):
    if n <= 0:
        return 0
    return down(n - 1) + 1

def drive(coroutine):
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return end.value
"""
DEEPEST_BLOCK = 2


def indented(lines):
    return [f"    {line}" for line in "\n".join(lines).split("\n")]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        # A function calls only earlier ones.
        self.defined = {"function": ["short"], "generator": [], "coroutine": []}
        self.kind = "function"

    def one_of(self, kind):
        return self.random.choice(self.defined[kind][-3:])

    def expression(self):
        f, g = self.one_of("function"), self.one_of("function")
        forms = [
            "x + 1",
            "clock % 5",
            f"{f}(x)",
            f"{f}(x) + {g}(1)",
            f"{f}({g}(x))",
            f"({f}(x)\n    + {g}(2))",
            f"max(\n    {f}(x),\n    x,\n)",
            f"{f}(\n    x\n)",
            f"{f}(x) if x % 2 else 3",
            f"x % 2 and {f}(x)",
            f"sum([{f}(i) for i in range(2)])",
            f"sum({f}(i) for i in range(2))",
            f"len({{\n    i: {f}(i)\n    for i in range(2)\n}})",
            f"(lambda y: {f}(y))(x)",
            f"sorted([2, 1], key={f})[0]",
            f"sum(map({f}, (1, 2)))",
            f"heapq.nsmallest(2, [3, 1, 2], key={f})[0]",
            "down(2)",
            "Guard(False).size",
            "Guard(False) + x",
        ]
        if self.defined["generator"]:
            forms += [f"sum({self.one_of('generator')}(x))"] * 2
        if self.defined["coroutine"]:
            awaited = f"{self.one_of('coroutine')}(x)"
            forms += [f"await {awaited}" if self.kind == "coroutine" else f"drive({awaited})"] * 3
        return self.random.choice(forms)

    def condition(self):
        return self.random.choice(
            ["x % 2", "clock % 3", "x > 2", f"{self.one_of('function')}(x) % 2"]
        )

    def simple(self, in_loop):
        forms = [f"x = {self.expression()}"] * 6 + ["clock += 1"] * 3
        exits = ["return x", f"return {self.expression()}", "raise ValueError(x)"]
        exits += ["break", "continue"] * 2 if in_loop else []
        forms += [
            f"if {self.condition()}:\n" + "\n".join(indented([self.random.choice(exits)]))
        ] * 2
        forms += ["pass", "clock += 1; x += 1", "for _ in range(2): clock += 1"]
        if self.kind == "generator":
            forms += ["yield x"] * 4
            if self.defined["generator"]:
                forms += [f"yield from {self.one_of('generator')}(x)"] * 2
        if self.kind == "coroutine":
            forms += ["await asyncio.sleep(0)"] * 4
        return [self.random.choice(forms)]

    def compound(self, depth, in_loop):
        def block(loops=in_loop):
            return indented(self.block(depth + 1, loops))

        def perhaps(clause):
            return [clause, *block()] if self.random.random() < 0.4 else []

        count = f"n{depth}"
        forms = [
            lambda: [f"if {self.condition()}:", *block(), *perhaps("else:")],
            lambda: ["for _ in range(2):", *block(True), *perhaps("else:")],
            lambda: [f"{count} = 2", f"while {count}:", f"    {count} -= 1", *block(True)],
            lambda: ["try:", *block(), "except ValueError:", *block(), *perhaps("finally:")],
            lambda: ["try:", *block(), "finally:", "    clock += 1"],
            lambda: [f"with Guard({self.random.choice([True, False])}):", *block()],
            lambda: ["with managed():", *block()],
            lambda: ["class Local:", "    size = short(1)", "clock += Local.size"],
            lambda: ["def inner(y):", "    return x + y", "x = inner(1)"],
        ]
        if self.defined["generator"]:
            forms += [lambda: [f"for x in {self.one_of('generator')}(x):", *block(True)]] * 2
        return self.random.choice(forms)()

    def block(self, depth, in_loop=False):
        lines = []
        for _ in range(self.random.randint(1, 2) if depth else self.random.randint(2, 4)):
            nests = depth < DEEPEST_BLOCK and self.random.random() < 0.4
            lines += self.compound(depth, in_loop) if nests else self.simple(in_loop)
        return lines

    def function(self, name, kind):
        self.kind = kind
        decorators = ["@logged"] if kind == "function" and self.random.random() < 0.2 else []
        header = f"{'async ' if kind == 'coroutine' else ''}def {name}(x):"
        ending = "yield x" if kind == "generator" else "return x"
        body = ["global clock", "clock += 1", *self.block(0), ending]
        self.defined[kind].append(name)
        return [*decorators, header, *indented(body), ""]

    def program(self):
        lines = PRELUDE.split("\n")
        kinds = self.random.choices(list(self.defined), [3, 2, 1], k=4) + ["function"] * 2
        for number, kind in enumerate(kinds):
            lines += self.function(f"{kind}{number}", kind)
        lines += ["for turn in range(4):  # @start", "    try:"]
        lines += [f"        {name}(turn)" for name in self.defined["function"][-2:]]
        lines += ["    except ValueError:", "        clock += 1", "clock = None", ""]
        return "\n".join(lines)


def random_program(seed):
    return Writer(seed).program()
