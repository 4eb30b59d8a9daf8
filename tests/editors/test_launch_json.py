"""Entries written for other debuggers, through `--config` and through the adapter."""

import json
import subprocess

import pytest
from dap_programs import ECHO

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
