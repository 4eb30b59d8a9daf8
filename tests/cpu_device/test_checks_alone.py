"""What a program reports of its own kernels, without Sonde."""

import signal

import pytest
from device_programs import BUGS, CHECKING
from harness import Program, command
from planted import FAULTS, FINDINGS, WARNINGS, name_of


def assert_reports(done, bug, severity=""):
    _, line, block, thread, description = bug
    (report,) = done.stderr.splitlines()
    assert report.startswith(f"{BUGS.expand(line)}: {severity}kernel ")
    assert f"block ({block},0,0) thread ({thread},0,0): " in report
    assert BUGS.expand(description) in report


@pytest.mark.parametrize("bug", FINDINGS + FAULTS, ids=name_of)
def test_a_check_names_the_line_and_thread(sonde, bug):
    done = sonde.alone(BUGS, "./bugs", bug[0], env=CHECKING)
    assert_reports(done, bug)
    assert done.returncode == -signal.SIGABRT


@pytest.mark.parametrize("bug", WARNINGS, ids=name_of)
def test_what_hardware_tolerates_is_a_warning(sonde, bug):
    done = sonde.alone(BUGS, "./bugs", bug[0], env=CHECKING)
    assert_reports(done, bug, "warning: ")
    assert (done.returncode, done.stdout) == (0, "cudaSuccess\n")


@pytest.mark.parametrize("bug", FAULTS, ids=name_of)
def test_a_fault_is_an_error_until_the_device_is_reset(sonde, bug):
    done = sonde.alone(BUGS, "./bugs", bug[0])
    assert_reports(done, bug)
    error = "cudaErrorAssert" if bug[0] == "assert" else "cudaErrorLaunchFailure"
    assert (done.returncode, done.stdout) == (0, error + "\n")


@pytest.mark.parametrize(
    ("bug", "error", "message"),
    [
        ("null", "cudaErrorIllegalAddress", "illegal access to address 0"),
        ("overflow", "cudaErrorHardwareStackError", "stack overflow"),
    ],
)
def test_a_crash_in_a_kernel_is_an_error(sonde, bug, error, message):
    done = sonde.alone(BUGS, "./bugs", bug)
    assert (done.returncode, done.stdout) == (0, error + "\n")
    assert f"block (0,0,0) thread (0,0,0): {message}" in done.stderr


@pytest.mark.parametrize(("bug", "place"), [("host_read", "@host_read"), ("library_read", "sonde")])
def test_host_code_may_not_touch_device_memory(sonde, bug, place):
    done = sonde.alone(BUGS, "./bugs", bug, env=CHECKING)
    assert done.stderr.startswith(f"{BUGS.expand(place)}: host code touches device memory")
    assert done.returncode == -signal.SIGABRT


@pytest.mark.parametrize(
    ("bug", "env"),
    [
        ("innocent", CHECKING),
        ("leave_early", CHECKING),
        ("loosely_aligned", CHECKING),
        ("split_block", {}),
        ("skipped_barrier", {}),
    ],
)
def test_what_hardware_allows_passes(sonde, bug, env):
    done = sonde.alone(BUGS, "./bugs", bug, env=env)
    assert (done.stdout, done.stderr) == ("cudaSuccess\n", "")


def test_a_kernel_that_cannot_be_checked_says_so_once(sonde):
    program = Program(
        {
            "fill.cu": """
                __global__ void fill(char* out) { out[threadIdx.x] = threadIdx.x; }
                void launch_fill(char* out) { fill<<<1, 256>>>(out); }
            """,
            "main.cu": """
                void launch_fill(char* out);
                __global__ void read(char* in) { assert(in[threadIdx.x] == char(threadIdx.x)); }
                int main() {
                  char* bytes;
                  cudaMalloc(&bytes, 256);
                  launch_fill(bytes), launch_fill(bytes);
                  read<<<1, 256>>>(bytes);
                }
            """,
        },
        command("sonde", "cc", "-c", "fill.cu"),
        command("sonde", "cc", "-G", "main.cu", "fill.o", "-o", "main"),
    )
    done = sonde.alone(program, "./main", env=CHECKING)
    assert done.returncode == 0
    assert done.stderr == (
        "sonde: the memory accesses of kernel fill are not checked. Rebuild it with -g -G.\n"
    )
