"""The statistics, each as a function of how often every run was drawn. Every task counts the same in all of them."""

import numpy as np

from runtail.stats._bootstrap import Statistic
from runtail.stats._sample import Floats, Integers, Sample


def mean(sample: Sample) -> Statistic:
    """The mean of the tasks' means."""
    weighted, total = sample.scores * sample.weights, sample.weights.sum()
    return lambda counts: _weighted_sum(weighted, counts) / total


def median(sample: Sample) -> Statistic:
    """The median of the tasks' means."""
    scores, sizes, starts = sample.scores, sample.sizes, sample.starts
    return lambda counts: np.median(np.add.reduceat(counts * scores, starts, axis=1) / sizes, axis=1)


def interquartile_mean(sample: Sample) -> Statistic:
    """The mean of the middle half of all scores, by weight. A run that straddles a quartile counts in part."""
    order = np.argsort(sample.scores)
    scores, weights = sample.scores[order], sample.weights[order]
    total = float(sample.sizes.max() * len(sample.sizes))
    trimmed = total * (len(scores) // 4) / len(scores)

    def statistic(counts: Integers) -> Floats:
        reached = _sums_before(counts.take(order, axis=1) * weights)
        np.clip(reached, trimmed, total - trimmed, out=reached)
        # A trimmed run gets a weight of exactly zero, so an outlier of any size leaves no trace.
        return _weighted_sum(scores, np.diff(reached)) / (total - 2 * trimmed)

    return statistic


def share_above(sample: Sample, thresholds: Floats) -> Statistic:
    """For each threshold, the share of a task's runs that exceed it, averaged over the tasks."""
    order = np.argsort(sample.scores)
    weights = sample.weights[order]
    places = np.searchsorted(sample.scores[order], thresholds, side="right")

    def statistic(counts: Integers) -> Floats:
        below = _sums_before(counts.take(order, axis=1) * weights)
        shares: Floats = (below[:, -1:] - below[:, places]) / below[:, -1:]
        return shares

    return statistic


def chance_to_beat(sample: Sample, baseline: Sample) -> Statistic:
    """How often a run beats one of the baseline on the same task, with a tie as half, averaged over the tasks.

    The counts are those of `sample`, followed by those of `baseline`.
    """
    tasks = list(zip(sample.tasks(), baseline.tasks(), baseline.starts, strict=True))
    beaten = np.concatenate([start + np.searchsorted(theirs, ours, "left") for ours, theirs, start in tasks])
    matched = np.concatenate([start + np.searchsorted(theirs, ours, "right") for ours, theirs, start in tasks])
    earlier_tasks = np.repeat(baseline.starts, sample.sizes)
    pairs, runs = sample.sizes * baseline.sizes, len(sample.scores)

    def statistic(counts: Integers) -> Floats:
        before = _sums_before(counts[:, runs:])
        wins = counts[:, :runs] * ((before[:, beaten] + before[:, matched]) / 2 - earlier_tasks)
        chances: Floats = (np.add.reduceat(wins, sample.starts, axis=1) / pairs).mean(axis=1)
        return chances

    return statistic


def _weighted_sum(scores: Floats, weights: Floats | Integers) -> Floats:
    """Unlike `@`, this starts no threads, which would only spin at this size, and whose number changes the rounding."""
    sums: Floats = np.einsum("r,br->b", scores, weights)
    return sums


def _sums_before(counts: Floats | Integers) -> Floats:
    """Column i is the sum of the first i columns, from none of them to all."""
    sums = np.zeros((len(counts), counts.shape[1] + 1))
    np.cumsum(counts, axis=1, out=sums[:, 1:])
    return sums
