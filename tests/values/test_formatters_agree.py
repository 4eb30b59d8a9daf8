"""What Sonde reads from memory is what the program's own repr() and accessors say."""

import ast
import re

import pytest
from harness import Program, exits, ok, stop
from harness.pythons import EVERY_PYTHON

on_torch = pytest.mark.parametrize("python", ["torch"], indirect=True)

ORDERED = Program(
    {
        "main.py": """
            import collections, random
            class Cache(collections.OrderedDict):
                pass

            def shuffled(seed):
                rng = random.Random(seed)
                table = Cache() if seed % 2 else collections.OrderedDict()
                for _ in range(rng.choice([0, 5, 40])):
                    key = rng.choice([rng.randrange(9), "k%d" % rng.randrange(9)])
                    if key in table and hasattr(table, "move_to_end"):
                        table.move_to_end(key, rng.random() < 0.5)
                    elif table.pop(key, None) is None:
                        table[key] = rng.randrange(1, 99)
                return table

            for seed in range(12):
                table = shuffled(seed)
                print(list(table.items()))  # @ready
        """
    }
)


@pytest.mark.parametrize("python", EVERY_PYTHON, indirect=True)
def test_an_ordered_dict_has_its_own_order(sonde, python):
    run = sonde.start(ORDERED, "-b", "@ready", "main.py").check("@ready")
    seen = []
    for _ in range(12):
        (listed,) = run.send("locals")
        (text,) = [each["value"] for each in listed["variables"] if each["name"] == "table"]
        entries = ast.parse(text, mode="eval").body.args[0]
        pairs = zip(entries.keys, entries.values, strict=True)
        seen.append(str([(key.value, value.value) for key, value in pairs]))
        run.send("continue")
    assert seen == run.stdout.splitlines()


NUMPY = Program(
    {
        "main.py": """
            import numpy as np

            def look(masked, wide):
                print(*["--" if each is np.ma.masked else each for each in masked.flat], sep=", ")
                print(*wide, sep=", ")  # @ready

            for seed in range(10):
                rng = np.random.default_rng(seed)
                mask = rng.random((2, 4)) < 0.4 if seed else np.ma.nomask
                masked = np.ma.masked_array(rng.integers(-99, 99, (2, 4)), mask)
                look(masked.T[::-1] if seed % 2 else masked, (rng.random(3) + 1).astype("g") / 3)
        """
    }
)


@on_torch
def test_masked_arrays_and_long_doubles(sonde, python):
    run = sonde.start(NUMPY, "-b", "@ready", "main.py").check("@ready")
    seen = []
    for _ in range(10):
        masked, wide = [each["value"] for each in run.send("locals")[0]["variables"]]
        seen += [re.search(r"\): (.*)>", masked)[1], re.search(r"float128.*\[(.*)\]", wide)[1]]
        run.send("continue")
    assert seen == run.stdout.splitlines()


NANS = Program(
    {
        "arrays.py": """
            import numpy as np

            x = np.array([-1.0, 0.0])
            np.full(2, -np.inf) + np.nan
            with np.errstate(all="ignore"):
                np.log(x)
            np.arange(2) // 0
            np.sqrt(x)  # @root
            1 / x  # @quotient
            np.log(x)
            print(np.geterr(), np.geterrcall())
        """,
        "tensors.py": """
            import torch

            scores = torch.zeros(2).masked_fill(torch.tensor([True, False]), float("-inf"))
            torch.full((2,), float("inf")), torch.where(scores < 0, float("nan"), scores)
            scores.softmax(0)
            scores - scores  # @difference
        """,
    }
)


@on_torch
def test_catch_nan_covers_numpy(sonde, python):
    run = sonde.start(NANS, "arrays.py").check(
        ("catch nan", ok),
        ("continue", stop(description="NaN in the output of numpy.sqrt")),
        ("frame", "@root"),
        ("continue", stop(description="infinity in the output of numpy.divide")),
        ("frame", "@quotient"),
        ("delete", ok),
        ("continue", exits(0)),
    )
    alone = sonde.alone(NANS, python, "arrays.py")
    assert run.stdout == alone.stdout
    warnings = re.compile(r"arrays.py:\d+: RuntimeWarning.*").findall
    assert warnings(run.stderr) == warnings(alone.stderr) != []


@on_torch
def test_catch_nan_passes_over_what_was_asked_for(sonde, python):
    sonde.start(NANS, "tensors.py").check(
        ("catch nan", ok),
        ("continue", stop(description="NaN in the output of aten.sub")),
        ("continue", exits(0)),
    )


ATTRIBUTES = ["shape", "shape[-1]", "strides", "ndim", "size", "nbytes", "dtype", "T.shape"]
CRASH = Program(
    {
        "main.py": f"""
            import ctypes, numpy as np
            x = np.random.default_rng(1).random((3, 4, 5), "float32")[::2, :, 1:]
            np.save("own.npy", x)
            for attribute in {ATTRIBUTES}:
                print(repr(eval("x." + attribute)), flush=True)
            ctypes.string_at(0)
        """
    }
)


@on_torch
def test_an_array_in_a_core_is_saved_and_has_its_attributes(sonde, python, tmp_path):
    CRASH.copy_to(tmp_path / "job")
    here = {"cwd": tmp_path / "job", "env": {"OPENBLAS_NUM_THREADS": "1"}}
    run = sonde.batch(CRASH, "--save-core", "core", "main.py", **here)
    commands = ["save x seen.npy", *[f"print x.{each}" for each in ATTRIBUTES]]
    script = [word for each in commands for word in ("-x", each)]
    done = sonde.plain(CRASH, "core", "--batch", *script, "core", **here)
    seen = re.findall(r"(?m)^x\.\S+ = (.*)$", done.stdout + done.stderr)
    assert seen == run.stdout.splitlines(), done
    assert (here["cwd"] / "seen.npy").read_bytes()[-128:] == (here["cwd"] / "own.npy").read_bytes()[
        -128:
    ]
