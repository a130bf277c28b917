"""Followers: readers that remember where they stopped."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from runtail import _core
from runtail._frames import to_frame
from runtail._options import Options, StrPath, anchored, lists_options
from runtail._typing import LazyModule, Self, Unpack

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt
else:
    np, npt = LazyModule("numpy"), LazyModule("numpy.typing")


class Stats(NamedTuple):
    """A column's numbers in the window. `std` divides by `count - 1`. What cannot be computed is NaN."""

    count: int  # type: ignore[assignment]
    mean: float
    std: float
    min: float
    max: float
    last: float


class Follower(_core.Follower):
    """The last rows of a growing log. Made by `follow`; safe to share between threads, and to pickle."""

    _arguments: tuple[StrPath, int, Options]
    _is_closed = False

    def poll(self) -> pl.DataFrame:
        """Reads what is new, and returns it. The first call includes the window that `follow` loaded."""
        return to_frame(self._poll())

    def stream(self, interval: float = 1.0) -> Iterator[pl.DataFrame]:
        """Yields each `poll()` that has rows, and waits `interval` seconds between polls. Ends once closed."""
        while not self._is_closed:
            if (frame := self.poll()).height:
                yield frame
            time.sleep(interval)

    def frame(self) -> pl.DataFrame:
        """The window, as of the last update."""
        return to_frame(self._frame())

    def stats(self, column: str) -> Stats:
        """Nulls are skipped; a logged NaN makes everything but `count` and `last` NaN."""
        return Stats(*self._stats(column))

    def to_numpy(self, column: str) -> npt.NDArray[np.float64]:
        """One float for each row of the window, NaN where the row has no number."""
        return np.frombuffer(self._floats(column))

    def close(self) -> None:
        """Ends `stream`. A follower holds no file open, so there is nothing else to release."""
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _start, (*self._arguments, self._state())

    def __repr__(self) -> str:
        path, window, _ = self._arguments
        return f"<runtail.Follower of {str(path)!r}, window={window}>"


class SweepFollower(_core.SweepFollower):
    """A sweep that is read again only where it changed. Made by `follow_sweep`."""

    def frame(self) -> pl.DataFrame:
        """What `read_sweep` would have returned at the last update."""
        return to_frame(self._frame())


@lists_options
def follow(path: StrPath, window: int = 100, **options: Unpack[Options]) -> Follower:
    """Loads the last rows of a run, and from then on reads only what is appended.

    Args:
        path: A log file or a run's folder. It need not exist yet.
        window: How many of the latest rows to keep.
        **options: The options that all readers share.

    Returns:
        A follower that holds the window as it is now.

    Raises:
        OSError: The path may not be read.
        LogError: The file is not a log, or a line is bad under `on_bad_lines="error"`.

    Examples:
        >>> follower = rt.follow("examples/logs/sb3-resumed", window=20)
        >>> follower.update(), round(follower.mean("r"))
        (0, 265)
    """
    return _start(anchored(path), window, options, None)


@lists_options
def follow_sweep(root: StrPath, *, last: int | None = 1, **options: Unpack[Options]) -> SweepFollower:
    """Loads the end of every run under a folder, and from then on reads only the runs that change.

    Args:
        root: A folder. It need not exist yet.
        last: How many rows to keep from the end of each run, or `None` for all.
        **options: The options that all readers share.

    Returns:
        A follower that holds the sweep as it is now.

    Raises:
        OSError: `root` may not be read.
        LogError: A run or a line cannot be read under `on_bad_lines="error"`.

    Examples:
        >>> rt.follow_sweep("examples/logs/sb3-seeds").frame()["run"].to_list()
        ['seed0', 'seed1', 'seed2']
    """
    return SweepFollower(anchored(root), last, options)


def _start(path: StrPath, window: int, options: Options, state: _core._State | None) -> Follower:
    follower = Follower(path, window, options, state)
    follower._arguments = (path, window, options)
    return follower
