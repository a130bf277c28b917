"""Fewer points, and the same picture."""

import numpy as np
from numpy.typing import NDArray


def thinned(x: NDArray[np.float64], lines: list[NDArray[np.float64]], points: int) -> NDArray[np.intp]:
    """Which of the ascending `x` to draw: the ends, and each line's lowest and highest in each of `points / 2` bins.

    A NaN breaks a line, so a bin that has any keeps one.
    """
    if len(x) <= points:
        return np.arange(len(x))
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], max(points // 2, 1), endpoint=False)))
    bins = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(x)))
    kept = [np.array([0, len(x) - 1])]
    for y in lines:
        lowest, highest = np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)
        for is_wanted in (y == lowest[bins], y == highest[bins], np.isnan(y)):
            wanted = np.flatnonzero(is_wanted)
            kept.append(wanted[np.diff(bins[wanted], prepend=-1) > 0])
    return np.unique(np.concatenate(kept))
