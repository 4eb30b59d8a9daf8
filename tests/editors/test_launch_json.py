"""Entries written for other debuggers, through `--config` and through the adapter."""

import json
import subprocess

import dotenv
import pytest
from dap_programs import ECHO
from harness import Program

AS_PEOPLE_WRITE_IT = """\ufeff{
    // Use IntelliSense to learn about possible attributes.
    "version": "0.2.0",
    "configurations": [
        {
            "name": "Python: Train", /* the usual one */
            "type": "debugpy",
            "request": "launch",
            "program": "${workspaceFolder}/03 Cython/t.py",
            "args": ["--from", "${env:T_OUTER}", "http://a//b",],
            "env": {"PYTHONPATH": "${workspaceFolder}/lib:${PYTHONPATH}", "T_BOTH": "env"},
            "envFile": "${workspaceFolder}/settings.env",
            "django": true,
        },
        {
            "name": "Attach", "type": "cppdbg", "request": "attach",
            "program": "/usr/bin/python3", "processId": "${command:pickProcess}", "MIMode": "gdb",
            "setupCommands": [{"text": "-enable-pretty-printing", "ignoreFailures": true}],
        },
        {
            "name": "Both", "type": "pythoncpp", "request": "launch",
            "pythonLaunchName": "Python: Train", "cppAttachName": "Attach",
        },
        {
            "name": "cppdbg", "type": "cppdbg", "request": "launch",
            "program": "${workspaceFolder}/venv/bin/python3",
            "args": "${workspaceFolder}/03 Cython/t.py",
            "environment": [{"name": "T_BOTH", "value": "list"}],
        },
        {
            "name": "cuda-gdb", "type": "cuda-gdb", "request": "launch",
            "program": "${workspaceFolder}/venv/bin/python3",
            "args": "${workspaceFolder}/03 Cython/t.py",
            "initCommands": ["set environment T_BOTH=list"],
        },
    ],
}
""".replace("\n", "\r\n")


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    for name, text in {
        ".vscode/launch.json": AS_PEOPLE_WRITE_IT,
        "03 Cython/t.py": ECHO.files["main.py"],
        "settings.env": "# Settings\r\nexport T_FILE='a b'\r\nT_BOTH=file\r\n",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


OUTER = {"T_OUTER": "outer", "PYTHONPATH": "/inherited"}


def run_entry(sonde, workspace, name):
    reference = f"{workspace}/.vscode/launch.json:{name}"
    return sonde.plain(None, "run", "--batch", "--config", reference, env=OUTER)


def facts_in(output):
    return json.loads(next(line for line in output.splitlines() if line.startswith("{")))


def check_training_run(facts, workspace):
    assert facts["argv"] == [f"{workspace}/03 Cython/t.py", "--from", "outer", "http://a//b"]
    assert facts["cwd"] == str(workspace)
    assert facts["env"] == {
        "PYTHONPATH": f"{workspace}/lib:/inherited",
        "T_OUTER": "outer",
        "T_FILE": "a b",
        "T_BOTH": "env",
    }


@pytest.mark.parametrize("name", ["Python: Train", "Both"])
def test_python_entries(sonde, workspace, name):
    run = run_entry(sonde, workspace, name)
    check_training_run(facts_in(run.stdout), workspace)
    assert (run.stdout + run.stderr).count("django") == 1


def test_a_pythoncpp_entry_whose_type_became_sonde(editor, workspace):
    vs = editor(None, cwd=workspace, env=OUTER)
    vs.launch(type="sonde", pythonLaunchName="Python: Train", cppAttachName="Attach")
    assert vs.exit_code() == 0
    check_training_run(facts_in(vs.output()), workspace)
    assert vs.output("console").count("django") == 1


@pytest.mark.parametrize("name", ["cppdbg", "cuda-gdb"])
def test_program_is_a_venvs_python_and_args_one_path_with_a_space(sonde, workspace, name):
    subprocess.run([sonde.python, "-m", "venv", "--without-pip", workspace / "venv"], check=True)
    facts = facts_in(run_entry(sonde, workspace, name).stdout)
    assert facts["argv"] == [f"{workspace}/03 Cython/t.py"]
    assert (facts["prefix"], facts["env"]["T_BOTH"]) == (f"{workspace}/venv", "list")


def test_typographic_quotes_are_located(sonde, workspace):
    pasted = AS_PEOPLE_WRITE_IT.replace('"django"', "“django”")
    (workspace / ".vscode/launch.json").write_text(pasted)
    run = run_entry(sonde, workspace, "Both")
    assert run.returncode == 2
    assert "launch.json:13:13: “ is a typographic quote" in run.stderr


def test_setup_commands(editor):
    commands = [
        {"text": ECHO.expand("break @print")},
        {"text": "-gdb-set print elements 77"},
        {"text": "nonsense one", "ignoreFailures": True},
        {"text": "rubbish two"},
    ]
    vs = editor(ECHO).launch(setupCommands=commands)
    vs.stopped("breakpoint", "@print")
    assert "77" in vs.console("-exec show print elements")
    assert "rubbish" in vs.output("stderr") and "nonsense" not in vs.output("stderr")


def test_redirections_hold_in_the_editor_and_at_the_prompt(sonde, editor, tmp_path):
    (tmp_path / "in.txt").write_text("one\n")
    code = "import sys; print(input(), sys.argv[1:], flush=True); sys.exit('two')"
    entry = {"code": code, "args": ["a", "<", "in.txt", ">>", "out.txt", "2>&1"]}
    assert editor(None, cwd=tmp_path).launch(**entry).exit_code() == 1
    file = tmp_path / "launch.json"
    file.write_text(json.dumps({"configurations": [{"name": "A", "type": "debugpy", **entry}]}))
    assert sonde.plain(None, "run", "--batch", "--config", file).returncode == 1
    assert (tmp_path / "out.txt").read_text() == "one ['a']\ntwo\n" * 2
    vs = editor(None, cwd=tmp_path).configure(code=code, args="< missing.txt")
    vs.request("configurationDone")
    assert "missing.txt for <: No such file" in vs.response(vs.launching)["message"]


DOTENV = r"""
# A comment with an ' in it
export T_PLAIN = a b  # a note
T_KEY="-----BEGIN-----
  # no comment
T_NOT=a name"  # a note
T_SINGLE='two
li\'nes \n'
T_ESCAPES="\t\"\\ \n \d"
T_HASH=a#b
T_EMPTY=
T_FILLED="${T_PLAIN}, ${T_UNSET:-default}, ${T_UNSET}é"
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_dotenv_file_is_read_as_python_dotenv_reads_it(editor, tmp_path, line_end):
    file = tmp_path / "settings.env"
    file.write_bytes(DOTENV.replace("\n", line_end).encode())
    vs = editor(ECHO, env={"PYTHONPATH": None}).launch(envFile=str(file))
    assert vs.exit_code() == 0
    expected = dotenv.dotenv_values(file)
    assert len(expected) == 7
    assert facts_in(vs.output())["env"] == expected


def test_a_dotenv_quote_that_is_never_closed_names_its_line(editor, tmp_path):
    (tmp_path / ".env").write_text('A=1\nB="two\nC="3"\n')
    vs = editor(None, cwd=tmp_path).initialize()
    assert ".env:2: the quotes" in vs.refusal("launch", code="pass")


def test_an_entry_for_tests_runs_them(editor):
    tests = "def test_one():\n    pass\n\ndef test_two():\n    assert True  # @two\n"
    vs = editor(Program({"test_it.py": tests}))
    vs.launch("@two", program="test_it.py::test_two", purpose=["debug-test"], args=["-q"])
    vs.resume()
    assert vs.exit_code() == 0 and "1 passed" in vs.output()
    assert "no effect" not in vs.output("console")
