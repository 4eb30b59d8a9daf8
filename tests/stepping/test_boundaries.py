"""Steps between Python and native code, both ways."""

import pytest
from harness import Program, exits, extension, library, stop

FILES = {
    "main.py": """
        import ctypes, ops

        def callback(x):
            y = ops.leaf(x)  # @callback
            return y + 1  # @callback_return

        def middle(x):
            return callback(x)  # @middle

        def main():
            a = ops.apply(middle, 4)  # @apply
            try:  # @try
                ops.fail()  # @fail
            except ValueError:  # @except
                pass
            b = ctypes.CDLL("./liblate.so").late(a)  # @late
            print(a, b)  # @print

        main()  # @main
    """,
    "ops.c": """
        #include <Python.h>

        static PyObject* leaf(PyObject* self, PyObject* value) {
          long x = PyLong_AsLong(value);  // @leaf
          return PyLong_FromLong(x * 2);  // @leaf_return
        }  // @leaf_end

        static PyObject* apply(PyObject* self, PyObject* arguments) {
          PyObject* function = PyTuple_GetItem(arguments, 0);  // @enter
          PyObject* value = PyTuple_GetItem(arguments, 1);
          PyObject* result = PyObject_CallFunctionObjArgs(function, value, NULL);  // @call_back
          return result;  // @result
        }

        static PyObject* fail(PyObject* self, PyObject* unused) {
          PyErr_SetString(PyExc_ValueError, "no");  // @set_error
          return NULL;
        }

        static PyMethodDef methods[] = {{"leaf", leaf, METH_O}, {"apply", apply, METH_VARARGS},
                                        {"fail", fail, METH_NOARGS}, {NULL}};
        static PyModuleDef module = {PyModuleDef_HEAD_INIT, "ops", NULL, -1, methods};
        PyMODINIT_FUNC PyInit_ops(void) { return PyModule_Create(&module); }
    """,
    "late.c": """
        int late(int x) {
          return x + 100;  // @late_body
        }
    """,
}
MIXED = Program(FILES, extension("ops.c"), library("late.c"))


def test_step_goes_down_through_a_callback_and_finish_comes_back(sonde, python):
    sonde.start(MIXED, "-b", "@apply", "main.py").check(
        "@apply",
        ("step", "native apply @enter"),
        ("next 2", "@call_back"),
        ("step", "python middle @middle"),
        ("step", "@callback"),
        ("step", "native leaf @leaf"),
        (
            "bt",
            [
                "native leaf @leaf",
                "python callback @callback",
                "python middle @middle",
                "native apply @call_back",
                "python main @apply",
                "python <module> @main",
            ],
        ),
        ("finish", "@callback"),
        ("finish", stop("@middle", returned="9")),
        ("finish", stop("native apply @call_back", returned="9")),
        ("next", "@result"),
        ("finish", "python main @apply"),
        ("next", "@try"),
        ("print a", "9"),
        ("continue", exits(0)),
    )


def test_next_enters_no_callee_in_either_language(sonde, python):
    sonde.start(MIXED, "-b", "@apply", "main.py").check("@apply", ("next", "@try"))
    sonde.start(MIXED, "-b", "@call_back", "main.py").check("@call_back", ("next", "@result"))


@pytest.mark.parametrize("command", ["next", "step"])
def test_stepping_off_the_end_stops_on_the_calling_line(sonde, python, command):
    sonde.start(MIXED, "-b", "@leaf_end", "main.py").check(
        "@leaf_end",
        (command, "python callback @callback"),
        (command, "@callback_return"),
        (command, "native apply @call_back"),
    )


def test_finish_follows_an_exception_into_python(sonde, python):
    sonde.start(MIXED, "-b", "@set_error", "main.py").check("@set_error", ("finish", "@except"))


def test_step_enters_a_library_that_the_line_itself_loads(sonde, python):
    sonde.start(MIXED, "-b", "@late", "main.py").check(
        "@late",
        ("step", "native late @late_body"),
        ("finish", stop("@late", returned="109")),
        ("next", "@print"),
    )


def test_next_in_a_python_frame_above_a_native_stop(sonde, python):
    sonde.start(MIXED, "-b", "@leaf", "main.py").check(
        "@leaf", ("up", "@callback"), ("next", "@callback_return"), ("print y", "8")
    )


def test_a_python_breakpoint_added_at_a_native_stop_is_hit(sonde, python):
    sonde.start(MIXED, "-b", "@leaf", "main.py").check(
        "@leaf",
        ("break @callback_return", {"event": "breakpoint", "sites": [{"function": "callback"}]}),
        ("continue", "@callback_return"),
    )


OPTIMISED = Program(
    {
        "main.py": """
            import ops
            total = ops.scale(6)  # @scale
            print(total)  # @shown
        """,
        "ops.cpp": """
            #include <pybind11/pybind11.h>
            volatile int sink;

            PYBIND11_MODULE(ops, module) {
              module.def("scale", [](int x) {  // @open
                sink = x;  // @lambda
                sink = x * 7;  // @second
                return x * 7;
              });
            }
        """,
    },
    extension("ops.cpp", flags="-g -O2"),
)


def test_step_finds_a_lambda_that_is_inlined_into_the_binding(sonde):
    run = sonde.start(OPTIMISED, "-b", "@scale", "main.py").check("@scale", ("step", "native"))
    assert run.stops[-1]["frames"][0]["line"] in (OPTIMISED.line("open"), OPTIMISED.line("lambda"))
    run.check(
        ("until @@second", "@second"),
        ("bt", ["native @second", "python <module> @scale"]),
        ("finish", "@scale"),
        ("next", "@shown"),
    )


FOREIGN_THREAD = Program(
    {
        "main.py": """
            import ctypes

            def callback():
                return None  # @on_thread

            ctypes.CDLL("./libspawn.so").spawn(ctypes.CFUNCTYPE(None)(callback))
        """,
        "spawn.c": """
            #include <pthread.h>

            static void* run(void* callback) {
              ((void (*)(void))callback)();  // @run
              return 0;
            }

            void spawn(void* callback) {
              pthread_t thread;
              pthread_create(&thread, 0, run, callback);
              pthread_join(thread, 0);
            }
        """,
    },
    library("spawn.c"),
)


def test_step_enters_python_from_a_thread_that_has_never_run_any(sonde, python):
    sonde.start(FOREIGN_THREAD, "-b", "@run", "main.py").check(
        "@run", ("step", "python callback @on_thread"), ("finish", "native run @run")
    )
