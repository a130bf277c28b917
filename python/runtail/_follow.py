"""Followers: readers that remember where they stopped."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from runtail import _core
from runtail._frames import to_frame
from runtail._lazy import LazyModule
from runtail._options import Last, Options, StrPath, anchored, lists_options
from runtail._roots import Roots, one_root
from runtail._typing import Self, Unpack

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt
    import polars as pl
else:
    np, npt, pl = LazyModule("numpy"), LazyModule("numpy.typing"), LazyModule("polars")

# The core reads the state of every version. The mark lets an older runtail refuse a state that it would misread.
_STATE_VERSION = 3


class Stats(NamedTuple):
    """A column's numbers in the window. `std` divides by `count - 1`. What cannot be computed is NaN."""

    count: int  # type: ignore[assignment]
    mean: float
    std: float
    min: float
    max: float
    last: float


class Follower(_core.Follower):
    """The last rows of a growing log. `follow` makes one.

    `update`, `poll` and `stream` move one cursor, so each appended row is handed over once. The other methods read
    nothing, and describe the window as of the last update. A follower holds no file open, threads may share it, and a
    pickled one goes on from the same row.

    Examples:
        >>> import pickle
        >>> follower = rt.follow("examples/logs/sb3-resumed", window=20)
        >>> pickle.loads(pickle.dumps(follower)).frame().equals(follower.frame())
        True
    """

    _arguments: tuple[StrPath, int, Options]
    _is_closed = False

    def update(self) -> int:
        """Reads what is new into the window. On an unchanged file, that costs one `stat`.

        Returns:
            The number of new rows.

        Raises:
            OSError: The log may not be read.
            LogError: The file is not a log, or a new line is bad under `on_bad_lines="error"`. The good rows then come
                with the next call.

        Examples:
            >>> follower = rt.follow("examples/logs/sb3-resumed")
            >>> with open("examples/logs/sb3-resumed/0.monitor.csv", "a") as log:
            ...     print("500.0,500,99.5", file=log)
            >>> follower.update(), follower.update()
            (1, 0)
        """
        return super().update()

    def poll(self) -> pl.DataFrame:
        """Reads what is new into the window, and returns it.

        Returns:
            All the new rows, even if the window is shorter. A call that comes before any `update` includes the window
            that `follow` loaded.

        Raises:
            OSError: The log may not be read.
            LogError: The file is not a log, or a new line is bad under `on_bad_lines="error"`. The good rows then come
                with the next call.

        Examples:
            >>> follower = rt.follow("examples/logs/sb3-resumed", window=20)
            >>> follower.poll().height, follower.poll().height
            (20, 0)
        """
        return to_frame(self._poll())

    def stream(self, interval: float = 1.0) -> Iterator[pl.DataFrame]:
        """Polls again and again, until the follower is closed.

        Args:
            interval: The seconds to wait between polls.

        Yields:
            Each `poll` that has rows.

        Raises:
            OSError: The log may not be read.
            LogError: The file is not a log, or a new line is bad under `on_bad_lines="error"`. The good rows then come
                with the next call.

        Examples:
            >>> follower = rt.follow("examples/logs/sb3-resumed", window=20)
            >>> for rows in follower.stream(interval=0.01):
            ...     print(rows.height)
            ...     follower.close()
            20
        """
        while not self._is_closed:
            if (frame := self.poll()).height:
                yield frame
            time.sleep(interval)

    def frame(self) -> pl.DataFrame:
        """Returns the window, as of the last update.

        Returns:
            The rows of `rt.tail(path, window)`, less an unfinished last line.

        Examples:
            >>> rt.follow("examples/logs/sb3-resumed", window=20).frame().shape
            (20, 4)
        """
        return to_frame(self._frame())

    def mean(self, column: str) -> float:
        """Averages a column over the window. Nulls and text are skipped, and booleans count as 0 and 1.

        Args:
            column: The column's name.

        Returns:
            The mean. It is NaN if the window has no number in that column, or a logged NaN.

        Raises:
            ValueError: The follower's `columns` leaves this column out.

        Examples:
            >>> round(rt.follow("examples/logs/sb3-resumed", window=100).mean("r"), 1)
            117.9
        """
        return super().mean(column)

    def stats(self, column: str) -> Stats:
        """Summarizes a column over the window. Nulls and text are skipped, and booleans count as 0 and 1.

        Args:
            column: The column's name.

        Returns:
            A named tuple of `count`, `mean`, `std`, `min`, `max` and `last`, where `std` divides by `count - 1`. What
            cannot be computed is NaN, and a logged NaN makes everything but `count` and `last` NaN.

        Raises:
            ValueError: The follower's `columns` leaves this column out.

        Examples:
            >>> stats = rt.follow("examples/logs/sb3-resumed", window=20).stats("r")
            >>> stats.count, round(stats.mean)
            (20, 265)
        """
        return Stats(*self._stats(column))

    def to_numpy(self, column: str) -> npt.NDArray[np.float64]:
        """Returns a column of the window as an array. It runs no Polars query, so it is safe in a forked child.

        Args:
            column: The column's name.

        Returns:
            One float for each row, NaN where the row has no number.

        Raises:
            ValueError: The follower's `columns` leaves this column out.

        Examples:
            >>> rt.follow("examples/logs/sb3-resumed", window=20).to_numpy("r").shape
            (20,)
        """
        return np.frombuffer(self._floats(column))

    def close(self) -> None:
        """Ends `stream`, as the end of a `with` block does. There is nothing else to release.

        Examples:
            >>> follower = rt.follow("examples/logs/sb3-resumed")
            >>> follower.close()
            >>> list(follower.stream())
            []
        """
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _start, (*self._arguments, self._state(), _STATE_VERSION)

    def __repr__(self) -> str:
        path, window, _ = self._arguments
        return f"<runtail.Follower of {str(path)!r}, window={window}>"


class _DirectFollower(Follower):
    # A training loop calls these two on every step, and the Python methods that document them would add a quarter to
    # the cost. So the class that `follow` makes goes straight to the core's.
    update = _core.Follower.update
    mean = _core.Follower.mean

    __doc__ = Follower.__doc__


class SweepFollower(_core.SweepFollower):
    """A sweep that is read again only where it changed. `follow_sweep` makes one.

    Examples:
        >>> sweep = rt.follow_sweep("examples/logs/sb3-seeds")
        >>> sweep.update(), sweep.frame().height
        (0, 3)
    """

    def update(self) -> int:
        """Reads the runs that changed.

        Returns:
            How many runs changed, appeared or vanished.

        Raises:
            OSError: The root may not be read.
            LogError: A run or a line cannot be read under `on_bad_lines="error"`.

        Examples:
            >>> import shutil
            >>> sweep = rt.follow_sweep("examples/logs/sb3-seeds")
            >>> shutil.rmtree("examples/logs/sb3-seeds/seed2")
            >>> sweep.update()
            1
        """
        return super().update()

    def frame(self) -> pl.DataFrame:
        """Returns the sweep, as of the last update.

        Returns:
            What `rt.read_sweep` would have returned then.

        Examples:
            >>> sweep = rt.follow_sweep("examples/logs/sb3-seeds")
            >>> sweep.frame().equals(rt.read_sweep("examples/logs/sb3-seeds"))
            True
        """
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
def follow_sweep(root: Roots, *, last: Last = "values", **options: Unpack[Options]) -> SweepFollower:
    """Loads the end of every run under a folder, and from then on reads only the runs that change.

    Args:
        root: A folder, or a list of them. It need not exist yet.
        last: What to keep of each run: each column's latest value, so many last rows, or with `None` all rows.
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
    root, options = one_root(root, options)
    return SweepFollower(anchored(root), last, options)


def _start(path: StrPath, window: int, options: Options, state: _core._State | None, version: int = 1) -> Follower:
    """Pickles name this function, so its name and its arguments stay. The first pickles had no version."""
    if version > _STATE_VERSION:
        raise ValueError(f"this follower was pickled by a newer runtail (state version {version}); upgrade to load it")
    follower = _DirectFollower(path, window, options, state)
    follower._arguments = (path, window, options)
    return follower
