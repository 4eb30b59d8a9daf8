"""The launch record, under the real cuda-gdb, with a stand-in for the driver."""

import pytest
from gpu_programs import SCALE, cuda_gdb, replaying
from harness import Program, command, exits, stop

HIP = Program(
    {
        "main.py": """
            import ctypes
            ctypes.CDLL("./libops.so").run()  # @call
            print("done")  # @done
        """,
        "configuration.c": """
            // With no GPU the real runtime refuses these two, and the launch is never called.
            #include <string.h>
            typedef struct { unsigned x, y, z; } dim3;
            static dim3 pushed[2];
            int __hipPushCallConfiguration(dim3 grid, dim3 block) {
              pushed[0] = grid;
              pushed[1] = block;
              return 0;
            }
            int __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, void** stream) {
              *grid = pushed[0];
              *block = pushed[1];
              *shared = 0;
              *stream = NULL;
              return 0;
            }
        """,
        "build": """
            set -e
            [ ! -f libops.so ] || exit 0
            gcc -c -fPIC configuration.c
            hipcc -g -O0 --offload-arch=gfx90a -fPIC -c "$PWD/ops.hip" -o ops.o
            g++ -shared ops.o configuration.o -lamdhip64 -o libops.so
        """,
        "ops.hip": """
            #include <hip/hip_ext.h>
            #include <hip/hip_runtime.h>

            template <class T>
            __global__ void fill(T* out) {
              out[threadIdx.x] = 1;  // @body
            }

            extern "C" void run() {
              fill<<<dim3(2, 3), 64>>>((int*)nullptr);  // @launch
              hipExtLaunchKernelGGL(fill<float>, dim3(5), dim3(32), 0, 0, 0, 0, 0, (float*)nullptr);
            }
        """,
    },
    command("sh", "build"),
)


def launches_at(sonde, mark, *program):
    run = sonde.start(
        SCALE, "--device", "cuda", "-b", mark, *program, env={"SONDE_GDB": cuda_gdb()}
    )
    (event,) = run.check(mark).send("launches")
    run.send("continue")
    run.finish()
    assert run.stdout == sonde.alone(SCALE, sonde.python, *program).stdout
    return event["launches"]


def summary(launch):
    return launch["name"], launch["grid"], launch["block"], launch["stream"], launch["line"]


@pytest.mark.parametrize("python", ["py39", "debian", "py312", "py314"], indirect=True)
def test_each_way_into_the_driver_is_recorded_with_its_python_line(sonde, python):
    assert [summary(each) for each in launches_at(sonde, "@launched", "direct.py", "1")] == [
        ("nn::relu", [1, 2, 3], [4, 5, 6], "0x40", SCALE.line("@by_sizes")),
        ("nn::relu", [9, 1, 1], [32, 1, 1], "0x0", SCALE.line("@by_configuration")),
        ("<graph>", [0, 0, 0], [0, 0, 0], "0x0", SCALE.line("@by_graph")),
    ]


def test_nvccs_launch_is_seen_through_a_static_runtime(sonde):
    (launch,) = launches_at(sonde, "@done", "main.py")
    assert summary(launch) == ("scale", [2, 1, 1], [64, 1, 1], "0x0", SCALE.line("@call"))


def test_hips_launch_is_recorded(sonde):
    (launch,) = launches_at(sonde, "@launched", "direct.py", "hip")
    assert summary(launch) == ("scale", [2, 1, 1], [64, 1, 1], "0x0", SCALE.line("@by_hip"))


def test_the_record_keeps_the_latest(sonde):
    launches = launches_at(sonde, "@launched", "direct.py", "20000")
    assert [each["id"] for each in launches] == list(range(20003 - 256, 20003))
    assert launches[0]["grid"][0] == launches[0]["id"]


@pytest.mark.slow
def test_each_launch_keeps_its_line_among_thousands_of_stacks(sonde):
    places = 4200
    launches = launches_at(sonde, "@launched", "direct.py", "places", str(places))
    assert [each["line"] for each in launches] == list(range(100 + places - 255, 100 + places + 1))


def test_launches_that_differ_only_in_an_outer_native_frame_are_told_apart(sonde):
    words = ["--device", "cuda", "-b", "@all", "./callers"]
    run = sonde.start(SCALE, *words, env={"SONDE_GDB": cuda_gdb()})
    (event,) = run.check("@all").send("launches")
    assert [each["line"] for each in event["launches"]] == [
        SCALE.line("@one"),
        SCALE.line("@other"),
    ] * 3


@pytest.mark.parametrize(
    ("function", "kernel"),
    [("cuLaunchKernel", "scale<<<(2,1,1),(64,1,1)>>>"), ("__cudaLaunchKernel", "scale")],
)
def test_a_stop_inside_a_launch_names_the_kernel(sonde, function, kernel):
    words = ["--device", "cuda", "-b", function, "-b", "@finish", "main.py"]
    run = sonde.start(SCALE, *words, env={"SONDE_GDB": cuda_gdb()})
    run.check(stop(reason="breakpoint"), ("continue", "@finish"))
    assert [each.get("description") for each in run.stops] == [f"launching {kernel}", None]


def test_a_program_with_no_driver_finds_none(sonde):
    code = (
        "import ctypes; own = ctypes.CDLL(None); print(hasattr(own, 'cuLaunchKernel'), own.abs(-3))"
    )
    run = sonde.batch(None, "--device", "cuda", "-c", code, env={"SONDE_GDB": cuda_gdb()})
    assert run.stdout == "False 3\n"


@pytest.mark.parametrize("location", ["@twice", "@load", "scale"])
def test_a_location_in_device_code_binds_nowhere_on_the_host(sonde, location):
    words = ["--device", "cuda", "-b", location, "main.py"]
    run = sonde.batch(SCALE, *words, env={"SONDE_GDB": cuda_gdb()})
    assert (run.stops, run.stdout) == ([], "done\n")


@pytest.mark.slow
def test_launches_from_the_real_hipcc_and_runtime_are_recorded(sonde):
    words = ["--device", "rocm", "-b", "@body", "-b", "hipLaunchKernel", "-b", "@done", "main.py"]
    run = sonde.start(HIP, *words, env=replaying()).check(
        stop(description="launching fill<int><<<(2,3,1),(64,1,1)>>>"),
        ("bt", ["hipLaunchKernel", "native run @launch", "python <module> @call"]),
        ("continue", "@done"),
    )
    assert [(e["name"], e["grid"], e["line"]) for e in run.send("launches")[0]["launches"]] == [
        ("fill<int>", [2, 3, 1], HIP.line("@call")),
        ("fill<float>", [5, 1, 1], HIP.line("@call")),
    ]
    run.check(("continue", exits(0)))
