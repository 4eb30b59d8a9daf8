"""The prompt on a terminal, which the program shares."""

import re
import signal
import termios

import pytest
from harness import Program

PROGRAM = Program(
    {
        "main.py": """
            def average(numbers):
                número = len(numbers)
                return sum(numbers) / número  # @divide

            def averse():
                pass

            print(average([1, 2, 6]))  # @call
            print("done")  # @done
        """,
        "modules/later.py": "",
        "ask.py": """
            import os
            name = input("name? ")  # @ask
            print("hello", name, os.isatty(0), os.isatty(1), os.get_blocking(0))
            print("50%", end="", flush=True)
            done = True  # @asked
        """,
        "spin.py": """
            import time
            def forever():
                print("spin" + "ning", flush=True)
                while True:
                    time.sleep(0.01)
            forever()  # @spin
        """,
        "vast.py": """
            import numpy
            vast = numpy.broadcast_to(numpy.ones(1000), (60_000_000, 1000))
            done = True  # @vast
        """,
        "raw.py": """
            import os, sys, termios, tty
            tty.setraw(0)
            raw = termios.tcgetattr(0)
            print("kept", termios.tcgetattr(0) == raw, flush=True)  # @raw
            exec(sys.argv[1])
        """,
    }
)
UP, CONTROL_C, CONTROL_D = "\x1b[A", "\x03", "\x04"


def at(sonde, mark, *words, **options):
    terminal = sonde.terminal(PROGRAM, "-b", mark, *(words or ["main.py"]), **options)
    terminal.first = terminal.until_prompt()
    return terminal


def answer_to(terminal, keys):
    terminal.type(keys + "\n")
    terminal.wait_for("\n")
    return terminal.until_prompt()


def test_a_stop_shows_its_frame_and_source(sonde):
    terminal = at(sonde, "@divide")
    assert terminal.first.splitlines()[-7:] == [
        "Stopped at breakpoint 1",
        "#0  python  average  main.py:3",
        "     1  def average(numbers):",
        "     2      número = len(numbers)",
        " >   3      return sum(numbers) / número  # @divide",
        "     4",
        "     5  def averse():",
    ]
    assert terminal.send("p número") == "número = 3\n"
    assert terminal.send("finish").startswith("Returned 3.0\n")
    terminal.type(CONTROL_D)
    assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colour(sonde, env, coloured):
    terminal = at(sonde, "@divide", env=env)
    terminal.send("backtrace")
    terminal.send("nonsense")
    assert bool(re.search(r"\x1b\[[0-9;]*m", terminal.everything)) == coloured


def test_history_outlives_the_session(sonde):
    first = at(sonde, "@divide")
    first.send("p número * 14")
    assert "= 42" in answer_to(first, UP)
    first.type("quit\n")
    first.finish()
    assert "= 42" in answer_to(at(sonde, "@divide"), UP + UP)


def test_an_empty_line_steps_again_but_does_not_evaluate_again(sonde):
    terminal = at(sonde, "@call")
    assert "main.py:2" in terminal.send("step")
    assert "main.py:3" in terminal.send("")
    terminal.send("p numbers.pop()")
    assert terminal.send("") == ""


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        ("backt\t", "#1"),
        ("help unti\t", "until [LINE]"),
        ("info br\t", "1 hit"),
        ("p numb\t", "numbers = [1, 2, 6]"),
        ("p 1 + nú\t", "1 + número = 4"),
        ("b mai\t9", "Breakpoint 2 at main.py:9"),
        ("b modu\tla\t1", "Breakpoint 2 at modules/later.py:1"),
        ("b avers\t", "in averse"),
    ],
)
def test_completion(sonde, keys, answer):
    assert answer in answer_to(at(sonde, "@divide"), keys)


def test_an_ambiguous_completion_lists_the_choices_and_keeps_the_line(sonde):
    terminal = at(sonde, "@divide")
    terminal.type("b ave\t\t")
    assert terminal.until_prompt().split()[-2:] == ["average", "averse"]
    assert "in averse" in answer_to(terminal, "se")


def test_the_program_has_the_terminal_while_it_runs(sonde):
    terminal = at(sonde, "@ask", "-b", "@asked", "ask.py")
    terminal.type("continue\n")
    terminal.wait_for("name? ")
    terminal.type("Ada\n")
    assert "hello Ada True True True" in terminal.until_prompt()


def test_control_c_pauses_and_the_program_never_sees_it(sonde, python):
    terminal = at(sonde, "@spin", "spin.py")
    terminal.type("continue\n")
    terminal.wait_for("spinning")
    for _ in range(3):
        terminal.type(CONTROL_C)
        assert "Paused" in terminal.until_prompt()
        assert "forever" in terminal.send("bt")
        terminal.send("continue &")
    assert "KeyboardInterrupt" not in terminal.everything


def test_control_c_at_the_prompt_drops_the_line(sonde):
    terminal = at(sonde, "@call")
    terminal.type("quit")
    terminal.wait_for("quit")
    terminal.type(CONTROL_C)
    terminal.until_prompt()
    terminal.type("continue\n")
    assert terminal.finish() == 0
    assert "done\r\n" in terminal.everything


def test_control_c_cancels_an_evaluation(sonde):
    terminal = at(sonde, "@spin", "spin.py")
    terminal.type("p forever()\n")
    terminal.wait_for("spinning")
    terminal.type(CONTROL_C)
    assert "error: " in terminal.until_prompt()
    assert terminal.send("p 6 * 7") == "6 * 7 = 42\n"


def test_a_slow_command_says_so_and_can_be_cancelled(sonde):
    terminal = at(sonde, "@vast", "vast.py")
    terminal.type("stats vast\n")
    terminal.wait_for("Reading the array... Ctrl-C cancels.")
    terminal.type(CONTROL_C)
    assert "the command was cancelled" in terminal.until_prompt()
    assert terminal.send("p 6 * 7") == "6 * 7 = 42\n"


def test_control_c_in_a_batch_goes_to_the_program(sonde):
    terminal = sonde.terminal(PROGRAM, "--batch", "spin.py")
    terminal.wait_for("spinning")
    terminal.type(CONTROL_C)
    assert terminal.finish() == 128 + signal.SIGINT
    assert terminal.everything.count("KeyboardInterrupt") == 1


def is_cooked(modes):
    wanted = termios.ECHO | termios.ICANON | termios.ISIG
    return modes[3] & wanted == wanted and bool(modes[1] & termios.OPOST)


@pytest.mark.parametrize(
    ("ending", "status"), [("os._exit(0)", 0), ("os.kill(os.getpid(), 9)", 137)]
)
def test_each_side_keeps_its_terminal_modes(sonde, ending, status):
    terminal = at(sonde, "@raw", "raw.py", ending)
    assert terminal.send("p 1") == "1 = 1\n"
    terminal.type("continue\n")
    terminal.wait_for("kept True")
    assert terminal.finish() == status
    assert is_cooked(terminal.modes)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
@pytest.mark.parametrize("running", [False, True], ids=["at the prompt", "running"])
def test_the_terminal_is_restored_when_sonde_is_told_to_end(sonde, number, running):
    terminal = at(sonde, "@raw", "raw.py", "os.read(0, 1)")
    if running:
        terminal.type("continue\n")
        terminal.wait_for("kept True")
    terminal.child.kill(number)
    assert terminal.finish() == 128 + number
    assert is_cooked(terminal.modes)
