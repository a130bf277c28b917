"""The readers that return a frame at once."""

from __future__ import annotations

import polars as pl

from runtail import _core
from runtail._frames import to_frame
from runtail._options import Last, Options, StrPath, lists_options
from runtail._progress import Progress, progress_callback
from runtail._roots import Roots, one_root
from runtail._typing import Unpack


@lists_options
def read(path: StrPath, **options: Unpack[Options]) -> pl.DataFrame:
    """Reads every row of one run.

    Args:
        path: A log file, a run's folder, or the URL of either in an object store. It is never a glob.
        **options: The options that all readers share.

    Returns:
        A row for each record, with nested keys joined by `key_sep`. Every value read has a say in its column's type.

    Raises:
        OSError: The path is missing, or may not be read.
        LogError: The path holds no log, or a line is bad under `on_bad_lines="error"`.

    Examples:
        >>> episodes = rt.read("examples/logs/sb3-seeds/seed0")
        >>> episodes.columns, episodes.height
        (['r', 'l', 't', 'worker'], 201)
        >>> rt.read("examples/logs/sb3-seeds/seed0", log="progress.csv", columns="rollout/*").columns
        ['rollout/ep_len_mean', 'rollout/ep_rew_mean']
    """
    return to_frame(_core.read(path, None, options))


@lists_options
def tail(path: StrPath, n: int = 100, **options: Unpack[Options]) -> pl.DataFrame:
    """Reads the last rows of one run, by seeking backward from the end of its log.

    Args:
        path: A log file, a run's folder, or the URL of either in an object store. It is never a glob.
        n: How many rows to return. Bad lines do not count.
        **options: The options that all readers share.

    Returns:
        The rows and values of `read(path).tail(n)`. The columns and their types come from those rows alone.

    Raises:
        OSError: The path is missing, or may not be read.
        LogError: The path holds no log, or a line is bad under `on_bad_lines="error"`.

    Examples:
        >>> round(rt.tail("examples/logs/sb3-resumed", 100)["r"].mean(), 1)
        117.9
    """
    if n is None:
        raise TypeError("n must be an integer; read() returns every row")
    return to_frame(_core.read(path, n, options))


@lists_options
def read_sweep(
    root: Roots, *, last: Last = "values", progress: Progress = None, **options: Unpack[Options]
) -> pl.DataFrame:
    """Finds every run under a folder, and reads its parameters and the end of its log.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        last: `"values"` gives each run one row, with the latest value of each column. A number takes so many rows from
            the end of each run, and `None` all. With `"values"` or 1, a run that has logged nothing still has a row.
        progress: Shows a bar on standard error: always if true, never if false, and by default once a read on a
            terminal has taken a second. It may also be a function, called with the number of runs done and found.
        **options: The options that all readers share.

    Returns:
        `run`, the parameters as `config/*`, and then the logs' columns. Runs come in natural order, and one that cannot
        be read is left out with a warning.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.

    Examples:
        >>> trials = rt.read_sweep("examples/logs/tune-asha", columns=["config/optim/lr", "reward"])
        >>> trials.columns, trials.height, trials["reward"].max()
        (['run', 'config/optim/lr', 'reward'], 9, 142.25)
    """
    root, options = one_root(root, options)
    with progress_callback(progress) as callback:
        return to_frame(_core.read_sweep(root, last, callback, options))
