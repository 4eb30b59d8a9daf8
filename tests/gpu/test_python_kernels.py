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
TRITON = Program(
    {
        "adding.py": """
            import torch
            import triton
            import triton.language as tl

            @triton.jit
            def add_one(values, BLOCK: tl.constexpr):
                block = tl.program_id(0)
                places = values + block * BLOCK + tl.arange(0, BLOCK)
                x = tl.load(places)
                tl.store(places, x + 1)  # @add

            values = torch.arange(8.0)
            add_one[(2,)](values, BLOCK=4)
            print(values.sum().item())
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["triton"], indirect=True)
def test_a_breakpoint_stops_in_a_triton_kernel(sonde, python):
    run = sonde.start(TRITON, "--device", "cpu", "-b", "@add", "adding.py").check(
        "python add_one @add",
        ("continue", "python add_one @add"),
        ("print str(x)", "'[4. 5. 6. 7.]'"),
        ("continue", exits(0)),
    )
    assert (run.finish(), run.stdout) == (0, "36.0\n")


@pytest.mark.slow
@pytest.mark.parametrize("python", ["numba"], indirect=True)
def test_a_breakpoint_stops_in_a_numba_kernel(sonde, python):
    run = sonde.start(NUMBA, "--device", "cpu", "-b", "@double if i == 6", "doubling.py").check(
        "python double @double",
        ("print cuda.blockIdx.x, cuda.threadIdx.x", "(1, 2)"),
        ("continue", exits(0)),
    )
    assert (run.finish(), run.stdout) == (0, "56\n")
