"""`stats`, `save`, `plot` and `lanes`, with NumPy as the judge."""

import re

import numpy
from harness import Program, error, executable, ok, stop, variables

ARRAYS = Program(
    {
        "main.py": """
            import numpy
            random = numpy.random.default_rng(1)
            a = (random.normal(size=(300, 40, 30)) * 50 + 9).astype("f4")
            holes = a.copy()
            holes[200, 3, 4] = holes[201, 0, 0] = numpy.nan
            holes[7, 0, 1] = -numpy.inf
            ramp = numpy.arange(10.0).reshape(2, 5)
            ramp[1, 0] = numpy.nan
            pass  # @ready
        """
    }
)
VIEWS = [
    "a",
    "a.T",
    "a[::-2, 3, 1:]",
    "a[:, :, 4].astype('>f8')",
    "a[0].astype('f2')",
    "a[:9].astype('i2')",
    "a[1] > 0",
    "numpy.broadcast_to(a[0, 0], (4, 30))",
    "a[1, 2, 3, ...]",
]


def test_statistics_and_files_agree_with_numpy(sonde, tmp_path):
    a = (numpy.random.default_rng(1).normal(size=(300, 40, 30)) * 50 + 9).astype("f4")
    run = sonde.start(ARRAYS, "-b", "@ready", "main.py")
    for view in VIEWS:
        expected = eval(view, {"a": a, "numpy": numpy})
        run.check((f"save {view} {tmp_path}/a.npy", ok))
        assert numpy.array_equal(numpy.load(tmp_path / "a.npy"), expected), view
        (event,) = run.send(f"stats {view}")
        found = re.search(r"min=(\S+) max=(\S+) mean=(\S+) nan=0 inf=0$", event["value"]).groups()
        wide = expected.astype("f8")
        assert numpy.allclose([*map(float, found)], [wide.min(), wide.max(), wide.mean()]), view
    run.check(
        ("stats holes", re.compile(r"nan=2 \(first at \[200, 3, 4\]\) inf=1 \(first at \[7, 0, 1")),
        ("stats a[:0]", re.compile("cpu nan=0 inf=0$")),
        (f"save a {tmp_path}/absent/a.npy", error("can't write")),
        ("save a main.py", error("must end in .npy")),
        ("plot ramp", re.compile("\n +0 ····░░░░▒▒\n +1 NN▓▓▓▓████\n")),
        ("plot ramp[0]", re.compile(r"\n +0 █+ 1\n")),
    )


KERNEL = Program(
    {
        "fill.cu": """
            __global__ void fill(float* out) {
              int twice = 2 * threadIdx.x;
              out[threadIdx.x] = twice;
              __syncthreads();
              return;  // @filled
            }
            int main() {
              float* out;
              cudaMalloc(&out, 40 * sizeof(float));
              fill<<<1, 40>>>(out);
            }
        """
    },
    executable("fill.cu"),
)


def test_a_kernel_shows_its_lanes_and_its_memory(sonde):
    sonde.start(KERNEL, "-b", "@filled if threadIdx.x == 33", "./fill").check(
        ("lanes twice", {"variables": [{"value": str(2 * lane)} for lane in range(32, 40)]}),
        ("lanes --block twice + 1", variables(**{"(0,0,0)": "1", "(39,0,0)": "79"})),
        ("lanes nothing", error("nothing")),
        ("print twice", "66"),
        ("print out@(5, 8)[1, :2]", "shape=(2,) dtype=float32 device=cpu [16.0, 18.0]"),
        ("stats out", error("out@(ROWS, COLUMNS)")),
    )


RETURNED = Program(
    {
        "main.py": """
            import numpy
            def make():
                return numpy.arange(3.0)  # @make
            made = make()  # @call
        """
    }
)


def test_a_returned_array_looks_as_a_printed_one(sonde):
    shown = "shape=(3,) dtype=float64 device=cpu [0.0, 1.0, 2.0]"
    sonde.start(RETURNED, "-b", "@make", "main.py").check(
        "@make", ("finish", stop("@call", returned=shown))
    )
