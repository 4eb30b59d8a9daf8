"""Tab completes native globals and the members behind a pointer."""

from harness import Program, executable

GLOBALS = Program(
    {
        "globals.cpp": """
            struct Point { int height = 4; } origin;
            int frame_count = 3;
            static int private_total = 5;
            namespace config { int retries = 7; }
            int main() {
              Point* point = &origin;
              return private_total - 5;  // @end
            }
        """
    },
    executable("globals.cpp"),
)


def test_globals_and_members(sonde):
    terminal = sonde.terminal(GLOBALS, "-b", "@end", "./globals")
    terminal.until_prompt()
    for keys, answer in {
        "frame_c\t": "frame_count = 3",
        "1 + priv\t": "1 + private_total = 6",
        "config::re\t": "config::retries = 7",
        "point->he\t": "point->height = 4",
        "orig\t.h\t": "origin.height = 4",
    }.items():
        assert answer in terminal.send("p " + keys)
