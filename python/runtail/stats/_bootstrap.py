"""The stratified bootstrap.

A replicate is not a copy of the scores, but how often each run was drawn. So the scores are sorted once, and a
statistic of thousands of replicates is a few operations on one matrix of counts.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, TypeAlias, get_args

import numpy as np

from runtail._analysis.columns import is_count
from runtail._analysis.student import check_confidence, fractional_critical_value
from runtail.stats._sample import Floats, Integers, Sample
from runtail.stats._shares import mean_share_ends

Method: TypeAlias = Literal["adjusted", "percentile"]
#: Takes counts, with a row for each replicate and a column for each run. Its result has a row for each replicate.
Statistic: TypeAlias = Callable[[Integers], Floats]

# Replicates are made in batches of about this many counts, which stay in the cache and need no fresh pages.
_BATCH = 1 << 14


@dataclass(frozen=True)
class Bootstrap:
    confidence: float
    reps: int
    seed: int
    method: Method

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        check_reps(self.reps)
        if self.method not in get_args(Method):
            raise ValueError(f"method must be 'adjusted' or 'percentile', not {self.method!r}")

    def of_scores(self, statistic: Statistic, sample: Sample) -> Floats:
        """The estimate, the low end and the high end of a statistic on the scale of the `sample`'s scores."""
        found = self._percentiles(statistic, sample.sizes)
        if self.method == "adjusted":
            found[1:] = found[0] + (found[1:] - found[0]) * _widening(sample, self.confidence)
        return found

    def of_shares(self, statistic: Statistic, sizes: Integers, shares: Floats, trials: Floats | Integers) -> Floats:
        """As `of_scores` along the first axis, for a statistic that is the mean of the tasks' `shares` of `trials`."""
        if self.method == "percentile" or (sizes == 1).all():
            return self._percentiles(statistic, sizes)
        return np.stack([_estimate(statistic, sizes), *mean_share_ends(shares, trials, self.confidence)])

    def _percentiles(self, statistic: Statistic, sizes: Integers) -> Floats:
        """The estimate, the low end and the high end, along the first axis. Runs are drawn within strata of `sizes`.

        With one run in each stratum every replicate is the same, so the ends are NaN.
        """
        estimate = _estimate(statistic, sizes)
        if (sizes == 1).all():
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


def _estimate(statistic: Statistic, sizes: Integers) -> Floats:
    found: Floats = statistic(np.ones((1, sizes.sum()), np.intp))[0]
    return found


def _widening(sample: Sample, confidence: float) -> float:
    """The factor by which a percentile interval is too narrow. For one task of n runs it is t / z * √(n / (n - 1)).

    Resampling sees the variance with n as its divisor, not n - 1, and treats it as known, where Student's t allows for
    its error. Several tasks share out the degrees of freedom as Welch and Satterthwaite do.
    """
    scale = np.abs(sample.scores).max() or 1.0  # No square overflows.
    # How much each task's mean varies between resamples. A task whose runs all tie adds nothing.
    resampled = np.array([(task / scale - task[0] / scale).var() for task in sample.tasks()]) / sample.sizes
    if not resampled.any():
        return 1.0
    sizes, resampled = sample.sizes[resampled > 0], resampled[resampled > 0] / resampled.max()
    unbiased = resampled * sizes / (sizes - 1)
    freedom = unbiased.sum() ** 2 / (unbiased**2 / (sizes - 1)).sum()
    t, z = fractional_critical_value(confidence, freedom), NormalDist().inv_cdf((1 + confidence) / 2)
    return float(t / z * np.sqrt(unbiased.sum() / resampled.sum()))


def check_reps(reps: int) -> None:
    if not is_count(reps):
        raise ValueError(f"reps must be a positive integer, not {reps!r}")


def batches(reps: int, runs: int) -> list[int]:
    """Sizes that add up to `reps`, so that memory does not grow with them."""
    size = max(_BATCH // runs, 1)
    return [min(size, reps - done) for done in range(0, reps, size)]
