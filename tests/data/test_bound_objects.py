"""What a binding has made of a C++ object or exception leads back to the C++."""

import re

import pytest
from harness import Program, command, exits, extension, ok, stop, variables

FILES = {
    "shapes.cpp": """
        #include <pybind11/pybind11.h>
        #include <stdexcept>
        #include <vector>
        namespace py = pybind11;
        struct Shape { virtual ~Shape() = default; std::vector<int> sides{3, 4}; };
        struct Square : Shape { py::object tag = py::none(); };
        struct Label { std::string text = "hi"; };
        struct Odd : std::exception { const char* what() const noexcept { return "odd one"; } };
        int side(const Shape& shape, int index) {
          if (index == -1) throw Odd();  // @odd
          return shape.sides.at(index);  // @at
        }
        void call(py::object callback) {
          try { side({}, 7); } catch (...) {}
          callback();
        }
        PYBIND11_MODULE(shapes, module) {
          py::class_<Shape>(module, "Shape").def("side", side);
          py::class_<Square, Shape>(module, "Square")
              .def(py::init<>()).def_readwrite("tag", &Square::tag);
          py::class_<Label>(module, "Label").def(py::init<>());
          module.def("call", call);
        }
    """,
    "objects.py": """
        import shapes

        class Named(shapes.Label):
            def __init__(self):
                super().__init__()
                self.extra = 1

        def main():
            square, named, circular = shapes.Square(), Named(), shapes.Square()
            circular.tag = circular
            unmade = shapes.Label.__new__(shapes.Label)
            return square  # @made

        main()
    """,
    "errors.py": """
        import shapes

        square = shapes.Square()
        for attempt in (lambda: square.side(-1), lambda: square.side("x"),
                        lambda: shapes.call(lambda: {}["key"])):
            try:
                attempt()
            except Exception:
                pass
        try:
            square.side(5)
        except IndexError as error:
            raise ValueError("no such side") from error
    """,
}
SHAPES = Program(FILES, extension("shapes.cpp"))
WITH_LIBCXX = Program(
    FILES,
    command(
        "sh",
        "-c",
        "clang++ -stdlib=libc++ -g -shared -fPIC -I/usr/include/python3.11 shapes.cpp -o shapes.so",
    ),
)
# Debian's pybind11 is version 2, and PyTorch's environment has version 3.
both_versions = pytest.mark.parametrize("python", ["debian", "torch"], indirect=True)


@both_versions
def test_an_object_opens_into_its_members(sonde, python):
    sonde.start(SHAPES, "-b", "@made", "objects.py").check(
        (
            "locals",
            variables(
                square=re.compile(r"> -> Square {.*sides = {3, 4}.*tag = None}$"),
                named=re.compile(r'> -> Label {text = "hi"}$'),
                circular=re.compile(r"tag = <shapes.Square object at 0x\w+>}$"),
                unmade=re.compile(r"^<shapes.Label object at 0x\w+>$"),
            ),
        ),
        ("print named.extra", "1"),
    )


def check_throws(run):
    thrown = "\n +thrown as {} in side \\(shapes.cpp:{}\\)$".format
    odd = thrown("Odd", SHAPES.line("odd"))
    beyond = thrown("std::out_of_range", SHAPES.line("at"))
    nothing_thrown = "(?s)^{}(?!.*thrown as)".format
    run.check(
        ("catch raise", ok),
        ("continue", stop(description=re.compile("^RuntimeError: odd one" + odd))),
        ("continue", stop(description=re.compile(nothing_thrown("TypeError")))),
        ("continue", stop(description=re.compile(nothing_thrown("KeyError")))),
        ("delete 1", ok),
        ("continue", stop(description=re.compile("caused by IndexError: .*" + beyond))),
        ("continue", exits(1)),
    )


@both_versions
def test_an_exception_names_the_line_that_threw_it(sonde, python):
    check_throws(sonde.start(SHAPES, "errors.py"))


@pytest.mark.slow
def test_the_same_with_libcxx(sonde):
    check_throws(sonde.start(WITH_LIBCXX, "errors.py"))
    test = sonde.start(WITH_LIBCXX, "-b", "@made", "objects.py")
    assert test.value("named").endswith('Label {text = "hi"}')
