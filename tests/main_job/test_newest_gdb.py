"""What differs under conda-forge's newest gdb, which the conda package brings."""

from harness import Program, exits, library, ok, stop
from harness.pythons import installed

COUNTING = Program(
    {
        "main.py": """
            import ctypes, os
            ctypes.CDLL("./libcount.so").count()
            os.write(1, b"hello")  # @write
        """,
        "count.c": """
            __thread long calls = 40;

            long count(void) {
              calls += 2;
              return calls;  // @counted
            }
        """,
    },
    library("count.c"),
)


def test_thread_local_variables_and_names_of_system_calls(sonde):
    env = {"SONDE_GDB": installed("gdb18", "gdb")}
    sonde.start(COUNTING, "-b", "@counted", "main.py", env=env).check(
        "@counted",
        ("print calls", "42"),
        ("catch syscall write", ok),
        ("continue", stop("@write", description="system call write(0x1, ")),
        ("delete", ok),
        ("continue", exits(0)),
    )
