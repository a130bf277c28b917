"""What runtail raises and warns with."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType

from runtail._analysis.text import printable

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


class LogError(ValueError):
    r"""A file is not a log, a folder holds none, or a log cannot be read as asked.

    Examples:
        >>> with open("metrics.jsonl", "w") as log:
        ...     print('{"step": 1}', '{"step": 2, "lo', '{"step": 3}', sep="\n", file=log)
        >>> try:
        ...     rt.read("metrics.jsonl", on_bad_lines="error")
        ... except rt.LogError as error:
        ...     print(error)
        metrics.jsonl, line 2...
    """

    __module__ = "runtail"

    def __str__(self) -> str:
        return _escaped(super().__str__())


class LogWarning(UserWarning):
    """A read succeeded, but skipped or assumed something. A call warns once, with the first few places of each cause.

    Examples:
        >>> import warnings
        >>> with warnings.catch_warnings(record=True) as caught:
        ...     warnings.simplefilter("always", rt.LogWarning)
        ...     episodes = rt.tail("examples/logs/sb3-resumed", columns="workers")
        >>> [warning.category for warning in caught]
        [<class 'runtail.LogWarning'>]
    """

    __module__ = "runtail"


class CredentialsError(PermissionError):
    """No object of a store can be read, so this ends a sweep. Any other refusal costs one run."""


# These say nothing about the run that met them, so they fail a whole call.
OUTAGES = (CredentialsError, ConnectionError, TimeoutError)


def warn(message: str) -> None:
    """Issues a `LogWarning` from the line that called into runtail."""
    message = _escaped(message)
    if (held := _held.get()) is not None:
        return held.append(message)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "runtail":
        frame, level = frame.f_back, level + 1
    return warnings.warn(message, LogWarning, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collects the messages that `warn` would issue in this thread, for a caller that makes several reads."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


def _escaped(message: str) -> str:
    """Spells out control characters, with which a name from a log could steer the terminal that shows a message."""
    return "\n".join(map(printable, message.split("\n")))
