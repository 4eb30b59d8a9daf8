"""Breakpoints, steps, values and checks in kernels that are strings of a Python file."""

import re

import pytest
from harness import Program, exits, stop

pytestmark = pytest.mark.parametrize("python", ["cupy"], indirect=True)
STRINGS = Program(
    {
        "main.py": '''
            import textwrap
            import cupy
            from cupyx import jit

            before = 1  # @before
            UNUSED = r"""
            extern "C" __global__ void other(const float* x, float* y) {
              int i = threadIdx.x;
              y[i] = x[i];  // @unused
            }"""
            TYPE = "float"
            scale = cupy.RawKernel(textwrap.dedent(f"""
                extern "C" __global__ void scale(const {TYPE}* x, {TYPE}* y) {{
                  int i = threadIdx.x;  // @first
                  // @comment
                  {TYPE} value = x[i] * 3;  // @value
                  y[i] = value;  // @store
                }}"""), "scale")
            gap = cupy.ElementwiseKernel(
                "T a, raw T all", "T c",
                "c = all[7] - a",  # @gap
                "gap")
            with open("from_file.cu") as file:
                negate = cupy.RawKernel(file.read(), "negate")

            @jit.rawkernel()
            def shift(values):
                at = jit.threadIdx.x
                values[at] += 1  # @shift

            x = cupy.asarray([0, 1, 2, 3, 4, 5, 6, 7], "float32")
            y = x + x  # @library
            scale((1,), (8,), (x, y))  # @launch
            y = gap(x, x)  # @after
            negate((1,), (8,), (y,))
            shift((1,), (8,), (y,))
            print(y)  # @end
        ''',
        "from_file.cu": """
            extern "C" __global__ void negate(float* y) {
              y[threadIdx.x] *= -1;  // @negate
            }
        """,
    }
)
FAULTY = Program(
    {
        "main.py": '''
            import ctypes
            import sys
            import cupy

            fill = cupy.RawKernel("""
            extern "C" __global__ void fill(float* out) {
              out[threadIdx.x] = 1;  // @fill
            }""", "fill")
            cupy.cuda.set_allocator(cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc)
            managed = cupy.asarray([5], "int32")
            assert ctypes.c_int.from_address(managed.data.ptr).value == 5
            cupy.cuda.set_allocator(cupy.cuda.MemoryPool().malloc)
            grid = cupy.asarray([[1, 2, 3], [4, 5, 6]], "float32")
            address = grid.data.ptr  # @made
            if sys.argv[1] == "freed":
                del grid
                other = cupy.empty(6, "float32")
            elif sys.argv[1] == "strided":
                address = grid[:, :2]
            elif sys.argv[1] == "double":
                address = cupy.asarray([1.0] * 6)
            fill((1,), (7 if sys.argv[1] == "overrun" else 6,), (address,))  # @launch
        '''
    }
)
# Most lines change before they are compiled, and the two kernels differ only in those.
REWRITTEN = Program(
    {
        "main.py": '''
            import cupy

            UNRELATED = "\\("
            SOURCES = ["""
            extern "C" __global__ void ENTRY(NUMBER* the_elements_to_change) {
              int i = threadIdx.x;
              NUMBER shifted = the_elements_to_change[i] + (NUMBER) 1;  // @add
              the_elements_to_change[i] = (NUMBER) shifted;
            }""", """
            extern "C" __global__ void ENTRY(NUMBER* the_elements_to_change) {
              int i = threadIdx.x;
              NUMBER doubled = the_elements_to_change[i] * (NUMBER) 2;  // @double
              the_elements_to_change[i] = (NUMBER) doubled;
            }"""]
            source = SOURCES[0].replace("NUMBER", "float").replace("ENTRY", "change")
            cupy.RawKernel(source, "change")((1,), (1,), (cupy.zeros(1, "float32"),))
        '''
    }
)
VALUES = re.compile(r"shape=\(8,\) dtype=float32 device=cuda.* \[0\.?0?, 1\.?0?, 2")


def test_breakpoints_inside_strings(sonde, python):
    places = [
        "@comment if threadIdx.x == 3 && i > 0",
        "@gap if i == 2",
        "@negate",
        "@shift",
        "@unused",
    ]
    run = sonde.start(
        STRINGS, "--device", "cpu", *[w for p in places for w in ("-b", p)], "main.py"
    )
    run.check(
        stop("device scale @value", thread=(3, 0, 0)),
        ("next", "device scale @store"),
        ("print value", "9"),
        ("print x", re.compile("0x[0-9a-f]+ -> `x` " + VALUES.pattern)),
        ("stats x", re.compile("max=7")),
        ("print x[2]", "2"),
        ("bt", ["device scale @store", "python <module> @launch"]),
        ("continue", stop("device gap @gap", thread=(2, 0, 0))),
        ("print a", "2"),
        ("print all", VALUES),
        ("continue", "device negate @negate"),
        ("continue", "device shift @shift"),
        ("continue", exits(0)),
    )
    assert run.stdout == "[-6. -5. -4. -3. -2. -1.  0.  1.]\n"


def test_a_string_is_found_after_most_of_it_has_changed(sonde, python):
    run = sonde.start(REWRITTEN, "--device", "cpu", "-b", "@add", "-b", "@double", "main.py")
    run.check("device change @add", ("continue", exits(0)))
    assert run.stderr.count("SyntaxWarning") == 1


def test_a_step_enters_only_the_users_kernels(sonde, python):
    sonde.start(STRINGS, "--device", "cpu", "-b", "@before", "-b", "@library", "main.py").check(
        "python <module> @before",
        ("continue", "python <module> @library"),
        ("print x", VALUES),
        ("stats x", re.compile("max.*7")),
        ("step", "python <module> @launch"),
        ("step", "device scale @first"),
        ("continue", exits(0)),
    )


def test_a_check_sees_through_the_pool(sonde, python):
    options = ["--device", "cpu", "--check", "-b", "@made", "main.py"]
    sonde.start(FAULTY, *options, "overrun").check(
        "@made",
        ("print grid", re.compile(r"shape=\(2, 3\).*\[4\.?0?, 5")),
        (
            "continue",
            stop("device fill @fill", description="element 6 of `out` (float32, shape [2, 3])"),
        ),
    )
    sonde.start(FAULTY, *options, "freed").check(
        "@made", ("continue", stop("device fill @fill", description="use after free"))
    )


@pytest.mark.parametrize(
    ("mistake", "report"),
    [
        ("strided", "outside the view that was passed (float32, shape [2, 2], strides [3, 1])"),
        ("double", "of `out` (float64, shape [6]), as float32"),
    ],
)
def test_a_check_knows_the_array_that_a_raw_kernel_was_given(sonde, python, mistake, report):
    sonde.start(FAULTY, "--device", "cpu", "--check", "-b", "@made", "main.py", mistake).check(
        "@made",
        ("continue", stop("device fill @fill", description=report)),
        ("bt", ["device fill @fill", "python <module> @launch"]),
    )
