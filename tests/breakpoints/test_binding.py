"""A breakpoint that shows as bound is hit, and binds where the user means."""

import pytest
from harness import Program, exits, ok

COMPILED = Program(
    {
        "model.py": """
            import torch

            graphs = []

            def counting(graph, inputs):
                graphs.append(graph)
                return graph.forward

            def inlined(x):
                return x - 3  # @inlined

            @torch.compile(backend=counting, fullgraph=True)
            def whole(x):
                y = inlined(x) + 1
                return y * 2  # @whole

            @torch.compile(backend=counting)
            def untouched(x):
                return x + 5

            x = torch.ones(2)
            print(whole(x).tolist(), untouched(x).tolist(), len(graphs))
            print(whole(x).tolist())  # @again
            print(whole(x).tolist(), len(graphs))
        """
    }
)


@pytest.mark.slow
@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_compiled_code_runs_eagerly_while_it_has_a_breakpoint(sonde, python):
    run = sonde.start(COMPILED, "-b", "@whole", "-b", "@again", "model.py").check(
        "@whole",
        ("print y.tolist()", "[-1.0, -1.0]"),
        ("continue", "@again"),
        ("delete 1", ok),
        ("continue", exits(0)),
    )
    # `inlined` and `untouched` were compiled by themselves, and `whole` once its breakpoint went.
    assert run.stdout.splitlines()[0] == "[-2.0, -2.0] [6.0, 6.0] 2"
    assert run.stdout.splitlines()[2] == "[-2.0, -2.0] 3"


@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_a_breakpoint_is_hit_in_what_was_already_compiled(sonde, python):
    sonde.start(COMPILED, "-b", "@again", "model.py").check(
        "@again",
        ("break @inlined", ok),
        ("continue", "@inlined"),
        ("continue", "@inlined"),
        ("continue", exits(0)),
    )


NAMESAKES = Program(
    {
        "main.py": """
            import json
            import pkg.decoder
            json.loads("1")
        """,
        "pkg/__init__.py": "",
        "pkg/decoder.py": "\n\nx = 1\ny = 2\nz = 3\n",
    }
)


def test_the_users_file_comes_before_a_librarys(sonde, python):
    run = sonde.start(NAMESAKES, "-b", "decoder.py:3", "main.py")
    run.check("pkg/decoder.py:3", ("continue", exits(0)))
    run = sonde.start(NAMESAKES, "-b", "json/decoder.py:3", "main.py")
    run.until_prompt()
    assert run.stops[0]["frames"][0]["file"].endswith("/json/decoder.py")


@pytest.mark.parametrize("folder", ["what if runs", "a, b: (c) rank 1", "if (it's) é"])
def test_any_path_can_be_named(sonde, tmp_path, folder):
    job = tmp_path / folder / "job.py"
    job.parent.mkdir()
    job.write_text("for i in range(3):\n    x = i\n")
    for place in (f"{job}:2", f'"{job}:2"', f'"{folder}/job.py":2'):
        run = sonde.start(Program({}), "-b", f"{place} if i == 2", str(job))
        run.check(("print i", "2"))
