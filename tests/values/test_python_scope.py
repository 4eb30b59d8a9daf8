"""An expression means what it would mean on that line of the Python source."""

import pytest
from harness import Program, error, exits, ok
from harness.pythons import EVERY_PYTHON

SCOPES = Program(
    {
        "main.py": """
            limit, unset, hidden = 1, "global", "global"

            class Base(object):
                def area(self):
                    return 10

            class Tile(Base):
                def __init__(self):
                    self.__side = 4

                def area(self):
                    __scale = 2
                    result = self.__side * __scale + limit  # @area
                    unset = None
                    return result

            def outer(hidden):
                box = [0]
                def bump():
                    box[0] += 1  # @inner
                    return box[0]
                class Local(object):
                    own = 3
                    own += 1  # @class
                bump()
                return Local.own

            print(Tile().area())
            print(outer("enclosing"))
        """
    }
)
every_python = pytest.mark.parametrize("python", EVERY_PYTHON, indirect=True)


@every_python
def test_names_are_the_lines_own(sonde, python):
    stops = ["-b", "@area if self.__side == 4", "-b", "@class", "-b", "@inner"]
    run = sonde.start(SCOPES, *stops, "main.py").check(
        "@area",
        ("print self.__side * __scale", "8"),
        ("print unset", error("UnboundLocalError")),
        *[("print super().area()", "10")] * ("py27" not in python),
        ("set self.__side = 5", "5"),
        ("set __scale = 3", "3"),
        ("set limit = 100", "100"),
        ("print del __scale", error("can't be deleted")),
        ("continue", "@class"),
        ("print (own, hidden)", "(3, 'enclosing')"),
        ("set own = 30", "30"),
        ("continue", "@inner"),
        ("print [hidden]", error("is a variable of outer()")),
        ("print limit + box[0]", "100"),
        ("continue", exits(0)),
    )
    assert run.stdout == "115\n31\n"


LIVE = Program(
    {
        "main.py": """
            def main():
                count = 0
                def bump():
                    nonlocal count
                    count += 1
                    return count
                last = None
                seen = alias = [0]
                print(count, last, alias)  # @ready

            main()
        """
    }
)


def test_a_closures_variable_is_read_and_written_in_place(sonde, python):
    run = sonde.start(LIVE, "-b", "@ready", "main.py").check(
        "@ready",
        ("print (bump(), count)", "(1, 1)"),
        ("set last = bump()", "2"),
        ("print [last := last + each for each in (1, 5)]", "[3, 8]"),
        ("set seen += [4]", "[0, 4]"),
        ("set seen[bump() - 2] -= 1", ok),
        ("continue", exits(0)),
    )
    assert run.stdout == "3 8 [0, 3]\n"
