"""Changing a program without starting it again."""

import re

from harness import Program, error, exits, ok, stop

MODEL = """\
def scale(x, by=2):
    return x * by

class Model:
    def forward(self, x):
        return x + 1
"""
EDITED = """\
import math

def scale(x, by=10):
    return math.floor(x * by)

class Model:
    def forward(self, x):
        y = self.shift(x)
        return y

    def shift(self, x):
        return x + 100
"""
EDITING = Program(
    {
        "model.py": MODEL,
        "main.py": """
            from model import Model, scale
            model = Model()
            print(scale(model.forward(1)))  # @call
        """,
        "again.py": """
            import importlib, model
            model.scale(1)
            importlib.reload(model)
            model.scale(2)
        """,
        "jump.py": """
            def main():
                steps = []
                steps.append(1)  # @first
                steps.append(2)  # @second
                steps.append(3)  # @third
                print(steps)

            main()
        """,
    }
)


def test_reload_reaches_imported_names_and_live_instances(sonde, python, tmp_path):
    folder = EDITING.copy_to(tmp_path / "copy")
    run = sonde.start(EDITING, "-b", "@call", str(folder / "main.py"))
    run.check(("reload nothing", error("has not imported nothing")))
    (folder / "model.py").write_text(EDITED + "def broken(:\n")
    run.check(
        ("reload", error(re.compile("model.py:13.*Nothing was changed"))),
        ("print scale(model.forward(1))", "4"),
        ("break Model.forward", ok),
    )
    (folder / "model.py").write_text(EDITED)
    run.check(
        ("reload", re.compile(r"(?s)replaced Model.forward.*replaced scale.*added Model.shift")),
        ("reload model", re.compile("^No function has changed")),
        ("continue", stop(frames=[{"function": "Model.forward", "line": 8}, ...])),
        ("continue", exits(0)),
    )
    assert run.stdout == "1010\n"


def test_reload_says_what_it_could_not_change(sonde, tmp_path):
    folder = EDITING.copy_to(tmp_path / "copy")
    run = sonde.start(EDITING, "-b", "Model.forward", str(folder / "main.py")).check(ok)
    (folder / "model.py").write_text(EDITED[EDITED.index("class") :])
    (answer,) = (each["message"] for each in run.send("reload") if each["event"] == "message")
    assert re.search(r"scale.*no longer", answer) and re.search(r"Model.forward.*old code", answer)


def test_the_programs_own_reload_keeps_breakpoints(sonde, python):
    sonde.start(EDITING, "-b", "model.py:2", "-b", "scale", "again.py").check(
        stop("model.py:2", breakpoints=[1, 2]),
        ("continue", stop("model.py:2", breakpoints=[1, 2])),
        ("print x", "2"),
        ("continue", exits(0)),
    )


def test_jump_skips_and_repeats_lines(sonde, python):
    run = sonde.start(EDITING, "-b", "@second", "jump.py").check(
        ("delete", ok),
        ("jump 99", error("after the current code block")),
        ("jump @@first", "@first"),
        ("next", "@second"),
        ("jump @@third", "@third"),
        ("continue", exits(0)),
    )
    assert run.stdout == "[1, 1, 3]\n"
