"""A core that Sonde has saved shows what the live stop showed, also after an upgrade."""

import shutil

import pytest
from harness import SONDE, Program, error, library, ok
from troubled import subcommand

FAILING = Program(
    {
        "main.py": """
            import ctypes, sys

            def look_up(name):
                return {}[name]

            def run(how):
                mine = [1, 2]
                if how == "raise":
                    try:
                        look_up("key")
                    except KeyError as error:
                        raise ValueError("too large") from error
                ctypes.CDLL("./libkernels.so").launch(how == "assert")

            run(sys.argv[1])
        """,
        "kernels.cu": """
            #include <cassert>
            struct Pair { int whole; float part; };
            thread_local int launches = 4;
            static thread_local int step = 5;

            __global__ void fill(int* out) {
              __shared__ int tile[8];
              const int i = threadIdx.x;
              const Pair pair{i, 2.5f};
              tile[i] = i * 10;  // @fill
              __syncthreads();
              assert(i != 5);
              out[i] = tile[7 - i] + pair.whole;
            }

            extern "C" void launch(int asserts) {
              int* out = nullptr;
              launches += step;
              if (asserts) cudaMalloc(&out, 64);
              fill<<<1, 8>>>(out);
              cudaDeviceSynchronize();
            }
        """,
    },
    library("kernels.cu"),
)

IN_KERNEL = [
    "locals",
    "focus thread 7",
    "p threadIdx.x * 100 + tile[i]",
    "p pair",
    "p blockDim",
    "up",
    "locals",
]
LOOKS = {
    "raise": ["locals", "p mine[1]", "exceptions", "exceptions 1", "locals"],
    "assert": [*IN_KERNEL, "p launches + step"],
    "null": [*IN_KERNEL, "up", "p mine"],
}


@pytest.mark.parametrize("how", LOOKS)
def test_the_core_and_the_live_stop_agree(sonde, tmp_path, how):
    for folder in ("bin", "lib"):
        shutil.copytree(SONDE.parents[1] / folder, tmp_path / folder, symlinks=True)
    installed, core = tmp_path / "bin/sonde", tmp_path / "core"
    looks = [word for look in LOOKS[how] for word in ("-x", look)]
    env = {"LD_LIBRARY_PATH": tmp_path / "lib/sonde"}
    words = ["--batch", "--save-core", core, *looks, "main.py", how]
    live = sonde.alone(FAILING, installed, *words, env=env).stdout.splitlines()
    assert not [line for line in live if line.startswith("error")], live
    assert any(line.endswith(("[1] = 2", "tile[i] = 770")) for line in live), live
    expected = [line for line in live[:-1] if not line.startswith("Saved a core")]

    def opened():
        done = sonde.alone(FAILING, installed, "core", "--batch", *looks, core)
        return (done.stdout + done.stderr).splitlines()

    # A relative name of a Python file is looked for beside the core.
    shutil.copy(FAILING.folder / "main.py", tmp_path)
    assert opened() == expected
    for name in ("libsonde-agent.so", "libsonde_cpu.so"):
        shutil.copy(FAILING.folder / "libkernels.so", tmp_path / "lib/sonde" / name)
    assert opened() == expected


def test_a_core_saved_at_a_kernels_breakpoint(sonde, tmp_path):
    sonde.start(FAILING, "-b", "@fill if i == 2", "main.py", "assert").check(
        "@fill", (f"gcore {tmp_path}/core", ok)
    )
    subcommand(sonde, "core", str(tmp_path / "core"), program=FAILING).check(
        "@fill",
        ("print i * 100 + threadIdx.x * 10 + blockDim.x + blockIdx.x", "228"),
        ("up", ok),
        ("print blockIdx", error("thread-local")),
        ("print launches", "9"),
    )
