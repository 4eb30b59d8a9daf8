"""What would open pdb stops in Sonde, and Python at the prompt runs as it does in pdb."""

import re

import pytest
from harness import Program, error, exits, ok, stop

TESTED = Program(
    {
        "test_it.py": """
            def share(total, parts):
                return total / parts  # @divide

            def test_fails():
                parts = 0  # @first
                share(6, parts)  # @call

            def test_passes(capsys):
                print("the test's own")  # @passes
                done = True  # @done
                assert capsys.readouterr().out == "the test's own\\n"
        """
    }
)
PYTEST = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", "/dev/null", "test_it.py"]
both_pytests = pytest.mark.parametrize("python", ["debian", "tools"], indirect=True)


@both_pytests
def test_printing_is_seen_under_capture_and_stays_out_of_it(sonde, python):
    run = sonde.start(TESTED, "-b", "@done", *PYTEST, "-k", "passes")
    run.check("@done", ("py print('from the prompt')", ok)).wait_for_output("from the prompt\n")
    run.check(("continue", exits(0))).finish()
    assert "the test's own" not in run.stdout


@both_pytests
def test_pytest_pdb_stops_at_the_failure(sonde, python):
    run = sonde.start(TESTED, "-b", "@first", *PYTEST, "--pdb").check(
        "@first",
        ("continue", stop("@divide", reason="exception", description="ZeroDivisionError")),
        ("print total", "6"),
        ("print type($_exception).__name__", "'ZeroDivisionError'"),
        ("up", "@call"),
        ("print parts + 1", "1"),
        ("continue", exits(1)),
    )
    run.finish()
    assert "1 failed, 1 passed" in run.stdout and "(Pdb)" not in run.stdout


@both_pytests
def test_pytest_trace_stops_at_each_test(sonde, python):
    run = sonde.batch(TESTED, *PYTEST, "--trace", commands=["continue", "next"])
    marks = ["@first", "@passes", "@done"]
    assert [s["frames"][0]["line"] for s in run.stops] == [TESTED.line(mark) for mark in marks]
    assert "1 failed, 1 passed" in run.stdout


POST_MORTEM = Program(
    {
        "main.py": """
            import pdb

            def fail(key):
                return {}[key]  # @fail

            try:
                fail("mass")
            except KeyError:
                pdb.post_mortem()
            print("went on", pdb.runcall(len, "ab"))
        """
    }
)


@pytest.mark.parametrize("python", ["py38", "py312", "py314"], indirect=True)
def test_post_mortem(sonde, python):
    run = sonde.batch(POST_MORTEM, "main.py", commands=["print key", "continue"])
    (only,) = run.stops
    assert (only["description"], only["frames"][0]["function"]) == ("KeyError: 'mass'", "fail")
    assert (run.values, run.stdout) == (["'mass'"], "went on 2\n")


NOTEBOOK = Program(
    {
        "client.py": """
            from jupyter_client.manager import start_new_kernel

            manager, client = start_new_kernel(startup_timeout=120)
            cell = "answer = 42\\nbreakpoint()\\nprint('went past')"
            client.execute_interactive(cell, timeout=120, allow_stdin=False)
            manager.shutdown_kernel(now=True)
        """
    }
)


@pytest.mark.parametrize("python", ["tools"], indirect=True)
def test_breakpoint_in_a_notebook_cell(sonde, python, tmp_path):
    folders = dict.fromkeys(["IPYTHONDIR", "JUPYTER_RUNTIME_DIR"], tmp_path)
    run = sonde.batch(NOTEBOOK, "client.py", commands=["print answer"], env=folders)
    assert run.values == ["42"] and "went past" in run.stdout


AWAITING = Program(
    {
        "main.py": """
            import asyncio

            async def fetch(n):
                await asyncio.sleep(0.001)
                return n * 2

            async def count(n):
                for i in range(n):
                    yield await fetch(i)

            async def main():
                n = 21
                lock = asyncio.Lock()
                other = asyncio.ensure_future(fetch(4))
                waiting = [asyncio.ensure_future(asyncio.sleep(0)) for _ in range(3)]
                await asyncio.sleep(0)
                print(n, await other, await asyncio.gather(*waiting))  # @inside

            asyncio.run(main())
            done = True  # @outside
        """
    }
)


@pytest.mark.parametrize("python", ["py39", "debian", "py314"], indirect=True)
def test_await(sonde, python):
    run = sonde.start(AWAITING, "-b", "@inside", "-b", "@outside", "main.py").check(
        "@inside",
        ("print await fetch(n)", "42"),
        ("print await other", "8"),
        ("print [each async for each in count(3)]", "[0, 2, 4]"),
        ("!async with lock: n = await fetch(n) + lock.locked()", ok),
        ("print await fetch(None)", error("TypeError")),
        ("print 'await'", "'await'"),
        ("continue", "@outside"),
        ("print await fetch(5)", "10"),
        ("continue", exits(0)),
    )
    run.finish()
    assert (run.stdout, run.stderr) == ("43 8 [None, None, None]\n", "")


def test_convenience_variables(sonde):
    sonde.start(AWAITING, "-b", "@inside", "main.py").check(
        "@inside",
        ("!$kept = [n, '$kept']", ok),
        ("print $kept", "[21, '$kept']"),
        ("print $_frame.f_code.co_name", "'main'"),
        ("print $_asynctask.get_name()", re.compile("Task-1")),
        ("print $other", error("$other has no value")),
        ("py [name for name in dir(__builtins__) if 'sonde' in name]", "[]"),
    )
