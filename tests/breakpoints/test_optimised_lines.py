"""GCC leaves rows in the line table for inlined calls that have come to no code."""

from harness import Program, command, ok

ACCESSOR = Program(
    {
        "box.h": """
            struct Box {
              int value;
              int& get() {
                return value;
              }
            };
        """,
        "main.cpp": """
            #include "box.h"
            __attribute__((noipa)) void use(Box*) {}
            __attribute__((noipa)) void fill(Box* box) {
              box->get() = 1;  // @first
              use(box);
              box->get() = 2;  // @second
              use(box);
            }
            int main() { Box box; fill(&box); }
        """,
    },
    command("g++", "-g", "-O2", "main.cpp", "-o", "main"),
)


def test_a_stop_is_not_shown_in_the_header_of_such_a_call(sonde):
    sonde.start(ACCESSOR, "-b", "fill", "./main").check(
        "fill @first", ("break @second", ok), ("continue", "fill @second")
    )
