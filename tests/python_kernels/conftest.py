import pytest
from harness.paths import CACHE


@pytest.fixture(autouse=True)
def shared_cache(monkeypatch):
    """The tests share their compiled kernels, and leave the user's cache alone."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE / "python-kernels"))
