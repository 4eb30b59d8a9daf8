import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from bench import fixtures
from bench.table import HEADER, Unavailable

DOCUMENT = fixtures.ROOT / "docs/performance.md"
TABLE = re.compile(r"(?<=<!-- table -->\n).*?(?=<!-- end of table -->)", re.S)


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


def main() -> int:
    names = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("rows", nargs="*", metavar="ROWS", help=f"only these: {', '.join(names)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each tool (default: 5)")
    parser.add_argument("--write", action="store_true", help="put the table in docs/performance.md")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"there is no {min(unknown)}; choose from {', '.join(names)}")
    if options.repeats < 1 or (options.write and options.rows):
        parser.error("--repeats must be at least 1, and --write needs every row")

    lines = [HEADER]
    complete = True
    print(HEADER, flush=True)
    for name in options.rows or names:
        try:
            for row in importlib.import_module(f"bench.rows.{name}").measure(options.repeats):
                lines.append(row.markdown())
                print(lines[-1], flush=True)
        except Unavailable as reason:
            print(f"{name} was not measured: {reason}", file=sys.stderr)
            complete = False
    if not complete:
        return 1
    lines += ["", conditions(options.repeats)]
    print("\n" + lines[-1])
    if options.write:
        DOCUMENT.write_text(TABLE.sub(lambda _: "\n".join(lines) + "\n", DOCUMENT.read_text()))
    return 0


sys.exit(main())
