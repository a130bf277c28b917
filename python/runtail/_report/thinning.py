"""A metric's points in bounded memory, however many a run has logged.

A long line is cut into blocks of equally many values. Of each block, the points remain that a drawing needs: the
lowest, the highest, one that is not finite, and the last. One of them also carries the `count` and the `mean` of the
block's finite values, and the others have a `count` of 0. A point as it was logged is a block of its own, so thinned
points and new ones can be thinned again together.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail._analysis.columns import group_ids


def as_logged(points: pl.DataFrame) -> pl.DataFrame:
    """Makes each row, which has a `y`, a block of its own."""
    is_finite = pl.col("y").is_finite()
    return points.with_columns(count=is_finite.cast(pl.UInt32), mean=pl.when(is_finite).then("y").otherwise(0.0))


def line_ids(points: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """The same number for the points that agree in `run` and in `keys`."""
    return group_ids(points, ["run", *keys]) if keys else points["run"]


def thinned(points: pl.DataFrame, keys: Sequence[str], most: int) -> pl.DataFrame:
    """Leaves each line at most `most` blocks, in their order."""
    ids = line_ids(points, keys).to_numpy()
    order = np.argsort(ids, kind="stable")
    is_first = np.diff(ids[order].astype(np.int64), prepend=-1) != 0
    firsts = np.flatnonzero(is_first)
    lengths = np.diff(firsts, append=len(order))
    if lengths.max(initial=0) <= most:
        return points
    y, mean = points["y"].to_numpy()[order], points["mean"].to_numpy()[order]
    count = points["count"].to_numpy()[order].astype(np.int64)

    # Sizes are powers of two, so that a block is made of whole earlier ones.
    shifts = np.ceil(np.log2(np.maximum(np.add.reduceat(count, firsts) / most, 1))).astype(np.int64)
    before = np.cumsum(count) - count
    places = (before - before[firsts].repeat(lengths)) >> shifts.repeat(lengths)
    starts = np.flatnonzero(is_first | (np.diff(places, prepend=0) != 0))
    sizes = np.diff(starts, append=len(order))
    blocks = np.arange(len(starts)).repeat(sizes)

    totals = np.add.reduceat(count, starts)
    means = np.add.reduceat(mean * (count / np.maximum(totals, 1).repeat(sizes)), starts)
    carriers = _last_in_block(count > 0, blocks)
    count, mean = np.zeros_like(count), np.zeros_like(mean)
    count[carriers], mean[carriers] = totals[blocks[carriers]], means[blocks[carriers]]

    finite = np.where(np.isfinite(y), y, np.nan)
    is_kept = is_first | (count > 0)
    is_kept[starts + sizes - 1] = True
    is_kept[_last_in_block(np.isnan(finite), blocks)] = True
    for extreme in (np.fmin, np.fmax):
        is_kept[_last_in_block(finite == extreme.reduceat(finite, starts).repeat(sizes), blocks)] = True
    kept = np.flatnonzero(is_kept)
    kept = kept[np.argsort(order[kept])]
    return points[order[kept]].with_columns(count=pl.Series(count[kept], dtype=pl.UInt32), mean=pl.Series(mean[kept]))


def _last_in_block(is_wanted: NDArray[np.bool_], blocks: NDArray[np.intp]) -> NDArray[np.intp]:
    wanted = np.flatnonzero(is_wanted)
    last: NDArray[np.intp] = wanted[np.diff(blocks[wanted], append=-1) != 0]
    return last
