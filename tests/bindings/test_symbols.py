"""Debug information and sources are found wherever a build has left them."""

import os
import shutil
import subprocess

import pytest
from harness import Program, command, exits, library, stop

FILES = {
    "main.py": """
        import ctypes

        add = ctypes.CDLL("./libadd.so").add
        add(1, 2)  # @call
        add(3, 4)  # @again
        add(5, 6)  # @last
    """,
    "src/add.c": """
        int add(int a, int b) {
          int sum = a + b;  // @sum
          return sum;
        }
    """,
}
COMPILE = "gcc -g -shared -fPIC src/add.c -o libadd.so"
SPLIT = "objcopy --only-keep-debug libadd.so add.debug && strip libadd.so"
LINK = "objcopy --add-gnu-debuglink=add.debug libadd.so"
READ_ID = "id=$(readelf -n libadd.so | sed -n 's/.*Build ID: //p')"


def built(*steps):
    return Program(FILES, command("bash", "-c", " && ".join(steps)))


PLACES = {
    "debug link": built(COMPILE, SPLIT, LINK, "mkdir -p .debug", "mv add.debug .debug"),
    "debug link, no build id": built(COMPILE + " -Wl,--build-id=none", SPLIT, LINK),
    "build id": built(
        COMPILE, SPLIT, READ_ID, "install -D add.debug debug/.build-id/${id:0:2}/${id:2}.debug"
    ),
    "split DWARF": built(
        "gcc -g -gsplit-dwarf -fPIC -c src/add.c", "gcc -shared add.o -o libadd.so"
    ),
    "compressed": built(COMPILE + " -gz"),
    "built by pip": built(
        "copy=$(mktemp -d -t pip-req-build-XXXX)",
        "cp -r src $copy",
        f"(cd $copy && {COMPILE})",
        "cp $copy/libadd.so .",
        "rm -r $copy",
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_lines_steps_and_values(sonde, place):
    sonde.start(PLACES[place], "-b", "@call", "main.py").check(
        "@call",
        ("step", "native add @sum"),
        ("print b", "2"),
        ("break @sum if a == 5", {"event": "breakpoint"}),
        ("continue", "@sum"),
        ("print b", "6"),
    )


def test_a_debug_file_of_another_build_is_not_used(sonde):
    program = built(COMPILE, SPLIT, LINK, "gcc -g -O2 -shared -fPIC src/add.c -o add.debug")
    run = sonde.batch(program, "-b", "add", "main.py")
    assert run.stops[0]["frames"][0]["line"] == 0


def test_debuginfod(sonde, tmp_path):
    program = built(COMPILE, SPLIT, READ_ID, "install -D add.debug server/buildid/$id/debuginfo")
    server = {
        "DEBUGINFOD_URLS": f"file://{program.folder}/server",
        "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
    }
    sonde.start(program, "-b", "add", "main.py", env=server).check("add @sum", ("print b", "2"))
    sonde.start(program, "-b", "@sum", "main.py", env=server).check("@sum")


def notices(run):
    return [notice["message"] for notice in run.named("notice")]


def test_a_source_newer_than_its_library_is_reported_once(sonde, tmp_path):
    program = Program(FILES)
    folder = program.copy_to(tmp_path / "copy")
    subprocess.run(COMPILE.split(), cwd=folder, check=True)
    words = [program, "-b", "@sum", "main.py"]
    assert notices(sonde.batch(*words, cwd=folder)) == []
    os.utime(folder / "libadd.so", (0, 10**9))
    (notice,) = notices(sonde.batch(*words, commands=["next", "continue"], cwd=folder))
    assert "add.c is newer than" in notice and "libadd.so" in notice


def test_a_step_over_code_with_no_debug_information_says_so_once(sonde):
    run = sonde.start(Program(FILES, library("src/add.c", flags="")), "-b", "@call", "main.py")
    run.check("@call", ("step", "@again"), ("step", "@last"), ("continue", exits(0)))
    (notice,) = notices(run)
    assert "libadd.so" in notice and "-g" in notice


def test_two_copies_of_one_runtime_are_pointed_out(sonde, tmp_path):
    program = Program(
        {
            "main.py": """
                import ctypes
                import sys

                ctypes.CDLL("libgomp.so.1")
                ctypes.CDLL(sys.argv[1])
                done = True  # @done
            """
        }
    )
    vendored = shutil.copy(
        "/usr/lib/x86_64-linux-gnu/libgomp.so.1", tmp_path / "libgomp-a34b3233.so.1"
    )
    run = sonde.start(program, "-b", "@done", "main.py", vendored).check(stop("@done"))
    run.send("libraries")
    (notice,) = notices(run)
    assert str(vendored) in notice and "/x86_64-linux-gnu/libgomp.so" in notice
