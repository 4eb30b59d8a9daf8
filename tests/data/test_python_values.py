"""Python's objects, seen from Python and from the native code beneath."""

import re

from harness import Program, error, extension, variables

OBJECTS = Program(
    {
        "main.py": """
            import array, ctypes, enum
            import numpy
            import seen

            class Slow:
                def __repr__(self):
                    while True:
                        pass

            class Huge:
                def __repr__(self):
                    return "x" * 10**7

            class OnDevice:
                def __init__(self, host):
                    self.__cuda_array_interface__ = host.__array_interface__

            class Packed:
                def __dlpack__(self):
                    return numpy.arange(2.0).__dlpack__()

            Mode = enum.Enum("Mode", "TRAIN TEST")

            def main():
                packed, floats = Packed(), (ctypes.c_float * 2)(1, 2)
                on_device = OnDevice(host := numpy.arange(2.0))
                mode, scalars = Mode.TEST, [numpy.float32(2.5), numpy.int8(-3), numpy.uint64(4)]
                slow, huge, k, xs = Slow(), Huge(), 3, [1, 2]
                grid = numpy.arange(6.0).reshape(2, 3)
                shorts = array.array("h", [1, 2])
                seen.take(xs, grid)  # @take

            main()
        """,
        "seen.cpp": """
            #include <pybind11/numpy.h>
            #include <Eigen/Core>
            namespace py = pybind11;
            using Rows = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;
            void take(py::list items, py::array_t<double> grid) {
              PyObject* raw = items.ptr();
              Eigen::Map<const Rows> mapped(grid.data(), 2, 3);
              Eigen::MatrixXd columns = mapped;
              Eigen::Vector2i fixed(4, 5);
              return;  // @inside
            }
            PYBIND11_MODULE(seen, module) { module.def("take", take); }
        """,
    },
    extension("seen.cpp", flags="-g -O0 -I/usr/include/eigen3"),
)
GRID = "shape=(2, 3) dtype=float64 device=cpu [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]"


def test_awkward_objects_and_foreign_arrays(sonde):
    sonde.start(OBJECTS, "-b", "@take", "main.py").check(
        ("locals", variables(slow=re.compile("Slow"), huge=re.compile("^.{,80}$"), k="3")),
        ("print huge", re.compile(r"^x{100000}\.\.\.$")),
        ("print [x * k for x in xs]", "[3, 6]"),
        ("print shorts", "shape=(2,) dtype=int16 device=cpu [1, 2]"),
        ("print OnDevice(grid[:, 1])", "shape=(2,) dtype=float64 device=cuda [1.0, 4.0]"),
        ("print type('D', (), {'__dlpack__': lambda _: grid.__dlpack__()})()", GRID),
        ("stats xs", error("not a tensor or an array")),
        ("print packed", "shape=(2,) dtype=float64 device=cpu [0.0, 1.0]"),
        ("print on_device", "shape=(2,) dtype=float64 device=cuda [0.0, 1.0]"),
        ("stats floats", re.compile("dtype=float32 .* mean=1.5")),
        ("locals", variables(mode="<Mode.TEST: 2>", scalars="[float32(2.5), int8(-3), uint64(4)]")),
    )


def test_native_code_shows_the_same_values(sonde):
    sonde.start(OBJECTS, "-b", "@inside", "main.py").check(
        (
            "locals",
            variables(
                items="[1, 2]",
                raw="[1, 2]",
                grid=GRID,
                mapped=GRID,
                columns=GRID,
                fixed="shape=(2,) dtype=int32 device=cpu [4, 5]",
            ),
        ),
        ("print grid[1, 2]", "5.0"),
        ("stats columns[:, 1:]", re.compile("min=1 max=5 mean=3 nan=0 inf=0$")),
        ("py grid", GRID),
    )
