import pytest
from troubled import Running


@pytest.fixture
def running(sonde):
    """Gives a function that starts a kind of trouble, and waits until it is under way."""
    started = []

    def start(trouble, **options):
        started.append(Running(sonde, trouble, **options))
        assert started[-1].line() == "ready"
        return started[-1]

    yield start
    for program in started:
        program.close()
