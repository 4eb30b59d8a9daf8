"""Large headers are compiled once, and what is built from them is as before."""

import pytest
from harness import SONDE, Program

# Long names make it as large as the cache wants, at little cost to the compiler.
LARGE = "#pragma once\n#include <string>\n" + "".join(
    f"extern int name{number}{'_' * 1000};\n" for number in range(6500)
)
KERNEL = """
    #include "large.h"
    #include "small.h"
    __global__ void fill(int* out) {
      *out = twice(FACTOR) + %d;
    }
    int main() {
      int* out;
      cudaMallocManaged(&out, sizeof *out);
      fill<<<1, 1>>>(out);
      cudaDeviceSynchronize();
      printf("%%s\\n", std::to_string(*out).c_str());
    }
"""
EMPTY = Program({"empty.txt": ""})


@pytest.fixture
def project(sonde, tmp_path):
    def run(*words):
        env = {"XDG_CACHE_HOME": tmp_path / "cache"}
        done = sonde.alone(EMPTY, *words, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "small.h").write_text("#define FACTOR 10\n")
    return run


def entries(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("cache/**/*.gch")}


def test_kernels_share_an_entry_until_the_header_changes(sonde, project, tmp_path):
    def built(name, factor, term):
        twice = f"__device__ inline int twice(int n) {{\n  return {factor} * n;\n}}\n"
        if not (tmp_path / "large.h").exists() or factor != 2:
            (tmp_path / "large.h").write_text(LARGE + twice)
        (tmp_path / f"{name}.cu").write_text("\n" * term + KERNEL.lstrip("\n") % term)
        project(SONDE, "cc", "-g", "-G", f"{name}.cu", "-o", name)
        return project(f"./{name}")

    assert built("one", 2, 1) == "21\n"
    first = entries(tmp_path)
    (tmp_path / "small.h").write_text("#define FACTOR 20\nextern int more;\n")
    assert built("two", 2, 2) == "42\n"
    assert len(first) == 1
    assert entries(tmp_path) == first

    run = sonde.start(EMPTY, "-b", "two.cu:6", "./two", cwd=tmp_path)
    run.check(
        f"device fill {tmp_path}/two.cu:6",
        ("step", f"twice {tmp_path}/large.h:6504"),
        ("print n", "20"),
    )

    assert built("two", 3, 2) == "62\n"
    assert len(entries(tmp_path)) == 2


def test_a_host_file_keeps_its_dependencies_and_its_errors_lines(sonde, project, tmp_path):
    (tmp_path / "large.h").write_text(LARGE)
    source = '#include "large.h"\n#include "small.h"\nint main() { return FACTOR - TEN; }\n'
    (tmp_path / "a.cpp").write_text(source)
    compiler = [
        SONDE,
        "cc",
        "--host",
        "c++",
        "-MMD",
        "-MF",
        "a.d",
        "-g",
        "-c",
        "a.cpp",
        "-o",
        "a.o",
    ]
    project(*compiler, "-DTEN=10")
    project(SONDE, "cc", "--host", "c++", "a.o", "-o", "a")
    project("./a")
    assert (tmp_path / "a.d").read_text().split() == ["a.o:", "a.cpp", "large.h", "small.h"]
    assert len(entries(tmp_path)) == 1
    failed = sonde.alone(EMPTY, *compiler, cwd=tmp_path, env={"XDG_CACHE_HOME": tmp_path / "cache"})
    assert failed.returncode == 1
    assert "a.cpp:3:" in failed.stderr
