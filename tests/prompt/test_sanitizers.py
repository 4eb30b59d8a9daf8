"""Reports of the real sanitizers, from `sonde build --sanitize` to the stop."""

import json
import os
import subprocess
import sys

import pytest
from harness import SONDE, Program, executable, exits, library, stop

FILES = {
    "blocks.c": """
        #include <pthread.h>
        #include <stdlib.h>
        double *make(int n) {
          return malloc(n * sizeof(double));  // @malloc
        }
        void drop(double *block) {
          free(block);  // @free
        }
        void fill(double *block, int n) {
          for (int i = 0; i < n; i++)
            block[i] = i;  // @write
        }
        int add(int a, int b) {
          return a + b;  // @add
        }
        static void *count(void *block) {
          *(volatile double *)block += 1;  // @race
          return 0;
        }
        void race(double *block) {
          pthread_t threads[2];
          for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, count, block);
          for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
        }
    """,
    "main.py": """
        import ctypes, sys

        lib = ctypes.CDLL(sys.argv[2] if sys.argv[2:] else "./libblocks.so")
        lib.make.restype = ctypes.POINTER(ctypes.c_double)
        block = lib.make(8)  # @allocate
        if sys.argv[1] == "overflow":
            lib.fill(block, 9)  # @overflow
        if sys.argv[1] == "late":
            lib.drop(block)  # @release
            lib.fill(block, 1)
        if sys.argv[1] == "undefined":
            lib.add(2**31 - 1, 1)  # @undefined
        if sys.argv[1] == "race":
            lib.race(block)
        if sys.argv[1] == "object":
            text = ctypes.create_string_buffer(64)  # @object
            lib.fill(text, 9)
        print("done")
    """,
}
BLOCKS = Program(FILES)


def built(sonde, tmp_path, kinds, compiler="gcc"):
    """The options that run the program in the folder where it has been built."""
    folder = BLOCKS.copy_to(tmp_path / "project")
    words = f"{compiler} -O0 -shared -fPIC blocks.c -o libblocks.so".split()
    environment = {**os.environ, "XDG_STATE_HOME": str(sonde.scratch / "state")}
    build = [SONDE, "build", "--device", "none", "--sanitize", kinds, "--", *words]
    subprocess.run(build, cwd=folder, env=environment, check=True)
    return {"cwd": folder}


def lines_of(event):
    return [(frame["kind"], frame["line"]) for frame in event["frames"]]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_overflow_stops_on_its_line_and_names_the_blocks_origin(sonde, tmp_path, compiler):
    where = built(sonde, tmp_path, "address", compiler)
    debugger = sonde.batch(
        BLOCKS, "-x", "print i", "-x", "py sys.argv[1] * 2", "main.py", "overflow", **where
    )
    (report,) = debugger.stops
    assert report["reason"] == "runtime-error"
    assert lines_of(report) == [
        ("native", BLOCKS.line("write")),
        ("python", BLOCKS.line("overflow")),
    ]
    text = report["description"]
    assert text.startswith("AddressSanitizer: heap-buffer-overflow: write of size 8")
    assert (
        BLOCKS.expand("allocated in make (" + BLOCKS.expand("@malloc") + "), from @allocate")
        in text
    )
    assert (debugger.values, debugger.status) == (["8", "'overflowoverflow'"], 1)


@pytest.mark.parametrize("python", ["py39", "debian", "py314"], indirect=True)
def test_python_lines_that_allocated_and_freed(sonde, tmp_path, python):
    where = built(sonde, tmp_path, "address")
    text = sonde.batch(BLOCKS, "main.py", "late", **where).stops[0]["description"]
    assert "heap-use-after-free" in text
    assert f"freed in drop ({BLOCKS.expand('@free')}), from {BLOCKS.expand('@release')}" in text
    text = sonde.batch(BLOCKS, "main.py", "object", **where).stops[0]["description"]
    assert BLOCKS.expand("allocated at @object") in text


def test_a_normal_build_turns_the_sanitizer_off_again(sonde, tmp_path):
    where = built(sonde, tmp_path, "address")
    clean = sonde.batch(BLOCKS, "main.py", "nothing", **where)
    assert (clean.status, clean.stdout, clean.stops) == (0, "done\n", [])
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "blocks.c", "-o", "libblocks.so"], check=True, **where
    )
    code = "print('asan' in open('/proc/self/maps').read())"
    assert sonde.batch(BLOCKS, "-c", code, **where).stdout == "False\n"


def test_a_python_child_is_checked_too(sonde, tmp_path):
    code = "import os, sys; os.system(sys.executable + ' main.py overflow')"
    debugger = sonde.batch(BLOCKS, "-c", code, **built(sonde, tmp_path, "address"))
    assert "heap-buffer-overflow" in debugger.stops[0]["description"]


def test_a_library_that_was_sanitized_by_hand_is_checked_after_a_restart(sonde):
    by_hand = Program(
        FILES, library("blocks.c", flags="-g -fsanitize=address", link="-fsanitize=address")
    )
    debugger = sonde.start(by_hand, "-b", "@overflow", "main.py", "overflow").check("@overflow")
    assert any("restart" in each["message"] for each in debugger.named("notice")), debugger
    debugger.check(("restart", "@overflow"), ("continue", stop("@write", reason="runtime-error")))


def test_undefined_behaviour_stops_and_the_program_can_go_on(sonde, tmp_path):
    where = built(sonde, tmp_path, "undefined")
    sonde.start(BLOCKS, "-b", "@undefined", "main.py", "undefined", **where).check(
        stop(reason="breakpoint"),
        (
            "continue",
            stop(
                frames=[{"line": BLOCKS.line("add")}, ...],
                description="2147483647 + 1 cannot be represented",
            ),
        ),
        ("print b", "1"),
        ("continue", exits(0)),
    )


def test_a_race_names_the_other_access(sonde, tmp_path):
    debugger = sonde.batch(BLOCKS, "main.py", "race", **built(sonde, tmp_path, "thread"))
    report = debugger.stops[0]
    assert lines_of(report)[0] == ("native", BLOCKS.line("race"))
    text = report["description"]
    assert text.startswith("ThreadSanitizer: data race")
    assert f"in count ({BLOCKS.expand('@race')})" in text
    assert BLOCKS.expand("from @allocate") in text


def test_a_sanitized_executable_ends_well_under_a_breakpoint(sonde):
    files = {"plain.c": "int main(void) {\n  return 0;  // @end\n}\n"}
    plain = Program(
        files, executable("plain.c", flags="-g -fsanitize=address", link="-fsanitize=address")
    )
    sonde.start(plain, "-b", "@end", "./plain").check("@end", ("continue", exits(0)))


def test_an_editable_package_is_checked_from_any_folder(sonde, tmp_path):
    project = built(sonde, tmp_path, "address")["cwd"]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = tmp_path.glob("env/lib/python*/site-packages")
    words = "--python", tmp_path / "env/bin/python", "-c", "import os; print(os.environ)"
    assert "ASAN_OPTIONS" not in sonde.batch(BLOCKS, *words).stdout
    (packages / "blocks-1.dist-info").mkdir()
    record = {"dir_info": {"editable": True}, "url": project.resolve().as_uri()}
    (packages / "blocks-1.dist-info/direct_url.json").write_text(json.dumps(record))
    assert "ASAN_OPTIONS" in sonde.batch(BLOCKS, *words).stdout


def test_wrong_sanitizers_are_refused():
    for kinds, cause in [("adress", "not a sanitizer"), ("address,thread", "one at a time")]:
        done = subprocess.run(
            [SONDE, "build", "--sanitize", kinds, "--", "true"], capture_output=True, text=True
        )
        assert done.returncode == 2
        assert cause in done.stderr


def test_addresses_repeat_at_a_prompt_and_not_in_a_batch(sonde):
    code = "import ctypes; print(ctypes.cast(ctypes.pythonapi.getpid, ctypes.c_void_p).value)"

    def at_prompt():
        debugger = sonde.start(BLOCKS, "-c", code).check(
            stop(reason="entry"), ("continue", exits(0))
        )
        debugger.finish()
        return debugger.stdout

    assert at_prompt() == at_prompt() == sonde.batch(BLOCKS, "--aslr", "off", "-c", code).stdout
    assert sonde.batch(BLOCKS, "-c", code).stdout != sonde.batch(BLOCKS, "-c", code).stdout
