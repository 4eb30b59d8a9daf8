"""A Python that Sonde doesn't know still gets native debugging, and the user is told why."""

import re

from harness import Program, executable, exits

# It has as much of an interpreter as Sonde looks at before it gives up.
FUTURE = Program(
    {
        "future.c": """
            unsigned long Py_Version = 0x036301f0;
            char _PyRuntime[64];
            int Py_IsInitialized(void) { return 1; }
            const char* Py_GetVersion(void) { return "3.99.1 (main)"; }
            int main(void) {
              int answer = 42;
              return answer - 42;  // @native
            }
        """
    },
    executable("future.c", link="-rdynamic"),
)


def test_it_is_named_and_native_code_still_works(sonde):
    run = sonde.start(FUTURE, "-b", "@native", "-b", "train.py:3", "./future").check(
        "native main @native", ("print answer", "42"), ("continue", exits(0))
    )
    why = re.compile("^Python 3.99.1 is not supported.*native code and kernels can still")
    (notice,), (unbound,) = run.named("notice"), run.named("unbound")
    assert why.search(notice["message"]) and why.search(unbound["message"])
