"""pdb's habits: bare code, several lines, `interact`, `pp` and `ll`."""

import re

import pytest
from harness import Program, error, exits, ok, stop

SHORT_NAMES = Program(
    {
        "main.py": '''
            import functools

            class Scale:
                @functools.lru_cache  # @decorator
                def forward(self, x):
                    text = """
            def forward():
            """
                    return x * 2  # @last

                def other(self):
                    pass

            def work(x, n, i, target):  # @header
                table = {str(key) * 12: [key] * 5 for key in range(4)}
                p = 7
                return x + n + i  # @inside

            print(work(6, 2, 1, "goal"))  # @top
        '''
    }
)
LINES = SHORT_NAMES.files["main.py"].splitlines()


def lines(first, last):
    return {"lines": LINES[SHORT_NAMES.line(first) - 1 : SHORT_NAMES.line(last)]}


def inside(sonde):
    return sonde.start(SHORT_NAMES, "-b", "@inside", "main.py").check("@inside")


def test_a_line_that_is_no_command_is_code(sonde):
    run = inside(sonde).check(
        ("x", "6"),
        ("i", "1"),
        ("p", "7"),
        ("target", "'goal'"),
        ("x + 1", "7"),
        ("x/2", "3.0"),
        ("n * 2", "4"),
        ("p -1", "-1"),
        ("i in [1]", "True"),
        ("list(range(n))", "[0, 1]"),
        ("len(table)", "4"),
        ("n = 10", ok),
        ("x, i = 20, 30", ok),
        ("n += 1", ok),
        ("import math", ok),
        ("math.floor(2.5)", "2"),
        ("1 / 0", error("ZeroDivisionError")),
        ("table.nothing", error("AttributeError")),
        ("for k in", error("SyntaxError")),
        ("brak main.py:3", error("Did you mean `break`?")),
        ("target remote :1234", error("sonde join")),
        ("p x ;; p n", "11"),
        ("c", exits(0)),
    )
    run.wait_for_output("61")


def test_statements_of_several_lines(sonde):
    run = inside(sonde)
    for line in ["for k in range(3):", "    if k:", "        n += k", "else:", "    n *= 2", ""]:
        run.check((line, ok))
    run.check(
        ("sum([1,", ok),
        ("", ok),
        ("  2])", "3"),
        ("def twice(v):", ok),
        ("    return 2 * v", ok),
        ("twice(n)", "20"),
    )


def test_a_block_ends_with_a_batchs_commands(sonde):
    commands = ["for k in 'ab':", "  print(k * n)"]
    run = sonde.batch(SHORT_NAMES, "-b", "@inside", "main.py", commands=commands)
    assert (run.stdout, run.errors) == ("aa\nbb\n9\n", [])


@pytest.mark.parametrize("python", ["py38", "py314"], indirect=True)
def test_interact_works_on_a_copy(sonde, python):
    inside(sonde).check(
        ("interact", ok),
        ("n", re.compile("^2$")),
        ("c = [n * k for k in (1, 2)]", ok),
        ("if c:", ok),
        ("  n = 50", ok),
        ("", ok),
        ("c, n", re.compile(r"^\(\[2, 4\], 50\)$")),
        ("nothing", error("NameError")),
        ("exit()", ok),
        ("p n", "2"),
    )


def test_blocks_on_a_terminal(sonde):
    terminal = sonde.terminal(SHORT_NAMES, "-b", "@inside", "main.py", env={"NO_COLOR": "1"})
    terminal.until_prompt()
    for keys in ["for k in 'ab':\n", "\tprint(k + 'x')\n"]:
        terminal.type(keys)
        terminal.wait_for("... ")
    assert "ax\nbx" in terminal.send("")
    terminal.type("if True:\n")
    terminal.wait_for("... ")
    terminal.type("\x03")
    terminal.until_prompt()
    terminal.type("interact\n")
    terminal.wait_for(">>> ")
    terminal.type("\x04")
    terminal.until_prompt()
    assert "x = 6" in terminal.send("x")


def test_pp_and_types(sonde):
    inside(sonde).check(
        ("pp table", re.compile(r"^\{'0{12}': \[0, 0, 0, 0, 0\],\n '1{12}'")),
        ("pp nothing", error("NameError")),
        ("ptype Scale", re.compile(r"^class Scale:\n    forward: .*\n    other: function$")),
    )


def test_whole_functions(sonde):
    inside(sonde).check(
        ("ll", lines("@header", "@inside")),
        ("ll Scale.forward", lines("@decorator", "@last")),
        ("source Scale.forward", lines("@decorator", "@last")),
        ("list other", {"first": 6}),
        ("list functools.reduce", error("no function called")),
        ("ll functools.update_wrapper", {"file": re.compile("functools.py$")}),
        ("up", ok),
        ("ll", {"lines": LINES}),
    )


def test_the_returned_value_and_the_history(sonde):
    inside(sonde).check(
        ("retval", error("`finish`")),
        ("p target", "'goal'"),
        ("p table", ok),
        ("p len($) + len($1)", "8"),
        ("return", stop("@top", returned="9")),
        ("rv", "9"),
        ("p $_retval + $3", "17"),
        ("p $1 + '$1'", "'goal$1'"),
        ("p len($2)", error("only the text")),
        ("p $2", re.compile("000000")),
        ("p $99", error("no $99")),
    )
