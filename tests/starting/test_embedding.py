"""A C++ application that embeds Python."""

from pathlib import Path

import pytest
from harness import Program, command, executable, exits, ok
from harness.pythons import python_path

JOB = """
    def run(round):
        result = round * 2  # @job
        return result
"""
SCRIPT = "\"import sys; sys.path += ['.']; import job; job.run(\" + std::to_string(round) + ')'"

OPENING = Program(
    {
        "host.cpp": """
            #include <dlfcn.h>

            #include <string>

            int main(int count, char** libraries) {
              void* python = nullptr;  // @start
              for (int i = 1; i < count; ++i) python = dlopen(libraries[i], RTLD_NOW);
              for (int round = 1; round <= 2; ++round) {
                const std::string script = SCRIPT;
                ((void (*)())dlsym(python, "Py_Initialize"))();
                auto run = (int (*)(const char*))dlsym(python, "PyRun_SimpleString");
                if (run(script.c_str()) != 0) return 1;  // @run
                ((void (*)())dlsym(python, "Py_Finalize"))();
              }
            }
        """.replace("SCRIPT", SCRIPT),
        "job.py": JOB,
    },
    executable("host.cpp"),
)

LINKED = Program(
    {
        "host.cpp": """
            #include <Python.h>

            #include <string>

            int main() {
              for (int round = 1; round <= 2; ++round) {
                const std::string script = SCRIPT;
                Py_Initialize();
                if (PyRun_SimpleString(script.c_str()) != 0) return 1;  // @run
                Py_INCREF(Py_None);  // which gives the host a copy of None
                Py_Finalize();
              }
            }
        """.replace("SCRIPT", SCRIPT),
        "job.py": JOB,
    },
    command("sh", "-c", "g++ -g host.cpp -o host $(pkg-config --cflags --libs python3-embed)"),
)


def libpython(name):
    return max(Path(python_path(name)).parents[1].glob("lib/libpython*.so.1.0"))


def check_both_rounds(run):
    run.check(
        "@job",
        ("bt", ["python run @job", "python <module>", "native main @run"]),
        ("print round + 10", "11"),
        ("continue", "@job"),
        ("print round + 10", "12"),
        ("continue", exits(0)),
    )


def test_linked(sonde):
    check_both_rounds(sonde.start(LINKED, "-b", "@job", "./host"))


def test_a_step_from_the_host_enters_python(sonde):
    sonde.start(LINKED, "-b", "@run", "./host").check("@run", ("step", "python <module>"))


@pytest.mark.parametrize("name", ["py27", "py39", "py312", "py314"])
def test_opened_late(sonde, name):
    home = {"PYTHONHOME": libpython(name).parents[1]}
    run = sonde.start(OPENING, "-b", "@start", "./host", libpython(name), env=home)
    run.check("@start", ("break @job", ok)).type("continue\n")
    check_both_rounds(run)


def test_a_copy_that_never_starts_is_passed_over(sonde):
    libraries = [libpython("py310"), libpython("py312")]
    home = {"PYTHONHOME": libraries[1].parents[1]}
    check_both_rounds(sonde.start(OPENING, "-b", "@job", "./host", *libraries, env=home))
