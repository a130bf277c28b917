"""Which parameters mattered."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from runtail._analysis.columns import (
    frame_of,
    full_names,
    group_ids,
    is_parameter,
    is_seed,
    require_frame,
    setting,
    varying,
)
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.rank import Mode, check_mode
from runtail._analysis.settings import SUMMARY
from runtail.stats._bootstrap import batches, check_reps
from runtail.stats._sample import Floats, Integers, finite_scores

_MOST_BINS = 10
# A number with up to this many values was set on a grid, and each value is a level of its own.
_MOST_GRID_VALUES = 12
# How far beyond the quartiles a score may lie, in units of the distance between them.
_FENCE = 3
_SCHEMA = {"parameter": pl.String, "importance": pl.Float64, "p_value": pl.Float64}


def importance(
    scores: pl.DataFrame,
    *,
    task: str | Sequence[str] | None = None,
    score: str = "score",
    mode: Mode = "max",
    reps: int = 2_000,
    seed: int = 0,
) -> pl.DataFrame:
    """Estimates the share of the scores' variance that each parameter explains by itself.

    Runs are grouped by a parameter's value, or by its quantile for a number with many values, so its scale does not
    matter. What chance alone would explain is taken off, and the shares are not scaled to add up to 1. Interactions
    are missed, and parameters that move together each get the credit. Far outliers are moved in first.

    Args:
        scores: A row for each run. Its parameters are the `config/*` columns or, if it has none, all the others. Seeds
            are left out, as are parameters that vary within no task, and text that differs in every run.
        task: The columns whose values make a task. Scores are then standardised and shuffled within each.
        score: The column of scores. Runs without one are left out with a warning.
        mode: `"max"` if a higher score is better, and `"min"` if a lower one is. A run that diverged gets its task's
            worst score.
        reps: How many times to shuffle the scores.
        seed: Seeds the shuffling.

    Returns:
        `parameter`, `importance` from 0 to 1, and `p_value`, largest importance first. The p-value allows for the
        number of parameters: if none matters, the chance that any gets 0.05 or less is at most 5%.

    Raises:
        TypeError: `scores` is not a Polars DataFrame.
        ValueError: A column is missing, or an argument is out of its range.

    Examples:
        >>> lr, decay = np.random.default_rng(1).random((2, 100))
        >>> found = rt.stats.importance(pl.DataFrame({"config/lr": lr, "config/decay": decay, "score": lr**2}))
        >>> found.filter(pl.col("p_value") < 0.05)["parameter"].to_list()
        ['config/lr']
    """
    require_frame(scores)
    check_mode(mode)
    check_reps(reps)
    tasks = full_names(scores, task)
    with OneWarning():
        runs = frame_of({"task": group_ids(scores, tasks), "score": finite_scores(scores, tasks, score, mode)})
    runs = runs.with_row_index("row").drop_nulls("score").sort("task", "row")

    candidates = [*filter(is_parameter, scores.columns)] or [n for n in scores.columns if n not in ("run", *SUMMARY)]
    candidates = varying(scores, [name for name in candidates if name != score])
    names = [name for name in candidates if name not in tasks and not is_seed(name)]
    levels = {name: _levels(setting(scores, name).gather(runs["row"])) for name in names}
    is_within_task = np.diff(runs["task"].to_numpy()) == 0
    levels = {
        name: found
        for name, found in levels.items()
        if np.diff(found)[is_within_task].any() and found.max() + 1 < runs.height
    }
    if not levels:
        return pl.DataFrame(schema=_SCHEMA)

    by_task = np.split(runs["score"].to_numpy(), runs["task"].unique_counts().cum_sum().to_numpy()[:-1])
    shares, p_values = _test([_standardised(part) for part in by_task], [*levels.values()], reps, seed)
    found = pl.DataFrame([[*levels], np.clip(shares, 0, 1), p_values], _SCHEMA, orient="col")
    return found.sort("importance", "p_value", descending=[True, False], maintain_order=True)


def _levels(values: pl.Series) -> Integers:
    """Numbers each run's level from 0 up. Null is a level, and equal values are never split between two."""
    runs = len(values)
    bins = min(max(math.isqrt(runs), 2), _MOST_BINS)
    if values.dtype.is_numeric() and values.drop_nulls().n_unique() > max(bins, min(runs // 2, _MOST_GRID_VALUES)):
        values = ((values.rank("average") - 0.5) * bins / values.count()).floor()
    first_rows = group_ids(values.to_frame("value"), ["value"]).to_numpy()
    return np.unique(first_rows, return_inverse=True)[1]


def _standardised(scores: Floats) -> Floats:
    if scores.min() == scores.max():
        return np.zeros(len(scores))
    scaled = _without_far_outliers(scores / np.abs(scores).max())
    scaled /= np.abs(scaled).max()  # No square overflows or vanishes.
    standard: Floats = (scaled - scaled.mean()) / scaled.std()
    return standard


def _without_far_outliers(scores: Floats) -> Floats:
    """Moves scores in to Tukey's outer fences, since one loss that blew up would be all of the variance."""
    low, high = np.quantile(scores, [0.25, 0.75])
    reach = _FENCE * (high - low)
    return np.clip(scores, low - reach, high + reach) if reach else scores


def _test(tasks: list[Floats], levels: list[Integers], reps: int, seed: int) -> tuple[Floats, Floats]:
    """Each parameter's share, and how often a shuffle gives any parameter one that stands out as much."""
    scores, generator = np.concatenate(tasks), np.random.default_rng(seed)
    if not scores.any():
        return np.zeros(len(levels)), np.ones(len(levels))
    splits = [_Split(each) for each in levels]

    def shares(rows: Floats) -> Floats:
        return np.array([split.share(rows, float(scores @ scores)) for split in splits])

    def shuffled(count: int) -> Floats:
        return np.hstack([generator.permuted(np.tile(task, (count, 1)), axis=1) for task in tasks])

    # The first column is the scores as they are, which is one of the ways to shuffle them.
    found = np.hstack([shares(scores[None]), *(shares(shuffled(count)) for count in batches(reps, len(scores)))])
    # More levels scatter more by chance, so parameters are compared in units of their own scatter.
    standing = (found - found.mean(axis=1, keepdims=True)) / np.maximum(found.std(axis=1, keepdims=True), 1e-6)
    # The margin keeps rounding from breaking a tie between two shuffles that make the same groups.
    return found[:, 0], (standing.max(axis=0) >= standing[:, :1] - 1e-6).mean(axis=1)


class _Split:
    """The runs, grouped by the level of one parameter."""

    def __init__(self, levels: Integers) -> None:
        self._order = np.argsort(levels, kind="stable")
        self._sizes = np.bincount(levels)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def share(self, rows: Floats, total: float) -> Floats:
        """Epsilon squared, for each row of scores that have mean zero and the sum of squares `total`."""
        between = (np.add.reduceat(rows[:, self._order], self._starts, axis=1) ** 2 / self._sizes).sum(axis=1)
        by_chance = (len(self._sizes) - 1) * (total - between) / (len(self._order) - len(self._sizes))
        shares: Floats = (between - by_chance) / total
        return shares
