"""The agent depends on nothing that the program can patch, and doesn't grow with its code."""

import subprocess

import pytest
from harness import Program, exits
from troubled import subcommand

MOCKED = Program(
    {
        "main.py": """
            import sys

            def target(x):
                return [x, 2]  # @target

            names = "repr eval compile open len getattr hasattr vars sorted next ord zip".split()
            say, wait = sys.stdout.write, sys.stdin.readline
            calls = []
            def spy(name, original):
                def called(*arguments, **options):
                    calls.append(name)
                    raise RuntimeError(name)
                return called
            builtins = vars(sys.modules["builtins"])
            originals = {name: builtins[name] for name in names}
            builtins.update({name: spy(name, each) for name, each in originals.items()})
            if sys.argv[1:]:
                say("ready\\n"), sys.stdout.flush(), wait()
            target(1)
            builtins.update(originals)
            print(calls)
        """
    }
)
GENERATES = Program(
    {
        "main.py": """
            import sys
            def never():
                return 1  # @never
            def megabytes():
                return int(open("/proc/self/statm").read().split()[1]) * 4 / 1024
            def generate(numbers):
                for i in numbers:
                    eval(compile(f"1 + {i}", sys.argv[1] % i, "eval"))
            generate(range(10_000))
            before = megabytes()
            generate(range(10_000, 50_000))
            print(megabytes() - before)
            never()
        """
    }
)
BOTH_MECHANISMS = pytest.mark.parametrize("python", ["debian", "py314"], indirect=True)


@pytest.mark.parametrize("python", ["py38", "debian", "py314"], indirect=True)
def test_patched_builtins_are_never_called(sonde, python):
    run = sonde.start(MOCKED, "-b", "@target if x == 1", "main.py")
    run.check("@target", ("print x + 1", "2"), ("continue", exits(0)))
    assert run.stdout == "[]\n"


@BOTH_MECHANISMS
def test_builtins_that_were_patched_before_an_attach(sonde, python):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with sonde.spawn(MOCKED, python, "main.py", "wait", **pipes) as program:
        assert program.stdout.readline() == "ready\n"
        run = subcommand(sonde, "attach", program.pid)
        run.send(MOCKED.expand("break @target if x == 1"))
        program.stdin.close()
        run.send("continue")
        assert run.value("x + 1") == "2"
        run.finish()
        assert program.stdout.read() == "[]\n"


@BOTH_MECHANISMS
@pytest.mark.parametrize("name", ["<generated %d>", "generated_%d.py"])
def test_memory_does_not_grow_with_the_code_compiled(sonde, python, name):
    run = sonde.batch(GENERATES, "-b", "@never", "main.py", name)
    assert len(run.stops) == 1 and float(run.stdout) < 3
