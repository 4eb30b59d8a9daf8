"""The programs in programs/, each built in the ways that the tests need."""

from pathlib import Path

from harness import Program, executable

FOLDER = Path(__file__).parent / "programs"
CHECKING = {"SONDE_CPU_CHECK": "1"}


def sources(*names):
    return {name: (FOLDER / name).read_text() for name in (*names, "expect.h")}


def built(name, flags, link=""):
    """An executable named `name`, from NAME.cu."""
    return Program(sources(f"{name}.cu"), executable(f"{name}.cu", flags=flags, link=link))


BUGS = built("bugs", "-g")
