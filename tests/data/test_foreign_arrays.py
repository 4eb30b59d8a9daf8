"""The arrays of JAX, TensorFlow, nanobind and Cython read as any other."""

import re

import pytest
from harness import Program, command, exits, variables

GRID = "shape=(2, 3) dtype=float32 device=cpu [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]"
HALVES = "shape=(2,) dtype=bfloat16 device=cpu [0.5, inf]"
COLUMN = "shape=(2,) dtype=float32 device=cpu [1.0, 4.0]"

FRAMEWORKS = Program(
    {
        "with_jax.py": """
            import jax
            import jax.numpy as jnp

            def traced(x):
                return x * 2  # @traced

            def main():
                grid = jnp.arange(6.0).reshape(2, 3)
                halves = jnp.array([0.5, jnp.inf], dtype=jnp.bfloat16)
                flags = grid[0] > 0
                gone = grid + 1
                gone.delete()
                return jax.jit(traced)(grid)  # @jax

            main()
        """,
        "with_tensorflow.py": """
            import tensorflow as tf

            def main():
                grid = tf.reshape(tf.range(6.0), (2, 3))
                halves = tf.constant([0.5, float("inf")], dtype=tf.bfloat16)
                flags = grid[0] > 0
                weights = tf.Variable(grid)
                words = tf.constant(["a"])
                return grid  # @tensorflow

            main()
        """,
    }
)


def check_arrays(run):
    return run.check(
        ("locals", variables(grid=GRID, halves=HALVES)),
        ("print grid", GRID),
        ("print halves", HALVES),
        ("print flags", "shape=(3,) dtype=bool device=cpu [False, True, True]"),
        ("print grid[:, 1]", COLUMN),
        ("stats halves", re.compile("max=0.5 .*inf=1")),
    )


@pytest.mark.slow
@pytest.mark.parametrize("python", ["jax"], indirect=True)
def test_jax(sonde, python):
    check_arrays(sonde.start(FRAMEWORKS, "-b", "@jax", "-b", "@traced", "with_jax.py")).check(
        ("locals", variables(gone=re.compile("has been deleted"))),
        ("continue", "@traced"),
        ("print x", re.compile(r"Tracer|Traced")),
        ("continue", exits(0)),
    )


@pytest.mark.slow
@pytest.mark.parametrize("python", ["tensorflow"], indirect=True)
def test_tensorflow(sonde, python):
    check_arrays(sonde.start(FRAMEWORKS, "-b", "@tensorflow", "with_tensorflow.py")).check(
        ("print weights", GRID),
        ("print words", re.compile("dtype=string")),
        ("continue", exits(0)),
    )


NANOBIND = Program(
    {
        "main.py": """
            import array, bound
            grid = memoryview(array.array("f", range(6))).cast("B").cast("f", (2, 3))
            bound.take(grid)
        """,
        "bound.cpp": """
            #include <nanobind/ndarray.h>
            namespace nb = nanobind;
            void take(nb::ndarray<float, nb::ndim<2>> grid) {
              auto view = grid.view();
              nb::ndarray<float> column(grid.data() + 1, {2}, nb::handle(), {3}), none;
              return;  // @nanobind
            }
            NB_MODULE(bound, module) { module.def("take", take); }
        """,
        "build": """
            #!/bin/sh
            root=$($PYTHON -c 'import nanobind; print(nanobind.__path__[0])')
            headers=$($PYTHON -c 'import sysconfig; print(sysconfig.get_path("include"))')
            g++ -g -shared -fPIC -I$headers -I$root/include -I$root/ext/robin_map/include \\
              bound.cpp $root/src/nb_combined.cpp -o bound.so
        """,
    },
    command("./build"),
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["tools"], indirect=True)
def test_nanobind(sonde, python):
    sonde.start(NANOBIND, "-b", "@nanobind", "main.py").check(
        ("locals", variables(grid=GRID, view=GRID, column=COLUMN, none="empty")),
        ("print grid[:, 1]", COLUMN),
    )
