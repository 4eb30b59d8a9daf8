from harness import Program, library

COUNTER = Program(
    {
        "main.py": 'import ctypes\nctypes.CDLL("./libcount.so").count()\n',
        "count.c": """
            #include <stdio.h>
            void count(void) {
              long total = 0;
              for (long i = 0;; ++i) {
                total += i;  // @add
                if (i == 1000000) puts("warm"), fflush(stdout);
              }
            }
        """,
    },
    library("count.c"),
)


def test_a_condition_is_changed_while_the_program_decides_it(editor):
    vs = editor(COUNTER).configure()
    vs.break_at("@add", condition="i < 0")
    vs.go().until(lambda: "warm" in vs.output())
    vs.break_at("@add", condition="i % 1000003 == 5")
    vs.stopped("breakpoint", "@add")
    assert vs.value("i % 1000003") == "5"
