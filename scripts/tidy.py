"""Runs clang-tidy on the given files, as few translation units as they allow.

Nearly all of clang-tidy's time goes into library headers, so the sources that share their compiler
flags are checked together, through one file that includes them all.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PARSE_ONLY = "--checks=-*,misc-unused-alias-decls"
INCLUDED = re.compile(r'^#include "(.+)"$', re.M)
PATH_IN_ERROR = re.compile(r"^(?:In file included from )?(/[^:\n]+):\d+:(?:\d+: error|$)", re.M)


@dataclass
class Batch:
    flags: tuple[str, ...]
    sources: list[Path]

    def size(self) -> int:
        return sum(source.stat().st_size for source in self.sources)


def clang_flags(command: str) -> tuple[str, ...]:
    """What decides the meaning of a source, without the options that only GCC knows."""
    words = iter(shlex.split(command))
    flags = []
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-I", "-D", "-U", "-std=", "-fno-exceptions", "-fno-rtti")):
            flags.append(word)
    return tuple(flags)


def compiled_sources() -> Iterator[tuple[Path, str]]:
    """Each source with its command. CMake's unity files stand for those that they include."""
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        file = Path(entry["file"])
        included = INCLUDED.findall(file.read_text()) if file.parent.name == "Unity" else [file]
        for source in included:
            yield Path(source).resolve(), entry["command"]


def batches_for(wanted: set[Path]) -> list[Batch]:
    """A header is checked through the sources beside it."""
    header_folders = {path.parent for path in wanted if path.suffix == ".h"}
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    seen = set()
    for source, command in compiled_sources():
        chosen = source in wanted or source.parent in header_folders
        if chosen and source.suffix == ".cpp" and source.exists() and source not in seen:
            seen.add(source)
            # These hold several folders, each of which is compiled apart.
            parts = source.relative_to(ROOT).parts
            depth = 3 if parts[:2] in {("runtime", "cpu"), ("src", "frontends")} else 2
            component = Path(*parts[:depth])
            groups[component, clang_flags(command)].append(source)
    return [Batch(flags, sources) for (_, flags), sources in groups.items()]


def tidy(batch: Batch, *options: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"\n' for source in batch.sources)
        unit.flush()
        command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", *options]
        command += [f"--header-filter=^{re.escape(str(ROOT))}/(src|runtime|tests|bench)/"]
        command += [unit.name, "--", "-ferror-limit=0", *batch.flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def clashing(batch: Batch) -> list[Path]:
    """The sources that don't compile after the others, as when two share a private name."""
    if len(batch.sources) == 1:
        return []
    result = tidy(batch, PARSE_ONLY)
    if result.returncode == 0:
        return []
    named = {Path(path) for path in PATH_IN_ERROR.findall(result.stdout)}
    later = batch.sources[1:]
    return [source for source in later if source in named] or later[len(later) // 2 :]


def check(batch: Batch) -> bool:
    apart: list[Path] = []
    result = tidy(batch)
    if "clang-diagnostic-error" in result.stdout:
        while moved := clashing(batch):
            apart += moved
            batch = Batch(batch.flags, [source for source in batch.sources if source not in moved])
        result = tidy(batch) if apart else result
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
    rest_is_clean = not apart or check(Batch(batch.flags, apart))
    return result.returncode == 0 and rest_is_clean


def main() -> int:
    batches = batches_for({Path(name).resolve() for name in sys.argv[1:]})
    batches.sort(key=Batch.size, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, batches))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
