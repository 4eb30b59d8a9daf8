from subprocess import PIPE

import pytest
from dap_programs import SPINNER
from harness import Program
from harness.debugger import PATIENCE


@pytest.fixture
def spinner(sonde):
    with sonde.spawn(SPINNER, sonde.python, "main.py", stdout=PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
        process.kill()


@pytest.mark.parametrize("way", ["disconnect", "hang up", "SIGTERM"])
def test_an_attached_program_runs_on_when_the_editor_goes(editor, spinner, way):
    vs = editor(SPINNER).launch("@spin", request="attach", processId=str(spinner.pid))
    assert vs.pid == spinner.pid
    vs.console("go = False")
    if way == "disconnect":
        vs.request("disconnect")
    elif way == "hang up":
        vs.writer.close()
    else:
        vs.adapter.terminate()
    assert spinner.wait(PATIENCE) == 0
    assert spinner.stdout.read() == b"done\n"


def test_it_can_be_left_stopped_and_be_ended(editor, spinner):
    vs = editor(SPINNER).launch(request="attach", processId=spinner.pid, stopOnEntry=True)
    vs.stopped("pause")
    assert vs.stack()[-1]["source"]["name"] == "main.py"
    vs.request("disconnect", terminateDebuggee=True)
    assert spinner.wait(PATIENCE) == -9


def test_an_attach_that_fails_says_why(editor):
    vs = editor(SPINNER).configure("attach", processId="99999999")
    vs.request("configurationDone")
    response = vs.response(vs.launching)
    assert not response["success"] and "99999999" in response["message"]


def test_a_worker_that_was_already_running_stops(sonde, editor):
    source = """
        import multiprocessing, time

        def work():
            print("ready", flush=True)
            go = True
            while go:
                time.sleep(0.01)  # @work

        multiprocessing.get_context("fork").Process(target=work).start()
    """
    program = Program({"main.py": source})
    with sonde.spawn(program, sonde.python, "main.py", stdout=PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        vs = editor(program).launch("@work", request="attach", processId=parent.pid)
        assert vs.thread != parent.pid
        vs.console("go = False")
        vs.request("disconnect")
        assert parent.wait(PATIENCE) == 0
