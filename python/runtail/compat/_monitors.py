"""Stable-Baselines3's `load_results`, and the names that come with it."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from runtail._errors import LogError
from runtail._lazy import LazyModule
from runtail._options import Options, StrPath
from runtail._readers import read, tail
from runtail.compat._pandas import data_frame, to_array

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

_SUFFIXES = ("monitor.csv", "monitor.json")
# The readers move this info keyword out of the way of their own column, which is dropped here.
_OWN_NAMES = {"log/worker": "worker"}


class LoadMonitorResultsError(LogError):
    """A folder holds no monitor file.

    Examples:
        >>> try:
        ...     rt.compat.load_results("examples/logs")
        ... except rt.compat.LoadMonitorResultsError as error:
        ...     print(error)
        No monitor files of the form *monitor.csv found in examples/logs
    """

    __module__ = "runtail.compat"


def get_monitor_files(path: StrPath) -> list[str]:
    """Lists the `*monitor.csv` and legacy `*monitor.json` files in a folder.

    Args:
        path: The folder. It is never a glob.

    Returns:
        Their paths, sorted. A folder that does not exist has none.

    Raises:
        PermissionError: The folder may not be listed.

    Examples:
        >>> rt.compat.get_monitor_files("examples/logs/sb3-arrays")
        ['examples/logs/sb3-arrays...0.monitor.csv']
    """
    try:
        names = os.listdir(os.fspath(path) or ".")
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [os.path.join(path, name) for name in sorted(names) if name.endswith(_SUFFIXES) and name[0] != "."]


def load_results(path: StrPath, num_lines: int = 0, *, log: str | None = None) -> pd.DataFrame:
    """Reads the episodes of all monitor files in a folder into a pandas frame, as Stable-Baselines3's function does.

    Args:
        path: The folder.
        num_lines: If positive, only that many episodes are read, from the end. `index` then starts at the window, and
            so do the timesteps of `ts2xy`.
        log: A pattern that picks some of the files, in which `*` matches any text.

    Returns:
        The episodes in order, with `index`, which counts the rows read from each file, `r`, `l`, `t` and any extras.

    Raises:
        LoadMonitorResultsError: The folder holds no monitor file.
        LogError: No file matches `log`, or one is not a monitor's.
        ModuleNotFoundError: pandas is not installed.

    Examples:
        >>> episodes = rt.compat.load_results("examples/logs/sb3-resumed", num_lines=100)
        >>> list(episodes.columns), len(episodes)
        (['index', 'r', 'l', 't'], 100)
    """
    if not (files := get_monitor_files(path)):
        raise LoadMonitorResultsError(f"No monitor files of the form *monitor.csv found in {path}")
    folder = os.fspath(path) or "."
    options: Options = {"log": log or _pattern(files), "memory_map": False}
    episodes = tail(folder, num_lines, **options) if num_lines > 0 else read(folder, **options)

    *columns, worker = episodes.get_columns()
    index = np.arange(len(worker), dtype=np.int64) if len(files) == 1 else _count_within(worker.to_list())
    # pandas gives this name to an index whose own is taken.
    index_name = "level_0" if "index" in episodes.columns else "index"
    arrays = {_OWN_NAMES.get(column.name, column.name): to_array(column) for column in columns}
    return data_frame({index_name: index, **arrays})


def _pattern(files: Sequence[str]) -> str:
    """A `log` option that picks these files. Without one, the readers leave out an evaluation's monitor."""
    return next((f"*{suffix}" for suffix in _SUFFIXES if all(file.endswith(suffix) for file in files)), "*monitor.*")


def _count_within(groups: Sequence[str]) -> NDArray[np.int64]:
    counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    return np.fromiter((next(counters[group]) for group in groups), np.int64, len(groups))
