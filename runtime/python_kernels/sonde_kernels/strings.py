"""Finds where the lines of a kernel's source were written: in a Python string, or in a file.

The source may have been through `format`, `dedent` or a library's template since. So its lines are
compared with those of each string, without their spaces and quotes.
"""

import ast
import difflib
import functools
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

Place = tuple[str, int]  # a file and a line

KERNEL_SUFFIXES = (".cu", ".cuh", ".cpp", ".cc", ".c", ".h", ".hpp")
MOST_FOLDERS = 200
PARSED = "<sonde>"
# How much of a string must be in the source: unchanged, or else with its changed lines counted.
LEAST_SHARE = 0.3
LEAST_SHARE_WITH_CHANGES = 0.6
# How alike a changed line must be.
LEAST_LIKENESS = 0.5
IGNORED = re.compile(r"""^\s*[rbfuRBFU]{1,2}(?=["'])|\\[nt]|[\s"'\\]""")
REPEATED = re.compile(r"([{}%$])\1+")
# How CuPy's template for reductions wraps the map expression.
REDUCTION = re.compile(r"^_type_reduce_a=static_cast<_type_reduce>\((.*)\)$")
KERNEL_NAME = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\s*\(.*?\)\s*)?(\w+)")


@dataclass(frozen=True)
class Literal:
    path: str
    numbers: tuple[int, ...]  # of the lines that are not blank
    keys: tuple[str, ...]
    statement: str = ""  # the Python around it


def key_of(line: str) -> str:
    return REDUCTION.sub(r"\1", REPEATED.sub(r"\1", IGNORED.sub("", line)).rstrip(";"))


def literal_of(path: str, first: int, lines: list[str], statement: str = "") -> Literal:
    keyed = [(number, key) for number, key in enumerate(map(key_of, lines), first) if key]
    return Literal(path, tuple(n for n, _ in keyed), tuple(key for _, key in keyed), statement)


def strings_in(node: ast.AST, statement: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    for child in ast.iter_child_nodes(node):
        is_text = isinstance(child, ast.Constant) and isinstance(child.value, str | bytes)
        if isinstance(child, ast.expr) and (is_text or isinstance(child, ast.JoinedStr)):
            yield child, statement
        else:
            yield from strings_in(child, child if isinstance(child, ast.stmt) else statement)


@functools.lru_cache(maxsize=1024)
def literals_in(path: str, text: str) -> list[Literal]:
    lines = text.split("\n")
    if path.endswith(KERNEL_SUFFIXES):
        return [literal_of(path, 1, lines)]
    # The program has had this file's warnings. `catch_warnings` would make it repeat others.
    filters: Any = warnings.filters
    filters.insert(0, silence := ("ignore", None, Warning, re.compile(re.escape(PARSED)), 0))
    try:
        tree = compile(text, PARSED, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return []
    finally:
        filters.remove(silence)
    found = []
    for node, statement in strings_in(tree, tree):
        # Columns count bytes.
        part = [line.encode() for line in lines[node.lineno - 1 : node.end_lineno]]
        part[-1] = part[-1][: node.end_col_offset]
        part[0] = part[0][node.col_offset :]
        first, last = getattr(statement, "lineno", 1), getattr(statement, "end_lineno", 0)
        around = "\n".join(lines[first - 1 : min(last, first + 200)])
        found.append(literal_of(path, node.lineno, [line.decode() for line in part], around))
    return found


def is_installed(path: str) -> bool:
    parts = ("/site-packages/", "/dist-packages/", "/lib/python3.", "/lib64/python3.")
    return path.startswith("<frozen") or any(part in path for part in parts)


def callers() -> Iterator[FrameType]:
    """The program's frames, innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__package__") != __package__:
            yield frame
        frame = frame.f_back


@functools.cache
def kernel_files_under(folder: str) -> list[str]:
    """Those near a Python file, in case the program read one into a string."""
    found: list[str] = []
    folders = [folder]
    for each in folders:
        try:
            entries = sorted(os.scandir(each), key=lambda entry: entry.name)
        except OSError:
            continue
        found += [entry.path for entry in entries if entry.name.endswith(KERNEL_SUFFIXES)]
        for entry in entries:
            is_wanted = not entry.name.startswith((".", "__")) and entry.name != "site-packages"
            if is_wanted and len(folders) < MOST_FOLDERS and entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)
    return found


def candidate_files(library: str) -> list[str]:
    """The user's Python files, those of the packages that are calling, and kernel files nearby."""
    frames = [frame for frame in callers() if package_of(frame) not in (library, f"{library}x")]
    packages = {package_of(frame) for frame in frames[:1]}
    paths = [frame.f_code.co_filename for frame in frames]
    paths = [path for path in paths if not is_installed(path)]
    for name, module in list(sys.modules.items()):
        # A lazy module would be imported by an ordinary look at it.
        path = (
            object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(module, type(sys))
            else None
        )
        is_source = isinstance(path, str) and path.endswith(".py")
        if is_source and (name.partition(".")[0] in packages or not is_installed(str(path))):
            paths.append(str(path))
    paths = [path if path.startswith("<") else os.path.abspath(path) for path in paths]
    folders = dict.fromkeys(os.path.dirname(path) for path in paths if not path.startswith("<"))
    nearby = [path for folder in [*folders, os.getcwd()] for path in kernel_files_under(folder)]
    return list(dict.fromkeys(paths + nearby))


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


@functools.cache
def squeezed_file(path: str) -> tuple[str, str]:
    """A file's text as it first was, and the same in the form of keys."""
    text = "".join(linecache.getlines(path))
    return text, REPEATED.sub(r"\1", IGNORED.sub("", text))


@functools.lru_cache(maxsize=4096)
def likeness(one: str, other: str) -> float:
    return 1 if one == other else difflib.SequenceMatcher(None, one, other).ratio()


def amount_found(keys: list[str], literal: Literal, pairs: list[tuple[int, int]]) -> float:
    """How many of the literal's characters are in those lines, or in changed ones beside them."""
    every = pairs + list(changed_lines(keys, literal, pairs))
    return sum(len(literal.keys[b]) * likeness(keys[a], literal.keys[b]) for a, b in every)


def common_lines(keys: list[str], literal: Literal) -> list[tuple[int, int]]:
    """Pairs of indices, into `keys` and the literal's, if enough of the literal is there."""
    present = set(keys)
    if not any(key in present and re.search(r"\w", key) for key in literal.keys):
        return []
    blocks = difflib.SequenceMatcher(None, keys, literal.keys, autojunk=False).get_matching_blocks()
    pairs = [(a + i, b + i) for a, b, size in blocks for i in range(size)]
    size = sum(map(len, literal.keys))
    is_enough = any(re.search(r"\w", keys[a]) for a, _ in pairs) and (
        sum(len(keys[a]) for a, _ in pairs) >= LEAST_SHARE * size
        or amount_found(keys, literal, pairs) >= LEAST_SHARE_WITH_CHANGES * size
    )
    return pairs if is_enough else []


def changed_lines(
    keys: list[str], literal: Literal, pairs: list[tuple[int, int]]
) -> Iterator[tuple[int, int]]:
    """The lines beside the common ones that differ only by what was substituted into them."""
    taken = {b for _, b in pairs}
    for (a, b), (next_a, next_b) in zip(pairs, pairs[1:], strict=False):
        if next_a - a == next_b - b:
            taken.update(range(b, next_b))
            yield from ((a + i, b + i) for i in range(1, next_a - a) if keys[a + i])
    for start_a, start_b in pairs:
        for step in (1, -1):
            a, b = start_a + step, start_b + step
            while 0 <= a < len(keys) and 0 <= b < len(literal.keys) and b not in taken:
                if likeness(keys[a], literal.keys[b]) < LEAST_LIKENESS:
                    break
                taken.add(b)
                yield a, b
                a, b = a + step, b + step


def locate(source: str, library: str) -> dict[int, Place]:
    """The place of each line that was found, by its index. `library`'s files are passed over."""
    whole = literal_of("", 0, source.split("\n"))
    keys = list(whole.keys)
    longest = sorted({key for key in keys if len(key) > 2}, key=len, reverse=True)[:200]
    literals = []
    for path in candidate_files(library):
        text, squeezed = squeezed_file(path)
        if any(key in squeezed for key in longest):
            literals += literals_in(path, text)
    literals = [literal for literal in literals if common_lines(keys, literal)]
    names = KERNEL_NAME.findall(source)
    calls = {(frame.f_code.co_filename, frame.f_lineno) for frame in callers()}

    def merit(literal: Literal) -> tuple[float, int, bool, int]:
        """Among equals, the one beside the kernel's name wins, and then the latest to have run."""
        size = amount_found(keys, literal, common_lines(keys, literal))
        is_named = any(re.search(rf"\b{name}\b", literal.statement) for name in names)
        gaps = [line - literal.numbers[0] for path, line in calls if path == literal.path]
        gap = min((each for each in gaps if each >= 0), default=sys.maxsize)
        return size, -sum(map(len, literal.keys)), is_named, -gap

    places: dict[int, Place] = {}
    chosen = []

    def take(literal: Literal, pairs: list[tuple[int, int]]) -> None:
        for a, b in pairs:
            places.setdefault(whole.numbers[a], (literal.path, literal.numbers[b]))
            keys[a] = ""

    for literal in sorted(literals, key=merit, reverse=True):
        if pairs := common_lines(keys, literal):
            chosen.append((literal, pairs))
            take(literal, pairs)
    for literal, pairs in chosen:
        take(literal, list(changed_lines(keys, literal, pairs)))
    return places


def quoted(path: str) -> str:
    return '"' + re.sub(r'[\\"\n]', lambda found: f"\\{ord(found[0]):03o}", path) + '"'


def with_line_marks(source: str, places: dict[int, Place]) -> str:
    """Lines with no place keep their own, in the copy of the source that NVRTC keeps."""
    if not places:
        return source
    marked: list[str] = []
    expected: Place | None = ("", 1)
    is_in_comment = False
    for index, line in enumerate(source.split("\n")):
        place = places.get(index, ("", len(marked) + 1))
        is_continued = bool(marked) and marked[-1].rstrip().endswith("\\")
        if place != expected and line.strip() and not is_in_comment and not is_continued:
            expected = place if place[0] else ("", len(marked) + 2)
            marked.append(
                f"#line {expected[1]} {quoted(place[0]) if place[0] else '__BASE_FILE__'}"
            )
        marked.append(line)
        expected = expected and (expected[0], expected[1] + 1)
        # A mark in a branch that the preprocessor skips has no effect.
        if re.match(r"\s*#\s*(el|endif)", line):
            expected = None
        code = re.sub(r'"(?:\\.|[^"\\])*"|/\*.*?\*/|//.*', "", "/*" * is_in_comment + line)
        is_in_comment = "/*" in code
    return "\n".join(marked)


def file_name(source: str, is_librarys: bool) -> str:
    """For the kept copy. Steps pass over a folder of this name, as over any installed package."""
    names = KERNEL_NAME.findall(source)
    return (
        ("site-packages/" if is_librarys else "") + (names[0][:80] if names else "module") + ".cu"
    )
