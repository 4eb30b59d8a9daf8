"""What becomes of a check's reports under Sonde: going on, warnings, suppressions and SARIF."""

import json

import pytest
from harness import Program, exits, library, ok, stop

SEVERAL = Program(
    {
        "kernels.cu": """
            __global__ void overrun(int *out) {
              out[threadIdx.x] = 1;  // @overrun
              out[0] = 1;            // @after
            }
            __global__ void sum(int *out) {
              *out += 1;  // @sum
            }
            __global__ void idle_read(int *out) {
              __shared__ int sums[2];
              if (threadIdx.x == 0) sums[0] = 1;
              const int value = sums[threadIdx.x];  // @idle
              if (threadIdx.x == 0) *out = value;
            }
            __global__ void root(float *out) {
              const float value = sqrtf(2.0f - threadIdx.x);
              out[threadIdx.x] = value;  // @nan
            }
            static int *memory() {
              int *out;
              cudaMalloc(&out, 16), cudaMemset(out, 0, 16);
              return out;
            }
            extern "C" void run_overrun() { overrun<<<2, 6>>>(memory()); }
            extern "C" void run_sum() { sum<<<2, 1>>>(memory()); }
            extern "C" void run_idle() { idle_read<<<1, 2>>>(memory()); }
            extern "C" void run_root() { root<<<1, 4>>>((float *)memory()); }
            extern "C" void run_null() { sum<<<1, 1>>>(nullptr); }
            extern "C" void run_refused() { sum<<<1, 2048>>>(memory()); }  // @refused
        """,
        "main.py": """
            import ctypes, subprocess, sys
            kernels = ctypes.CDLL("./libkernels.so")  # @start
            def tolerated():
                kernels.run_overrun()
            for name in sys.argv[1:]:
                if name == "child":
                    subprocess.run([sys.executable, "main.py", "sum"])
                elif name == "tolerated":
                    tolerated()
                else:
                    kernels["run_" + name]()  # @call
            print("done", *sys.argv[1:])
        """,
        "test_all.py": """
            import ctypes, pytest
            @pytest.mark.parametrize("name", ["overrun", "null", "idle", "sum"])
            def test(name):
                ctypes.CDLL("./libkernels.so")["run_" + name]()
        """,
    },
    library("kernels.cu"),
)


def reported(run):
    return [(each["check"], each["frames"][0]["line"]) for each in run.stops]


OVERRUN = ("bounds", SEVERAL.line("@overrun"))
RACE = ("race", SEVERAL.line("@sum"))


def test_continue_and_next_go_on_past_a_report(sonde):
    run = sonde.start(SEVERAL, "--check", "-b", "@start", "main.py", "overrun", "sum", "overrun")
    run.check(
        "@start",
        ("continue", stop("@overrun", reason="fault", check="bounds", thread=(4, 0, 0))),
        ("next", stop("@after", reason="step", thread=(4, 0, 0))),
        ("continue", stop("@sum", check="race", other={"line": SEVERAL.line("@sum")})),
        ("continue", exits(134)),
    )


@pytest.mark.parametrize(
    ("options", "expected", "output"),
    [
        (["--check"], [OVERRUN], ""),
        (["--keep-going"], [OVERRUN, RACE], "done overrun sum overrun\n"),
        (["--check=race"], [RACE], ""),
        (["--check=-bounds", "--keep-going"], [RACE], "done overrun sum overrun\n"),
        (["--check-kernels", "s*,other"], [RACE], ""),
        (["--check-launches", "2"], [RACE], ""),
        (["--check-blocks", "1-", "--keep-going"], [OVERRUN], "done overrun sum overrun\n"),
    ],
)
def test_a_batch_reports_what_was_chosen(sonde, options, expected, output):
    run = sonde.batch(SEVERAL, *options, "main.py", "overrun", "sum", "overrun")
    assert (reported(run), run.status, run.stdout) == (expected, 134, output)


def test_a_report_in_a_child_ends_the_child_and_fails_the_run(sonde):
    run = sonde.batch(SEVERAL, "--check", "main.py", "child")
    assert (reported(run), run.status, run.stdout) == ([RACE], 134, "done child\n")


def test_under_pytest_each_report_fails_its_test(sonde):
    command = [
        "python3",
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "-c",
        "/dev/null",
        "--rootdir=.",
    ]
    run = sonde.batch(SEVERAL, "--check", "--", *command, "test_all.py")
    names = [f"test_all.py::test[{name}]" for name in ("overrun", "null", "sum")]
    assert [each["test"] for each in run.stops] == names
    assert "3 failed, 1 passed" in run.stdout and run.status == 134


@pytest.mark.parametrize(
    ("options", "case", "kind", "frame"),
    [(["--check"], "idle", "uninitialised", "@idle"), ([], "refused", "launch", "@refused")],
)
def test_a_warning_has_a_stack_and_fails_nothing(sonde, options, case, kind, frame):
    run = sonde.batch(SEVERAL, *options, "main.py", case, case)
    (warning,) = run.named("warning")
    places = [(each["file"], each["line"]) for each in warning["frames"]]
    assert places[0] == (SEVERAL.path(frame), SEVERAL.line(frame))
    assert places[-1] == (SEVERAL.path("@call"), SEVERAL.line("@call"))
    assert (warning["check"], run.stops, run.status) == (kind, [], 0)


@pytest.mark.parametrize(
    ("text", "cases", "expected"),
    [
        ("\ufeff# known\r\nbounds: @overrun\r\n* sum  # why\r\n", ["overrun", "sum"], []),
        ("race:overrun\nrace:*.cu\n", ["overrun", "sum"], [OVERRUN]),
        ("bounds:tolerated", ["tolerated"], []),
        ("bounds:tolerated", ["tolerated", "overrun"], [OVERRUN]),
    ],
)
def test_suppressions(sonde, text, cases, expected):
    file = sonde.scratch / "known.supp"
    file.write_bytes(SEVERAL.expand(text).encode())
    run = sonde.batch(SEVERAL, "--keep-going", "--suppressions", file, "main.py", *cases)
    assert (reported(run), run.status) == (expected, 134 if expected else 0)


def test_sarif(sonde):
    file = sonde.scratch / "out.sarif"
    sonde.batch(SEVERAL, "--keep-going", "--report", file, "main.py", "idle", "sum")
    log = json.loads(file.read_text())
    (run,) = log["runs"]
    warning, race = run["results"]
    assert (log["version"], run["invocations"][0]["exitCode"]) == ("2.1.0", 134)
    assert (warning["ruleId"], warning["level"]) == ("uninitialised", "warning")
    assert (race["ruleId"], race["level"]) == ("race", "error")
    for location in (race["locations"][0], race["relatedLocations"][0]):
        assert location["physicalLocation"] == {
            "artifactLocation": {"uri": "kernels.cu", "uriBaseId": "SRCROOT"},
            "region": {"startLine": SEVERAL.line("@sum")},
        }
    outermost = race["stacks"][0]["frames"][-1]["location"]["physicalLocation"]
    assert outermost["region"]["startLine"] == SEVERAL.line("@call")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--check=rase"], "no kind of check called 'rase'"),
        (["--check=race,-race"], "leaves nothing to check"),
        (["--check-blocks", "3-1"], "no list of blocks"),
        (["--check-launches", "0"], "no list of launches"),
        (["--suppressions", "absent"], "cannot read absent"),
        (["--suppressions", "main.py"], "main.py:1: there is no kind"),
        (["--report", "main.py"], "names no .sarif file"),
        (["--report", "absent/out.sarif"], "cannot write absent/out.sarif"),
    ],
)
def test_a_wrong_setting_is_refused_before_the_program_starts(sonde, options, cause):
    done = sonde.plain(SEVERAL, "--batch", *options, "main.py")
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_catches_need_no_check(sonde):
    run = sonde.start(SEVERAL, "-b", "@start", "main.py", "refused", "root", "root")
    run.check(
        "@start",
        ("catch gpu-error", {"event": "breakpoint", "id": 2}),
        ("catch nan", {"event": "breakpoint", "id": 3}),
        ("continue", stop("@refused", description="blockDim.x is 2048", breakpoints=[2])),
        ("continue", stop("@nan", description="NaN", thread=(3, 0, 0), breakpoints=[3])),
        ("delete 3", ok),
        ("continue", exits(0)),
    )
