from harness import Program, error, exits, stop

CALLS = Program(
    {
        "main.py": """
            import json

            def double(x):
                y = x * 2  # @double
                return y  # @doubled

            def short(x): return x + 1  # @short

            def factorial(n):
                if n <= 1:  # @test
                    return 1
                rest = factorial(n - 1)  # @recurse
                return n * rest  # @multiply

            def main():
                a = double(3)  # @first
                b = json.dumps([a], default=str)  # @library
                c = short(a)  # @one_liner
                d = [i * 2 for i in range(50)]  # @comprehension
                for i in range(20):  # @loop
                    c += i  # @body
                e = factorial(5)  # @after_loop
                print(a, b, c, len(d), e)  # @print

            main()  # @main
        """
    }
)


def test_step_next_finish_and_until(sonde, python):
    sonde.start(CALLS, "-b", "@first", "main.py").check(
        "@first",
        ("step", stop("python double @double", reason="step")),
        ("finish", stop("@first", returned="6")),
        ("next", "@library"),
        ("step", "@one_liner"),
        ("step", "@short"),
        ("next", "@comprehension"),
        ("next", "@loop"),
        ("next", "@body"),
        ("until", "@after_loop"),
        ("until @@print", "@print"),
        ("print e", "120"),
        ("continue", exits(0)),
    )


def test_next_holds_under_recursion(sonde, python):
    sonde.start(CALLS, "-b", "@recurse if n == 4", "main.py").check(
        "@recurse",
        ("next", "@multiply"),
        ("print (n, rest)", "(4, 6)"),
        ("next", "@multiply"),
        ("print n", "5"),
    )


def test_steps_are_relative_to_the_selected_frame(sonde, python):
    sonde.start(CALLS, "-b", "@test if n == 1", "main.py").check(
        "@test",
        ("up 2", "@recurse"),
        ("finish", stop("@recurse", returned="6")),
        ("print n", "4"),
        ("up 2", "@after_loop"),
        ("next", "@print"),
        ("up", "@main"),
        ("finish", error("outermost")),
    )


def test_a_breakpoint_in_a_callee_ends_the_step(sonde, python):
    sonde.start(CALLS, "-b", "@first", "-b", "@doubled", "main.py").check(
        "@first",
        ("next", stop("@doubled", reason="breakpoint")),
        ("continue", exits(0)),
    )


CONTROL = Program(
    {
        "main.py": """
            import asyncio

            def fail():
                raise ValueError("no")  # @raise

            def catch():
                try:
                    fail()  # @try
                except ValueError:  # @except
                    pass  # @handled

            def numbers():
                yield 1  # @one
                yield 2  # @two

            async def task(name):
                await asyncio.sleep(0.01 if name == "a" else 0)  # @await
                return name  # @awaited

            async def both():
                await asyncio.gather(task("a"), task("b"))

            catch()
            for number in numbers():  # @for
                last = number  # @consume
            asyncio.run(both())
        """
    }
)


def test_next_follows_an_exception_to_its_handler(sonde, python):
    sonde.start(CONTROL, "-b", "@raise", "main.py").check(
        "@raise", ("next", "@except"), ("next", "@handled")
    )


def test_generators(sonde, python):
    sonde.start(CONTROL, "-b", "@one", "main.py").check(
        "@one",
        ("bt", ["numbers @one", "<module> @for"]),
        ("next", "@two"),
        ("finish", stop("@for", returned="2")),
        ("next", "@consume"),
    )


def test_a_step_stays_in_its_task(sonde, python):
    sonde.start(CONTROL, "-b", "@await if name == 'a'", "main.py").check(
        "@await", ("step", "@awaited"), ("print name", "'a'")
    )


THREADS = Program(
    {
        "main.py": """
            import sys, threading
            sys.setswitchinterval(1e-5)

            def work(name):
                while True:
                    total = sum(range(20000))  # @sum
                    total += 1  # @add
                    total += 2  # @more

            for name in "abc":
                threading.Thread(target=work, args=(name,), daemon=True).start()
            threading.Event().wait()
        """
    }
)


def test_next_stays_on_its_thread_while_others_hit_the_breakpoint(sonde, python):
    run = sonde.start(THREADS, "-b", "@sum", "main.py").check("@sum")
    for _ in range(3):
        name = run.value("name")
        run.check(("next", "@add"), ("next", "@more"), ("print name", name), ("continue", "@sum"))
