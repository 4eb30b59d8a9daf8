"""A small MPI job, and the ways to start it."""

from harness import Program, library
from harness.pythons import installed

JOB = Program(
    {
        "sim.py": """
            import ctypes, os, signal, sys
            from mpi4py import MPI
            world = MPI.COMM_WORLD
            rank = world.rank

            def load_batch():
                print("loading", flush=True); signal.pause()  # @load

            def main():
                odd = rank == world.size - 1
                world.Barrier()
                share = 10 if odd else 1  # @share
                share = ctypes.CDLL("./libscale.so").scale(share)  # @scale
                if odd and "straggle" in sys.argv:
                    load_batch()
                total = world.allreduce(share)  # @reduce
                if rank == 0:  # @reduced
                    print("total", total, flush=True)

            main()
        """,
        "scale.c": """
            int scale(int share) {
              return 2 * share;  // @native
            }
        """,
    },
    library("scale.c"),
)


def mpirun(ranks):
    return [installed("mpi", "mpirun"), "-launcher", "fork", "-n", str(ranks)]


def sim(*arguments):
    return [installed("mpi", "python"), "sim.py", *arguments]


def answers(**groups):
    """The folded answers, as `r0_1="1"` for ranks 0-1."""
    rows = [{"ranks": name[1:].replace("_", "-"), "value": text} for name, text in groups.items()]
    return {"event": "answers", "groups": rows}
