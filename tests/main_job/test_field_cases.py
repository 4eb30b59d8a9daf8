"""Situations in which other debuggers are known to fail."""

import pytest
from harness import Program, executable, exits, library, ok, stop

CALLBACK_FILES = {
    "main.py": """
        import ctypes

        native = ctypes.CDLL("./libcall.so")
        Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)

        def helper(depth):
            return native.leaf(depth)  # @helper

        def called_back(depth):
            return helper(depth)  # @callback

        def outer():
            result = native.call(Callback(called_back), 4)  # @outer
            return result  # @after

        print(outer())  # @top
    """,
    "call.cpp": """
        extern "C" int leaf(int depth) {
          return depth * 10;  // @leaf
        }

        extern "C" int call(int (*callback)(int), int depth) {
          int result = callback(depth);  // @call
          return result + 2;
        }
    """,
}
CALLBACK = Program(CALLBACK_FILES, library("call.cpp"))
UNDER_PYTEST = Program(
    {
        "pytest.ini": "[pytest]\naddopts = -p no:cacheprovider\n",
        "test_store.py": """
            import ctypes

            def test_store():
                ctypes.CDLL("./libstore.so").store(None)  # @test
        """,
        "store.c": """
            void store(int *where) {
              *where = 1;  // @fault
            }
        """,
    },
    library("store.c"),
)
AWKWARD_FOLDERS = ["dé bug/数据", 'it\'s "quoted"/$HOME; a:b\\c']


@pytest.mark.parametrize("folder", AWKWARD_FOLDERS)
@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_awkward_folders(sonde, folder, locale):
    program = Program(CALLBACK_FILES, library("call.cpp"), folder_name=folder)
    whole = f"{program.path('@leaf')}:{program.line('@leaf')}"
    env = {"LC_ALL": locale}
    sonde.start(program, "-b", "@outer", "-b", whole, program.folder / "main.py", env=env).check(
        "@outer",
        ("step", "@call"),
        ("continue", "@leaf"),
        ("print depth", "4"),
        ("list", {"file": program.path("@leaf")}),
        ("continue", exits(0)),
    )


def test_such_paths_print_as_they_are(sonde):
    program = Program(CALLBACK_FILES, library("call.cpp"), folder_name=AWKWARD_FOLDERS[0])
    script = (
        "import os; os.chdir('dé bug/数据'); import sys; sys.path[0] = os.getcwd(); import main"
    )
    words = ["--batch", "-b", "数据/call.cpp:2", "-x", "bt", "-c", script]
    done = sonde.plain(program, *words, cwd=program.folder.parents[1])
    assert "dé bug/数据/call.cpp:2" in done.stdout and "dé bug/数据/main.py:7" in done.stdout


@pytest.mark.parametrize("stopping", [[], ["-b", "main"]], ids=["unstopped", "stopped"])
def test_awkward_arguments_reach_a_native_program(sonde, stopping):
    source = """
        #include <stdio.h>
        int main(int count, char **words) {
          for (int i = 1; i < count; ++i) printf("<%s>", words[i]);
        }
    """
    words = ['a "b" c', "", "$HOME", "*", "two\nlines"]
    run = sonde.batch(
        Program({"echo.c": source}, executable("echo.c")), *stopping, "./echo", *words
    )
    assert (run.stdout, len(run.stops)) == ("".join(f"<{w}>" for w in words), len(stopping) // 2)


def test_next_over_a_callee_that_calls_back(sonde, python):
    sonde.start(CALLBACK, "-b", "@outer", "main.py").check(
        "@outer", ("next", "python outer @after"), ("print result", "42")
    )


@pytest.mark.parametrize("python", ["debian", "torch"], indirect=True)
def test_a_segfault_under_pytest_stops_once(sonde, python):
    run = sonde.start(UNDER_PYTEST, "-m", "pytest")
    run.check(stop(reason="entry"), ("continue", stop("native store @fault", reason="signal")))
    run.check(("bt", ["@fault", "python test_store @test", ...]), ("continue", exits(139)))
    assert run.finish() == 139
    assert "Fatal Python error: Segmentation fault" in run.stderr


def test_a_python_breakpoint_added_while_stopped_in_cpp(sonde, python):
    sonde.start(CALLBACK, "-b", "@call", "main.py").check(
        "@call",
        ("break @helper", {"event": "breakpoint", "id": 2}),
        ("break @after", ok),
        ("continue", stop("@helper", breakpoints=[2])),
        ("continue", stop("@after", breakpoints=[3])),
    )


def test_python_and_c_call_each_other_twice(sonde, python):
    frames = [
        "native leaf @leaf",
        "python helper @helper",
        "python called_back @callback",
        "native call @call",
        "python outer @outer",
        "python <module> @top",
    ]
    run = sonde.start(CALLBACK, "-b", "@leaf", "main.py").check(frames)
    (everything,) = run.send("bt --all")
    in_python = [frame["function"] for frame in everything["frames"] if frame["kind"] == "python"]
    assert in_python == ["helper", "called_back", "outer", "<module>"]
