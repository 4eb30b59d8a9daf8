"""What the prompt adds to Python: `await`, $variables, `pp`, `interact` and visible output."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from helper import COMMANDS, call_part, compile_quietly, described, encoded, evaluate_in_scope

    Outcome = tuple[bool, bytes, bytes, object]

# The name among the program's builtins, for the length of one evaluation, of `conveniences`.
CONVENIENCES = "__sonde__"
STRING_OR_VARIABLE = (
    r"""(?s)('''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|#[^\n]*)|\$(\w+)"""
)


class Conveniences(dict):  # type: ignore[type-arg]
    def __missing__(self, name):
        # type: (str) -> object
        raise NameError("$" + name + " has no value here")


conveniences = Conveniences()
interactive_names = {}  # type: dict[str, object]


def refusal(text):
    # type: (str) -> Outcome
    return True, encoded(text), b"", None


def with_conveniences(source):
    # type: (str) -> str
    import re

    def spelled(found):
        # type: (Any) -> str
        return found.group(1) or CONVENIENCES + "['" + found.group(2) + "']"

    return re.sub(STRING_OR_VARIABLE, spelled, source)


def current_exception():
    # type: () -> object
    stopped_at = call_part("exceptions", "stopped_at")
    return stopped_at if stopped_at is not None else sys.exc_info()[1]


def evaluate_extended(frame, source):
    # type: (FrameType, str) -> Outcome
    lent = {}  # type: dict[str, object]
    if "$" in source:
        source = with_conveniences(source)
        lent["_frame"] = frame
        if current_exception() is not None:
            lent["_exception"] = current_exception()
        asyncio = sys.modules.get("asyncio")
        if asyncio and "_asynctask" in source and asyncio._get_running_loop():
            lent["_asynctask"] = asyncio.current_task()
    if ("await" in source or "async" in source) and sys.version_info >= (3, 9):
        source = call_part("awaiting", "made_synchronous", source, CONVENIENCES, lent)
    if CONVENIENCES not in source:
        return evaluate_in_scope(frame, source.encode("utf-8"))
    conveniences.update(lent)
    frame.f_builtins[CONVENIENCES] = conveniences
    try:
        return evaluate_in_scope(frame, source.encode("utf-8"))
    finally:
        frame.f_builtins.pop(CONVENIENCES, None)
        for name in lent:
            conveniences.pop(name, None)


def pretty_print(frame, source):
    # type: (FrameType, str) -> Outcome
    import pprint

    failed, text, kind, value = evaluate_extended(frame, source)
    if kind and not text.startswith(b"\0"):
        text = encoded(pprint.pformat(value))
    return failed, text, kind, value


def begin_interaction(frame, _):
    # type: (FrameType, str) -> Outcome
    """As in pdb, on a copy of the frame's names."""
    interactive_names.clear()
    interactive_names.update(frame.f_globals)
    own = evaluate_in_scope(frame, b"locals()")[3]  # type: Any
    interactive_names.update(own)
    return False, b"", b"", None


def end_interaction(*_):
    # type: (object) -> Outcome
    interactive_names.clear()
    return False, b"", b"", None


def interact(frame, source):
    # type: (FrameType, str) -> Outcome
    lent = Conveniences()
    if ("await" in source or "async" in source) and sys.version_info >= (3, 9):
        source = call_part("awaiting", "made_synchronous", source, CONVENIENCES, lent)
        interactive_names[CONVENIENCES] = lent
    try:
        code = compile_quietly(source.encode("utf-8"), "<console>", "eval")
    except SyntaxError:
        code = compile_quietly(source.encode("utf-8") + b"\n", "<console>", "exec")
    value = eval(code, interactive_names)
    if value is None:
        return False, b"", b"", None
    interactive_names["_"] = value
    return False, encoded(repr(value)), b"str", repr(value)


def code_of(thing):
    # type: (Any) -> Any
    for _ in range(20):
        inner = getattr(thing, "__wrapped__", None) or getattr(thing, "fget", None)
        if inner is None:
            break
        thing = inner
    return getattr(thing, "__code__", thing)


def definitions_called(frame, name):
    # type: (FrameType, str) -> Iterator[Any]
    """What the name means in the frame, and then in the modules that are loaded."""
    failed, _, _, value = evaluate_in_scope(frame, name.encode("utf-8"))
    if not failed:
        yield value
    import gc

    functions = [each for each in gc.get_objects() if type(each) is type(code_of)]
    for each in sorted(functions, key=lambda each: "/lib/python" in each.__code__.co_filename):
        whole = "." + str(each.__module__) + "." + getattr(each, "__qualname__", each.__name__)
        if whole.endswith("." + name):
            yield each


def definition(frame, name):
    # type: (FrameType, str) -> Outcome
    """The text is "LINE FILE", or empty."""
    import inspect

    for found in definitions_called(frame, name):
        code = code_of(found)
        try:
            if inspect.iscode(code):
                line, file = code.co_firstlineno, code.co_filename
            else:
                line, file = inspect.findsource(found)[1] + 1, inspect.getsourcefile(found) or ""
        except (TypeError, EnvironmentError):  # noqa: UP024
            continue
        path = file if file.startswith("<") else sys.modules["os"].path.abspath(file)
        return False, encoded(str(line) + " " + path), b"str", path
    return False, b"", b"", None


def describe_type(frame, source):
    # type: (FrameType, str) -> Outcome
    failed, text, kind, value = evaluate_extended(frame, "(" + source + "\n,)")
    if failed:
        return failed, text, kind, value
    thing = value[0]  # type: ignore[index]
    own = thing if isinstance(thing, type) else type(thing)
    bases = ", ".join(each.__name__ for each in own.__bases__ if each is not object)
    lines = ["class " + own.__name__ + ("(" + bases + ")" if bases else "") + ":"]
    members = dict(vars(own))
    members.update(getattr(thing, "__dict__", {}))
    for name in sorted(members, key=str):
        if not str(name).endswith("__"):
            lines.append("    " + str(name) + ": " + type(members[name]).__name__)
    return False, encoded("\n".join(lines)), b"str", ""


ACTIONS = {
    "$pp": pretty_print,
    "$ptype": describe_type,
    "$definition": definition,
    "$begin_interaction": begin_interaction,
    "$interact": interact,
    "$end_interaction": end_interaction,
}  # type: dict[str, Any]


def dispatch(frame, source):
    # type: (FrameType, bytes) -> Outcome
    text = source.decode("utf-8", "replace")
    action, _, argument = text[:-1].partition("(")
    if action[1:] in COMMANDS and action.startswith("$"):
        return evaluate_in_scope(frame, source)
    try:
        if action in ACTIONS:
            return ACTIONS[action](frame, argument)
        return evaluate_extended(frame, text.strip())
    except KeyboardInterrupt:
        return refusal("the evaluation was interrupted")
    except BaseException as error:
        return refusal(described(error))
    finally:
        # A pipe would hold the text back until the program's next flush.
        if "print" in text or "write" in text or action == "$interact":
            try:  # noqa: SIM105
                sys.stdout.flush()
            except Exception:
                pass


def evaluate_typed(frame, source):
    # type: (FrameType, bytes) -> Outcome
    """With pytest's capture put aside, so that the user sees what the code prints."""
    pytest_pdb = getattr(sys.modules.get("_pytest.debugging"), "pytestPDB", None)
    plugins = getattr(pytest_pdb, "_pluginmanager", None)
    capture = plugins.getplugin("capturemanager") if plugins else None
    if capture is None:
        return dispatch(frame, source)
    with capture.global_and_fixture_disabled():
        return dispatch(frame, source)
