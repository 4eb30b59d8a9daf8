"""Watchpoints on Python values. Each is compared before every line of the user's."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401, UP004

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

    from helper import IS_FUNCTION, described, encoded, expression, run

    Reader = Callable[[], Any]

ONLY_TREE = 0x400  # PyCF_ONLY_AST
PLAIN_TYPES = (bool, int, float, complex, str, bytes, type(None))
LONGEST_VALUE = 200


class Gone(Exception):
    pass


class Keys(object):
    def __getitem__(self, key):
        # type: (object) -> object
        return key


def text_of(value):
    # type: (object) -> str
    try:
        text = repr(value)
    except Exception:
        text = "<" + type(value).__name__ + ">"
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "..."


class Keeper(object):
    """Stands in for a weak reference to a list, a frame or another object that can have none.

    All watches share one, which lets go at the first look after the program has."""

    def __init__(self, kept):
        # type: (object) -> None
        self.kept = kept

    def __call__(self):
        # type: () -> Any
        # One reference is the attribute, and one is the argument.
        if sys.getrefcount(self.kept) <= 2:
            self.kept = None
        return self.kept


weak_reference = __import__("_weakref").ref
keepers = {}  # type: dict[int, Reader]


def reference_to(target):
    # type: (object) -> Reader
    try:
        return weak_reference(target)
    except TypeError:
        keeper = keepers.get(id(target), lambda: None)()  # type: Keeper | None
    if keeper is None or keeper.kept is not target:
        keeper = Keeper(target)
        keepers[id(target)] = weak_reference(keeper)
    return keeper


def holder_of(owner):
    # type: (object) -> Reader
    reference = reference_to(owner)

    def held():
        # type: () -> object
        found = reference()
        if found is None:
            raise Gone("the object that had {} has been freed")
        return found

    return held


def reader_in_frame(frame, source):
    # type: (FrameType, bytes) -> Reader
    code, own = expression(source), frame.f_code
    variables = own.co_varnames + own.co_cellvars + own.co_freevars
    if not (own.co_flags & IS_FUNCTION and set(variables) & set(code.co_names)):
        names = frame.f_globals
        return lambda: eval(code, names)
    reference = reference_to(frame)

    def read():
        # type: () -> object
        found = reference()
        if found is None:
            raise Gone("the frame that had {} has returned")
        return run(found, source)

    return read


def last_subscript(source):
    # type: (bytes) -> int
    cut = len(source)
    while True:
        cut = source.rindex(b"[", 0, cut)
        try:
            expression(source[:cut])
        except SyntaxError:
            continue
        return cut


def reader_for(frame, source):
    # type: (FrameType, bytes) -> Reader
    """An attribute or an item is that of the object which the expression names now."""
    tree = compile(source, "<sonde>", "eval", ONLY_TREE, True)  # type: Any
    node, kind = tree.body, type(tree.body).__name__
    if kind not in ("Attribute", "Subscript") or source.endswith(b")"):
        return reader_in_frame(frame, source)
    cut = source.rindex(b".") if kind == "Attribute" else last_subscript(source)
    held = holder_of(run(frame, source[:cut]))
    if kind == "Attribute":
        return lambda: getattr(held(), node.attr)
    frame.f_builtins["__keys__"] = Keys()
    try:
        key = run(frame, b"__keys__" + source[cut:])
    finally:
        del frame.f_builtins["__keys__"]

    def item():
        # type: () -> object
        owner = held()
        # A defaultdict would gain the key.
        if isinstance(owner, dict) and key not in owner:
            raise KeyError(key)
        return owner[key]

    return item


class Watch(object):
    def __init__(self, source, read):
        # type: (str, Reader) -> None
        self.source, self.read = source, read
        self.condition = b""
        self.enabled = True
        self.is_followed = False
        self.mark, self.text = None, ""  # type: object, str
        self.look()

    def look(self):
        # type: () -> bool
        """Whether it has changed. Only the value's text is kept, so that nothing lives longer."""
        try:
            value = self.read()
            if type(value) in PLAIN_TYPES:
                mark = (type(value), value if value == value else "nan")  # type: object
            else:
                # A NumPy scalar or a view is a new object each time.
                mark = id(value) if self.read() is value else text_of(value)
        except Gone:
            raise
        except Exception:
            value = mark = Gone
        if mark == self.mark:
            return False
        self.mark, self.text = mark, "<unset>" if value is Gone else text_of(value)
        return True

    def holds(self, frame):
        # type: (FrameType) -> bool
        """The change may be in any frame, so the expression in a condition means the new value."""
        import re

        pattern = b"(?<![\\w.])" + re.escape(self.source.encode("utf-8")) + b"(?!\\w)"
        source = re.sub(pattern, b"__watched__", self.condition)
        frame.f_builtins["__watched__"] = self.read()
        try:
            return bool(run(frame, source))
        finally:
            frame.f_builtins.pop("__watched__", None)


watches = {}  # type: dict[int, Watch]
# By thread: the file and the line that ran last.
last_lines = {}  # type: dict[int, tuple[str, int]]
this_thread = __import__("_thread" if sys.version_info[0] > 2 else "thread").get_ident


def watch(frame, argument):
    # type: (FrameType, str) -> str
    number, _, source = argument.partition(" ")
    read = reader_for(frame, source.encode("utf-8"))
    # A local, an attribute or an item may be set later; a name that means nothing is a slip.
    try:
        read()
    except NameError as error:
        own = frame.f_code
        if source not in own.co_varnames + own.co_cellvars + own.co_names:
            raise error
    except (AttributeError, KeyError):
        pass
    except Gone:
        raise ValueError("nothing holds the object that has " + source)  # noqa: B904
    watches[int(number)] = added = Watch(source, read)
    last_lines[this_thread()] = frame.f_code.co_filename, frame.f_lineno
    return added.text


array_references = []  # type: list[Reader]


def owners_of(array):
    # type: (Any) -> list[object]
    """An array and the objects that its elements belong to, the longest-lived last."""
    kinds = [each.__module__ + "." + each.__name__ for each in type(array).__mro__]
    if "numpy.ndarray" in kinds:
        return [array] + ([] if array.base is None else owners_of(array.base))
    if "torch.Tensor" in kinds:
        owners = [array] + ([] if array._base is None else [array._base])
        # Older releases make a new object at each call.
        storage = getattr(array, "untyped_storage", object)
        return owners + ([storage()] if storage() is storage() else [])
    return [array] + (owners_of(array.obj) if isinstance(array, memoryview) else [])


def array_lifetime(frame, source):
    # type: (FrameType, str) -> str
    """The address of a word that changes when the array's memory is freed, or else 0."""
    for owner in reversed(owners_of(run(frame, source.encode("utf-8")))):
        try:
            array_references.append(weak_reference(owner))
        except TypeError:
            continue
        # A weak reference begins with its target.
        return str(id(array_references[-1]) + object.__basicsize__)
    return "0"


def follow(wanted):
    # type: (list[tuple[int, int, bytes]]) -> None
    settings = {number: (enabled, condition) for number, enabled, condition in wanted}
    for number, each in list(watches.items()):
        if number in settings:
            was_enabled = each.enabled
            each.enabled, each.condition = bool(settings[number][0]), settings[number][1]
            each.is_followed = True
            if each.enabled and not was_enabled:
                try:  # noqa: SIM105
                    each.look()
                except Gone:
                    pass
        elif each.is_followed:
            del watches[number]


def changes(frame):
    # type: (FrameType) -> tuple[tuple[int, bytes, bytes, bool], ...]
    """For each: its number, a description, any error of its condition, and whether it is gone."""
    found = []
    before = last_lines.get(this_thread())
    last_lines[this_thread()] = frame.f_code.co_filename, frame.f_lineno
    for number, each in list(watches.items()):
        old = each.text
        try:
            if not each.enabled or not each.look():
                continue
        except Gone as reason:
            watches.pop(number, None)
            found.append((number, encoded(str(reason).format(each.source)), b"", True))
            continue
        text = each.source + " changed from " + old + " to " + each.text
        if before:
            text += " after " + before[0].rpartition("/")[2] + ":" + str(before[1])
        try:
            if not each.condition or each.holds(frame):
                found.append((number, encoded(text), b"", False))
        except Exception as error:
            found.append((number, encoded(text), encoded(described(error)), False))
    return tuple(found)
