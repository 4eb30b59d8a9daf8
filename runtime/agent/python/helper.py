"""The parts of the agent that are shorter in Python.

This runs inside the debugged program, on every version from 2.7, so its types are in comments and
it imports nothing: the agent supplies `sys`. Text crosses to the agent as bytes.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any

    def store_locals(frame):
        # type: (FrameType) -> None
        """The agent supplies it: PyFrame_LocalsToFast."""

    # parts.cpp supplies these.
    source_of_part = None  # type: Any
    file_bytes = None  # type: Any
    is_users = None  # type: Any
    breakpoint_lines = None  # type: Any
    object_at = None  # type: Any
    store_object = None  # type: Any
    rebind = None  # type: Any
    stop_at_nan = None  # type: Any


IS_FUNCTION = 0x1  # CO_OPTIMIZED
IS_NESTED = 0x10  # CO_NESTED
IN_CYTHON = b"$cython "
LONGEST_TEXT = 100000

# The functions that Sonde's commands call as "$name(argument)", and the part that has each.
COMMANDS = {"jump": "editing", "reload": "editing", "origin": "pytorch", "arrays": "arrays"}
COMMANDS["raised_in_cython"] = "exceptions"
COMMANDS["autograd_state"] = "pytorch"
COMMANDS["watch"] = COMMANDS["array_lifetime"] = "watching"

parts = {}  # type: dict[str, dict[str, Any]]
# What each file has held when breakpoints were bound in it.
texts_read = {}  # type: dict[bytes, list[bytes]]
compiled = {}  # type: dict[bytes, CodeType]
fields = {}  # type: dict[bytes, tuple[bytes, bytes, bytes, bytes]]


def encoded(text):
    # type: (Any) -> bytes
    if len(text) > LONGEST_TEXT:
        text = text[:LONGEST_TEXT] + "..."
    return text if isinstance(text, bytes) else text.encode("utf-8", "backslashreplace")


def described(error):
    # type: (BaseException) -> str
    detail = error.msg if isinstance(error, SyntaxError) else str(error)
    return type(error).__name__ + (": " + detail if detail else "")


def compile_quietly(source, name, mode, flags=0):
    # type: (Any, str, str, int) -> Any
    """The program has had any warnings about this source already, or isn't to blame for them."""
    filters = getattr(sys.modules.get("warnings") or sys.modules.get("_warnings"), "filters", [])
    silence = ("ignore", None, Warning, None, 0)
    filters.insert(0, silence)
    try:
        return compile(source, name, mode, flags, True)
    finally:
        filters.remove(silence)


def expression(source):
    # type: (bytes) -> CodeType
    if source not in compiled:
        compiled[source] = compile_quietly(source.strip(), "<sonde>", "eval")
    return compiled[source]


def nested_in(code):
    # type: (CodeType) -> list[CodeType]
    return [each for each in code.co_consts if isinstance(each, type(code))]


def line_starts(code):
    # type: (CodeType) -> Iterator[int | None]
    if hasattr(code, "co_lines"):
        for _, _, start in code.co_lines():
            yield start
        return
    steps = bytearray(code.co_lnotab)
    line = code.co_firstlineno
    for length, step in zip(steps[::2], steps[1::2]):
        if length:
            yield line
        line += step - 256 if step >= 128 and sys.version_info[0] > 2 else step
    yield line


def lines_of(code):
    # type: (CodeType) -> tuple[int, ...]
    return tuple(sorted({line for line in line_starts(code) if line}))


def rows_of(code, name):
    # type: (CodeType, str) -> Iterator[tuple[int, bytes, int]]
    is_function = code.co_flags & IS_FUNCTION
    definition = code.co_firstlineno
    first = next((line for line in line_starts(code) if line and line != definition), definition)
    for line in lines_of(code):
        yield line, encoded(name), definition if is_function and line == first else 0
    prefix = "" if name == "<module>" else name + (".<locals>." if is_function else ".")
    for each in nested_in(code):
        for row in rows_of(each, getattr(each, "co_qualname", prefix + each.co_name)):
            yield row


def outline(path, running):
    # type: (bytes, CodeType | None) -> tuple[tuple[int, bytes, int], ...]
    """Each line with code and its function. A function's first also has where that is defined."""
    text = file_bytes(path)
    try:
        if text is not None:
            earlier = [each for each in texts_read.get(path, []) if each != text]
            texts_read[path] = earlier[:1] + earlier[1:][-2:] + [text]
            running = compile_quietly(text, "<sonde>", "exec")
    except (SyntaxError, ValueError):
        pass
    return tuple(rows_of(running, "<module>")) if running and running.co_name == "<module>" else ()


def file_name(name):
    # type: (Any) -> bytes
    if isinstance(name, bytes):
        return name[:-1] if name.endswith(b".pyc") else name
    return name.encode(sys.getfilesystemencoding(), "surrogateescape")


def loaded_files():
    # type: () -> tuple[bytes, ...]
    # A lazy module would load itself if it were asked for an attribute.
    namespace_of = vars(type(sys))["__dict__"].__get__
    modules = [each for each in list(sys.modules.values()) if issubclass(type(each), type(sys))]
    names = [(namespace_of(each) or {}).get("__file__") for each in modules]
    files = [file_name(name) for name in names if type(name) is str]
    return tuple(name for name in files if name.endswith(b".py"))


def run(frame, source):
    # type: (FrameType, bytes) -> object
    return call_part("scopes", "value_of", frame, source)


def split_field(field):
    # type: (bytes) -> tuple[bytes, bytes, bytes, bytes]
    """As in an f-string: the label of `{x=}`, the expression, the conversion and the format."""
    if field not in fields:
        colons = [at for at in range(len(field)) if field[at : at + 1] == b":"]
        for end in colons + [len(field)]:
            source, conversion, label = field[:end], b"", b""
            if source.endswith((b"!r", b"!s", b"!a")):
                source, conversion = source[:-2], source[-1:]
            if source.rstrip().endswith(b"="):
                label, source = source, source.rstrip()[:-1]
            try:
                expression(source)
            except SyntaxError:
                if end == len(field):
                    raise
            else:
                fields[field] = label, source, conversion, field[end + 1 :]
                break
    return fields[field]


def message_parts(message):
    # type: (bytes) -> Iterator[tuple[bool, bytes]]
    """Each part, and whether it is an expression that stood in braces. Doubled braces are text."""
    while message:
        text, brace, message = message.partition(b"{")
        yield False, text.replace(b"}}", b"}")
        if message.startswith(b"{"):
            yield False, brace
            message = message[1:]
        elif brace:
            depth = 1
            for end, byte in enumerate(bytearray(message)):
                depth += (byte == ord("{")) - (byte == ord("}"))
                if depth == 0:
                    split_field(message[:end])
                    yield True, message[:end]
                    message = message[end + 1 :]
                    break
            else:
                raise SyntaxError("'{' was never closed")


def syntax_problem(condition, message):
    # type: (bytes, bytes) -> bytes
    try:
        if condition:
            expression(condition)
        list(message_parts(message))
    except (SyntaxError, ValueError) as error:
        return encoded(described(error))
    return b""


def shown(frame, is_expression, part):
    # type: (FrameType, bool, bytes) -> bytes
    if not is_expression:
        return part
    try:
        label, source, conversion, form = split_field(part)
        value = run(frame, source)
        if conversion == b"s":
            value = str(value)
        elif conversion or (label and not form):
            value = repr(value)
            if conversion == b"a":
                value = value.encode("ascii", "backslashreplace").decode()
        form = b"".join(shown(frame, *each) for each in message_parts(form))
        text = form if isinstance(form, str) else form.decode("utf-8")  # type: Any
        return label + encoded(format(value, text) if form else str(value))
    except Exception as error:
        return encoded("<" + described(error) + ">")


def failure(error):
    # type: (BaseException) -> bytes
    return encoded(described(error))


def quick_form(code, condition):
    # type: (CodeType, bytes) -> tuple[object, ...] | None
    """The compiled condition, then the name and slot of each local, if it only reads plain ones."""
    test = expression(condition)
    others = code.co_cellvars + code.co_freevars + ("locals", "vars", "dir", "eval", "exec")
    is_plain = not nested_in(test) and not any(
        mark in condition for mark in (b":=", b"__", b"super")
    )
    # In a nested function, another name may be an outer function's.
    if code.co_flags & IS_NESTED and not set(test.co_names) <= set(
        code.co_varnames + code.co_names
    ):
        return None
    if not (code.co_flags & IS_FUNCTION and is_plain) or set(others) & set(test.co_names):
        return None
    if {"threadIdx", "blockIdx", "blockDim", "gridDim"} & set(test.co_names):
        return None
    used = [(name, slot) for slot, name in enumerate(code.co_varnames) if name in test.co_names]
    return (test,) + tuple(part for pair in used for part in pair)


def as_kernel_thread(function):
    # type: (Any) -> Any
    """In Triton's and Numba's simulators, an expression sees its frame's block and thread."""

    def call(frame, *arguments):
        # type: (FrameType, Any) -> Any
        seen_from = getattr(sys.modules.get("sonde_kernels.simulators"), "seen_from", None)
        if seen_from is None:
            return function(frame, *arguments)
        with seen_from(frame):
            return function(frame, *arguments)

    return call


@as_kernel_thread
def test_breakpoint(frame, condition, message):
    # type: (FrameType, bytes, bytes) -> tuple[bytes, bytes] | None
    """None if the condition is false; else the message, and any error."""
    try:
        if condition and not run(frame, condition):
            return None
        return b"".join(shown(frame, *part) for part in message_parts(message)), b""
    except Exception as error:
        return b"", failure(error)


def call_part(part, function, *arguments):
    # type: (str, str, Any) -> Any
    """A part starts with a copy of these globals."""
    if part not in parts:
        names = dict(globals())
        eval(compile_quietly(source_of_part(part), "<sonde>", "exec"), names)
        parts.setdefault(part, names)
    return parts[part][function](*arguments)


def evaluate_in_scope(frame, source):
    # type: (FrameType, bytes) -> tuple[bool, bytes, bytes, object]
    """Whether it failed, its text, its type and its value. A statement has no type."""
    try:
        command, _, argument = source[1:-1].decode("utf-8", "replace").partition("(")
        if source.startswith(b"$") and command in COMMANDS:
            text = call_part(COMMANDS[command], command, frame, argument)
            return False, encoded(text), b"str", text
        if source.startswith(IN_CYTHON):
            is_expression, value = call_part("cython", "evaluate", source[len(IN_CYTHON) :])
        else:
            is_expression, value = call_part("scopes", "evaluate", frame, source)
        if not is_expression:
            return False, b"", b"", None
        array = call_part("arrays", "exported", value)
        if array is not None:
            return False, b"\0" + encoded(array[0]), encoded(type(value).__name__), array[1]
        return False, encoded(repr(value)), encoded(type(value).__name__), value
    except KeyboardInterrupt:
        return True, b"the evaluation was interrupted", b"", None
    except BaseException as error:
        return True, encoded(described(error)), b"", None


@as_kernel_thread
def evaluate(frame, source):
    # type: (FrameType, bytes) -> tuple[bool, bytes, bytes, object]
    marks = (b"$", b"await", b"async", b"print", b"write")
    is_special = "_pytest.debugging" in sys.modules or any(mark in source for mark in marks)
    if is_special and not source.startswith(IN_CYTHON):
        try:
            return call_part("prompt", "evaluate_typed", frame, source)
        except Exception as error:
            return True, encoded(described(error)), b"", None
    return evaluate_in_scope(frame, source)


def follow_compiler():
    # type: () -> None
    if "torch._dynamo" in sys.modules:
        call_part("compiled", "follow")


def failed_import(error):
    # type: (Any) -> tuple[bytes, bytes, bytes, bytes, tuple[bytes, ...]] | None
    """The module, its file, the message, the suffix of extensions and the folders searched."""
    chain = []  # type: list[Any]
    while error is not None and len(chain) < 100:
        chain.append(error)
        error = error.__cause__ or error.__context__
    named = [each for each in chain if isinstance(each, ImportError) and each.name]
    if not named:
        return None
    name, path, message = str(named[-1].name), named[-1].path or "", str(named[-1].msg)
    if message.startswith("cannot import name '"):
        name, path = name + "." + message.split("'")[1], ""
    package = name.rpartition(".")[0]
    folders = getattr(sys.modules.get(package), "__path__", []) if package else sys.path
    suffix = sys.modules["_imp"].extension_suffixes()[0]
    searched = tuple(file_name(folder or ".") for folder in folders)
    return encoded(name), file_name(path), encoded(message), encoded(suffix), searched


def source_of(frame):
    # type: (FrameType) -> bytes
    """Of code whose file has changed or that has none, such as a notebook's cell."""
    name = frame.f_code.co_filename
    try:
        return call_part("sources", "loaded_text", frame.f_code)
    except EnvironmentError:
        pass
    kept = getattr(sys.modules.get("linecache"), "cache", {}).get(name, ())
    if len(kept) > 2:
        return b"".join(encoded(line) for line in kept[2])
    words = getattr(sys, "orig_argv", [])
    if name == "<string>" and "-c" in words and frame.f_globals.get("__name__") == "__main__":
        outermost = frame
        while outermost.f_back:
            outermost = outermost.f_back
        codes = [outermost.f_code]
        for code in codes:
            codes += nested_in(code)
        if any(code is frame.f_code for code in codes):
            return encoded(words[words.index("-c") + 1])
    if name != frame.f_globals.get("__file__"):
        return b""
    return frame.f_globals["__loader__"].get_data(name)


def frames_of_task(task):
    # type: (Any) -> Iterator[FrameType]
    """Outermost first."""
    awaited = task.get_coro()
    while awaited is not None:
        frame = getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None)
        if frame is None:
            return
        yield frame
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)


def tasks_of(frame):
    # type: (FrameType) -> bytes
    """For each task its name, whether it runs, and the count of its frames; then those frames."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio and asyncio._get_running_loop()
    if not asyncio or not loop:
        return b""
    fields = []  # type: list[object]
    for task in sorted(asyncio.all_tasks(loop), key=lambda t: (len(t.get_name()), t.get_name())):
        frames = list(frames_of_task(task))[::-1]
        running = task is asyncio.current_task(loop)
        if running and frames:
            # What it awaits is then on the stack.
            root, inner = frames[-1], frame  # type: Any, Any
            frames = []
            while inner is not None and inner is not root:
                frames.append(inner)
                inner = inner.f_back
            frames = frames + [root] if inner else [root]
        fields += [task.get_name(), int(running), len(frames)]
        for each in frames:
            code = each.f_code
            fields += [getattr(code, "co_qualname", code.co_name), code.co_filename, each.f_lineno]
    return b"\0".join(encoded(str(field).replace("\0", "")) for field in fields)


def tools_in_the_way():
    # type: () -> bytes
    monitoring = vars(sys)["monitoring"]
    names = ", ".join(str(monitoring.get_tool(tool)) for tool in range(6))
    return encoded(
        "Python breakpoints and steps can't work: every id of sys.monitoring is taken, by "
        + names
        + ". Run the program without one of them."
    )
