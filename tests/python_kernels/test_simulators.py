"""With --device cpu, kernels that are written in Python run in their own simulator."""

import re

import pytest
from harness import Program, error, exits, stop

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


REVERSING = Program(
    {
        "launching.py": """
            import sys
            import numpy
            from numba import cuda, int64

            @cuda.jit
            def reverse(values):
                tile = cuda.shared.array(4, int64)
                i = cuda.grid(1)
                tile[cuda.threadIdx.x] = values[i]  # @load
                cuda.syncthreads()
                values[i] = tile[3 - cuda.threadIdx.x]  # @store

            values = numpy.arange(int(sys.argv[1]))
            reverse[2, 4](values)  # @launch
            print(values)
        """
    }
)
COPYING = Program(
    {
        "launching.py": """
            import sys
            import torch
            import triton
            import triton.language as tl

            @triton.jit
            def copy(source, target, count, BLOCK: tl.constexpr):
                block = tl.program_id(0)
                places = block * BLOCK + tl.arange(0, BLOCK)
                x = tl.load(source + places, mask=places < count)  # @load
                half = x.to(tl.bfloat16)
                tl.store(target + places, x, mask=places < count)  # @store

            source, target = torch.arange(12.0, device="cuda"), torch.zeros(20, device="cuda")[:10]
            copy[(3,)](source, target, int(sys.argv[1]), BLOCK=4)  # @launch
            print(target._base.sum().item())
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["numba"], indirect=True)
def test_numbas_threads_are_kernel_threads(sonde, python):
    condition = "@load if blockIdx.x == 1 and threadIdx.x == 1"
    run = sonde.start(
        REVERSING, "--device", "cpu", "--check", "-b", condition, "launching.py", "8"
    ).check(
        stop("python reverse @load", block=(1, 0, 0), thread=(1, 0, 0)),
        ("bt", ["reverse @load", "<module> @launch"]),
        ("print values", re.compile(r"shape=\(8,\) dtype=int64.*\[3, 2, 1, 0, 4")),
        ("focus thread 3", "reverse @load"),
        ("print i, cuda.threadIdx.x, threadIdx.x", "(7, 3, 3)"),
        ("focus thread 0", "reverse"),
        ("print i", "4"),
        ("focus block 0", error("is not live")),
        ("continue", exits(0)),
    )
    assert run.stdout == "[3 2 1 0 7 6 5 4]\n"
    fault = "read of element 7 of `values` (int64, shape [7])"
    sonde.start(REVERSING, "--device", "cpu", "--check", "launching.py", "7").check(
        "<module>",
        ("continue", stop("reverse @load", reason="fault", description=fault, thread=(3, 0, 0))),
    )
    run = sonde.batch(REVERSING, "--device", "cpu", "--check", "--keep-going", "launching.py", "7")
    assert (run.finish(), run.stdout) == (134, "[3 2 1 0 0 6 5]\n")


@pytest.mark.slow
@pytest.mark.parametrize("python", ["triton"], indirect=True)
def test_tritons_programs_are_blocks(sonde, python):
    condition = "@store if blockIdx.x == 1"
    run = sonde.start(
        COPYING, "--device", "cpu", "--check", "-b", condition, "launching.py", "10"
    ).check(
        stop("python copy @store", block=(1, 0, 0)),
        ("bt", ["copy @store", "<module> @launch"]),
        ("print block", "1"),
        ("print half", re.compile(r"shape=\(4,\) dtype=bfloat16.*\[4\.?0?, 5")),
        ("print x[1]", re.compile(r"^5\.0$")),
        ("print target", re.compile(r"shape=\(10,\) dtype=float32.*\[0.0, 1.0, 2.0, 3.0, 0.0")),
        ("focus block 2", "copy @store"),
        ("bt", ["copy @store", "<module> @launch"]),
        ("print tl.program_id(0)", "2"),
        ("print places", re.compile(r"\[8, 9, 10, 11\]")),
        ("focus block 0", error("has finished")),
        ("continue", exits(0)),
    )
    assert run.stdout == "45.0\n"
    fault = "write of element 10 of `target` (float32, shape [10])"
    sonde.start(COPYING, "--device", "cpu", "--check", "launching.py", "11").check(
        "<module>",
        ("continue", stop("copy @store", reason="fault", description=fault, block=(2, 0, 0))),
    )
    run = sonde.batch(COPYING, "--device", "cpu", "--check", "--keep-going", "launching.py", "11")
    assert (run.finish(), run.stdout) == (134, "45.0\n")


TUNED = Program(
    {
        "launching.py": """
            import torch
            import triton
            import triton.language as tl

            @triton.jit
            def checked(x):
                tl.static_assert(x.shape[0] == 2)  # @assert
                return x

            @triton.autotune([triton.Config({"STEP": 2}), triton.Config({"STEP": 4})], key=[])
            @triton.jit
            def add_one(values, count, STEP: tl.constexpr):
                for start in range(0, count, STEP):  # @first
                    places = values + start + tl.arange(0, STEP)
                    tl.store(places, checked(tl.load(places)) + 1)  # @call

            driver = triton.runtime.driver.active
            assert driver.utils.get_device_properties(0)["warpSize"] == 32
            values = torch.zeros(4, device=driver.get_active_torch_device())
            add_one[(1,)](values, 4)  # @launch
            print(values.tolist(), flush=True)
            add_one.fn[(1,)](values, 4, 4)  # @fails
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["triton"], indirect=True)
def test_a_tuned_triton_kernel_runs_once_and_fails_at_its_own_line(sonde, python):
    run = sonde.start(TUNED, "--device", "cpu", "-b", "@launch", "launching.py").check(
        "<module> @launch",
        ("step", "python add_one @first"),
        ("bt", ["add_one @first", "<module> @launch"]),
        ("continue", stop("checked @assert", reason="exception")),
        ("bt", ["checked @assert", "add_one @call", "<module> @fails"]),
        ("continue", exits(1)),
    )
    assert run.stdout == "[1.0, 1.0, 1.0, 1.0]\n"
