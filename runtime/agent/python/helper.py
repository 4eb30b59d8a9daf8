"""The parts of the agent that are shorter in Python.

This runs inside the debugged program, so it imports nothing that isn't always there. Text crosses
to the agent as bytes.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType

IS_FUNCTION = 0x2  # CO_NEWLOCALS
LONGEST_TEXT = 100_000

compiled: "dict[bytes, CodeType]" = {}


def encoded(text: str) -> bytes:
    if len(text) > LONGEST_TEXT:
        text = text[:LONGEST_TEXT] + "..."
    return text.encode("utf-8", "backslashreplace")


def described(error: BaseException) -> str:
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__


def compile_quietly(source: bytes, name: str, mode: str) -> "CodeType":
    """The program has had any warnings about this source already, or isn't to blame for them."""
    filters = getattr(sys.modules.get("warnings") or sys.modules.get("_warnings"), "filters", [])
    silence = ("ignore", None, Warning, None, 0)
    filters.insert(0, silence)
    try:
        code: CodeType = compile(source, name, mode, dont_inherit=True)
        return code
    finally:
        filters.remove(silence)


def expression(source: bytes) -> "CodeType":
    if source not in compiled:
        compiled[source] = compile_quietly(source.strip(), "<sonde>", "eval")
    return compiled[source]


def nested_in(code: "CodeType") -> "list[CodeType]":
    return [each for each in code.co_consts if isinstance(each, type(code))]


def lines_of(code: "CodeType") -> "tuple[int, ...]":
    """In the order in which the bytecode first has them."""
    return tuple({line: None for _, _, line in code.co_lines() if line})


def rows_of(code: "CodeType") -> "Iterator[tuple[int, bytes, bool]]":
    lines = lines_of(code)
    body = lines[1:] or lines
    for line in lines:
        yield line, encoded(code.co_qualname), bool(code.co_flags & IS_FUNCTION) and line == body[0]
    for each in nested_in(code):
        yield from rows_of(each)


def outline(path: bytes, running: "CodeType | None") -> "tuple[tuple[int, bytes, bool], ...]":
    """Each line with code, its function, and whether it is that function's first."""
    try:
        with open(path, "rb") as file:
            return tuple(rows_of(compile_quietly(file.read(), "<sonde>", "exec")))
    except (OSError, SyntaxError, ValueError):
        return tuple(rows_of(running)) if running and running.co_name == "<module>" else ()


def loaded_files() -> "tuple[bytes, ...]":
    # A lazy module would load itself if it were asked for an attribute.
    namespace_of = type(sys).__dict__["__dict__"].__get__
    modules = [each for each in list(sys.modules.values()) if issubclass(type(each), type(sys))]
    names = [namespace_of(each).get("__file__") for each in modules]
    return tuple(
        name.encode(sys.getfilesystemencoding(), "surrogateescape")
        for name in names
        if type(name) is str and name.endswith(".py")
    )


def run(frame: "FrameType", code: "CodeType") -> object:
    variables = frame.f_locals
    if not frame.f_code.co_flags & IS_FUNCTION:
        return eval(code, frame.f_globals, variables)
    try:
        # Only globals can be seen from a comprehension or a lambda.
        names = {**frame.f_globals, **variables} if nested_in(code) else frame.f_globals
        before = dict(variables)
        after = dict(before)
        result = eval(code, names, after)
        changed = {
            name: value for name, value in after.items() if before.get(name, after) is not value
        }
        if changed:
            variables.update(changed)
            store_locals(frame)
        return result
    finally:
        if type(variables) is dict:
            # Before 3.13 this is a copy that the frame keeps, and it would keep objects alive.
            own = frame.f_code
            for name in own.co_varnames + own.co_cellvars + own.co_freevars:
                variables.pop(name, None)


def message_parts(message: bytes) -> "Iterator[bytes | CodeType]":
    """Text, and the expressions that stand in braces. Doubled braces are text."""
    while message:
        text, brace, message = message.partition(b"{")
        yield text.replace(b"}}", b"}")
        if message.startswith(b"{"):
            yield brace
            message = message[1:]
        elif brace:
            depth = 1
            for end, byte in enumerate(message):
                depth += (byte == ord("{")) - (byte == ord("}"))
                if depth == 0:
                    yield expression(message[:end])
                    message = message[end + 1 :]
                    break
            else:
                raise SyntaxError("'{' was never closed")


def syntax_problem(condition: bytes, message: bytes) -> bytes:
    try:
        if condition:
            expression(condition)
        list(message_parts(message))
    except (SyntaxError, ValueError) as error:
        return encoded(described(error))
    return b""


def shown(frame: "FrameType", part: "bytes | CodeType") -> bytes:
    try:
        return part if isinstance(part, bytes) else encoded(str(run(frame, part)))
    except Exception as error:
        return encoded(f"<{described(error)}>")


def test_breakpoint(
    frame: "FrameType", condition: bytes, message: bytes
) -> "tuple[bytes, bytes] | None":
    """None if the condition is false; else the message, and any error."""
    try:
        if condition and not run(frame, expression(condition)):
            return None
        return b"".join(shown(frame, part) for part in message_parts(message)), b""
    except Exception as error:
        return b"", encoded(described(error))


def evaluate(frame: "FrameType", source: bytes) -> "tuple[bool, bytes, bytes, object]":
    """Whether it failed, its text, its type and its value. A statement has no type."""
    try:
        try:
            code = compile_quietly(source.strip(), "<sonde>", "eval")
        except SyntaxError:
            run(frame, compile_quietly(source.strip(), "<sonde>", "exec"))
            return False, b"", b"", None
        value = run(frame, code)
        return False, encoded(repr(value)), encoded(type(value).__name__), value
    except KeyboardInterrupt:
        return True, b"the evaluation was interrupted", b"", None
    except BaseException as error:
        return True, encoded(described(error)), b"", None


# The agent supplies it: PyFrame_LocalsToFast.
store_locals: "Callable[[FrameType], None]"
