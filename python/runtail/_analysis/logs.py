"""The one place where `rank` and the commands that judge or draw runs read their logs."""

import os
from collections.abc import Iterator

import polars as pl

from runtail import _core
from runtail._errors import LogError
from runtail._options import Options, StrPath
from runtail._progress import Progress
from runtail._readers import read, read_sweep
from runtail._scan import batches, find_schema


def read_runs(root: StrPath, last: int | None, options: Options, progress: Progress = None) -> pl.DataFrame:
    """The `last` rows of every run under `root`, or all of them."""
    return read_sweep(root, last=last, progress=progress, **options)


def scan_runs(root: StrPath, options: Options) -> Iterator[pl.DataFrame]:
    """Every row of every run under `root`, in batches of bounded size."""
    sweep = _core.Sweep(root, options)
    return batches(sweep, find_schema(sweep))


def read_runs_or_log(path: str, last: int | None, options: Options) -> pl.DataFrame:
    """Like `read_runs`, but a single log is welcome too, as the run `.` without parameters."""
    try:
        return read_runs(path, last, options)
    except LogError:
        if not is_single_log(path):
            raise
    rows = read(path, **options).with_columns(run=pl.lit("."))
    return rows if last is None else rows.tail(last)


def is_single_log(path: str) -> bool:
    """Whether it is a file that holds no tracker's runs, and so cannot be the root of a sweep."""
    if not os.path.isfile(path):
        return False
    try:
        _core.Sweep(path, {})
    except LogError:
        return True
    return False
