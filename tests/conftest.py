import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness.launcher import Launcher  # noqa: E402
from harness.pythons import python_path  # noqa: E402

# A shell's `&` and nohup ignore these, and every program under test would inherit that.
for ignored in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(ignored) == signal.SIG_IGN:
        signal.signal(ignored, lambda *_: None)

# Debian's stripped 3.11, then 3.12 and 3.13.
MAIN_PYTHONS = ["debian", "py312", "torch"]


@pytest.fixture(params=MAIN_PYTHONS)
def python(request):
    """Asking for it runs a test on each main interpreter, and `sonde` uses that one.

    For others: @pytest.mark.parametrize("python", ["py314"], indirect=True)
    """
    return python_path(request.param)


@pytest.fixture
def sonde(request, tmp_path):
    """Runs the real binary. Whatever it leaves running fails the test."""
    chosen = request.getfixturevalue("python") if "python" in request.fixturenames else None
    launcher = Launcher(tmp_path, chosen)
    yield launcher
    launcher.close()
