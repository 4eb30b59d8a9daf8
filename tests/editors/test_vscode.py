"""The packed extension in real VS Code: code-server, driven through Chromium.

Screenshots are left in build/screenshots.
"""

import contextlib
import fcntl
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import zipfile

import pytest
from dap_programs import CRASHES, LAYERS, SPINNER
from dap_schema import EXTENSION, NODE_MODULES
from harness import ROOT, SONDE, Program
from harness.debugger import PATIENCE
from harness.paths import CACHE
from harness.program import device_compiler_stamp, run_once
from harness.pythons import installed, python_path

CLIENTS = ROOT / "tests/editors/clients"
EXAMPLE = Program(ROOT / "examples/saxpy")
SETTINGS = {
    "chat.disableAIFeatures": True,
    "debug.toolBarLocation": "docked",
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": False,
    "terminal.integrated.gpuAcceleration": "off",  # so that its text is in the page
    "terminal.integrated.profiles.linux": {"plain": {"path": "bash", "args": ["--norc"]}},
    "terminal.integrated.defaultProfile.linux": "plain",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.editor.enablePreview": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}


@pytest.fixture
def vsix():
    folder = CACHE / "vsix"
    folder.mkdir(parents=True, exist_ok=True)
    sources = [*EXTENSION.glob("*.*"), *EXTENSION.glob("s*/*")]
    inputs = device_compiler_stamp(), sorted(path.read_text() for path in sources)
    words = ["node", str(EXTENSION / "scripts/package.mjs"), str(SONDE.parents[1])]
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run_once(folder, [*words, str(folder / "sonde.vsix")], inputs)
    return folder / "sonde.vsix"


def run_client(sonde, script, *arguments, env=None):
    env = {"NODE_PATH": NODE_MODULES, **(env or {})}
    with sonde.spawn(None, "node", CLIENTS / script, *arguments, env=env) as client:
        assert client.wait() == 0


@contextlib.contextmanager
def running(process):
    with process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def drive_vs_code(sonde, script, extensions, user_settings=SETTINGS, **setting):
    home = sonde.scratch / "home"
    (home / "data/User").mkdir(parents=True)
    (home / "data/User/settings.json").write_text(json.dumps(user_settings))
    server = [installed("editors", "code-server"), "--user-data-dir", home / "data"]
    server += ["--extensions-dir", home / "extensions"]
    password = {"PASSWORD": secrets.token_hex()}
    # The extension must bring its own sonde, and nothing may reach for a marketplace.
    path = f"{os.path.dirname(server[0])}:/usr/bin:/bin"
    env = {"HOME": home, "PATH": path, "EXTENSIONS_GALLERY": "{}", **password}
    env |= {"XDG_CONFIG_HOME": None, "XDG_DATA_HOME": None}
    install = [word for file in extensions for word in ("--install-extension", file)]
    done = sonde.alone(None, *server, *install, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    server += ["--bind-addr", "127.0.0.1:0", "--disable-workspace-trust", "--disable-proxy"]
    server += ["--disable-telemetry", "--disable-update-check"]
    with running(sonde.spawn(None, *server, env=env, stdout=subprocess.PIPE, text=True)) as code:
        url = next(found[0] for line in code.stdout if (found := re.search(r"http://\S+", line)))
        setting |= {
            "url": url,
            "chromium": shutil.which("chromium"),
            "patience": PATIENCE,
            "screenshots": ROOT / "build/screenshots",
        }
        run_client(sonde, script, json.dumps(setting, default=str), env=password)


def test_f5_debugs_all_three_layers(sonde, vsix):
    lines = {
        "python": ("main.py", "saxpy_ops.saxpy("),
        "binding": ("ops/binding.cpp", "x.size() != y.size()"),
        "cpp": ("ops/binding.cpp", "= launch_saxpy("),
        "launcher": ("ops/saxpy.cu", "size_t bytes"),
        "launch": ("ops/saxpy.cu", "<<<"),
        "entry": ("ops/saxpy.cu", "int i ="),
        "kernel": ("ops/saxpy.cu", "y[i] ="),
    }
    places = {name: EXAMPLE.line_with(*line) for name, line in lines.items()}
    folder = sonde.scratch / "saxpy"
    shutil.copytree(ROOT / "examples/saxpy", folder)
    built = sonde.alone(None, folder / "build")
    assert built.returncode == 0, built.stderr
    drive_vs_code(sonde, "press_f5.cjs", [vsix], folder=folder, places=places)


@pytest.mark.slow
def test_the_walkthrough_finds_its_three_bugs(sonde, vsix):
    folder = Program({"main.py": ""}).copy_to(sonde.scratch / "workspace")
    drive_vs_code(
        sonde, "walkthrough.cjs", [vsix], folder=folder, window={"width": 1366, "height": 768}
    )
    assert (folder / "sonde-tutorial/libops.so").exists()


WORKER = Program(
    {
        "main.py": """
            import array, math, multiprocessing

            def attend():
                waves = [math.sin(i // 64 / 6) * math.cos(i % 64 / 9) for i in range(2 * 48 * 64)]
                numbers = memoryview(array.array("f", waves)).cast("B")
                scores = numbers.cast("f", [2, 48, 64])
                scores[1, 40, 50] = math.nan
                scores[1, 40, 50] = 0  # @work
                return scores

            worker = multiprocessing.get_context("fork").Process(target=attend)
            worker.start()
            worker.join()
        """
    }
)


@pytest.mark.slow
def test_a_workers_session_the_plot_panel_and_a_core(sonde, vsix):
    folder = WORKER.copy_to(sonde.scratch / "workspace")
    assert sonde.batch(CRASHES, "--save-core", folder / "job.core", "main.py").status == 139
    places = {"work": WORKER.expand("@work"), "crash": CRASHES.expand("@store")}
    drive_vs_code(sonde, "workers_and_cores.cjs", [vsix], folder=folder, places=places)


CHANGING = Program(
    {
        "main.py": """
            import ctypes, numpy, time

            def main():
                name = input("Your name? ")
                x = numpy.array([1, 2, 3])
                for turn in range(10**9):
                    time.sleep(0.01)  # @loop
                    if x[0] < 0:
                        break
                ctypes.CDLL("./libfill.so").run()

            main()
        """,
        "test_it.py": """
            class TestSum:
                def test_other(self):
                    raise SystemExit

                def test_one(self):
                    assert sum([1]) == 1  # @test
        """,
        "fill.cu": """
            __global__ void fill(int* out) {
              int i = blockIdx.x * blockDim.x + threadIdx.x;
              __syncthreads();
              int odd = 2 * i;
              odd += 1;      // @add
              out[i] = odd;  // @store
            }

            extern "C" void run() {
              int* out = nullptr;
              cudaMalloc(&out, 512 * sizeof(int));
              fill<<<4, 128>>>(out);
            }
        """,
    }
)


@pytest.mark.slow
def test_views_follow_edits_restarts_and_the_focus(sonde, vsix):
    folder = CHANGING.copy_to(sonde.scratch / "workspace")
    flags = ["-shared", "-Xcompiler", "-fPIC", "-g", "-G", "-o", folder / "libfill.so"]
    built = sonde.alone(None, SONDE, "cc", *flags, folder / "fill.cu")
    assert built.returncode == 0, built.stderr
    places = {mark: CHANGING.expand(f"@{mark}") for mark in ("loop", "add", "store", "test")}
    drive_vs_code(sonde, "changing_views.cjs", [vsix], folder=folder, places=places)


@pytest.mark.slow
def test_the_editor_starts_the_server_for_its_assistant(sonde, vsix):
    folder = Program({"main.py": ""}).copy_to(sonde.scratch / "workspace")
    with_assistant = {**SETTINGS, "chat.disableAIFeatures": False}
    drive_vs_code(sonde, "assistant.cjs", [vsix], with_assistant, folder=folder)


def test_what_the_extension_reads_from_sources(sonde, vsix):
    with zipfile.ZipFile(vsix) as archive:
        module = archive.extract("extension/out/sourceScan.js", sonde.scratch)
    run_client(sonde, "source_scan.cjs", module)


def stand_in_for_the_python_extension(path, python):
    """It has the two calls of that extension's interface that name the selected interpreter."""
    manifest = {"publisher": "ms-python", "name": "python", "version": "1.0.0", "main": "main.js"}
    manifest |= {"engines": {"vscode": "^1.85.0"}, "activationEvents": []}
    code = f"""exports.activate = () => ({{ environments: {{
        getActiveEnvironmentPath: () => ({{ path: {json.dumps(python)} }}),
        resolveEnvironment: async ({{ path }}) =>
            ({{ executable: {{ uri: require("vscode").Uri.file(path) }} }}),
    }} }});"""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("extension/package.json", json.dumps(manifest))
        archive.writestr("extension/main.js", code)
    return path


@pytest.mark.slow
def test_existing_entries_and_the_process_picker(sonde, vsix, tmp_path_factory):
    folder = SPINNER.copy_to(sonde.scratch / "workspace")
    socket = str(tmp_path_factory.mktemp("s") / "dap")
    launch = {"request": "launch", "type": "debugpy", "program": "${workspaceFolder}/main.py"}
    attach = {"request": "attach", "type": "cppdbg", "program": "/usr/bin/python3"}
    pair = {"request": "launch", "type": "pythoncpp", "cppAttachName": "Attach"}
    script = {"program": "${file}", "django": True, "python": "${command:python.interpreterPath}"}
    entries = [
        {"name": "Script", **launch, **script},
        {"name": "Plain", **launch},
        {"name": "Attach", **attach, "processId": "${command:pickProcess}"},
        {"name": "Both", **pair, "pythonLaunchName": "Script"},
        {"name": "Through a socket", **launch, "type": "sonde", "adapter": socket},
        {"name": "Unreachable", **launch, "type": "sonde", "adapter": ["false", "sonde", "dap"]},
        {"name": "Broken", **launch, "program": "missing.py"},
    ]
    (folder / ".vscode").mkdir()
    (folder / ".vscode/launch.json").write_text(json.dumps({"configurations": entries}))
    for suffix in ("c", "hip", "pyx", "rs"):
        (folder / f"a.{suffix}").write_text("\n")
    python = python_path("py312")
    extensions = [vsix, stand_in_for_the_python_extension(sonde.scratch / "python.vsix", python)]
    quiet = {"cwd": folder, "stdout": subprocess.PIPE}
    with (
        running(sonde.spawn(None, SONDE, "dap", "--listen", socket, **quiet)),
        running(sonde.spawn(None, python, "main.py", "--the-one-to-pick", **quiet)) as spinner,
    ):
        setting = {"folder": folder, "place": SPINNER.expand("@spin"), "python": python}
        drive_vs_code(sonde, "existing_entries.cjs", extensions, **setting)
        assert spinner.wait(PATIENCE) == 0


def test_the_extension_declares_where_it_runs_and_what_it_accepts():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    assert manifest["extensionKind"] == ["workspace"]
    assert manifest["capabilities"]["untrustedWorkspaces"]["supported"] is False
    manual = (ROOT / "docs/editors.md").read_text()
    for schema in manifest["contributes"]["debuggers"][0]["configurationAttributes"].values():
        for name, attribute in schema["properties"].items():
            assert attribute["description"] and f"`{name}`" in manual, name


def test_microsofts_test_client(sonde):
    LAYERS.build()
    places = [part(mark) for mark in ("@call", "@store") for part in (LAYERS.path, LAYERS.line)]
    run_client(sonde, "test_support.cjs", SONDE, *places)
