"""The stratified bootstrap.

A replicate is not a copy of the scores, but how often each run was drawn. So the scores are sorted once, and a
statistic of thousands of replicates is a few operations on one matrix of counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from runtail._analysis.columns import is_count
from runtail._analysis.student import check_confidence
from runtail.stats._sample import Floats, Integers

#: Takes counts, with a row for each replicate and a column for each run. Its result has a row for each replicate.
Statistic: TypeAlias = Callable[[Integers], Floats]

# Replicates are made in batches of about this many counts, which stay in the cache and need no fresh pages.
_BATCH = 1 << 14


@dataclass(frozen=True)
class Bootstrap:
    confidence: float
    reps: int
    seed: int

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        check_reps(self.reps)

    def interval(self, statistic: Statistic, sizes: Integers) -> Floats:
        """The estimate, the low end and the high end, along the first axis. Runs are drawn within strata of `sizes`.

        With one run in each stratum every replicate is the same, so the ends are NaN.
        """
        runs = int(sizes.sum())
        estimate = statistic(np.ones((1, runs), np.intp))[0]
        if runs == len(sizes):
            return np.stack([estimate, estimate * np.nan, estimate * np.nan])
        replicates = np.concatenate([statistic(counts) for counts in self._draws(sizes)])
        levels = [(1 - self.confidence) / 2, (1 + self.confidence) / 2]
        return np.stack([estimate, *np.quantile(replicates, levels, axis=0)])

    def _draws(self, sizes: Integers) -> Iterator[Integers]:
        """Batches of counts, when each stratum is drawn with replacement up to its own size."""
        generator, runs = np.random.default_rng(self.seed), int(sizes.sum())
        lengths = batches(self.reps, runs)
        spans = np.repeat(sizes, sizes).astype(np.float64)
        # Where each draw's stratum starts among the cells of a batch, so that one call counts them all.
        starts = np.repeat(np.cumsum(sizes) - sizes, sizes) + runs * np.arange(lengths[0])[:, None]
        for length in lengths:
            # A draw from [0, 1) times a size, rounded down, serves strata of all sizes at once.
            draws = generator.random((length, runs))
            draws *= spans
            cells = draws.astype(np.intp)
            cells += starts[:length]
            yield np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)


def check_reps(reps: int) -> None:
    if not is_count(reps):
        raise ValueError(f"reps must be a positive integer, not {reps!r}")


def batches(reps: int, runs: int) -> list[int]:
    """Sizes that add up to `reps`, so that memory does not grow with them."""
    size = max(_BATCH // runs, 1)
    return [min(size, reps - done) for done in range(0, reps, size)]
