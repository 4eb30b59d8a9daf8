import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

from bench import fixtures
from bench.table import HEADER, Unavailable

DOCUMENT = fixtures.ROOT / "docs/performance.md"


def first_line(*command: str) -> str:
    return subprocess.check_output(command, text=True).splitlines()[0]


def conditions(repeats: int) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    debugpy = "import debugpy; print(debugpy.__version__)"
    return (
        f"Medians of {repeats} runs on {len(os.sched_getaffinity(0))} cores of "
        f"{processor[1] if processor else platform.machine()}, "
        f"with debugpy {first_line(fixtures.python('3.12'), '-c', debugpy)} "
        f"and gdb {first_line('gdb', '--version').split()[-1]}."
    )


def write(name: str, text: str) -> None:
    """Replaces what stands between the page's two comments for that name."""
    place = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.S)
    page, found = place.subn(lambda _: text + "\n", DOCUMENT.read_text(), count=1)
    if not found:
        raise Unavailable(f"{DOCUMENT.name} has no '<!-- {name} -->' and '<!-- end -->'")
    DOCUMENT.write_text(page)


def main() -> int:
    names = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("rows", nargs="*", metavar="ROWS", help=f"only these: {', '.join(names)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each tool (default: 5)")
    parser.add_argument("--write", action="store_true", help="also put them in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"there is no {min(unknown)}; choose from {', '.join(names)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    complete = True
    print(HEADER, flush=True)
    for name in options.rows or names:
        lines, started = [HEADER], time.perf_counter()
        try:
            for row in importlib.import_module(f"bench.rows.{name}").measure(options.repeats):
                lines.append(row.markdown())
                print(lines[-1], flush=True)
            if options.write:
                write(name, "\n".join(lines))
        except Unavailable as reason:
            print(f"{name} was not measured: {reason}", file=sys.stderr)
            complete = False
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    print("\n" + conditions(options.repeats))
    if options.write:
        write("conditions", conditions(options.repeats))
    return 0 if complete else 1


sys.exit(main())
