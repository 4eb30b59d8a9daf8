"""Conditions in hot loops, which the program decides by itself.

At one halt for each hit, the loops here would outlast the tests' patience.
"""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import SONDE, Program, command, error, executable, exits, ok, stop
from harness.debugger import PATIENCE

LOOPS = """
    #include <fenv.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/time.h>
    #include <sys/wait.h>
    #include <unistd.h>

    struct item { char tag; short depth; long weight; float scale; struct item *next; };
    struct item last = {'z', -3, 7, 0.25f, 0}, first = {'a', 2, 5, 1.5f, &last};
    unsigned limit = 4000000000u;
    volatile int done, alarms;

    __attribute__((noinline)) double sum(int count, struct item *item) {
      double total = 0;
      long mixed = 0;
      for (int i = 0; i < count; ++i) {
        mixed += i ^ 5;  // @mix
        if (i > 3)  // @branch
          total += 0.5;  // @real
        mixed += item->weight;  // @member
      }
      return total + mixed;  // @summed
    }

    long walk(int count) {
      long total = 0;
      for (int i = 0; i < count; ++i) {
        struct item *item = i == count - 2 ? 0 : &first;
        total += i;  // @walk
        total += item->weight;  // @read
      }
      return total;
    }

    void *work(void *id) {
      long own = (long)id, total = 0;
      for (long i = 0; i < 500000; ++i)
        total += i;  // @work
      return (void *)(total + own);
    }

    void spin(void) {
      long turns = 0, twice = 0;
      puts("spinning");
      fflush(stdout);
      while (!done) {
        twice += 2;  // @spin
        turns += 1;
        if (turns == 1000000) puts("warm"), fflush(stdout);
      }
      printf("%d\\n", twice == 2 * turns);
    }

    void on_alarm(int number) {
      alarms += 1;  // @alarm
    }

    void finish(int number) { done = 1; }

    long forking(void) {
      long total = 0;
      int child = -1, status = 0;
      for (int i = 0; i < 2000000; ++i) {
        total += i;  // @forking
        if (i == 1000) child = fork();
      }
      if (child == 0) _exit(total == 1999999000000 ? 7 : 1);
      waitpid(child, &status, 0);
      return WEXITSTATUS(status);
    }

    int main(int argc, char **argv) {
      feenableexcept(FE_INVALID | FE_DIVBYZERO);
      signal(SIGALRM, on_alarm);
      signal(SIGUSR1, finish);
      if (!strcmp(argv[1], "sum")) printf("%.1f\\n", sum(2000000 + argc - 2, &first));
      if (!strcmp(argv[1], "walk")) printf("%ld\\n", walk(1000000));
      if (!strcmp(argv[1], "fork")) printf("%ld\\n", forking());
      if (!strcmp(argv[1], "alarms"))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, 0);
      if (!strcmp(argv[1], "spin") || !strcmp(argv[1], "alarms")) spin();
      if (!strcmp(argv[1], "threads")) {
        pthread_t threads[4];
        long total = 0, each;
        for (long i = 0; i < 4; ++i) pthread_create(&threads[i], 0, work, (void *)i);
        for (int i = 0; i < 4; ++i) pthread_join(threads[i], (void **)&each), total += each;
        printf("%ld\\n", total);
      }
    }
"""
PROGRAM = Program(
    {"loops.c": LOOPS},
    executable("loops.c", flags="-g -O0 -D_GNU_SOURCE", link="-lm"),
    executable("loops.c", output="optimised", flags="-g -O2 -D_GNU_SOURCE", link="-lm"),
    command("clang", "-g", "-D_GNU_SOURCE", "loops.c", "-o", "by_clang", "-lm"),
)


def runs_as_alone(sonde, run, *words):
    assert run.finish() == 0
    assert run.stdout == sonde.alone(PROGRAM, *words).stdout


@pytest.mark.parametrize(
    ("program", "place", "condition", "turn"),
    [
        ("./loops", "@mix", "i == 1900000", 1900000),
        ("./loops", "@branch", "i % 1000003 == 1000002 && (i >> 1) * 2 == i", 1000002),
        ("./loops", "@real", "total / 2 >= 400000 && total < 400000 * 2 + 0.25f", 1600004),
        # The program has asked for the exception that 0.0 / 0.0 raises.
        ("./loops", "@mix", "(total - total) / 0.0 == 1 || i == 1500000", 1500000),
        ("./loops", "@member", "i == item->next->depth * -500000", 1500000),
        ("./loops", "@mix", "limit - i == 3999000000u && first.scale > last.scale", 1000000),
        ("./by_clang", "@mix", "i == 1900000", 1900000),
        ("./optimised", "@member", "i == 1900000", 1900000),
    ],
)
def test_stops_at_the_one_turn(sonde, program, place, condition, turn):
    run = sonde.start(PROGRAM, "-b", f"{place} if {condition}", program, "sum")
    run.check(f"native sum {place}", ("print i", str(turn)), ("continue", exits(0)))
    runs_as_alone(sonde, run, program, "sum")


def test_two_sites_hit_counts_steps_and_a_changed_condition(sonde):
    run = sonde.start(PROGRAM, "-b", "@mix if i % 500000 == 499999", "./loops", "sum")
    run.check(
        "@mix",
        ("next", "@branch"),
        ("break @real if i == 1200000", ok),
        ("ignore 1 1", ok),
        ("continue", "@real"),
        ("print i", "1200000"),
        ("continue", "@mix"),
        ("print i", "1499999"),
        ("condition 1 i == 1999990", ok),
        ("continue", "@mix"),
        ("print i", "1999990"),
        ("continue", exits(0)),
    )
    runs_as_alone(sonde, run, "./loops", "sum")


def test_a_condition_that_cannot_be_read_stops_with_its_error(sonde):
    run = sonde.start(PROGRAM, "-b", "@walk if item->weight == 9", "./loops", "walk")
    events = run.until_prompt()
    assert [event["event"] for event in events if event["event"] in ("error", "stop")] == [
        "error",
        "stop",
    ]
    run.check(("print i", "999998"), ("print item->weight", error("0x8")))


def test_a_displaced_instruction_faults_in_its_own_place(sonde):
    run = sonde.start(PROGRAM, "-b", "@read if i < 0", "./loops", "walk")
    run.check(stop("native walk @read", reason="signal"), ("print i", "999998"))
    assert run.value("$pc - (char *)walk < 200") in ("1", "true")


def test_every_thread_stops_once(sonde):
    run = sonde.start(PROGRAM, "-b", "@work if i == 400000", "./loops", "threads")
    run.check("@work")
    seen = []
    while run.status is None and not run.named("exit"):
        seen.append((run.value("own"), run.value("total")))
        run.send("continue")
    assert sorted(seen) == [(str(own), "79999800000") for own in range(4)]
    runs_as_alone(sonde, run, "./loops", "threads")


def test_a_forked_child_has_the_breakpoint_too(sonde):
    run = sonde.start(PROGRAM, "-b", "@forking if child == 0 && i == 1500000", "./loops", "fork")
    run.check("@forking", ("print i", "1500000"), ("next", ok), ("continue", exits(0)))
    assert run.stdout == "7\n"


def functions_of_stack(run):
    (event,) = run.send("bt")
    return [frame["function"] for frame in event["frames"]]


def test_a_signals_handler_sees_the_loop_beneath_it(sonde):
    places = ("-b", "@spin if first.weight < 0", "-b", "@alarm if alarms >= 2")
    run = sonde.start(PROGRAM, *places, "./loops", "alarms").check("@alarm")
    for _ in range(10):
        functions = functions_of_stack(run)
        assert (functions[0], *functions[-2:]) == ("on_alarm", "spin", "main")
        run.check(("continue", "@alarm"))
    run.check(("set done = 1", ok), ("delete", ok), ("continue", exits(0)))
    assert run.stdout.endswith("1\n")


def program_id(sonde):
    (pid,) = [pid for pid, words in sonde.processes().items() if words[:1] == [b"./loops"]]
    return pid


def await_jump(sonde):
    """Until `spin` differs from its file by more than a trap. No event tells of that."""
    folder = Path(f"/proc/{program_id(sonde)}")
    symbols = sonde.alone(PROGRAM, "nm", "-S", "loops").stdout.splitlines()
    start, size = (int(word, 16) for s in symbols if s.endswith(" spin") for word in s.split()[:2])
    base = int((folder / "maps").read_text().split("-")[0], 16)
    original = (PROGRAM.folder / "loops").read_bytes()[start : start + size]
    deadline = time.monotonic() + PATIENCE
    with open(folder / "mem", "rb") as memory:
        while time.monotonic() < deadline:
            running = os.pread(memory.fileno(), size, base + start)
            if any(
                now not in (before, 0xCC) for now, before in zip(running, original, strict=True)
            ):
                return
            time.sleep(0.005)
    raise AssertionError("the condition never moved into the program")


def test_a_pause_finds_the_programs_own_code(sonde):
    run = sonde.start(PROGRAM, "-b", "@spin if first.weight < 0", "./loops", "spin")
    run.wait_for_output("warm")
    for _ in range(10):
        run.process.send_signal(signal.SIGINT)
        run.check(stop(reason="pause"))
        assert functions_of_stack(run) == ["spin", "main"]
        assert run.value("twice - 2 * turns") in ("0", "2")
        run.check(("next", stop(reason="step")))
        run.type("continue\n")
        await_jump(sonde)
    os.kill(program_id(sonde), signal.SIGUSR1)
    run.check(exits(0))
    assert run.stdout.endswith("1\n")


def test_the_program_outlives_sonde_and_its_jump(sonde):
    commands = ("-x", PROGRAM.expand("break @spin if done"), "-x", "continue")
    with sonde.spawn(PROGRAM, "./loops", "spin", stdout=subprocess.PIPE, text=True) as program:
        try:
            assert program.stdout.readline() == "spinning\n"
            with sonde.spawn(PROGRAM, SONDE, "attach", "--batch", *commands, program.pid) as run:
                try:
                    await_jump(sonde)
                finally:
                    run.kill()
            program.send_signal(signal.SIGUSR1)
            assert program.communicate(timeout=PATIENCE)[0].endswith("1\n")
            assert program.returncode == 0
        finally:
            program.kill()
