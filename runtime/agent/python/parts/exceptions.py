"""Which exceptions stop the program, and what is said of them."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401, UP028

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from types import FrameType, TracebackType
    from typing import Any

    from helper import encoded, file_name, is_users, object_at, test_breakpoint

    Catch = tuple[int, int, bytes, bytes, int]  # its id, moment, types, condition and any_code
    Entry = tuple[FrameType, int]

RAISED, USER_UNHANDLED, UNCAUGHT = range(3)
MOST_LINES = 20
MOST_EXCEPTIONS = 100
LONGEST_MESSAGE = 2000

stops = []  # type: list[BaseException]


def entries_of(traceback):
    # type: (TracebackType | None) -> list[Entry]
    entries = []
    while traceback is not None:
        entries.append((traceback.tb_frame, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    return entries


def members_of(error):
    # type: (Any) -> tuple[BaseException, ...]
    is_group = any(each.__name__ == "BaseExceptionGroup" for each in type(error).__mro__)
    return tuple(error.exceptions) if is_group else ()


def is_wanted(error, types, moment):
    # type: (BaseException, bytes, int) -> bool
    if not types:
        # These end loops, generators and programs in the normal way.
        ends_loop = type(error).__name__ in ("StopIteration", "StopAsyncIteration")
        return isinstance(error, Exception) and (moment == UNCAUGHT or not ends_loop)
    wanted = types.decode("utf-8").replace(",", " ").split()
    for each in type(error).__mro__:
        module = str(getattr(each, "__module__", ""))
        for name in wanted:
            package, _, own = name.rpartition(".")
            if own == each.__name__ and (not package or (module + ".").startswith(package + ".")):
                return True
    return any(is_wanted(member, types, moment) for member in members_of(error))


def headline(error):
    # type: (BaseException) -> str
    try:
        message = str(error)
    except Exception:
        message = "<its text can't be made>"
    if len(message) > LONGEST_MESSAGE:
        message = message[:LONGEST_MESSAGE] + "..."
    return type(error).__name__ + (": " + message if message else "")


def relatives(error, indent, seen):
    # type: (BaseException, str, set[int]) -> Iterator[tuple[str, BaseException]]
    seen.add(id(error))
    related = [("holds", member) for member in members_of(error)]
    cause, context = getattr(error, "__cause__", None), getattr(error, "__context__", None)
    if cause is not None:
        related.append(("caused by", cause))
    elif context is not None and not error.__suppress_context__:
        related.append(("while handling", context))
    for relation, other in related:
        if id(other) in seen:
            continue
        place = ""
        for frame, line in entries_of(other.__traceback__)[-1:]:
            place = " (" + frame.f_code.co_filename.rpartition("/")[2] + ":" + str(line) + ")"
        yield indent + relation + " " + headline(other) + place, other
        for each in relatives(other, indent + "  ", seen):
            yield each


def description(error):
    # type: (BaseException) -> tuple[bytes, tuple[tuple[str, int], ...]]
    """The text; and each exception's message, with the place where the text about it ends."""
    lines = [(headline(error), error)]
    for line in relatives(error, "  ", set()):
        lines.append(line)
        if len(lines) > MOST_LINES + 1:
            break
    text, messages = b"", []
    for words, each in lines[: MOST_LINES + 1]:
        text += (b"\n" if text else b"") + encoded(words)
        arguments = vars(BaseException)["args"].__get__(each)
        messages += [(first, len(text)) for first in arguments[:1] if type(first) is str]
    return text + (b"\n  ..." if len(lines) > MOST_LINES + 1 else b""), tuple(messages)


def applies(moment, entries, any_code):
    # type: (int, list[Entry], int) -> bool
    """An exception is seen in each frame that it passes through, and must stop in only one."""
    if moment == UNCAUGHT:
        return True
    if moment == RAISED:
        users = (any_code or is_users(frame.f_code) for frame, _ in entries)
        return bool(next(users)) and not any(users)
    if len(entries) < 2 or is_users(entries[0][0].f_code):
        return False
    owners = [
        is_users(frame.f_code)
        for frame, _ in entries
        if not frame.f_code.co_filename.startswith("<frozen ")
    ]
    escapes = [i for i in range(1, len(owners)) if owners[i] and not owners[i - 1]]
    return escapes == [1] and not entries[0][0].f_code.co_filename.startswith("<frozen ")


def raised_in_cython(frame, argument):
    # type: (FrameType, str) -> str
    """Takes the addresses of the pending type, value and traceback, and the wanted types."""
    kind, value, traceback, types = argument.split(" ", 3)
    error = object_at(int(value)) if int(value) else None  # type: Any
    # Before 3.12, the value may be only the argument of an exception that is yet to be made.
    if int(kind) and not isinstance(error, object_at(int(kind))):
        arguments = () if error is None else error if type(error) is tuple else (error,)
        error = object_at(int(kind))(*arguments)
    entries = entries_of(object_at(int(traceback)) if int(traceback) else error.__traceback__)
    names = [each.f_code.co_filename for each, _ in entries]
    has_stopped = any(is_users(each.f_code) for each, _ in entries) or any(map(is_cythons, names))
    if has_stopped or not is_wanted(error, types.encode("utf-8"), RAISED):
        return ""
    return description(error)[0].decode("utf-8")


def is_cythons(path):
    # type: (str) -> bool
    return path.endswith((".pyx", ".pxd", ".pxi"))


def stopped_at():
    # type: () -> object
    """The exception that a thread is stopped at, or None."""
    return stops[-1] if stops else None


def leave_stop(error):
    # type: (BaseException) -> None
    stops[:] = [each for each in stops if each is not error]


def judge(catches, error, traceback, is_uncaught):
    # type: (tuple[Catch, ...], BaseException, TracebackType | None, bool) -> object
    """None, or the hits, the text, the unwound frames, innermost first, messages and the chain."""
    entries = entries_of(traceback or getattr(error, "__traceback__", None))
    hits = []
    unwound = []  # type: list[Entry]
    for number, moment, types, condition, any_code in catches:
        if (moment == UNCAUGHT) != bool(is_uncaught) or not entries:
            continue
        # At Python's own prompt, an error ends nothing.
        if number == 0 and hasattr(sys, "ps1"):
            continue
        if not is_wanted(error, types, moment) or not applies(moment, entries, any_code):
            continue
        users = [frame for frame, _ in entries if is_users(frame.f_code)] or [entries[-1][0]]
        outcome = test_breakpoint(users[-1], condition, b"")
        if outcome is not None:
            hits.append((number, outcome[1]))
            if moment != RAISED:
                unwound = entries if is_uncaught else entries[1:]
    return verdict(hits, error, unwound) if hits else None


def post_mortem(error, traceback):
    # type: (BaseException, TracebackType) -> object
    """As `judge`, when the program itself has asked for the stop."""
    return verdict([(0, b"")], error, entries_of(traceback))


def verdict(hits, error, unwound):
    # type: (list[tuple[int, bytes]], BaseException, list[Entry]) -> object
    lines, groups = [encoded(headline(error))], [(-1, unwound)]
    for words, other in relatives(error, "", set()):
        if len(lines) == MOST_EXCEPTIONS:
            break
        groups.append((len(lines), entries_of(other.__traceback__)))
        lines.append(encoded(words))
    frames = []
    for number, entries in groups:
        for frame, line in reversed(entries):
            code = frame.f_code
            name = getattr(code, "co_qualname", code.co_name)
            frames.append((frame, encoded(name), file_name(code.co_filename), line, number))
    text, messages = description(error)
    stops.append(error)
    return tuple(hits), text, tuple(frames), messages, tuple(lines)
