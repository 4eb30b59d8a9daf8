"""`--check` and kernel faults under Sonde: one stop, at the guilty line, with the whole stack."""

import pytest
from device_programs import sources
from harness import Program, exits, library, stop
from planted import FAULTS, FINDINGS, name_of

FROM_PYTHON = Program(
    {
        **sources("bugs.cu"),
        "main.py": """
            import ctypes, sys
            ctypes.CDLL("./libbugs.so").plant(sys.argv[1].encode())  # @call
        """,
        "test_kernels.py": """
            import ctypes, os
            def test_kernel():
                assert ctypes.CDLL("./libbugs.so").plant(os.environb[b"BUG"]) == 0  # @test
        """,
    },
    library("bugs.cu"),
)
WHOLE_STACK = [..., "native plant", "python <module> @call"]


def assert_stops_at(sonde, bug, *options):
    name, line, block, thread, description = bug
    sonde.start(FROM_PYTHON, *options, "-b", "@call", "main.py", name).check(
        "@call",
        (
            "continue",
            stop(
                f"device {line}",
                reason="fault",
                description=FROM_PYTHON.expand(description),
                block=(block, 0, 0),
                thread=(thread, 0, 0),
            ),
        ),
        ("print threadIdx.x", str(thread)),
        ("bt", WHOLE_STACK),
        ("continue", exits(134)),
    )


@pytest.mark.parametrize("bug", FINDINGS, ids=name_of)
def test_check_stops_at_the_guilty_line(sonde, bug):
    assert_stops_at(sonde, bug, "--check")


CRASHES = [
    ("null", "@copy", 0, 0, "null pointer access"),
    ("overflow", "descend", 0, 0, "stack overflow"),
]


@pytest.mark.parametrize("bug", FAULTS + CRASHES, ids=name_of)
def test_faults_stop_without_check(sonde, bug):
    assert_stops_at(sonde, bug)


@pytest.mark.parametrize("bug", ["host_read", "library_read"])
@pytest.mark.parametrize("traced", [[], ["-b", "@trap"]], ids=["alone", "traced"])
def test_host_code_touching_device_memory(sonde, bug, traced):
    sonde.start(FROM_PYTHON, "--check", *traced, "-b", "@call", "main.py", bug).check(
        "@call",
        ("continue", stop(reason="fault", description="host code touches device memory")),
        ("bt", [..., f"native plant @{bug}", "python <module> @call"]),
        ("continue", exits(134)),
    )


@pytest.mark.parametrize(("bug", "status"), [("write_past_end", 134), ("innocent", 0)])
def test_pytest_as_a_gate(sonde, bug, status):
    command = ["python3", "-m", "pytest", "-p", "no:cacheprovider", "-c", "/dev/null"]
    run = sonde.batch(FROM_PYTHON, "--check", "--", *command, "test_kernels.py", env={"BUG": bug})
    assert run.status == status
    assert len(run.stops) == (status != 0)
    for each in run.stops:
        lines = [frame["line"] for frame in each["frames"][:3]]
        assert lines == [FROM_PYTHON.line(mark) for mark in ("write_past_end", "launch", "test")]
