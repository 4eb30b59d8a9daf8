"""The requests behind the plot panel."""

import pytest
from harness import Program, library
from harness.pythons import installed

ARRAYS = Program(
    {
        "main.py": """
            import ctypes
            import numpy as np

            cube = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
            large = np.zeros((1000, 300), dtype=np.float32)
            large[999, 0], large[0, 299] = np.nan, -np.inf
            empty = np.zeros((0, 3))
            ctypes.CDLL("./libfill.so").fill()  # @call
        """,
        "fill.c": """
            int fill(void) {
              double numbers[6] = {0.5, 1, 2, 3, 4, 5}, *start = numbers;
              return *start;  // @filled
            }
        """,
    },
    library("fill.c"),
)


@pytest.fixture
def vs(editor):
    return editor(ARRAYS).launch("@filled", python=installed("torch", "python"))


def test_the_nan_filter(editor):
    text = """
        import torch
        zero = torch.zeros(2)
        zero / zero  # @divide
    """
    vs = editor(Program({"main.py": text})).configure(python=installed("torch", "python"))
    vs.request("setExceptionBreakpoints", filters=["nan", "panic"])
    assert "NaN" in vs.go().stopped("exception", "@divide")["text"]


def test_pictures_and_cells(vs):
    def ask(what, expression, level=1, **more):
        return vs.request(
            f"sonde/{what}", expression=expression, frameId=vs.frame_id(level), **more
        )

    plane = ask("picture", "cube", index=[1])
    assert (plane["shape"], plane["least"], plane["greatest"]) == ([2, 3, 4], 12, 23)
    assert plane["map"] == {"rows": 3, "columns": 4, "means": list(range(12, 24))}
    assert sum(plane["histogram"]) == 12
    window = {"row": 1, "column": 2, "rows": 9, "columns": 9}
    assert ask("cells", "cube", index=[1], **window)["cells"] == [["18", "19"], ["22", "23"]]
    assert ask("cells", "cube[0].T[::-1]", **window)["cells"] == [["10"], ["9"], ["8"]]
    assert ask("cells", "cube[0, 1]", rows=2, columns=2)["cells"] == [["4"], ["5"]]

    means = ask("picture", "large")["map"]["means"]
    assert (len(means), means[127], means[-128]) == (128 * 128, "inf", "nan")
    assert means.count(0) == len(means) - 2
    assert ask("cells", "large", row=999, rows=1, columns=2)["cells"] == [["nan", "0.0"]]
    assert ask("picture", "empty")["histogram"] == ask("cells", "empty", **window)["cells"] == []
    assert ask("cells", "start@(3, 2)", level=0, rows=1, columns=2)["cells"] == [["0.5", "1.0"]]

    for arguments, cause in [
        ({"expression": "cube", "index": [2]}, "outside axis 0"),
        ({"expression": "cube", "index": [-1]}, '"index" must be'),
        ({"expression": "np"}, "not a tensor"),
    ]:
        assert cause in vs.refusal("sonde/picture", frameId=vs.frame_id(1), **arguments)
