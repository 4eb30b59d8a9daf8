"""Runs source as if it were written on a frame's current line."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401, UP024, UP028

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

    from helper import IS_FUNCTION, IS_NESTED, compile_quietly, nested_in, store_locals

ONLY_TREE = 0x400  # PyCF_ONLY_AST
FUTURES = 0x3E000 if sys.version_info[0] == 2 else 0
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>")
MOST_REMEMBERED = 1000
MISSING = object()

compiled = {}  # type: dict[tuple[object, ...], CodeType]
ancestries = {}  # type: dict[tuple[str, CodeType], list[CodeType]]


def variables_of(code):
    # type: (CodeType) -> tuple[str, ...]
    return code.co_varnames + code.co_cellvars + code.co_freevars


def is_class_body(code):
    # type: (CodeType) -> bool
    return not code.co_flags & IS_FUNCTION and code.co_name != "<module>"


def path_to(code, outer):
    # type: (CodeType, CodeType) -> list[CodeType]
    for each in nested_in(outer):
        if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno):
            return [outer]
        path = path_to(code, each)
        if path:
            return path + [outer]
    return []


def ancestry_of(frame):
    # type: (FrameType) -> list[CodeType]
    """The code around the frame's, innermost first. A code object doesn't know it."""
    code = frame.f_code
    key = (code.co_filename, code)
    if key not in ancestries:
        path = []  # type: list[CodeType]
        caller = frame.f_back
        while caller is not None:
            if caller.f_code.co_filename == code.co_filename:
                path = max(path, path_to(code, caller.f_code), key=len)
            caller = caller.f_back
        try:
            if not path or path[-1].co_name != "<module>":
                with open(code.co_filename, "rb") as file:
                    path = path_to(code, compile_quietly(file.read(), "<sonde>", "exec")) or path
        except (EnvironmentError, SyntaxError, ValueError):
            pass
        if len(ancestries) > MOST_REMEMBERED:
            ancestries.clear()
        ancestries[key] = path
    return ancestries[key]


def class_name_of(frame):
    # type: (FrameType) -> str
    """Of the innermost class statement around the frame's code. Empty if there is none."""
    code = frame.f_code
    if is_class_body(code):
        return code.co_name
    if hasattr(code, "co_qualname"):
        parts = code.co_qualname.split(".")
        pairs = [(parts[i], parts[i + 1]) for i in range(len(parts) - 1)]
        names = [name for name, after in pairs if after != "<locals>" and name[0] != "<"]
    else:
        names = [each.co_name for each in ancestry_of(frame)[::-1] if is_class_body(each)]
    return names[-1] if names else ""


def mangled(name, class_name):
    # type: (str, str) -> str
    is_private = name.startswith("__") and not name.endswith("__") and class_name.strip("_")
    return "_" + class_name.lstrip("_") + name if is_private else name


def nodes_of(node):
    # type: (Any) -> Iterator[Any]
    yield node
    if type(node).__name__ == "ClassDef":
        return
    for field in node._fields:
        value = getattr(node, field, None)
        for child in value if isinstance(value, list) else [value]:
            for each in nodes_of(child) if hasattr(child, "_fields") else ():
                yield each


def replace_nodes(tree, replacement_for):
    # type: (Any, Callable[[Any], Any]) -> None
    for node in list(nodes_of(tree)):
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, list):
                value[:] = map(replacement_for, value)
            elif hasattr(value, "_fields"):
                setattr(node, field, replacement_for(value))


def in_own_scope(node):
    # type: (Any) -> Any
    """From 3.12, eval() would inline a comprehension, which would then see a class body's names."""
    if type(node).__name__ not in ("ListComp", "SetComp", "DictComp"):
        return node
    call = compile_quietly("(lambda _items: _items)(0)", "<sonde>", "eval", ONLY_TREE).body
    first = node.generators[0]
    call.args[0], first.iter, call.func.body = first.iter, call.func.body, node
    replace_nodes(call.args[0], in_own_scope)
    call.args[0] = in_own_scope(call.args[0])
    return call


def compile_for(frame, source, mode):
    # type: (FrameType, bytes, str) -> CodeType
    """Does what the compiler does inside a class: it renames private names and fills in super()."""
    code = frame.f_code
    class_name = class_name_of(frame) if b"__" in source or b"super" in source else ""
    first = code.co_varnames[0] if code.co_argcount and class_name else ""
    flags = code.co_flags & FUTURES
    key = (source, mode, class_name, first, flags, is_class_body(code))
    if key not in compiled:
        tree = compile_quietly(source.strip(), "<sonde>", mode, flags | ONLY_TREE)
        for node in list(nodes_of(tree)):
            kind = type(node).__name__
            field = {"Name": "id", "Attribute": "attr", "arg": "arg"}.get(kind)
            if field:
                setattr(node, field, mangled(getattr(node, field), class_name))
            is_super = kind == "Call" and getattr(node.func, "id", "") == "super" and not node.args
            if is_super and first.replace("_", "a").isalnum() and sys.version_info[0] > 2:
                pair = compile("__class__, " + first, "<sonde>", "eval", ONLY_TREE)  # type: Any
                node.args = pair.body.elts
        if is_class_body(code) and sys.version_info >= (3, 12):
            replace_nodes(tree, in_own_scope)
        if len(compiled) > MOST_REMEMBERED:
            compiled.clear()
        compiled[key] = compile_quietly(tree, "<sonde>", mode, flags)
    return compiled[key]


def forget_copy(frame, variables):
    # type: (FrameType, Any) -> None
    """Before 3.13, f_locals is a copy that the frame keeps, and it would keep objects alive."""
    if type(variables) is dict and frame.f_code.co_flags & IS_FUNCTION:
        for name in variables_of(frame.f_code):
            variables.pop(name, None)


def read_variables(frame):
    # type: (FrameType) -> dict[str, Any]
    variables = frame.f_locals
    copy = dict(variables)
    forget_copy(frame, variables)
    return copy


def frames_seen_from(frame):
    # type: (FrameType) -> list[FrameType]
    """The frame; then, for a class body or a comprehension, the function that is running it."""
    frames = [frame]
    while is_class_body(frames[-1].f_code) or frames[-1].f_code.co_name in COMPREHENSIONS:
        inner, outer = frames[-1].f_code, frames[-1].f_back
        if outer is None or not any(each is inner for each in nested_in(outer.f_code)):
            break
        frames.append(outer)
    return frames[:1] + [each for each in frames[1:] if each.f_code.co_flags & IS_FUNCTION]


def refuse_uncaptured(frame, name):
    # type: (FrameType, str) -> None
    """On that line the name would mean an outer function's variable, and not the global one."""
    code = frame.f_code
    if not code.co_flags & IS_NESTED or name in code.co_names:
        return
    for outer in ancestry_of(frame):
        if outer.co_flags & IS_FUNCTION and name in variables_of(outer):
            cause = "'%s' is a variable of %s(), and this function doesn't capture it"
            raise NameError(cause % (name, outer.co_name) + ". Select that frame.")


def class_of(frame):
    # type: (FrameType) -> type
    """What `__class__` would be, in a method that doesn't use it."""
    code = frame.f_code
    first = read_variables(frame).get(code.co_varnames[0]) if code.co_argcount else None
    bases = type(first).__mro__ + (first.__mro__ if issubclass(type(first), type) else ())  # type: ignore[union-attr]
    found = [each for each in bases if each.__name__ == class_name_of(frame)]
    if len(found) > 1:
        methods = [getattr(vars(each).get(code.co_name), "__code__", None) for each in found]
        found = [found[i] for i in range(len(found)) if methods[i] is code]
    if len(found) != 1:
        raise NameError("can't tell which class this function belongs to")
    return found[0]


class Scope(dict):  # type: ignore[type-arg]
    """A frame's names. Reads and writes go to the frame itself, until `frames` is emptied."""

    def __init__(self, frames, start):
        # type: (list[FrameType], dict[str, Any]) -> None
        dict.__init__(self, start)
        self.frames = frames
        # The interpreter writes a global, as `:=` in a comprehension does, straight into the table.
        self.as_globals = None  # type: Scope | None
        self.before = start

    def store_if_written(self, name):
        # type: (str) -> None
        value = dict.get(self, name, MISSING)
        if value is not self.before.get(name, MISSING) and name != "__builtins__":
            self[name] = self.before[name] = value

    def owner_of(self, name):
        # type: (str) -> FrameType | None
        return next((each for each in self.frames if name in variables_of(each.f_code)), None)

    def __getitem__(self, name):
        # type: (str) -> Any
        if not self.frames:
            return dict.__getitem__(self, name)
        if self.as_globals is not None:
            self.as_globals.store_if_written(name)
        owner = self.owner_of(name)
        value = read_variables(owner or self.frames[0]).get(name, MISSING)
        if value is not MISSING:
            return value
        if owner is not None and owner.f_code.co_flags & IS_FUNCTION:
            is_own = name not in self.frames[0].f_code.co_freevars and owner is self.frames[0]
            raise (UnboundLocalError if is_own else NameError)("'" + name + "' has no value yet")
        if name == "__class__" and class_name_of(self.frames[0]):
            return class_of(self.frames[0])
        refuse_uncaptured(self.frames[-1], name)
        return self.frames[0].f_globals[name]

    def __setitem__(self, name, value):
        # type: (str, Any) -> None
        dict.__setitem__(self, name, value)
        if not self.frames:
            return
        owner = self.owner_of(name)
        if owner is None:
            refuse_uncaptured(self.frames[-1], name)
        frame = owner or self.frames[0]
        if owner is None and (name in frame.f_globals or not frame.f_code.co_flags & IS_FUNCTION):
            frame.f_globals[name] = value
            return
        variables = frame.f_locals
        variables[name] = value
        store_locals(frame)
        forget_copy(frame, variables)


def run_code(frame, code, source):
    # type: (FrameType, CodeType, bytes) -> object
    own = frame.f_code
    may_nest = bool(nested_in(code)) or b":=" in source
    frames = frames_seen_from(frame)
    if is_class_body(own):
        # What is nested in a class body sees the function around it, but not the body's own names.
        if len(frames) == 1:
            return eval(code, frame.f_globals, frame.f_locals)
        scope = Scope(frames[1:], frame.f_globals)
        dict.update(scope, read_variables(frames[1]))  # type: ignore[arg-type]
        body = ClassScope(frame.f_locals, scope)
        try:
            return eval(code, scope if nested_in(code) else frame.f_globals, body)
        finally:
            scope.frames = []
    # From 3.12, a module's frame holds the variables of the comprehension that it is running.
    if not own.co_flags & IS_FUNCTION and (
        not own.co_varnames or frame.f_locals is frame.f_globals
    ):
        return eval(code, frame.f_globals, frame.f_locals)
    scope = Scope(frames, read_variables(frame))
    outer = None
    if may_nest:
        # Only globals can be seen from a comprehension or a lambda.
        names = dict(frame.f_globals)
        for each in frames[::-1]:
            names.update(read_variables(each))
        outer = scope.as_globals = Scope(frames, names)
        outer.as_globals = outer
    try:
        return eval(code, frame.f_globals if outer is None else outer, scope)
    finally:
        if outer is not None:
            for name in list(outer):
                outer.store_if_written(name)
            outer.frames, outer.as_globals = [], None
        scope.frames, scope.as_globals = [], None


class ClassScope(dict):  # type: ignore[type-arg]
    """A class body's own names, and then those of the function around it."""

    def __init__(self, own, outer):
        # type: (Any, Scope) -> None
        dict.__init__(self, own)
        self.own, self.outer = own, outer

    def __getitem__(self, name):
        # type: (str) -> Any
        return self.own[name] if name in self.own else self.outer[name]

    def __setitem__(self, name, value):
        # type: (str, Any) -> None
        self.own[name] = value

    def __delitem__(self, name):
        # type: (str) -> None
        del self.own[name]


def value_of(frame, source):
    # type: (FrameType, bytes) -> object
    return run_code(frame, compile_for(frame, source, "eval"), source)


def evaluate(frame, source):
    # type: (FrameType, bytes) -> tuple[bool, object]
    """Whether the source is an expression, and its value."""
    try:
        code = compile_for(frame, source, "eval")
    except SyntaxError:
        code = None
    if code is not None:
        return True, run_code(frame, code, source)
    nodes = nodes_of(compile_quietly(source.strip(), "<sonde>", "exec", ONLY_TREE))
    contexts = [type(each.ctx).__name__ for each in nodes if type(each).__name__ == "Name"]
    if "Del" in contexts and frame.f_code.co_flags & IS_FUNCTION:
        raise RuntimeError("a running function's variable can't be deleted; set it to None")
    return False, run_code(frame, compile_for(frame, source, "exec"), source)
