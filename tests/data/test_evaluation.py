"""Python runs at a native stop, and leaves the program as it found it."""

import pytest
from harness import Program, error, exits, extension, ok

FAILING = Program(
    {
        "main.py": """
            import concurrent.futures, errno, os, signal, threading, time
            import failing

            signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
            pool = concurrent.futures.ThreadPoolExecutor(1)
            pool.submit(int).result()
            held = threading.Lock()
            pool.submit(held.acquire).result()

            def spin():
                while True:
                    pass

            def work():
                try:
                    failing.fail()
                except KeyError as error:
                    print(repr(error))
                print(errno.errorcode[failing.wait()])

            work()
            worker = threading.Thread(target=work)
            worker.start()
            worker.join()
        """,
        "failing.c": """
            #include <Python.h>
            #include <errno.h>
            static PyObject* fail(PyObject* module, PyObject* none) {
              PyErr_SetString(PyExc_KeyError, "pending");
              return NULL;  // @pending
            }
            static PyObject* wait(PyObject* module, PyObject* none) {
              int seen;
              Py_BEGIN_ALLOW_THREADS
              errno = EDOM;
              seen = errno;  // @released
              Py_END_ALLOW_THREADS
              return PyLong_FromLong(seen);
            }
            static PyMethodDef functions[] = {
                {"fail", fail, METH_NOARGS}, {"wait", wait, METH_NOARGS}, {NULL}};
            static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "failing", 0, -1, functions};
            PyMODINIT_FUNC PyInit_failing(void) { return PyModule_Create(&definition); }
        """,
    },
    extension("failing.c"),
)
AS_ALONE = "KeyError('pending')\nEDOM\n" * 2


def test_a_pending_exception_and_errno_are_kept(sonde, python):
    run = sonde.start(FAILING, "-b", "@pending", "-b", "@released", "main.py")
    for place in ["@pending", "@released"] * 2:
        run.check(
            place if not run.stops else ("continue", place),
            ("py os.stat('/no/such/file')", error("FileNotFoundError")),
            ("py pool.submit(pow, 2, 5).result()", "32"),
        )
    run.check(("continue", exits(0)))
    assert run.stdout == AS_ALONE


@pytest.mark.parametrize("python", ["debian", "torch"], indirect=True)
@pytest.mark.parametrize("thread", ["main", "worker"])
def test_an_evaluation_ends_at_its_time_limit(sonde, python, thread):
    run = sonde.start(FAILING, "-b", "@pending", "main.py", env={"SONDE_EVALUATION_SECONDS": 1})
    run.check("@pending", *[("continue", "@pending")] * (thread == "worker"))
    for endless in ["spin()", "held.acquire()", "time.sleep(1000)"]:
        run.check((f"py {endless}", error("interrupted")))
    run.check(("delete 1", ok), ("continue", exits(0)))
    assert sum("limit of 1 s" in each["message"] for each in run.named("notice")) == 3
    assert run.stdout == AS_ALONE
