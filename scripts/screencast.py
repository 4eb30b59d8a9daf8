"""Records the README's screencast from a real session on examples/saxpy."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import pexpect

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples/saxpy"
COLUMNS, ROWS = 100, 24
PROMPT = r"\(sonde\)\x1b\[0m "
SECONDS_PER_KEY = 0.05
SECONDS_TO_READ = 1.8


def line_of(file: str, text: str) -> int:
    lines = (EXAMPLE / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


class Cast:
    """The text is the session's own. The pace is made up, so that it can be read."""

    def __init__(self) -> None:
        self.lines = [json.dumps({"version": 2, "width": COLUMNS, "height": ROWS})]
        self.clock = 0.0

    def show(self, text: str, seconds: float) -> None:
        self.lines.append(json.dumps([round(self.clock, 3), "o", text]))
        self.clock += seconds

    def type(self, text: str) -> None:
        for start in range(0, len(text), 2):
            self.show(text[start : start + 2], 2 * SECONDS_PER_KEY)


def record() -> Cast:
    start = f"sonde -b main.py:{line_of('main.py', 'saxpy_ops.saxpy(')} main.py"
    commands = [
        "step",
        f"until {line_of('ops/binding.cpp', '= launch_saxpy(')}",
        "step",
        f"until {line_of('ops/saxpy.cu', '<<<')}",
        "step",
        "next 2",
        "focus block 0 thread 7",
        "print a * x[i] + y[i]",
        "backtrace",
    ]
    cast = Cast()
    cast.type(f"$ {start}\r\n")
    session = pexpect.spawn(start, cwd=str(EXAMPLE), dimensions=(ROWS, COLUMNS), encoding="utf-8")
    for command in [None, *commands]:
        if command:
            cast.type(command)
            session.sendline(command)
            session.expect_exact(command)
        session.expect(PROMPT)
        cast.show(f"{session.before}{session.after}", SECONDS_TO_READ)
    session.sendline("quit")
    session.expect(pexpect.EOF)
    return cast


def main() -> None:
    os.environ.update(PATH=f"{ROOT}/build/bin:/usr/bin:/bin", TERM="xterm", PYTHON="python3")
    for name in ("NO_COLOR", "VIRTUAL_ENV", "CONDA_PREFIX"):
        os.environ.pop(name, None)
    subprocess.run(["./build"], cwd=EXAMPLE, check=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder  # keeps these commands out of the prompt's history
        cast = Path(folder, "session.cast")
        cast.write_text("\n".join(record().lines) + "\n")
        image = ROOT / "docs/images/screencast.svg"
        render = ["termtosvg", "render", str(cast), str(image), "--loop-delay", "6000"]
        subprocess.run([*render, "--template", "gjm8"], check=True)


if __name__ == "__main__":
    main()
