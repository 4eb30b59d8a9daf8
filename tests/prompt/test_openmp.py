"""Parallel regions, with GCC's runtime and with LLVM's."""

import pytest
from harness import Program, command, exits, ok, stop

FILES = {
    "sums.c": """
        #include <omp.h>
        double rowsum(int rows, int tag) {
          double total = 0;
          double scale = 2.0;  // @before
          #pragma omp parallel num_threads(2)  // @pragma
          {
            int me = omp_get_thread_num();  // @first
            #pragma omp barrier
            if (me == 1)
              total += rows * scale;  // @worker
          }
          return total + tag;  // @after
        }
        void clobber(void) {
          volatile char bytes[4096];
          for (int i = 0; i < 4096; ++i) bytes[i] = 1;
        }
    """,
    "main.py": """
        import ctypes, sys, threading

        lib = ctypes.CDLL(sys.argv[1])

        def compute(rows):
            lib.rowsum(rows, rows + 1)  # @call
            lib.clobber()  # @next

        if sys.argv[2:]:
            threads = [threading.Thread(target=compute, args=[rows]) for rows in (10, 20, 30)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
        else:
            compute(8)
    """,
}
BUILDS = {"gcc": "gcc -O0", "optimised": "gcc -O2", "clang": "clang -O0"}
SUMS = Program(
    FILES,
    *(
        command(*f"{words} -g -fopenmp -shared -fPIC sums.c -o {name}.so".split())
        for name, words in BUILDS.items()
    ),
)


def places(events):
    (stack,) = [event for event in events if event["event"] == "stack"]
    return [(frame["kind"], frame["line"]) for frame in stack["frames"]]


@pytest.mark.parametrize("build", ["gcc", "clang"])
def test_step_enters_a_region(sonde, build):
    debugger = sonde.start(SUMS, "-b", "@before", "main.py", f"./{build}.so").check("@before")
    # Compilers differ in whether the pragma and the brace have code.
    for _ in range(4):
        line = debugger.send("step")[-1]["frames"][0]["line"]
        if line >= SUMS.line("first"):
            break
    assert line == SUMS.line("first"), debugger


@pytest.mark.parametrize("build", BUILDS)
def test_a_workers_stack_goes_on_down_to_python(sonde, build):
    debugger = sonde.start(SUMS, "-b", "@worker", "main.py", f"./{build}.so").check("@worker")
    assert debugger.stops[-1]["thread"] != debugger.stops[-1]["pid"]
    assert ("python", SUMS.line("call")) in places(debugger.send("bt")), debugger
    debugger.check(("py rows", "8"), ("frame rowsum", ok), ("print tag", "9"))


def test_each_worker_is_joined_to_its_own_caller(sonde):
    debugger = sonde.start(SUMS, "-b", "@worker", "main.py", "./gcc.so", "threads").check("@worker")
    seen = set()
    for _ in range(3):
        rows = debugger.value("rows")
        debugger.check(("py rows", rows))
        seen.add(rows)
        debugger.send("continue")
    assert seen == {"10", "20", "30"}


def test_finish_from_a_worker_stops_in_the_function_that_began_the_region(sonde):
    debugger = sonde.start(SUMS, "-b", "@worker", "main.py", "./gcc.so").check("@worker")
    arrival = debugger.send("finish")[-1]
    assert (arrival["thread"], arrival["frames"][0]["function"]) == (arrival["pid"], "rowsum")


def test_a_watch_on_a_shared_variable_ends_with_its_function(sonde):
    debugger = sonde.start(SUMS, "-b", "@worker", "main.py", "./gcc.so").check(
        "@worker",
        ("watch total", ok),
        ("continue", stop(reason="watch", description="total changed from 0 to 16")),
        ("continue", exits(0)),
    )
    assert any("has returned" in each["message"] for each in debugger.named("notice"))


LOOPS = Program(
    {
        "loops.f90": """
            program loops
              real(8) :: a(6, 6)
              integer :: i, j, n
              n = size(a, 1) + command_argument_count()
              a = 0
              !$omp parallel do num_threads(2)
              do i = 1, n
                a(i, 1) = i  ! @static
              end do
              !$omp parallel num_threads(2)
              !$omp do schedule(dynamic)
              do i = 1, n
                a(i, 2) = i  ! @dynamic
              end do
              !$omp do collapse(2)
              do j = 1, n
                do i = 1, n
                  a(i, j) = i  ! @collapsed
                end do
              end do
              !$omp do
              do i = n, 1, -1
                if (i > 2) a(:, i) = 0  ! @backwards
              end do
              !$omp do schedule(dynamic)
              do i = 1, n
                a(i, 3) = 0
                a(i, 4) = i  ! @last
              end do
              !$omp do schedule(dynamic)
              do j = 1, n
                do i = j, n
                  a(i, j) = 0
                  a(j, i) = i  ! @nested
                end do
              end do
              !$omp end parallel
            end program
        """
    },
    command("gfortran", "-g", "-fopenmp", "loops.f90", "-o", "loops"),
    command("gfortran", "-g", "-fopenmp", "-fcheck=bounds,do", "loops.f90", "-o", "checked"),
)


@pytest.mark.parametrize("program", ["./loops", "./checked"])
def test_a_condition_on_a_fortran_loops_variable_is_met_once(sonde, program):
    places = ["@static", "@dynamic", "@collapsed", "@backwards", "@last", "@nested"]
    options = []
    for place in places:
        options += [
            "-b",
            place + " if i == 3" + " .and. j == 2" * (place in ("@collapsed", "@nested")),
        ]
    debugger = sonde.start(LOOPS, *options, program).check(places[0])
    for following in [*places[1:], exits(0)]:
        debugger.check(("print i", "3"), ("continue", following))
