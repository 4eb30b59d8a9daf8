"""The standard library's types, read with no help from gdb's Python."""

import re
from pathlib import Path

import pytest
from harness import Program, command, error, ok, stop, variables

FLAGS = ["-std=c++20", "-g", "containers.cpp", "-o"]
CONTAINERS = Program(
    {"containers.cpp": (Path(__file__).parent / "programs/containers.cpp").read_text()},
    command("g++", *FLAGS, "gnu"),
    command("clang++", "-stdlib=libc++", *FLAGS, "llvm"),
)
CORRUPT = "<not constructed, or corrupt>"
LAYER = '{name = "dense", weights = {0.5, 2}, colour = green, bits = -2}'
VALUES = {
    "numbers": "{1, 2, 3}",
    "brief": re.compile(r'^"a \\"b\\"\\n\\x1b"$'),
    "lengthy": '"' + "x" * 40 + '"',
    "wide": '"été"',
    "part": '"xxx"',
    "flags": "{true, false, true}",
    "nested": "{{1}, {}, {2, 3}}",
    "huge": re.compile(r"^size=10000000 \{.{,1100}, \.\.\.\}$"),
    "pair": "{4, 5}",
    "span": "{2, 3}",
    "fixed": "{4, 5}",
    "deque": re.compile(r"^size=2002 \{6, 7, 7"),
    "queue": "{1, 2}",
    "list": '{"x", "y"}',
    "forward": "{97 'a', 98 'b'}",
    "map": '{["a"] = 1, ["b"] = 2.5}',
    "set": "{1, 2, 3, 5, 7, 8, 9}",
    "table": "{[107 'k'] = 1}",
    "none": "{}",
    "shape": re.compile(r"^0x\w+ -> \{sides = 0, width = 1.5\}$"),
    "null": "nullptr",
    "shared": re.compile(r"^0x\w+ \(1 owner\) -> " + re.escape(LAYER)),
    "weak": re.compile(re.escape(LAYER)),
    "expired": "expired",
    "maybe": '"yes"',
    "nothing": "nullopt",
    "either": '"second"',
    "tuple": '{1, "two", 3.5}',
    "counter": "3",
    "bits": "0b0101",
    "complex": "1.0-2.0j",
    "layer": LAYER,
}


@pytest.fixture(params=["gnu", "llvm"])
def program(request):
    return f"./{request.param}"


def test_locals_show_what_containers_hold(sonde, program):
    sonde.start(CONTAINERS, "-b", "@ready", program).check(
        "@ready",
        ("locals", variables(**VALUES)),
        ("print *pointer", LAYER),
        ("print pointer->weights", "{0.5, 2}"),
        ("print list", {"type": "std::list<std::string>"}),
    )


def test_elements_are_reached_without_calls(sonde, program):
    sonde.start(CONTAINERS, "-b", "@ready", program).check(
        "@ready",
        ("print numbers[one]", "2"),
        ("print nested[2][numbers[0]] * 2 + numbers.size()", "9"),
        ("print deque.back()", "8"),
        ("print none.empty()", "true"),
        ('print map["b"]', "2.5"),
        ('print map["c"]', error('none of its 2 keys is "c"')),
        ("print map.size()", "2"),
        ("print shared->weights[0]", "0.5"),
        ("print (*shared).name", '"dense"'),
        ("print shape->width", "1.5"),
        ("print *maybe", '"yes"'),
        ("print *null", error("nullptr")),
        ('print layer.name == "dense" && part != "xx"', "true"),
        ('print (shared->name == "dens") || part != "xxx"', "false"),
        ('print endless != "x"', "true"),
        ("print numbers[Axis2::y]", "2"),
        ("print numbers[Width<int>::n]", "3"),
        ("print grid.cells[::last]", "2"),
        ("print numbers[3]", error("index 3 is outside its 3 elements")),
        ("set numbers[1] = 20", "20"),
        ("print numbers[::-1]", "shape=(3,) dtype=int32 device=cpu [3, 20, 1]"),
        ("print grid.cells@(grid.rows, 3)[:, 1]", "shape=(2,) dtype=float32 device=cpu [1.0, 4.0]"),
        ("print cells@(2, 4)", error("doesn't hold 8 elements")),
    )


def test_conditions_logs_and_returned_values(sonde, program):
    sonde.start(CONTAINERS, "-b", "@append if names.size() == 2", program).check(
        "@append",
        ("print numbers", "{1, 2, 3}"),
        ("print names", '{"1", "2"}'),
        ("finish", stop(returned='{"1", "2", "3"}')),
    )


@pytest.mark.parametrize(
    "condition",
    [
        '!names.empty() && names.back() == "2"',
        '!(names.empty() || names.back() != "2")',
        'names.empty() ? 0 : names.back() == "2"',
    ],
)
def test_a_guarded_condition_compares_a_string(sonde, program, condition):
    run = sonde.start(CONTAINERS, "-b", f"@append if {condition}", program)
    run.check(("print names", '{"1", "2"}'))


def test_values_are_shown_after_a_condition_has_failed(sonde):
    sonde.start(CONTAINERS, "-b", "@append if names.back().empty()", "./gnu").check(
        error("outside its 0 elements"), ("print numbers", "{1, 2, 3}")
    )


def test_damaged_objects_give_bounded_answers(sonde, program):
    run = sonde.start(CONTAINERS, "-b", "@unconstructed", "-b", "@damaged", program)
    (everything,) = run.send("locals")
    assert len(everything["variables"]) > len(VALUES)
    assert max(len(each["value"]) for each in everything["variables"]) < 10_000
    members = ["vector", "string", "map", "table", "deque", "shared", "optional", "variant"]
    run.check(
        ("continue", "@damaged"),
        ("print knotted", CORRUPT),
        ("print ring", re.compile(r"^.{,400}\.\.\.\}+$")),
        *[(f"print junk->{member}", CORRUPT) for member in members],
        ("print junk->vector[0]", error("not constructed, or corrupt")),
    )


def test_users_add_formatters(sonde, tmp_path):
    good, bad = tmp_path / "good", tmp_path / "bad"
    good.write_text(
        "sonde formatters 1\n"
        "(anonymous namespace)::Grid = array cells[columns, rows][1, columns]\n"
        "(anonymous namespace)::Layer = text {name} of {weights}\n"
    )
    bad.write_text("sonde formatters 1\n(anonymous namespace)::Layer = text x\nGrid = cells\n")
    sonde.start(CONTAINERS, "-b", "@ready", "./gnu").check(
        (f"formatters {bad}", error("bad:3 is not a formatter")),
        ("print layer", LAYER),
        (f"formatters {good}", re.compile("Loaded 2")),
        ("print layer", '"dense" of {0.5, 2}'),
        ("print grid[2]", "shape=(2,) dtype=float32 device=cpu [2.0, 5.0]"),
    )


ALIASES = Program(
    {
        "aliases.cpp": """
            #include <vector>
            template <class T> using Row = std::vector<T>;
            template <class T> using Pointer = T*;
            template <class T> void take(const Row<T>& row, Pointer<T> first) {
              const Row<T> copy = row, *other = &row;
              first[1] += 1;  // @take
            }
            int main() {
              Row<double> wide{1.5, 2.5};
              Row<float> narrow{3, 4, 5, 6};
              take(wide, wide.data());
              [&](int) { take(narrow, narrow.data()); }(0);
            }
        """
    },
    command("g++", "-g", "aliases.cpp", "-o", "gnu"),
    command("clang++", "-g", "aliases.cpp", "-o", "llvm"),
)


def test_each_instance_of_an_alias_template_has_its_own_type(sonde, program):
    sonde.start(ALIASES, "-b", "@take", program).check(
        ("locals", variables(row="{1.5, 2.5}", copy="{1.5, 2.5}")),
        ("print first[1:2]", "shape=(1,) dtype=float64 device=cpu [2.5]"),
        ("continue", "@take"),
        ("locals", variables(row="{3, 4, 5, 6}", copy="{3, 4, 5, 6}")),
        ("print other->back() + row[1]", "10"),
        ("print first[:4:2]", "shape=(2,) dtype=float32 device=cpu [3.0, 5.0]"),
        ("print first[1:]", error("needs an end")),
        ("print first[-1:2]", error("counts forwards")),
        ("watch row[1]", ok),
        ("continue", stop(reason="watch", description="row[1] changed from 4 to 5")),
    )
