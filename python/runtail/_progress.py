"""The progress bar of a long sweep."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Callback: TypeAlias = Callable[[int, int], object]
Progress: TypeAlias = bool | Callback | None

_WIDTH = 24
_PATIENCE = 1.0


@contextmanager
def progress_callback(progress: Progress) -> Iterator[Callback | None]:
    if callable(progress):
        yield progress
    elif progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
        bar = _Bar(delay=0 if progress else _PATIENCE)
        try:
            yield bar.draw
        finally:
            bar.erase()
    else:
        yield None


class _Bar:
    def __init__(self, delay: float) -> None:
        self._shown_from = time.monotonic() + delay
        self._drawn = 0

    def draw(self, done: int, total: int) -> None:
        if time.monotonic() >= self._shown_from:
            filled = _WIDTH * done // max(total, 1)
            line = f"[{'#' * filled:-<{_WIDTH}}] {done:,}/{total:,} runs" if total else "finding runs"
            print(f"\r{line:{self._drawn}}", end="", file=sys.stderr, flush=True)
            self._drawn = len(line)

    def erase(self) -> None:
        if self._drawn:
            print(f"\r{'':{self._drawn}}\r", end="", file=sys.stderr, flush=True)
