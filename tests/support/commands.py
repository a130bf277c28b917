"""Runs the command line in this process."""

from runtail._cli import main


def exit_status(*arguments):
    try:
        return main([*map(str, arguments)])
    except SystemExit as stop:
        return stop.code


def failure(capsys, *arguments):
    """The one line with which a command fails."""
    assert exit_status(*arguments) != 0
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    return error
