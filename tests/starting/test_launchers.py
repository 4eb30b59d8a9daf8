"""The tools through which people start their programs, each one the real thing."""

import re

import pytest
from harness import Program, command, exits, library, stop
from harness.pythons import installed

APP = Program(
    {
        "app/__main__.py": """
            import work

            work.main()  # @entry
        """,
        "app/work.py": """
            def main():
                answer = 42
                print(answer)  # @work
        """,
        "wrapper.sh": """
            #!/bin/sh
            cd app && python3 -c 'import work; work.main()'
            exit 7
        """,
        "console-script": """
            #!/usr/bin/env python3
            import sys
            sys.path.insert(0, "app")
            from work import main
            sys.exit(main())
        """,
    },
    command("/usr/bin/python3", "-m", "zipapp", "app", "-o", "app.pyz"),
)
IN_WORK = {"event": "stop", "frames": [{"function": "main", "line": 3}, ...]}


def stops_in_work(run, status=0):
    run.check(IN_WORK, ("print answer + 1", "43"), ("continue", exits(status)))


def test_a_console_script(sonde):
    stops_in_work(sonde.start(APP, "-b", "work.py:3", "./console-script"))


def test_a_shell_wrapper(sonde):
    stops_in_work(sonde.start(APP, "-b", "work.py:3", "./wrapper.sh"), status=7)


@pytest.mark.slow
def test_conda_run(sonde):
    prefix = installed("py312", "python").removesuffix("/bin/python")
    words = [installed("conda", "conda"), "run", "--prefix", prefix, "python", "app"]
    stops_in_work(sonde.start(APP, "-b", "app/work.py:3", *words))


def test_a_zipapp(sonde):
    stops_in_work(sonde.start(APP, "-b", "work.py:3", "python3", "app.pyz"))


def test_a_command_line(sonde):
    def at(line):
        return {"event": "stop", "frames": [{"file": "<string>", "line": line}]}

    sonde.start(APP, "python3", "-c", "a = 1\nb = a").check(at(1), ("next", at(2)), ("p a", "1"))


def test_a_script_on_standard_input(sonde):
    script = "import sys; sys.path.insert(0, 'app')\nimport work\nwork.main()\n"
    run = sonde.batch(APP, "-b", "@work", "python3", "-", commands=["p answer"], stdin=script)
    assert (run.values, run.stdout, run.status) == (["42"], "42\n", 0)
    assert [frame["file"] for frame in run.stops[0]["frames"]][1:] == ["<stdin>"]


TESTED = Program(
    {
        "subject.py": """
            def sign(number):
                if number < 0:
                    return -1
                return 1  # @subject
        """,
        "test_subject.py": """
            from subject import sign


            def test_sign():
                print("captured")
                assert sign(3) == 1  # @test


            def test_asks():
                breakpoint()  # @breakpoint
                import pdb

                pdb.set_trace()  # @pdb
        """,
    }
)
PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", "/dev/null", "test_subject.py"]


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_pytest_with_coverage(sonde, python, tmp_path):
    words = [*PYTEST, "-k", "test_sign", "--cov=subject", "--cov-report=term-missing"]
    data = {"COVERAGE_FILE": tmp_path / "coverage"}
    run = sonde.start(TESTED, "-b", "@subject", *words, env=data).check(
        "@subject",
        ("bt", ["sign @subject", "test_sign @test", ...]),
        ("print number + 1", "4"),
        ("finish", stop("@test", returned="1")),
        ("continue", exits(0)),
    )
    run.finish()
    alone = sonde.alone(TESTED, python, *words, env=data).stdout
    report = re.search(r"^subject\.py .*75% +3$", alone, re.M)
    assert report[0] in run.stdout and "captured" not in run.stdout


def test_requests_to_stop_under_pytest(sonde):
    sonde.start(TESTED, "-b", "@test", *PYTEST).check(
        "@test", ("continue", "@breakpoint"), ("continue", "@pdb"), ("continue", exits(0))
    )


ASKING = Program(
    {
        "main.py": """
            import importlib
            import sys

            number = 1
            breakpoint()  # @breakpoint
            importlib.import_module(sys.argv[1]).set_trace()  # @set_trace
            print("done")
        """
    }
)


@pytest.mark.parametrize(
    ("python", "module"),
    [("py38", "pdb"), ("debian", "pdb"), ("py315", "pdb"), ("tools", "ipdb")],
    indirect=["python"],
)
def test_requests_to_stop_with_no_terminal(sonde, python, module, tmp_path):
    commands = ["print number", "continue", "print number + 1"]
    run = sonde.batch(ASKING, "main.py", module, commands=commands, env={"IPYTHONDIR": tmp_path})
    assert [(s["reason"], s["frames"][0]["line"]) for s in run.stops] == [
        ("breakpoint", ASKING.line("@breakpoint")),
        ("breakpoint", ASKING.line("@set_trace")),
    ]
    assert (run.values, run.status) == (["1", "2"], 0) and "done" in run.stdout


def test_pythonbreakpoint_still_decides(sonde):
    run = sonde.batch(ASKING, "main.py", "pdb", env={"PYTHONBREAKPOINT": "0"})
    assert [s["frames"][0]["line"] for s in run.stops] == [ASKING.line("@set_trace")]


BUNDLED = Program(
    {
        "main.py": """
            import ctypes
            import os


            def main():
                library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libadd.so"))
                library.add(1, 2)  # @call


            main()
        """,
        "add.c": """
            int add(int a, int b) {
              return a + b;  // @add
            }
        """,
        "Makefile": """
            BUNDLE = PYINSTALLER_CONFIG_DIR=cache $(PYTHON) -m PyInstaller --add-binary libadd.so:.
            dist/onefile:
            \t$(BUNDLE) --onedir --name onedir main.py
            \t$(BUNDLE) --onefile --name onefile main.py
        """,
    },
    library("add.c"),
    command("make"),
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["tools"], indirect=True)
@pytest.mark.parametrize("bundle", ["dist/onefile", "dist/onedir/onedir"])
def test_a_pyinstaller_bundle(sonde, python, bundle):
    sonde.start(BUNDLED, "-b", "@call", bundle).check(
        "@call",
        ("step", "@add"),
        ("bt", ["native add @add", "python main @call", "python <module>", ...]),
        ("continue", exits(0)),
    )
