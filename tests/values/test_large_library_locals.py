"""In a large module Sonde reads plain locals itself. They must read as they do through gdb."""

import re

from harness import Program, executable

SOURCE = """
    #include <string>
    #include <vector>
    struct Point { int x, y; };
    int work(int count, const char* name, const std::vector<int>& items) {
      double rate = 0.1;
      bool done = false;
      Point* point = new Point{1, 2};
      std::string text = name;
      for (const int item : items) {
        unsigned long count = item * 2;
        rate += count + done + point->x;  // @inner
      }
      return rate;
    }
    int main() { return work(3, "three", {4, 5}) == 0; }
"""
MEMBERS = "int " + ", ".join(f"m{number}" for number in range(1000)) + ";"
BALLAST = "".join(f"struct ballast{number} {{ MEMBERS }} b{number};\n" for number in range(400))
PROGRAM = Program(
    {"work.cpp": SOURCE, "ballast.c": f"#define MEMBERS {MEMBERS}\n{BALLAST}"},
    executable("work.cpp", output="small"),
    executable("work.cpp", "ballast.c", output="large"),
)


def locals_of(sonde, program):
    run = sonde.start(PROGRAM, "-b", "@inner", program).check("@inner")
    (event,) = run.send("locals")
    return sorted(
        (each["name"], each["type"], re.sub("0x[0-9a-f]+", "ADDRESS", each["value"]))
        for each in event["variables"]
    )


def test_they_read_as_in_a_small_module(sonde):
    small = locals_of(sonde, "./small")
    assert ("count", "unsigned long", "8") in small
    assert locals_of(sonde, "./large") == small
