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


ROWS = rows_under("Folder")
NAMED = {(folder.split("/")[0], folder.split("/")[-1]): folder for (folder,), _, _ in ROWS}
MAY_USE = {
    folder: {NAMED[folder.split("/")[0], name] for name in names} for (folder,), _, names in ROWS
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


def sources(*folders):
    files = [file for folder in folders for file in (ROOT / folder).rglob("*")]
    return [file for file in files if file.suffix in (".h", ".cpp")]


def test_every_folder_is_on_the_map():
    tops = ("src", "src/frontends", "runtime")
    paths = [path for top in tops for path in (ROOT / top).iterdir() if path.is_dir()]
    assert {str(path.relative_to(ROOT)) for path in paths} == {*MAY_USE, "src/frontends"}


def test_every_folder_is_a_cmake_target():
    for folder in MAY_USE:
        if folder.startswith("src/"):
            lists = (ROOT / folder / "CMakeLists.txt").read_text()
            assert re.search(rf"sonde_library\({folder.split('/')[-1]}\b", lists), folder


def test_no_folder_uses_a_later_one():
    order = list(MAY_USE)
    for place, folder in enumerate(order):
        assert MAY_USE[folder] <= set(order[:place]), folder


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
    for lists in (ROOT / "src").rglob("CMakeLists.txt"):
        call = re.search(r"sonde_library\((.*?)\)", lists.read_text(), re.S)[1]
        linked = {NAMED["src", name] for name in re.findall(r"\bsonde_(\w+)", call)}
        assert linked <= MAY_USE[folder_of(lists)], lists


def test_only_back_ends_and_gpus_speak_mi():
    mi = re.compile(r'"-(exec|data|break|stack|var|thread|gdb|target)-\w|console_command|MiValue')
    speakers = sources("src/backend", "src/device/gpu", "src/device/cuda", "src/device/rocm")
    speaking = [file for file in sources("src") if mi.search(file.read_text())]
    assert len(speaking) > 10
    # Reading a launch.json written for gdb is no talk with one.
    assert set(speaking) - set(speakers) - set(sources("src/config")) == set()


def test_only_the_architecture_layer_knows_the_processor():
    x86 = re.compile(
        r"\b(r[abcd]x|r[sd]i|r[sbi]p|orig_rax|fs_base|xmm\d*|int3|0xcc|gregs|cpuid)\b"
        r"|x86_64::|EM_X86|CS_ARCH_X86|\basm\("
    )
    # One of gdb's commands is abbreviated like a register.
    texts = {file: file.read_text().replace("reverse-stepi rsi", "") for file in sources("src")}
    knowing = [file for file, text in texts.items() if x86.search(text)]
    assert len(knowing) > 3
    assert set(knowing) - set(sources("src/target/arch", "src/cc")) == set()


def test_run_control_reaches_the_cpu_device_only_as_a_device():
    files = sources("src/control/plans", "src/control/stepping", "src/session")
    files += (ROOT / "src/control").glob("*.*")
    assert [file for file in files if re.search("CpuRuntime|cpu_runtime", file.read_text())] == []


def test_the_paths_on_the_page_exist():
    paths = re.findall(r"`((?:src|runtime|editors|tests|docs)/[^`]*)`", PAGE)
    assert len(paths) > 30
    assert [path for path in paths if not any(ROOT.glob(path))] == []
