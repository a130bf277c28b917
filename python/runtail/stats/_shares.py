"""Intervals for fractions and probabilities.

The bootstrap fails these where seeds are few: if all three runs beat a threshold, so does every resample of them.
"""

from statistics import NormalDist

import numpy as np

from runtail.stats._sample import Floats, Integers, Sample


def mean_share_ends(shares: Floats, trials: Floats | Integers, confidence: float) -> Floats:
    """The low and the high end for the mean of the tasks' `shares`, which lie along the last axis.

    This is the normal interval after adding z²/2 successes and as many failures, divided among the tasks. For one task
    that is Agresti and Coull's interval. The ends stay within 0 to 1, and the mean lies between them.
    """
    z, tasks = NormalDist().inv_cdf((1 + confidence) / 2), len(trials)
    added = z**2 / tasks
    moved = (shares * trials + added / 2) / (trials + added)
    margin = z * np.sqrt((moved * (1 - moved) / (trials + added)).sum(axis=-1)) / tasks
    ends: Floats = np.clip([moved.mean(axis=-1) - margin, moved.mean(axis=-1) + margin], 0, 1)
    return ends


def shares_above(sample: Sample, thresholds: Floats) -> Floats:
    """A row for each threshold, with the share of each task's runs that exceed it."""
    counts = np.add.reduceat(sample.scores > thresholds[:, None], sample.starts, axis=1, dtype=np.intp)
    shares: Floats = counts / sample.sizes
    return shares


def shares_won(sample: Sample, baseline: Sample) -> Floats:
    """For each task, the share of all pairs in which the run of `sample` beats that of `baseline`. A tie is half."""
    wins = [
        sum(np.searchsorted(theirs, ours, side).sum() for side in ("left", "right")) / 2
        for ours, theirs in zip(sample.tasks(), baseline.tasks(), strict=True)
    ]
    shares: Floats = np.array(wins) / (sample.sizes * baseline.sizes)
    return shares


def independent_pairs(sample: Sample, baseline: Sample) -> Floats:
    """For each task, the number of coin tosses whose share of heads varies as much as `shares_won` of equal groups.

    Pairs share their runs, so they are worth fewer tosses than there are pairs. This follows from the variance of
    Mann and Whitney's U.
    """
    tosses: Floats = 3 * sample.sizes * baseline.sizes / (sample.sizes + baseline.sizes + 1)
    return tosses
