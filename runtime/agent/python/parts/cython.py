"""Runs Python in a frame of compiled Cython, whose variables Sonde has read from outside."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from typing import Any

    from helper import call_part, compile_quietly, object_at, store_object

ONLY_TREE = 0x400  # PyCF_ONLY_AST
FORMATS = {"bool": "?", "float32": "f", "float64": "d", "int8": "b", "int16": "h", "int32": "i"}
FORMATS.update(int64="q", uint8="B", uint16="H", uint32="I", uint64="Q")


class Elements:
    """A memoryview slice, a C array or a pointer. A wild address is an error, and no crash."""

    def __init__(self, address, element, shape, strides, has_length):
        # type: (int, str, list[int], list[int], bool) -> None
        self._address, self._element, self._has_length = address, element, has_length
        self.shape, self.strides, self.ndim = tuple(shape), tuple(strides), len(shape)

    def __len__(self):
        # type: () -> int
        if not self._has_length:
            raise TypeError("a pointer has no length")
        return self.shape[0]

    def __bool__(self):
        # type: () -> bool
        return self._address != 0

    def __iter__(self):
        # type: () -> Iterator[Any]
        return (self[i] for i in range(len(self)))

    def __repr__(self):
        # type: () -> str
        return repr(list(self)) if self._has_length else hex(self._address)

    def __getitem__(self, index):
        # type: (Any) -> Any
        indices = list(index) if isinstance(index, tuple) else [index]
        if len(indices) > self.ndim:
            raise IndexError("too many indices")
        address, shape, strides = self._address, [], []
        for axis, stride in enumerate(self.strides):
            each = indices[axis] if axis < len(indices) else slice(None)
            if self._has_length:
                place = range(self.shape[axis])[each]
            else:
                place = range(each.stop)[each] if isinstance(each, slice) else each
            if isinstance(place, range):
                shape.append(len(place))
                strides.append(stride * place.step)
            address += stride * (place.start if isinstance(place, range) else place)
        if shape:
            return Elements(address, self._element, shape, strides, True)
        code = FORMATS[self._element]  # type: Any
        size = memoryview(bytes(8)).cast(code).itemsize
        posix = sys.modules["posix"]
        memory = posix.open("/proc/self/mem", posix.O_RDONLY)
        try:
            return memoryview(posix.pread(memory, size, address)).cast(code)[0]
        finally:
            posix.close(memory)


class Variables(dict):  # type: ignore[type-arg]
    def __init__(self, module, bindings):
        # type: (dict[str, Any], dict[str, tuple[Any, ...]]) -> None
        builtins = module.get("__builtins__", sys.modules["builtins"])
        dict.__init__(self, {"__builtins__": builtins, "<private>": Private})
        self.module, self.bindings = module, bindings

    def __missing__(self, name):
        # type: (str) -> Any
        if name not in self.bindings:
            return self.module[name]
        kind, first = self.bindings[name][:2]
        if kind == "error":
            raise TypeError(name + " " + first.decode())
        if kind == "object" and first == 0:
            raise UnboundLocalError("'" + name + "' has no value yet")
        if kind == "array":
            return Elements(*self.bindings[name][1:])
        return object_at(first) if kind == "object" else first

    def __setitem__(self, name, value):
        # type: (str, Any) -> None
        binding = self.bindings.get(name)
        if binding is None and name in self.module:
            self.module[name] = value
        elif binding is None:
            raise NameError("a compiled function can't be given the new variable '" + name + "'")
        elif binding[0] != "object" or binding[2] == 0:
            raise TypeError(
                name + " is a C value: assign it a number, or an expression of C values"
            )
        elif type(value) is not type(self[name]):
            # The compiled code doesn't check the type of a variable that was declared with one.
            raise TypeError(name + " can only be given another " + type(self[name]).__name__)
        else:
            store_object((binding[2], value))


def private_name(owner, name):
    # type: (object, str) -> str
    """Cython 3 renames `__name` inside a class, and earlier versions don't."""
    classes = type(owner).__mro__ + (owner.__mro__ if isinstance(owner, type) else ())
    names = {name} | {"_" + each.__name__.lstrip("_") + name for each in classes}
    found = sorted(names & set(dir(owner)))
    if len(found) != 1:
        raise AttributeError("can't tell which attribute " + name + " is; give its full name")
    return found[0]


class Private:
    """Stands for an object whose private attribute is read or assigned."""

    def __init__(self, owner):
        # type: (object) -> None
        vars(self)["owner"] = owner

    def __getattr__(self, name):
        # type: (str) -> object
        return getattr(self.owner, private_name(self.owner, name))

    def __setattr__(self, name, value):
        # type: (str, object) -> None
        setattr(self.owner, private_name(self.owner, name), value)


def dotted(node):
    # type: (Any) -> str
    kind = type(node).__name__
    if kind == "Attribute":
        return dotted(node.value) + "." + node.attr
    return node.id if kind == "Name" else ""


def name_attributes(tree, bindings):
    # type: (Any, dict[str, object]) -> None
    """`self.count` becomes one name, where Python can't see that `cdef` attribute."""
    nodes = list(call_part("scopes", "nodes_of", tree))
    names = [each for each in nodes if type(each).__name__ == "Name"]
    shadowed = {each.id for each in names if type(each.ctx).__name__ == "Store"}
    shadowed.update(each.arg for each in nodes if type(each).__name__ == "arg")

    def renamed(node):
        # type: (Any) -> Any
        path = dotted(node)
        if "." not in path or path not in bindings or path.partition(".")[0] in shadowed:
            return node
        name = compile("x", "<sonde>", "eval", ONLY_TREE).body
        name.id, name.ctx = path, node.ctx
        return name

    call_part("scopes", "replace_nodes", tree, renamed)
    for node in nodes:
        name = getattr(node, "attr", "")
        if name.startswith("__") and not name.endswith("__"):
            call = compile("x(0)", "<sonde>", "eval", ONLY_TREE).body
            call.func.id, call.args, node.value = "<private>", [node.value], call


def evaluate(request):
    # type: (bytes) -> tuple[bool, object]
    """Whether the source is an expression, and its value."""
    module, bindings, source = eval(request, dict(globals()))
    variables = Variables(object_at(module), bindings)
    try:
        mode, tree = "eval", compile_quietly(source, "<sonde>", "eval", ONLY_TREE)
    except SyntaxError:
        mode, tree = "exec", compile_quietly(source, "<sonde>", "exec", ONLY_TREE)
    name_attributes(tree, bindings)
    if b"locals" in source or b"globals" in source:
        own = [name for name, each in bindings.items() if "." not in name and each[0] != "error"]
        fill = dict.update  # type: Any
        fill(variables, globals=lambda: variables.module)
        fill(variables, locals=lambda: {name: variables[name] for name in own})
    return mode == "eval", eval(compile_quietly(tree, "<sonde>", mode), variables)
