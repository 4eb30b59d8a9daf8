"""Questions about the program's source files."""

# It runs on old versions too, so its types are in comments.
# ruff: noqa: F401, UP024

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sys
    from types import CodeType

    from helper import compile_quietly, encoded, file_name, line_starts, nested_in, texts_read

MOST_ENTRIES_SEARCHED = 20000
NOT_THE_USERS = (b"site-packages", b"dist-packages", b"node_modules", b"__pycache__", b"conda-meta")


def shape_of(code):
    # type: (CodeType) -> tuple[object, ...]
    constants = [repr(each) for each in code.co_consts if type(each) in (int, float, str, bytes)]
    lines = list(line_starts(code))
    return code.co_name, code.co_firstlineno, code.co_code, code.co_names, constants, lines


def is_source_of(text, code):
    # type: (bytes, CodeType) -> bool
    try:
        codes = [compile_quietly(text, "<sonde>", "exec")]
    except (SyntaxError, ValueError):
        return False
    for each in codes:
        codes += nested_in(each)
    return any(each.co_name == code.co_name and shape_of(each) == shape_of(code) for each in codes)


def loaded_text(code):
    # type: (CodeType) -> bytes
    """The text that gave this code: its file's, or one that was read from it earlier."""
    path = file_name(code.co_filename)
    with open(path, "rb") as file:
        texts = [file.read()]
    real = sys.modules["os"].path.abspath(path) if "os" in sys.modules else path
    texts += texts_read.get(real, [])
    kept = getattr(sys.modules.get("linecache"), "cache", {}).get(code.co_filename, ())
    texts += [b"".join(encoded(line) for line in kept[2])] if len(kept) > 2 else []
    return next((text for text in texts if is_source_of(text, code)), b"")


def user_has_file(ending):
    # type: (bytes) -> bool
    """Whether a path that ends so lies below the working folder, or a folder of the user's code."""
    posix = sys.modules["posix"]
    roots = [file_name(each or ".") for each in sys.path if type(each) is str]
    folders = [b"."] + [each for each in roots if b"/lib/python" not in each]
    searched = 0
    for folder in folders:
        try:
            names = posix.listdir(folder)
        except EnvironmentError:
            continue
        searched += len(names) + 1
        if b"pyvenv.cfg" in names or b"conda-meta" in names or b"/lib/python" in folder:
            continue
        if any((folder + b"/" + name).endswith(b"/" + ending) for name in names):
            return True
        if searched < MOST_ENTRIES_SEARCHED:
            inner = [name for name in names if b"." not in name and name not in NOT_THE_USERS]
            folders += [folder + b"/" + name for name in inner]
    return False
