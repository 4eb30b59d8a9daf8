"""Tells the lines of a kernel's source, inside a Python string, from Python's own."""

# It runs only under `--device cpu`, which needs Python 3.10. Its types are in comments as in the
# other parts.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from helper import compile_quietly, file_bytes


ONLY_TREE = 0x400  # PyCF_ONLY_AST


def holds(node, parent, line, text):
    # type: (Any, Any, int, bytes) -> bool
    """Whether this string has a kernel's code on that line, and the line has no Python."""
    part = text[: node.end_col_offset] if line == node.end_lineno else text
    if line > node.lineno:
        has_code = line < node.end_lineno or bool(part.strip(b"\"' \t"))
        return has_code and type(parent).__name__ != "Expr"
    # An operation of ElementwiseKernel or ReductionKernel is often a line by itself.
    call = getattr(parent, "func", None)
    is_operation = getattr(call, "attr", getattr(call, "id", "")).endswith("Kernel")
    has_operator = any(sign in part for sign in b"=;*+/(?<>-")
    return is_operation and has_operator and not text[: node.col_offset].strip()


def is_in_kernel(path, line):
    # type: (bytes, int) -> bool
    source = file_bytes(path) or b""
    try:
        pending = [(compile_quietly(source, "<sonde>", "exec", ONLY_TREE), None)]  # type: list[Any]
    except (SyntaxError, ValueError):
        return False
    while pending:
        node, parent = pending.pop()
        if hasattr(node, "lineno") and not node.lineno <= line <= node.end_lineno:
            continue
        kind = type(node).__name__
        if kind == "JoinedStr" or (kind == "Constant" and isinstance(node.value, (str, bytes))):
            lines = source.splitlines()
            whole = b"".join(lines[node.lineno - 1 : node.end_lineno])
            is_code = node.lineno == node.end_lineno or b";" in whole or b"=" in whole
            if is_code and holds(node, parent, line, lines[line - 1]):
                return True
            continue
        for field in node._fields:
            value = getattr(node, field, None)
            children = value if isinstance(value, list) else [value]
            pending += [(child, node) for child in children if hasattr(child, "_fields")]
    return False
