import contextlib
from subprocess import PIPE

import pytest
from dap_client import Editor
from harness import SONDE
from harness.debugger import PATIENCE


@pytest.fixture
def editor(sonde):
    """Gives a function that starts `sonde dap` in a Program's folder, and returns an Editor.

    In the end the editor hangs up without a word, and the adapter must then exit by itself.
    """
    adapters = []

    def start(program, **options):
        adapters.append(sonde.spawn(program, SONDE, "dap", stdin=PIPE, stdout=PIPE, **options))
        started = Editor(adapters[-1].stdout, adapters[-1].stdin, program)
        started.adapter = adapters[-1]
        return started

    yield start
    for adapter in adapters:
        with contextlib.suppress(BrokenPipeError):
            adapter.stdin.close()
        adapter.stdout.close()
        try:
            if adapter.returncode is None:
                assert adapter.wait(PATIENCE) == 0
        finally:
            adapter.kill()
