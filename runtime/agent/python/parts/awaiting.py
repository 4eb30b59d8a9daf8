"""`await` at the prompt. Each one becomes a call that runs the event loop until it has a result."""

import ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


async def awaited(awaitable: "Any") -> object:
    return await awaitable


def run_nested(asyncio: "Any", loop: "Any", awaitable: object) -> object:
    """On the program's own loop, which its futures and connections belong to."""
    stopped = asyncio.current_task(loop)
    interrupted_round = len(loop._ready)
    if stopped is not None:
        asyncio.tasks._leave_task(loop, stopped)
    task = loop.create_task(awaited(awaitable))
    try:
        while not task.done():
            loop._run_once()
        return task.result()
    finally:
        task.cancel()
        if stopped is not None:
            asyncio.tasks._enter_task(loop, stopped)
        # The round of the loop that the stop interrupted has counted its callbacks already.
        while len(loop._ready) < interrupted_round:
            loop.call_soon(int)


def run_apart(asyncio: "Any", running: object, awaitable: object) -> object:
    """On a new loop: none is running, or it is one such as uvloop's that can't be entered again."""
    stopped = asyncio.current_task(running) if running else None
    if stopped is not None:
        asyncio.tasks._leave_task(running, stopped)
    asyncio._set_running_loop(None)
    loop = asyncio.SelectorEventLoop()
    try:
        return loop.run_until_complete(awaited(awaitable))
    finally:
        loop.close()
        asyncio._set_running_loop(running)
        if stopped is not None:
            asyncio.tasks._enter_task(running, stopped)


def wait(awaitable: object) -> "Any":
    import asyncio

    loop = asyncio._get_running_loop()
    run = run_nested if hasattr(loop, "_run_once") else run_apart
    return run(asyncio, loop, awaitable)


def iterate(iterable: "Any") -> "Iterator[object]":
    iterator = iterable.__aiter__()
    while True:
        try:
            yield wait(iterator.__anext__())
        except StopAsyncIteration:
            return


class Entered:
    def __init__(self, manager: "Any") -> None:
        self.manager = manager

    def __enter__(self) -> object:
        return wait(self.manager.__aenter__())

    def __exit__(self, *failure: object) -> "Any":
        return wait(self.manager.__aexit__(*failure))


class Rewriter(ast.NodeTransformer):
    def __init__(self, table: str) -> None:
        self.table = table
        self.has_changed = False

    def call(self, function: str, argument: ast.expr) -> ast.expr:
        self.has_changed = True
        return ast.Call(ast.Name(f"{self.table}[{function!r}]"), [argument], [])

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> ast.AST:
        return node

    def visit_Await(self, node: ast.Await) -> ast.AST:
        return self.call(" wait", self.visit(node.value))

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        if node.is_async:
            node.iter, node.is_async = self.call(" iterate", node.iter), 0
        return node

    def visit_AsyncFor(self, node: ast.AsyncFor) -> ast.AST:
        self.generic_visit(node)
        return ast.For(node.target, self.call(" iterate", node.iter), node.body, node.orelse)

    def visit_AsyncWith(self, node: ast.AsyncWith) -> ast.AST:
        self.generic_visit(node)
        for item in node.items:
            item.context_expr = self.call(" enter", item.context_expr)
        return ast.With(node.items, node.body)


def made_synchronous(source: str, table: str, lent: "dict[str, object]") -> str:
    """The result looks its functions up in the variable `table`. They are added to `lent`."""
    rewriter = Rewriter(table)
    tree = rewriter.visit(ast.parse(source))
    if not rewriter.has_changed:
        return source
    lent.update({" wait": wait, " iterate": iterate, " enter": Entered})
    return ast.unparse(ast.fix_missing_locations(tree))
