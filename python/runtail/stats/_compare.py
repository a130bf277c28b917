"""Groups of runs, compared over tasks."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from runtail._analysis.columns import (
    column,
    described,
    frame_of,
    full_names,
    require_frame,
    without_addresses,
)
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.rank import Mode, check_mode
from runtail.stats import _shares, _statistics
from runtail.stats._bootstrap import Bootstrap, Method
from runtail.stats._sample import Floats, Sample, samples

How: TypeAlias = Literal["iqm", "mean", "median", "optimality_gap"]
Names: TypeAlias = str | Sequence[str]

_CENTRES = {"iqm": _statistics.interquartile_mean, "mean": _statistics.mean, "median": _statistics.median}
_THRESHOLDS = 201
_NO_INTERVAL = np.full(3, np.nan)


def aggregate(
    scores: pl.DataFrame,
    by: Names,
    *,
    task: Names | None = None,
    how: How = "iqm",
    score: str = "score",
    mode: Mode = "max",
    gamma: float = 1.0,
    confidence: float = 0.95,
    method: Method = "adjusted",
    reps: int = 10_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Sums up each group in one number over all tasks, with a stratified bootstrap interval.

    Scores are pooled as they are, so put the tasks on one scale first. Every task counts the same, however many runs
    it has. A run that diverged gets its task's worst score. Runs without a score, and tasks that some group lacks, are
    left out. A warning counts each.

    Args:
        scores: A row for each run.
        by: The columns whose values make a group, such as `"algo"`, which stands for `config/algo`.
        task: The columns whose values make a task. Runs are resampled within each. By default, there is one task.
        how: `"iqm"` is the mean of the middle half of all runs. `"mean"` and `"median"` are those of the tasks' means.
            `"optimality_gap"` is how far a run falls short of `gamma` on average, so lower is better.
        score: The column of scores.
        mode: `"max"` if a higher score is better, and `"min"` if a lower one is.
        gamma: The score that is good enough, for the optimality gap.
        confidence: The level of the interval.
        method: `"adjusted"` widens the interval so that it holds its level with few seeds. `"percentile"` gives
            rliable's, which is too narrow then.
        reps: How many times to resample.
        seed: Seeds the resampling.

    Returns:
        The columns of `by`, `estimate`, its interval `low` to `high`, and the number of runs `n`, best first. With a
        single run for each task the interval is null.

    Raises:
        TypeError: `scores` is not a Polars DataFrame.
        ValueError: A column is missing, an argument is out of its range, or the groups have no task in common.

    Examples:
        >>> scores = pl.DataFrame({"algo": ["a"] * 4 + ["b"] * 4, "score": [1, 2, 4, 90, 3, 4, 5, 6]})
        >>> rt.stats.aggregate(scores, "algo")["algo", "estimate", "n"].rows()
        [('b', 4.5, 4), ('a', 3.0, 4)]
    """
    if how not in get_args(How):
        raise ValueError(f"how must be one of {', '.join(map(repr, get_args(How)))}, not {how!r}")
    bootstrap, sign = Bootstrap(confidence, reps, seed, method), _sign(mode)
    keys, groups = _groups(scores, by, task, score, mode)

    def interval(sample: Sample) -> Floats:
        if how == "optimality_gap":
            return _gap_interval(Sample(sign * (gamma - sample.scores), sample.sizes), bootstrap)
        return bootstrap.of_scores(_CENTRES[how](sample), sample)

    found = {row: interval(sample) if sample else _NO_INTERVAL for row, sample in groups.items()}
    rows = _largest_first(found, -1 if how == "optimality_gap" else sign)
    counts = pl.Series([len(sample.scores) if (sample := groups[row]) else 0 for row in rows], dtype=pl.Int64)
    return _table(scores, keys, rows, _interval_columns("estimate", [found[row] for row in rows]) | {"n": counts})


def improvement(
    scores: pl.DataFrame,
    by: Names,
    *,
    baseline: object,
    task: Names | None = None,
    score: str = "score",
    mode: Mode = "max",
    confidence: float = 0.95,
    method: Method = "adjusted",
    reps: int = 10_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Estimates how often a run of each group beats a run of the baseline, on a task chosen at random.

    A tie counts as half. The result says how often, not by how much, so the tasks need no common scale. A run that
    diverged gets its task's worst score. Runs without a score, and tasks that some group lacks, are left out. A warning
    counts each.

    Args:
        scores: A row for each run.
        by: The column whose values make a group, such as `"algo"`, which stands for `config/algo`, or several.
        baseline: The value of `by` to compare the other groups with; for several columns, a tuple of values.
        task: The columns whose values make a task. Only runs of one task are compared. By default, there is one task.
        score: The column of scores.
        mode: `"max"` if a higher score is better, and `"min"` if a lower one is.
        confidence: The level of the interval.
        method: `"adjusted"` is a binomial interval that holds its level with few seeds. `"percentile"` gives rliable's
            stratified bootstrap, which is too narrow then.
        reps: How many times to resample, for `"percentile"`.
        seed: Seeds the resampling.

    Returns:
        The columns of `by`, `probability`, and its interval `low` to `high`, for each group but
        the baseline, highest first. The interval is null if both sides have a single run for each task.

    Raises:
        TypeError: `scores` is not a Polars DataFrame.
        ValueError: A column is missing, an argument is out of its range, no run with a score belongs to `baseline`,
            or the groups have no task in common.

    Examples:
        >>> scores = pl.DataFrame({"algo": ["old", "old", "new", "new"], "score": [1, 3, 3, 4]})
        >>> rt.stats.improvement(scores, "algo", baseline="old")["algo", "probability"].rows()
        [('new', 0.875)]
    """
    check_mode(mode)
    bootstrap = Bootstrap(confidence, reps, seed, method)
    keys, groups = _groups(scores, by, task, score, mode)
    base = groups.pop(_baseline_row(scores, keys, [*groups], baseline))
    if base is None:
        raise ValueError(f"no run of the baseline {baseline!r} has a finite score")

    def interval(sample: Sample) -> Floats:
        chance = _statistics.chance_to_beat(sample, base)
        sizes, pairs = np.concatenate([sample.sizes, base.sizes]), _shares.independent_pairs(sample, base)
        found = bootstrap.of_shares(chance, sizes, _shares.shares_won(sample, base), pairs)
        return found if mode == "max" else 1 - found[[0, 2, 1]]

    found = {row: interval(sample) if sample else _NO_INTERVAL for row, sample in groups.items()}
    rows = _largest_first(found, 1)
    return _table(scores, keys, rows, _interval_columns("probability", [found[row] for row in rows]))


def profile(
    scores: pl.DataFrame,
    by: Names,
    *,
    task: Names | None = None,
    thresholds: ArrayLike | None = None,
    score: str = "score",
    mode: Mode = "max",
    confidence: float = 0.95,
    method: Method = "adjusted",
    reps: int = 2_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Gives each group's performance profile: the share of its runs that beat each threshold.

    Scores are pooled as they are, so put the tasks on one scale first. Every task counts the same, however many runs
    it has. A run that diverged gets its task's worst score. Runs without a score, and tasks that some group lacks, are
    left out. A warning counts each.

    Args:
        scores: A row for each run.
        by: The columns whose values make a group, such as `"algo"`, which stands for `config/algo`.
        task: The columns whose values make a task. Runs are resampled within each. By default, there is one task.
        thresholds: The scores to beat. By default, every score that a run has, or 201 of their quantiles.
        score: The column of scores.
        mode: `"max"` counts the runs strictly above a threshold, and `"min"` those strictly below.
        confidence: The level of the interval, which holds for each threshold by itself.
        method: `"adjusted"` is a binomial interval that holds its level with few seeds. `"percentile"` gives rliable's
            stratified bootstrap, which is too narrow then.
        reps: How many times to resample, for `"percentile"`.
        seed: Seeds the resampling.

    Returns:
        The columns of `by`, `threshold`, `fraction`, and its interval `low` to `high`, which is
        null with a single run for each task. Each group's thresholds ascend.

    Raises:
        TypeError: `scores` is not a Polars DataFrame.
        ValueError: A column is missing, an argument is out of its range, or the groups have no task in common.

    Examples:
        >>> scores = pl.DataFrame({"algo": "a", "score": [0.2, 0.5, 0.9, 1.4]})
        >>> rt.stats.profile(scores, "algo", thresholds=[0, 0.5, 1])["fraction"].to_list()
        [1.0, 0.5, 0.25]
    """
    bootstrap, sign = Bootstrap(confidence, reps, seed, method), _sign(mode)
    keys, groups = _groups(scores, by, task, score, mode)
    levels = _default_thresholds(groups) if thresholds is None else np.unique(np.asarray(thresholds, np.float64))
    if np.isnan(levels).any():
        raise ValueError("thresholds must be numbers, and one is NaN")

    def intervals(sample: Sample | None) -> Floats:
        if sample is None:
            return np.tile(_NO_INTERVAL, (len(levels), 1))
        gains, sizes = Sample(sign * sample.scores, sample.sizes), sample.sizes
        fraction = _statistics.share_above(gains, sign * levels)
        return bootstrap.of_shares(fraction, sizes, _shares.shares_above(gains, sign * levels), sizes).T

    found = [interval for sample in groups.values() for interval in intervals(sample)]
    columns = {"threshold": pl.Series(np.tile(levels, len(groups)))} | _interval_columns("fraction", found)
    return _table(scores, keys, [row for row in groups for _ in levels], columns)


def _gap_interval(shortfalls: Sample, bootstrap: Bootstrap) -> Floats:
    """The mean of the `shortfalls`, of which a negative one counts as zero, with its interval."""
    gaps = Sample(np.maximum(shortfalls.scores, 0), shortfalls.sizes)
    found = np.maximum(bootstrap.of_scores(_statistics.mean(gaps), gaps), 0)
    if bootstrap.method == "adjusted":
        # If the few runs all passed, so does every resample. The gap is at least what they would have, had they all
        # done worse by the margin of their mean.
        mean, _, high = bootstrap.of_scores(_statistics.mean(shortfalls), shortfalls)
        found[2] = np.maximum(
            found[2], np.average(np.maximum(shortfalls.scores + high - mean, 0), weights=gaps.weights)
        )
    return found


def _sign(mode: Mode) -> int:
    check_mode(mode)
    return 1 if mode == "max" else -1


def _groups(
    scores: pl.DataFrame, by: Names, task: Names | None, score: str, mode: Mode
) -> tuple[list[str], dict[int, Sample | None]]:
    require_frame(scores)
    keys = full_names(scores, by)
    with OneWarning():
        return keys, samples(scores, keys, full_names(scores, task), score, mode)


def _baseline_row(scores: pl.DataFrame, keys: list[str], rows: list[int], baseline: object) -> int:
    wanted = tuple(baseline) if len(keys) > 1 and isinstance(baseline, tuple | list) else (baseline,)
    for row, values in zip(rows, _table(scores, keys, rows, {}).iter_rows(), strict=False):
        if values == wanted:
            return row
    known = "; ".join(described(scores, keys, row) for row in rows[:10])
    raise ValueError(f"the baseline {baseline!r} is none of the groups: {known}")


def _default_thresholds(groups: Mapping[int, Sample | None]) -> Floats:
    """A profile steps down only at a score, so these draw it exactly unless there are too many."""
    scores = np.sort(np.concatenate([np.empty(0), *(sample.scores for sample in groups.values() if sample)]))
    places = np.linspace(0, len(scores) - 1, min(len(scores), _THRESHOLDS)).round().astype(np.intp)
    return np.unique(scores[places])


def _largest_first(intervals: Mapping[int, Floats], sign: int) -> list[int]:
    """Ties keep their order, and a group without an estimate comes last."""
    return sorted(intervals, key=lambda row: np.nan_to_num(-sign * intervals[row][0], nan=np.inf))


def _interval_columns(name: str, intervals: list[Floats]) -> dict[str, pl.Series]:
    parts = np.reshape(intervals, (-1, 3)).T
    return {each: pl.Series(part).fill_nan(None) for each, part in zip((name, "low", "high"), parts, strict=True)}


def _table(scores: pl.DataFrame, keys: list[str], rows: list[int], results: dict[str, pl.Series]) -> pl.DataFrame:
    """The values of `keys` in those `rows` of `scores`, and then the results."""
    if taken := [key for key in keys if key in results]:
        raise ValueError(f"by must differ from the result's own columns, so rename {taken[0]!r}")
    picks = pl.Series(rows, dtype=pl.Int64)
    return frame_of({key: without_addresses(column(scores, key).gather(picks)) for key in keys} | results)
