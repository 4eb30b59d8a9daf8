"""The source keeps to the map in docs/architecture.md."""

import re
from fnmatch import fnmatch
from graphlib import TopologicalSorter

from harness import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
INCLUDE_ROOTS = [ROOT / "src", ROOT, ROOT / "runtime/cpu", ROOT / "runtime/cpu/include"]


def rows_under(first_heading):
    """The cells of a table, each as the list of what it has in backticks."""
    table = PAGE.split(f"\n| {first_heading} |")[1].split("\n\n")[0]
    return [
        [re.findall(r"`([^`]+)`", cell) for cell in line.split("|")[1:-1]]
        for line in table.splitlines()[2:]
    ]


def folder_of(path):
    parts = path.relative_to(ROOT).parts
    return "/".join(parts[: 3 if parts[1] == "frontends" else 2])


MAY_USE = {
    folder: {f"{folder.split('/')[0]}/{name}" for name in names}
    for (folder,), _, names in rows_under("Folder")
}
SHARED = [(headers, users) for headers, _, users in rows_under("Shared header")]


def crossings():
    """Each file that includes a header of another folder, with that header."""
    for file in [*(ROOT / "src").rglob("*"), *(ROOT / "runtime").rglob("*")]:
        if file.suffix not in (".h", ".cpp", ".S"):
            continue
        for name in re.findall(r'^#\s*include "(.+)"', file.read_text(), re.M):
            found = [root / name for root in [file.parent, *INCLUDE_ROOTS]]
            header = next((each.resolve() for each in found if each.exists()), None)
            if header and folder_of(header) != folder_of(file):
                yield file, header


def is_allowed(file, header):
    return folder_of(header) in MAY_USE[folder_of(file)] or any(
        folder_of(file) in users and fnmatch(header, str(ROOT / pattern))
        for headers, users in SHARED
        for pattern in headers
    )


def test_every_folder_is_on_the_map():
    folders = {folder_of(path) for top in ("src", "runtime") for path in (ROOT / top).glob("*/")}
    assert folders == set(MAY_USE)
    parts = {f"{path.name}/" for path in (ROOT / "src/session").iterdir() if path.is_dir()}
    assert parts == {name for names, _ in rows_under("In `src/session`") for name in names}


def test_the_map_has_no_cycle():
    graph = {folder: set(used) for folder, used in MAY_USE.items()}
    for headers, users in SHARED:
        for user in users:
            graph[user] |= {folder_of(ROOT / header) for header in headers}
    assert set(TopologicalSorter(graph).static_order()) == set(MAY_USE)


def test_includes_follow_the_map():
    found = list(crossings())
    assert len(found) > 100
    assert [
        f"{file} includes {header}" for file, header in found if not is_allowed(file, header)
    ] == []


def test_links_follow_the_map():
    for lists in (ROOT / "src").glob("*/CMakeLists.txt"):
        call = re.search(r"sonde_library\((.*?)\)", lists.read_text(), re.S)[1]
        linked = {f"src/{name}" for name in re.findall(r"\bsonde_(\w+)", call)}
        assert linked <= MAY_USE[folder_of(lists)], lists


def test_the_paths_on_the_page_exist():
    paths = re.findall(r"`((?:src|runtime|editors|tests|docs)/[^`]*)`", PAGE)
    assert len(paths) > 30
    assert [path for path in paths if not any(ROOT.glob(path))] == []
