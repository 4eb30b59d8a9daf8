"""With --device cpu, kernels that are written in Python run in their own simulator."""

import pytest
from harness import Program, exits

NUMBA = Program(
    {
        "doubling.py": """
            import numpy
            from numba import cuda

            @cuda.jit
            def double(values):
                i = cuda.grid(1)
                values[i] *= 2  # @double

            values = numpy.arange(8)
            double[2, 4](values)
            print(values.sum())
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["numba"], indirect=True)
def test_a_breakpoint_stops_in_a_numba_kernel(sonde, python):
    run = sonde.start(NUMBA, "--device", "cpu", "-b", "@double if i == 6", "doubling.py").check(
        "python double @double",
        ("print cuda.blockIdx.x, cuda.threadIdx.x", "(1, 2)"),
        ("continue", exits(0)),
    )
    assert (run.finish(), run.stdout) == (0, "56\n")
