"""`--device cpu --check` knows where NumPy's arrays end."""

import pytest
from harness import Program, library

pytestmark = pytest.mark.parametrize("python", ["torch"], indirect=True)

FILL = Program(
    {
        "fill.cu": """
            __global__ void fill(float *out) {
              out[threadIdx.x] = 1;  // @store
            }
            extern "C" void launch(float *out, int n) { fill<<<1, n>>>(out); }
            extern "C" int download(float *to, int n) {
              float *from;
              cudaMalloc(&from, 4 * n);
              cudaMemset(from, 0, 4 * n);
              return cudaMemcpy(to, from, 4 * n, cudaMemcpyDeviceToHost);  // @copy
            }
        """,
        "main.py": """
            import ctypes, sys, threading
            import numpy as np

            def call(function, address, n):
                getattr(ctypes.CDLL("./libfill.so"), function)(ctypes.c_void_p(address), n)

            def overrun(function="launch"):
                grid = np.zeros((2, 5), np.float32)
                call(function, grid.ctypes.data, 11)

            def in_a_thread():
                thread = threading.Thread(target=overrun)
                thread.start()
                thread.join()

            def copy():
                overrun("download")

            def nameless():
                arrays = [np.zeros(10, np.float32)]
                call("launch", arrays[0].ctypes.data, 11)

            def freed():
                call("launch", np.zeros(10, np.float32).ctypes.data, 1)

            def sound():
                grown = np.arange(4, dtype=np.float32)
                grown.resize(6, refcheck=False)
                call("launch", grown[4:].ctypes.data, 2)
                call("download", grown[1:].ctypes.data, 1)
                print(grown.tolist())

            globals()[sys.argv[1]]()
        """,
    },
    library("fill.cu"),
)


def checked(sonde, case):
    return sonde.batch(FILL, "--device", "cpu", "--check", "main.py", case)


@pytest.mark.parametrize(
    ("case", "line", "report"),
    [
        (
            "in_a_thread",
            "@store",
            "out of bounds: write of element 10 of `out` (float32, shape [2, 5])",
        ),
        ("nameless", "@store", "at offset 40 of the NumPy array `out` (40 bytes)"),
        ("freed", "@store", "use after free: write of 4 bytes at offset 0 of the NumPy array"),
        ("copy", "@copy", "write of element 10 of `grid` (float32, shape [2, 5])"),
    ],
)
def test_a_fault_names_the_array(sonde, python, case, line, report):
    run = checked(sonde, case)
    (stop,) = run.stops
    assert report in stop["description"]
    assert (stop["frames"][0]["line"], run.status) == (FILL.line(line), 134)


def test_views_copies_and_resizing_pass(sonde, python):
    run = checked(sonde, "sound")
    assert (run.stdout, run.stderr, run.status) == ("[0.0, 0.0, 2.0, 3.0, 1.0, 1.0]\n", "", 0)
