"""Steps follow the code that the user reads, however Python runs it."""

import pytest
from harness import Program, exits, ok, stop

# One for each way in which the agent follows Python, and the newest.
pytestmark = pytest.mark.parametrize("python", ["py39", "debian", "py312", "py315"], indirect=True)

TASKS = Program(
    {
        "main.py": """
            import asyncio


            async def fetch(delay):
                await asyncio.sleep(delay)  # @fetch
                return delay  # @fetched


            async def job(name, delay):
                await asyncio.sleep(delay)  # @sleep
                result = await fetch(delay)  # @await
                return name, result  # @return


            async def main():
                slow = asyncio.create_task(job("slow", 0.1), name="slow")
                quick = asyncio.create_task(job("quick", 0), name="quick")
                await asyncio.gather(slow, quick)  # @gather


            asyncio.run(main())
        """
    }
)


def test_next_over_await_stays_in_its_task(sonde, python):
    sonde.start(TASKS, "-b", "@sleep if name == 'slow'", "main.py").check(
        "@sleep",
        ("next", "@await"),
        ("print name", "'slow'"),
        ("next", "@return"),
        ("print name", "'slow'"),
        ("continue", exits(0)),
    )


def test_step_and_finish_stay_in_their_task(sonde, python):
    sonde.start(TASKS, "-b", "@sleep if name == 'slow'", "main.py").check(
        "@sleep",
        ("step", "@await"),
        ("print name", "'slow'"),
        ("step", "@fetch"),
        ("finish", stop("@await", returned="0.1")),
        ("next", "@return"),
        ("print name", "'slow'"),
    )


FLOW = Program(
    {
        "main.py": """
            import contextlib
            import functools
            import threading


            def numbers():
                yield 1  # @yield_one
                yield 2  # @yield_two


            def square(n):
                return n * n  # @square


            @contextlib.contextmanager
            def opened():
                yield "file"  # @opened


            def logged(function):
                @functools.wraps(function)
                def wrapper():
                    return function()  # @wrapper

                return wrapper


            @logged
            def decorated():
                return 1  # @decorated


            def one_line(): return 1  # @one_line


            def main():
                for number in numbers():  # @for
                    last = number  # @body
                squares = [square(n) for n in range(3)]  # @comprehension
                with opened() as name:  # @with
                    last = name  # @inside
                decorated()  # @call_decorated
                exec("a = square(2)\\nb = a")  # @exec
                one_line()  # @call_one_line


            main()
        """
    }
)


def test_generators(sonde, python):
    sonde.start(FLOW, "-b", "@for", "main.py").check(
        "@for",
        ("delete 1", ok),
        ("step", "@yield_one"),
        ("bt", ["numbers @yield_one", "main @for", "<module>"]),
        ("step", "@body"),
        ("next", "@for"),
        ("step", "@yield_two"),
        ("finish", stop("@for", returned="2")),
    )


def test_next_in_a_generator_stays_in_it(sonde, python):
    sonde.start(FLOW, "-b", "@yield_one", "main.py").check(
        "@yield_one", ("next", "@yield_two"), ("continue", exits(0))
    )


def test_a_comprehension_is_one_line(sonde, python):
    sonde.start(FLOW, "-b", "@comprehension", "main.py").check(
        "@comprehension", ("next", "@with"), ("print squares", "[0, 1, 4]"), ("continue", exits(0))
    )


def test_step_enters_what_a_comprehension_calls(sonde, python):
    sonde.start(FLOW, "-b", "@comprehension", "main.py").check(
        "@comprehension", ("step", "@square")
    )


def test_with_and_decorators(sonde, python):
    sonde.start(FLOW, "-b", "@with", "main.py").check(
        "@with",
        ("delete 1", ok),
        ("step", "@opened"),
        ("step", "@inside"),
        ("until @@call_decorated", "@call_decorated"),
        ("step", "@wrapper"),
        ("step", "@decorated"),
    )


def test_exec_text(sonde, python):
    def in_text(line):
        return {"event": "stop", "frames": [{"file": "<string>", "line": line}, "main @exec", ...]}

    sonde.start(FLOW, "-b", "@exec", "main.py").check(
        "@exec", ("step", in_text(1)), ("next", in_text(2)), ("print a", "4")
    )


def test_a_function_on_one_line(sonde, python):
    sonde.start(FLOW, "-b", "@call_one_line", "main.py").check(
        "@call_one_line", ("step", "one_line @one_line")
    )


THREADS = Program(
    {
        "main.py": """
            import threading

            done = threading.Event()


            def work(name):
                done.wait(0.001)  # @one
                done.wait(0.001)  # @two
                return name  # @three


            def busy():
                while not done.is_set():
                    work("other")


            thread = threading.Thread(target=busy)
            thread.start()
            work("main")
            done.set()
        """
    }
)


def test_a_step_stays_on_its_thread(sonde, python):
    sonde.start(THREADS, "-b", "@one if name == 'main'", "main.py").check(
        "@one",
        ("next", "@two"),
        ("print name", "'main'"),
        ("step", "@three"),
        ("print name", "'main'"),
        ("continue", exits(0)),
    )


WAITING = Program(
    {
        "main.py": """
            import asyncio


            async def idle():
                await asyncio.sleep(1000)


            async def report():
                await asyncio.sleep(0)
                return 1  # @stop


            async def main():
                task = asyncio.create_task(idle(), name="idle")
                await report()


            asyncio.run(main())
        """
    }
)


def test_tasks_are_listed_with_their_stacks(sonde, python):
    run = sonde.start(WAITING, "-b", "@stop", "main.py").check("@stop")
    events = run.send("tasks")
    stacks = [[frame["function"] for frame in event["frames"]] for event in events[1::2]]
    assert dict(zip([event["message"] for event in events[::2]], stacks, strict=True)) == {
        "idle (waiting)": ["sleep", "idle"],
        "Task-1 (running)": ["report", "main"],
    }


THROUGH_WITH = Program(
    {
        "main.py": """
            import contextlib
            @contextlib.contextmanager
            def managed():
                try:
                    yield
                finally:
                    pass  # @cleanup
            def fail():
                with managed():
                    int("x")
            try:
                fail()
            except ValueError:  # @handler
                pass
        """
    }
)


def test_a_step_follows_an_exception_out_of_a_with(sonde, python):
    run = sonde.start(THROUGH_WITH, "-b", "@cleanup", "main.py")
    run.check("@cleanup", ("step", "@handler"))
