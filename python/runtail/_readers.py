"""The readers that return a frame at once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl

from runtail import _core
from runtail._frames import to_frame
from runtail._progress import Progress, progress_callback

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from runtail._options import Options, StrPath


def read(path: StrPath, **options: Unpack[Options]) -> pl.DataFrame:
    """Every row of one run. `path` is a log file, or the run's folder."""
    return to_frame(_core.read(path, None, options))


def tail(path: StrPath, n: int = 100, **options: Unpack[Options]) -> pl.DataFrame:
    """The last `n` rows of one run, found by seeking backward: the rows of `read(path).tail(n)`."""
    if n is None:
        raise TypeError("n must be an integer; read() returns every row")
    return to_frame(_core.read(path, n, options))


def read_sweep(
    root: StrPath, *, last: int | None = 1, progress: Progress = None, **options: Unpack[Options]
) -> pl.DataFrame:
    """The `last` rows of every run under `root`, or all rows if it is `None`, with `run` and `config/*` in front.

    `progress` shows a bar on standard error: always if true, never if false, and by default once a read on a terminal
    has taken a second. It may also be a function, called with the number of runs done and of runs found.
    """
    with progress_callback(progress) as callback:
        return to_frame(_core.read_sweep(root, last, callback, options))
