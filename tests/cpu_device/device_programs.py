"""The programs in programs/, each built in the ways that the tests need."""

import subprocess
from pathlib import Path

from harness import Program, executable
from harness.pythons import installed

FOLDER = Path(__file__).parent / "programs"
CHECKING = {"SONDE_CPU_CHECK": "1"}


def sources(*names):
    return {name: (FOLDER / name).read_text() for name in (*names, "expect.h")}


def nvcc(source, output, *flags):
    """Has the real nvcc say whether a program is CUDA."""
    words = [installed("nvcc", "nvcc"), "-arch=sm_89", "-w", "-cubin", *flags, source, "-o", output]
    return subprocess.run(words, capture_output=True, text=True)


def built(name, flags, link=""):
    """An executable named `name`, from NAME.cu."""
    return Program(sources(f"{name}.cu"), executable(f"{name}.cu", flags=flags, link=link))


BUGS = built("bugs", "-g")
RACES = built("races", "-g")
HAZARDS = built("hazards", "-g")
