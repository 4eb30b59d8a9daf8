"""Options of the interpreter, subinterpreters, and the tools that share one with Sonde."""

import pytest
from harness import Program, executable, exits, ok
from harness.pythons import pythons_since

SIMPLE = Program(
    {
        "main.py": """
            def work(count):
                total = 0
                for index in range(count):
                    total += index
                    if index == count - 1:
                        total += 1  # @last
                return total  # @return


            for _ in range(3):
                work(50000)  # @call
        """
    }
)


def check_simple(run):
    run.check(
        "@last",
        ("bt", ["work @last", "<module> @call"]),
        ("next", "main.py:3"),
        ("continue", "@last"),
        ("print index", "49999"),
        ("delete 1", ok),
        ("continue", exits(0)),
    )


@pytest.mark.parametrize("python", ["py27", "py39", "py315"], indirect=True)
def test_isolated_and_optimised(sonde, python):
    isolated = "-E" if "py27" in python else "-I"
    check_simple(sonde.start(SIMPLE, "-b", "@last", python, isolated, "-S", "-OO", "main.py"))


@pytest.mark.parametrize("python", ["py314", "py315"], indirect=True)
def test_the_jit(sonde, python):
    run = sonde.start(SIMPLE, "-b", "@last", "main.py", env={"PYTHON_JIT": "1"})
    run.check(("py __import__('sys')._jit.is_enabled()", "True"), ("continue", "@last"))


SUBINTERPRETER = Program(
    {
        "main.py": """
            import _testcapi

            code = "import sys; sys.path.insert(0, '.'); import inner; inner.work(4)"
            try:
                from concurrent import interpreters  # with a GIL of its own

                run = interpreters.create().exec
            except ImportError:
                run = _testcapi.run_in_subinterp
            run(code)  # @run
            done = True  # @after
        """,
        "inner.py": """
            def work(number):
                doubled = 2 * number  # @inner
                return doubled  # @inner_next
        """,
    }
)


@pytest.mark.parametrize("python", ["debian", "py314"], indirect=True)
def test_a_subinterpreter(sonde, python):
    sonde.start(SUBINTERPRETER, "-b", "@inner", "main.py").check(
        "@inner",
        ("bt", ["work @inner", ..., "<module> @run"]),
        ("next", "@inner_next"),
        ("print doubled + 1", "9"),
        ("break @after", ok),
        ("continue", "@after"),
        ("continue", exits(0)),
    )


GREENLETS = Program(
    {
        "main.py": """
            from greenlet import greenlet


            def helper():
                first.switch()


            def ping():
                second.switch()  # @switch
                return 1  # @back


            def pong():
                name = "pong"
                helper()  # @pong


            first, second = greenlet(ping), greenlet(pong)
            first.switch()
        """
    }
)


@pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)
def test_greenlets(sonde, python):
    sonde.start(GREENLETS, "-b", "@pong", "-b", "@back", "main.py").check(
        "@pong", ("bt", ["pong @pong"]), ("continue", "@back"), ("bt", ["ping @back"])
    )
    sonde.start(GREENLETS, "-b", "@switch", "main.py").check("@switch", ("next", "@back"))


HOOKED = Program(
    {
        "main.py": """
            import sys

            events = []


            def record(frame, event, argument):
                events.append((frame.f_code.co_name, event, frame.f_lineno))
                return record


            def work(number):
                return number + 1  # @work


            sys.settrace(record)
            sys.setprofile(record)
            work(1)
            sys.setprofile(None)
            sys.settrace(None)
            print(events)
        """
    }
)


@pytest.mark.parametrize("python", pythons_since(3, 9), indirect=True)
def test_a_tracer_and_a_profiler_see_what_they_see_alone(sonde, python):
    run = sonde.batch(HOOKED, "-b", "@work if number == 1", "main.py", commands=["py str(number)"])
    assert run.values == ["'1'"]
    assert run.stdout == sonde.alone(HOOKED, python, "main.py").stdout


CROWDED = Program(
    {
        "main.py": """
            import sys

            for tool in range(6):
                sys.monitoring.use_tool_id(tool, f"tool{tool}")
            breakpoint()
        """
    }
)


@pytest.mark.parametrize("python", ["py312"], indirect=True)
def test_tools_that_are_in_the_way_are_named(sonde, python):
    run = sonde.batch(CROWDED, "main.py")
    assert any("tool0, tool1" in notice["message"] for notice in run.named("notice")), run


COMPILED = Program(
    {
        "train_once.py": """
            import torch


            @torch.compiler.disable
            def inspect(x):
                return x + 1  # @inspect


            @torch.compile(backend="eager")
            def model(x):
                return inspect(x * 2).sum()


            assert model(torch.ones(3)) == 9  # @call
            assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == 2
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_torch_compile(sonde, python):
    sonde.start(COMPILED, "-b", "@inspect if x.sum() == 6", "train_once.py").check(
        "@inspect", ("print x.tolist()", "[2.0, 2.0, 2.0]"), ("continue", exits(0))
    )


SANITIZED = Program(
    {
        "main.c": """
            int main(void) {
              return 0;  // @main
            }
        """
    },
    executable("main.c", flags="-g -fsanitize=address", link="-fsanitize=address"),
)


def test_a_program_built_with_address_sanitizer(sonde):
    # LeakSanitizer would have to trace the program itself.
    run = sonde.start(SANITIZED, "-b", "@main", "./main", env={"ASAN_OPTIONS": "detect_leaks=0"})
    run.check("@main", ("continue", exits(0)))
