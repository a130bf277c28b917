"""A row of statistics for each run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import polars as pl

from runtail import _core
from runtail._frames import to_frame
from runtail._options import Options, lists_options
from runtail._progress import Progress, progress_callback
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

Statistic: TypeAlias = Literal["last", "first", "min", "max", "mean", "count"]


@lists_options
def summarize(
    root: Roots,
    stats: Statistic | Sequence[Statistic] = "last",
    *,
    progress: Progress = None,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """Reduces every run under a folder to one row, in one pass over its log that keeps no history.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        stats: What to make of each numeric column: its `"last"` or `"first"` value that is not null, its `"min"`,
            `"max"` or `"mean"`, which pass over NaN, or the `"count"` of its values. A list gives `loss:min`.
        progress: Shows a progress bar, as in `read_sweep`.
        columns: The parameters and metrics to return. If it names the metrics without `*`, then `"last"` reads back
            from the end of each log only until it has them all. A Boolean column comes only if it is named.
        **options: The options that all readers share.

    Returns:
        `run`, the parameters as `config/*`, and then the statistics. A run that has logged nothing still has a row.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `stats` is empty, or names something else.

    Examples:
        >>> rt.summarize("examples/logs/sb3-seeds", ["max", "count"], columns="r").columns
        ['run', 'r:max', 'r:count']
        >>> rt.summarize("examples/logs/tune-asha", columns="reward")["reward"].max()
        142.25
    """
    root, options = one_root(root, options)
    are_named = not isinstance(stats, str)
    statistics = [stats] if isinstance(stats, str) else list(dict.fromkeys(stats))
    with progress_callback(progress) as callback:
        return to_frame(_core.summarize(root, statistics, are_named, callback, options))
