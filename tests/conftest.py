import pytest

from runtail._cli import main


@pytest.fixture
def runtail(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*arguments):
        assert main([*map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run
