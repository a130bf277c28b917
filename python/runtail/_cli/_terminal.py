"""Standard output and error, whatever they lead to: a terminal, a pipe that may close, or a narrow encoding."""

import codecs
import errno
import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from runtail._analysis.text import printable

# What runtail itself draws with, for an encoding such as cp1252, which Windows gives to a pipe or a file.
_PLAINER = dict(zip("▁▂▃▄▅▆▇▲▼↑↓←→─│┌┐└┘┤┬…", "_.:-=*#^v^v<>-|++++++~", strict=True)) | {"±": "+/-"}


def prepare_output() -> None:
    """From here on, a character that the encoding lacks becomes a plainer one, or `?`."""
    if sys.stdout is None:  # It was closed, which is as quiet as a closed pipe.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("runtail.plainer", _plainer)
        sys.stdout.reconfigure(errors="runtail.plainer")


def settle_output() -> None:
    """Drops what could not be written. Python flushes once more on its way out, which would fail aloud."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def can_show(text: str) -> bool:
    encoding = sys.stdout.encoding
    return text.encode(encoding, "ignore").decode(encoding) == text


def print_lines(lines: Iterable[str]) -> None:
    with _noticing_a_closed_pipe():
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def print_data(pieces: Iterable[str]) -> None:
    """Exact UTF-8 for a program, and printable text for a terminal. Each piece is whole lines."""
    if sys.stdout.isatty():
        print_lines(printable(line) for piece in pieces for line in piece.split("\n")[:-1])
        return
    with _noticing_a_closed_pipe():
        sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
        sys.stdout.buffer.flush()


def note(message: str) -> None:
    """A note that nobody can read is no reason to stop the work."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(f"runtail: {printable(message)}", file=sys.stderr)


def _plainer(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_PLAINER.get(character, "?") for character in error.object[error.start : error.end]), error.end


@contextmanager
def _noticing_a_closed_pipe() -> Iterator[None]:
    """Windows reports a pipe without a reader as an invalid argument."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL and not sys.stdout.isatty():
            raise BrokenPipeError from error
        raise
