"""`watch` in a Python frame, and the frames of chained exceptions."""

import pytest
from harness import Program, error, exits, extension, ok, stop

LEDGER = Program(
    {
        "main.py": """
            class Ledger(object):
                def add(self, amount):
                    self.total += amount  # @add
                    return self.total  # @added

            def work():
                count = 0
                ledger = Ledger()
                ledger.total = 0  # @start
                for name in range(40):  # @loop
                    setattr(ledger, "grows_%d" % name, name)
                ledger.add(0)
                ledger.add(5)
                ledger.add(7)
                count = 2
                del ledger  # @counted
                return count

            settings = {"rate": 1}
            work()
            settings["rate"] = 0.5
            print("end")  # @end
        """
    }
)


def changed(place, text):
    return stop(place, reason="watch", description=text)


def notices(debugger):
    return " ".join(each["message"] for each in debugger.named("notice"))


@pytest.mark.parametrize("python", ["py27", "py39", "debian", "py314"], indirect=True)
def test_attributes_locals_and_items(sonde, python):
    debugger = sonde.start(LEDGER, "-b", "@loop", "main.py").check(
        "@loop",
        ("delete", ok),
        ("watch ledger.total", ok),
        ("watch count", ok),
        ("watch settings['rate']", ok),
        ("watch nowhere", error("nowhere")),
        (
            "continue",
            changed("@added", LEDGER.expand("ledger.total changed from 0 to 5 after @add")),
        ),
        ("continue", changed("@added", "from 5 to 12")),
        ("continue", changed("@counted", "count changed from 0 to 2")),
        ("continue", changed("@end", "from 1 to 0.5")),
        ("continue", exits(0)),
    )
    assert "ledger.total has been freed" in notices(debugger)
    assert "count has returned" in notices(debugger)


def test_a_condition_holds_in_any_frame(sonde):
    sonde.start(LEDGER, "-b", "@loop", "main.py").check(
        "@loop",
        ("delete", ok),
        ("watch ledger.total if ledger.total > 10", ok),
        ("continue", changed("@added", "from 5 to 12")),
        ("delete", ok),
        ("continue", exits(0)),
    )


SHORT_LIVED = Program(
    {
        "main.py": """
            class Noisy(object):
                def __del__(self):
                    freed.append(1)

            def work():
                held, first, second = Noisy(), 1, 2
                return first + second  # @work

            freed = []
            items = [0, 0, Noisy()]
            work()
            items[0] = 1
            del items  # @changed
            count = len(freed)
            print(count)  # @end
        """,
        "arrays.py": """
            import numpy

            whole = numpy.zeros(4)
            part = whole[1:]
            del part  # @made
            whole[1] = 3
            del whole
            for _ in range(3):
                numpy.ones(4)
        """,
    }
)


@pytest.mark.parametrize("python", ["py27", "debian", "py314"], indirect=True)
def test_watches_keep_no_list_or_frame_alive(sonde, python):
    debugger = sonde.start(SHORT_LIVED, "-b", "@work", "-b", "@end", "main.py").check(
        "@work",
        *[(f"watch {each}", ok) for each in ("first", "second", "items[0]", "items[1]")],
        ("continue", changed("@changed", "from 0 to 1")),
        ("continue", "@end"),
        ("count", "2"),
    )
    assert "items[1] has been freed" in notices(debugger)


def test_an_elements_watch_ends_with_the_array_that_owns_it(sonde):
    debugger = sonde.start(SHORT_LIVED, "-b", "@made", "arrays.py").check(
        "@made",
        ("watch part[0]", ok),
        ("continue", stop(reason="watch", description="from 0 to 3")),
        ("continue", exits(0)),
    )
    assert "the array that had part[0] has been freed" in notices(debugger)


THIEF = Program(
    {
        "thief.c": """
            #include <Python.h>
            static PyObject *steal(PyObject *self, PyObject *item) {
              Py_DECREF(item);
              return PyLong_FromLong(0);  // @stolen
            }
            static PyObject *poke(PyObject *self, PyObject *address) {
              double *numbers = PyLong_AsVoidPtr(address);
              numbers[3] = -2.5;
              Py_RETURN_NONE;  // @poked
            }
            static PyMethodDef methods[] = {{"steal", steal, METH_O}, {"poke", poke, METH_O}, {0}};
            static PyModuleDef module = {PyModuleDef_HEAD_INIT, "thief", 0, -1, methods};
            PyMODINIT_FUNC PyInit_thief(void) { return PyModule_Create(&module); }
        """,
        "main.py": """
            import os, numpy, thief

            grid = numpy.zeros((2, 3))
            item = spare = [1]
            grid[1, 0] = 4  # @start
            thief.poke(grid.ctypes.data)
            thief.steal(item)  # @steal
            os._exit(0)
        """,
    },
    extension("thief.c"),
)


def test_an_arrays_element_stops_at_the_native_line_that_writes_it(sonde):
    sonde.start(THIEF, "-b", "@start", "main.py").check(
        "@start",
        ("watch grid[1, 0] if len(item) > 1", error("compare it with a number")),
        ("watch grid[1, 0] if grid[1, 0] < 0", ok),
        ("continue", changed("@poked", "grid[1, 0] changed from 4 to -2.5")),
    )


def test_a_reference_count_finds_the_native_line_that_drops_one(sonde):
    debugger = sonde.start(THIEF, "-b", "@steal", "main.py").check(
        "@steal",
        ("watch refcount(item)", ok),
        ("continue", changed("@steal", "from 2 to 3")),
        ("continue", stop(reason="watch", description="from 3 to 2")),
    )
    assert debugger.stops[-1]["frames"][0]["function"] == "steal", debugger


CHAIN = Program(
    {
        "main.py": """
            def parse(row):
                return row["mass"]  # @parse

            def load(rows):
                try:
                    for row in rows:
                        parse(row)
                except KeyError as error:
                    raise ValueError("bad table") from error  # @raise

            load([{"mass": 1}, {"m": 2}])
        """
    }
)


def test_exceptions_walks_a_chain(sonde):
    debugger = sonde.start(CHAIN, "main.py").check(
        stop(reason="entry"), ("exceptions", error("not stopped at")), ("continue", "@raise")
    )
    listed = [each["message"].strip() for each in debugger.send("exceptions")]
    assert listed == ["0  ValueError: bad table", "1  caused by KeyError: 'mass' (main.py:2)"]
    debugger.check(
        ("exceptions 1", ok),
        ("bt", ["python parse @parse", "python load", "python <module>"]),
        ("sorted(row)", "['m']"),
        ("exceptions 2", error("no exception 2")),
        ("exceptions 0", ok),
        ("bt", ["python load @raise", "python <module>"]),
        ("len(rows)", "2"),
    )
