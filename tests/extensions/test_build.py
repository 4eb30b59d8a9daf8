"""`sonde build` around a project's own build."""

import os
from pathlib import Path

import pytest
from harness import SONDE, Program
from harness.pythons import installed

SOURCES = {
    "main.c": """
        int twice(int n);
        int main(void) {
          return twice(21) - 42;
        }
    """,
    "twice.c": """
        int twice(int n) {
          int result = 2 * n;  // @twice
          return result;
        }
    """,
}
MAKE = Program(
    {
        **SOURCES,
        "Makefile": "CFLAGS = -O2 -g0 '-ffile-prefix-map=$(CURDIR)=/nowhere'\n"
        "main: main.o twice.o\n\t$(CC) -s -Wl,-O1,--strip-all $^ -o $@\n\tstrip $@\n",
    }
)
CMAKE = Program(
    {
        **SOURCES,
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
        "add_executable(main main.c twice.c)\n",
    }
)
KERNEL = Program(
    {
        "Makefile": "main: main.cu\n\tnvcc -O3 $< -o $@\n",
        "main.cu": """
            __global__ void fill(int *out) {
              out[threadIdx.x] = 1;  // @store
            }
            int main() {
              int *out;
              cudaMalloc(&out, 4 * sizeof(int));
              fill<<<1, 5>>>(out);
            }
        """,
    }
)


class Project:
    def __init__(self, sonde, program, tmp_path):
        self.sonde, self.program = sonde, program
        self.folder = program.copy_to(tmp_path / "my project")
        self.options = {"cwd": self.folder, "env": {"XDG_CACHE_HOME": tmp_path / "cache"}}

    def run(self, *words):
        done = self.sonde.alone(self.program, *words, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def debug(self, *words):
        return self.sonde.batch(self.program, *words, **self.options)

    def has_debug_information(self, name):
        return b".debug_info" in (self.folder / name).read_bytes()


@pytest.fixture
def project(sonde, tmp_path):
    return lambda program: Project(sonde, program, tmp_path)


def test_a_build_that_strips_and_hides_its_sources_can_be_debugged(project):
    made = project(MAKE)
    done = made.run("sonde", "build", "-G", "twice.c", "--", "make")
    assert str(made.folder / "main") in done.stderr and "without `sonde build`" in done.stderr
    assert "kernels" not in done.stderr
    run = made.debug("-b", "@twice", "-x", "next", "-x", "print result", "./main")
    assert run.stops[0]["frames"][0]["file"] == str(made.folder / "twice.c")
    assert (run.values, run.status) == (["42"], 0)
    assert "is newer than" not in str(run.events)
    assert all((made.folder / name).read_text() == text for name, text in MAKE.files.items())


def test_debug_and_normal_builds_share_no_object(project):
    made = project(MAKE)

    def compiled(*words):
        return made.run(*words, "make").stdout.count(" -c ")

    debug = ["sonde", "build", "--"]
    assert (compiled(), made.has_debug_information("main")) == (2, False)
    assert (compiled(*debug), made.has_debug_information("main")) == (2, True)
    assert compiled(*debug) == 0
    (made.folder / "twice.c").touch()
    assert compiled(*debug) == 1
    assert compiled("sonde", "build", "-G", "*.c", "--") == 2
    assert (compiled(), made.has_debug_information("main.o")) == (2, False)
    # One that builds nothing leaves the normal build up to date.
    made.run(*debug, "true")
    assert compiled() == 0


def test_cmake_remembers_the_stand_in_but_builds_normally_without_sonde(project):
    made = project(CMAKE)
    made.run("sonde", "build", "--", "cmake", "-G", "Ninja", "-B", "out")
    made.run("sonde", "build", "--", "cmake", "--build", "out")
    assert made.has_debug_information("out/main")
    assert "no work to do" in made.run("sonde", "build", "--", "cmake", "--build", "out").stdout
    made.run("cmake", "--build", "out")
    assert not made.has_debug_information("out/main")


def test_the_toolkit_is_around_the_nvcc_on_path(project):
    script = 'cd "$(dirname "$(command -v nvcc)")/.." && ls include/cuda.h lib64/libcudart.so'
    done = project(KERNEL).run("sonde", "build", "--device", "cpu", "--", "sh", "-c", script)
    assert done.stdout.split() == ["include/cuda.h", "lib64/libcudart.so"]


USUAL_PLACE = Program(
    {
        "fill.cu": "__global__ void fill(int* out) { *out = 7; }\n"
        "void launch(int* out) { fill<<<1, 1>>>(out); }\n",
        "main.cpp": """
            #include <cuda_runtime.h>
            #include <cstdio>
            void launch(int* out);
            int main() {
              int* out;
              cudaMallocManaged(&out, sizeof *out);
              launch(out);
              cudaDeviceSynchronize();
              std::printf("%d", *out);
            }
        """,
        "Makefile": "CUDA = /usr/local/cuda-11.8/\n"
        "main: main.cpp\n"
        "\t$(CUDA)/bin/nvcc -c fill.cu\n"
        "\ttest -x /opt/cuda/bin/nvcc && /usr/local/cuda/bin/nvcc --version\n"
        "\tg++ -I $(CUDA)include main.cpp fill.o -L$(CUDA)lib64 -lcuda -lcudart -lcufft -o $@\n",
    }
)


def test_a_makefile_may_name_the_toolkit_by_its_usual_place(project):
    made = project(USUAL_PLACE)
    made.run("sonde", "build", "--device", "cpu", "--", "make")
    assert made.run("./main").stdout == "7" and made.has_debug_information("fill.o")
    # Other paths, and builds for other devices, are left alone.
    for device, path in [("cpu", "/opt/cuda-mine/bin/nvcc"), ("none", "/opt/cuda-0/bin/nvcc")]:
        made.run("sonde", "build", "--device", device, "--", "test", "!", "-e", path)


def test_kernels_are_built_for_checking(project):
    made = project(KERNEL)
    done = made.run("sonde", "build", "--device", "cpu", "--", "make")
    assert "not for a GPU" in done.stderr
    run = made.debug("--check", "./main")
    (stop,) = run.stops
    assert (stop["frames"][0]["line"], stop["kernel"]["thread"]) == (2, [4, 0, 0])
    assert run.status == 134


@pytest.mark.parametrize(
    ("options", "by_full_path"), [([], False), ([], True), (["-G", "main.cu"], False)]
)
def test_the_real_nvcc_puts_lines_into_the_gpus_code(project, options, by_full_path):
    made = project(KERNEL)
    nvcc = Path(installed("nvcc", "nvcc"))
    path = [] if by_full_path else ["env", f"PATH={nvcc.parent}:{os.environ['PATH']}"]
    build = ["sh", "-c", f"{nvcc if by_full_path else 'nvcc'} -O3 -c main.cu"]
    made.run(*path, SONDE, "build", "--device", "cuda", *options, "--", *build)
    made.run(installed("cuda-gdb", "cuobjdump"), "-xelf", "all", "main.o")
    (cubin,) = made.folder.glob("*.cubin")
    code = made.run(installed("cuda-gdb", "nvdisasm"), "--print-line-info", cubin).stdout
    assert f'File "{made.folder}/main.cu", line {KERNEL.line("@store")}' in code
    # Only -G describes the kernel's variables.
    assert (b".debug_info" in cubin.read_bytes()) == bool(options)


def test_a_failing_build_shows_its_own_error_and_status(sonde, project):
    made = project(MAKE)
    (made.folder / "twice.c").write_text("int twice(int n) { return m; }\n")
    done = sonde.plain(MAKE, "build", "--", "gcc", "-c", "twice.c", **made.options)
    assert done.returncode == 1 and "twice.c:1" in done.stderr and "sonde:" not in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "no build command"),
        (["--", "no-such-tool"], "no-such-tool"),
        (["--device", "tpu", "--", "make"], "tpu"),
        (["-G", "--", "make"], "-G needs a value"),
        (["--fast", "make"], "--fast"),
    ],
)
def test_a_wrong_call_of_build(sonde, words, cause):
    done = sonde.plain(None, "build", *words)
    assert done.returncode == 2 and cause in done.stderr
