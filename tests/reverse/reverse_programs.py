from pathlib import Path

from harness import Program, executable

KERNELS = Program(
    {"kernels.cu": (Path(__file__).parent / "programs" / "kernels.cu").read_text()},
    executable("kernels.cu"),
)


def start(sonde, kernel, *options):
    return sonde.start(KERNELS, *options, "./kernels", kernel)
