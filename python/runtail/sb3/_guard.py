"""Trouble with the logs is reported, and never raised into a training job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from runtail._errors import LogWarning, held_warnings, warn


class Guard:
    """Turns exceptions into warnings. Trouble that lasts is reported once."""

    def __init__(self) -> None:
        self._reported: set[str] = set()

    @contextmanager
    def attempt(self, action: str) -> Iterator[None]:
        # Held back, so that the block finishes even where warnings are errors.
        with held_warnings() as messages:
            try:
                yield
            except Exception as error:
                warn(f"could not {action}, and training goes on: {error}")
        for message in messages:
            if message not in self._reported:
                self._reported.add(message)
                _report(message)


def _report(message: str) -> None:
    try:
        warn(message)
    except LogWarning:
        logging.getLogger("runtail").warning(message)
