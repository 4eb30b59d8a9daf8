"""`reload` and `jump`."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: B904, B905, F401, UP028

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from collections.abc import Iterator
    from types import CodeType, FrameType, FunctionType
    from typing import Any

    from helper import IS_FUNCTION, compile_quietly, is_users, nested_in, rebind


def jump(frame, argument):
    # type: (FrameType, str) -> str
    tracer = frame.f_trace
    # Before 3.11 only a frame that is being traced may jump.
    if sys.version_info < (3, 12):
        frame.f_trace = tracer or (lambda *_: None)
    try:
        frame.f_lineno = int(argument)  # type: ignore[misc]
    except ValueError as error:
        if "trace" not in str(error):
            raise
        raise ValueError("only the Python frame that has stopped at the start of a line can jump")
    finally:
        if sys.version_info < (3, 12):
            frame.f_trace = tracer
    return ""


def functions_in(code, prefix):
    # type: (CodeType, str) -> Iterator[tuple[str, CodeType]]
    for each in nested_in(code):
        is_function = each.co_flags & IS_FUNCTION
        if is_function:
            yield prefix + each.co_name, each
        for found in functions_in(
            each, prefix + each.co_name + (".<locals>." if is_function else ".")
        ):
            yield found


def name_of(function):
    # type: (FunctionType) -> str
    return str(getattr(function.__code__, "co_qualname", function.__qualname__))


def essence(code):
    # type: (CodeType) -> object
    """What is the same after the function has only moved."""
    constants = [essence(c) if isinstance(c, type(code)) else repr(c) for c in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants


class Reload:
    """One module. Making it compiles the file, and changes nothing."""

    def __init__(self, names, functions):
        # type: (dict[str, Any], list[FunctionType]) -> None
        import ast

        self.ast = ast
        self.names = names
        self.functions = functions
        self.path = functions[0].__code__.co_filename if functions else names["__file__"]
        with open(names["__file__"], "rb") as file:
            source = file.read()
        self.code = compile_quietly(source, self.path, "exec")
        self.tree = ast.parse(source, self.path)
        self.news = []  # type: list[str]
        self.by_name = {}  # type: dict[str, list[FunctionType]]
        for function in functions:
            self.by_name.setdefault(name_of(function), []).append(function)

    def replace(self, name, codes, running):
        # type: (str, list[CodeType], set[CodeType]) -> None
        """A property's functions share a name, and are matched by their order."""
        functions = self.by_name[name]
        lines = sorted({each.__code__.co_firstlineno for each in functions})
        if len(codes) > 1 and len(codes) != len(lines):
            if not all(each.__code__ in codes for each in functions):
                self.news.append("kept " + name + ": several functions have that name")
            return
        said = set()
        for function in functions:
            old = function.__code__
            new = codes[lines.index(old.co_firstlineno) if len(codes) > 1 else 0]
            if old.co_freevars != new.co_freevars:
                said.add("kept " + name + ": it now uses super() or other outer variables")
                continue
            function.__code__ = new
            if essence(old) != essence(new):
                note = "; the call under way ends in the old code" if old in running else ""
                said.add("replaced " + name + note)
        self.news.extend(sorted(said))

    def run(self, node, names):
        # type: (Any, dict[str, Any]) -> None
        tree = self.ast.parse("")
        tree.body = [node]
        code = compile(tree, self.path, "exec", self.future_flags(), True)
        # The code from the whole file knows a method's class, which the next reload needs.
        whole = {(c.co_name, c.co_firstlineno): c for _, c in functions_in(self.code, "")}
        constants = [
            whole.get((c.co_name, c.co_firstlineno), c) if isinstance(c, type(code)) else c
            for c in code.co_consts
        ]
        exec(code.replace(co_consts=tuple(constants)), self.names, names)

    def future_flags(self):
        # type: () -> int
        return self.code.co_flags & 0x1FE0000  # PyCF_MASK

    def value_of(self, node, scope):
        # type: (Any, Any) -> object
        return eval(compile(self.ast.Expression(node), self.path, "eval"), self.names, dict(scope))

    def update_defaults(self, node, name, scope):
        # type: (Any, str, Any) -> None
        """Only a constant or a new default is evaluated, since the others may be in use."""
        (function,) = self.by_name[name]
        if function.__code__.co_argcount != len(
            node.args.args + getattr(node.args, "posonlyargs", [])
        ):
            return
        before = (function.__defaults__ or (), function.__kwdefaults__ or {})

        def chosen(default, old):
            # type: (Any, list[object]) -> object
            is_constant = type(default).__name__ in ("Constant", "UnaryOp", "Num", "Str")
            return old[0] if old and not is_constant else self.value_of(default, scope)

        kept = before[0] if len(before[0]) == len(node.args.defaults) else ()
        plain = tuple(chosen(d, list(kept[i : i + 1])) for i, d in enumerate(node.args.defaults))
        named = {
            each.arg: chosen(default, [v for k, v in before[1].items() if k == each.arg])
            for each, default in zip(node.args.kwonlyargs, node.args.kw_defaults)
            if default is not None
        }
        if (plain, named) != before:
            function.__defaults__, function.__kwdefaults__ = plain or None, named
            self.news.append("changed the defaults of " + name)

    def add(self, node, owner, name):
        # type: (Any, Any, str) -> None
        if owner is None:
            self.run(node, self.names)
        else:
            used = {getattr(each, "id", "") for each in self.ast.walk(node)}
            if used & {"super", "__class__"} or node.name.startswith("__") != node.name.endswith(
                "__"
            ):
                raise ValueError("a new method can't use super() or have a private name")
            scope = dict(vars(owner))
            self.run(node, scope)
            if type(scope[node.name]) is type(reload):
                scope[node.name].__qualname__ = name
            setattr(owner, node.name, scope[node.name])
        self.news.append("added " + name)

    def bound_by(self, node):
        # type: (Any) -> list[str]
        if isinstance(node, (self.ast.Import, self.ast.ImportFrom)):
            return [(a.asname or a.name).split(".")[0] for a in node.names if a.name != "*"]
        if isinstance(node, self.ast.Assign):
            return [each.id for each in node.targets if isinstance(each, self.ast.Name)]
        return [node.name] if hasattr(node, "decorator_list") else []

    def visit(self, body, owner, prefix):
        # type: (list[Any], Any, str) -> None
        scope = self.names if owner is None else vars(owner)
        # A script that is still running has yet to bind some of its names.
        is_complete = self.names.get("__name__") != "__main__"
        for node in body:
            missing = [each for each in self.bound_by(node) if each not in scope]
            name = prefix + getattr(node, "name", ", ".join(missing))
            is_definition = hasattr(node, "decorator_list")
            try:
                if missing and name not in self.by_name:
                    if is_definition or (owner is None and (is_complete or hasattr(node, "names"))):
                        self.add(node, owner, name)
                elif isinstance(node, self.ast.ClassDef):
                    if isinstance(scope[node.name], type):
                        self.visit(node.body, scope[node.name], name + ".")
                elif is_definition and len(self.by_name.get(name, ())) == 1:
                    self.update_defaults(node, name, scope)
            except Exception as error:
                self.news.append("could not update " + name + ": " + str(error))

    def apply(self, running):
        # type: (set[CodeType]) -> list[str]
        codes = {}  # type: dict[str, list[CodeType]]
        for name, code in functions_in(self.code, ""):
            codes.setdefault(name, []).append(code)
        for name in sorted(self.by_name):
            if name in codes:
                self.replace(name, sorted(codes[name], key=lambda c: c.co_firstlineno), running)
            else:
                self.news.append("kept " + name + ": it is no longer in the file")
        self.visit(self.tree.body, None, "")
        rebind(self.code)
        return self.news


def is_meant(name, path, wanted):
    # type: (str, str, str) -> bool
    if wanted:
        return name == wanted or ("/" + path).endswith("/" + wanted)
    return is_users(compile("", path, "exec"))


def reload(frame, wanted):
    # type: (FrameType, str) -> str
    import gc

    namespace_of = vars(type(sys))["__dict__"].__get__
    modules = {}  # type: dict[int, tuple[dict[str, Any], list[FunctionType]]]
    for name, module in list(sys.modules.items()):
        names = namespace_of(module) if issubclass(type(module), type(sys)) else {}
        path = names.get("__file__")
        if type(path) is str and path.endswith(".py") and is_meant(name, path, wanted):
            modules[id(names)] = (names, [])
    if not modules:
        raise ImportError("the program has not imported " + (wanted or "any module of yours"))
    for each in gc.get_objects():
        if type(each) is type(reload) and id(each.__globals__) in modules:
            names, functions = modules[id(each.__globals__)]
            code = each.__code__
            is_own = names["__file__"].endswith(code.co_filename.rpartition("/")[2])
            if is_own and code.co_flags & IS_FUNCTION and code.co_name != "__annotate__":
                functions.append(each)
    try:
        reloads = [Reload(names, functions) for names, functions in modules.values()]
    except SyntaxError as error:
        place = str(error.filename) + ":" + str(error.lineno)
        raise SyntaxError(place + ": " + error.msg + ". Nothing was changed.")
    running = set()
    for each in sys._current_frames().values():
        while each is not None:
            running.add(each.f_code)
            each = each.f_back
    lines = [one.names["__name__"] + ": " + news for one in reloads for news in one.apply(running)]
    lines = lines or ["No function has changed."]
    return "\n".join(lines + ["Other statements of a module or a class are not run again."])
