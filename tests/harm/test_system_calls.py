"""No stop changes the result of a system call."""

import errno

import pytest
from awkward import CALLS, Job
from harness import SONDE
from troubled import dump, subcommand


@pytest.fixture
def bare_result(sonde):
    with Job(sonde, CALLS, "python3", "main.py") as job:
        result = job.finish()
    assert "('write', 1004000)" in result[0] and "('epoll_wait', 1)" in result[0]
    return result


def lines_of(threads):
    return [
        f"{frame['file'].split('/')[-1]}:{frame['line']}" for t in threads for frame in t["frames"]
    ]


def test_a_dump(sonde, bare_result):
    with Job(sonde, CALLS, "python3", "main.py") as job:
        for _ in range(2):
            lines = lines_of(dump(sonde, job.pid)["threads"])
            assert lines.count(CALLS.expand("@call")) == 9 and CALLS.expand("@epoll") in lines
        assert job.finish() == bare_result


def test_an_attach_and_then_a_dump(sonde, bare_result):
    with Job(sonde, CALLS, "python3", "main.py") as job:
        for _ in range(2):
            run = subcommand(sonde, "attach", "--batch", "-x", "py len(results)", job.pid)
            assert (run.finish(), run.errors) == (0, [])
        lines = lines_of(dump(sonde, job.pid)["threads"])
        assert lines.count(CALLS.expand("@call")) == 9 and CALLS.expand("@epoll") in lines
        assert job.finish() == bare_result


def test_stops_steps_and_a_library_that_loads(sonde, bare_result):
    commands = ["next", "step", "next", "finish", "py __import__('_bz2')", "continue", "next"]
    script = [word for command in commands for word in ("-x", command)]
    stops = ["-b", CALLS.expand("@ready"), "-b", CALLS.expand("@finish")]
    words = [SONDE, "--batch", "--output", "/dev/null", *stops, *script, "main.py"]
    with Job(sonde, CALLS, *words) as job:
        assert job.finish() == bare_result


def test_time_limits_run_out_however_often_the_process_halts(sonde):
    run = sonde.batch(CALLS, "-b", "@work if rounds < 0", "limits.py")
    assert run.stdout == f"[('receive_in_time', {-errno.EAGAIN}), ('wait_by_epoll', 0)]\n"
