"""Smoothing one run's values."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail._analysis.columns import is_count


def smoothed(values: NDArray[np.float64], smooth: int | float) -> NDArray[np.float64]:
    """An integer k takes the mean of the last k values, and a weight below 1 an exponential average.

    Values that are not finite stay as they are, and count for nothing.
    """
    is_weight = isinstance(smooth, float) and 0 <= smooth < 1
    if not (is_weight or is_count(smooth)):
        raise ValueError(f"smooth must be a number of values, or a weight from 0 to below 1, not {smooth!r}")
    result, is_finite = values.copy(), np.isfinite(values)
    if len(finite := values[is_finite]):
        if is_weight:
            result[is_finite] = pl.Series(finite).ewm_mean(alpha=1 - smooth).to_numpy()
        else:
            result[is_finite] = _trailing_means(finite, min(int(smooth), len(finite)))
    return result


def _trailing_means(values: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """A sliding sum never recovers from a huge spike, so a window is summed as one block's end and the next's start."""
    blocks = np.concatenate([values, np.zeros(-len(values) % size)]).reshape(-1, size)
    with np.errstate(all="ignore"):
        sums = blocks.cumsum(axis=1)
        sums[1:, :-1] += blocks[:-1, :0:-1].cumsum(axis=1)[:, ::-1]
    sums[0] /= np.arange(1, size + 1)
    sums[1:] /= size
    return sums.ravel()[: len(values)]
