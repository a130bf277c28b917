"""Runs whose metric stopped being finite. Such a run is a result, where one that has logged nothing yet is a gap."""

import math
from collections.abc import Iterable, Sequence

import polars as pl

from runtail import _core
from runtail._analysis.columns import column_or_nulls, frame_of, group_ids, numbers, required_numbers

#: The column in which a ranking marks the runs that diverged, or counts those of each setting.
DIVERGED = "diverged"

_NORM_BESIDE_LOSS = dict(_core.NORM_BESIDE_LOSS)


def with_hidden_nans(values: pl.Series, history: pl.DataFrame, metric: str) -> pl.Series:
    """The `values` of `metric`, with NaN for each loss of exactly 0 beside a gradient norm that is not finite.

    That is how Hugging Face's Trainer logs NaN. The core has the same rule for logs that it reduces as it reads them.
    """
    norm = _NORM_BESIDE_LOSS.get(metric)
    if norm is None or norm not in history.columns:
        return values
    return values.set(((values == 0) & ~numbers(history, norm).is_finite()).fill_null(False), math.nan)


def gradient_norms(metrics: Iterable[str]) -> list[str]:
    """The columns that `with_hidden_nans` needs beside these metrics."""
    return [_NORM_BESIDE_LOSS[name] for name in metrics if name in _NORM_BESIDE_LOSS]


def has_diverged(runs: pl.DataFrame, score: str = "score") -> pl.Series:
    """For each row of `runs`, whether `rank` has marked it or its score is NaN or infinite."""
    marks, is_broken = column_or_nulls(runs, DIVERGED), ~required_numbers(runs, score).is_finite().fill_null(True)
    return is_broken | marks.fill_null(False) if marks.dtype == pl.Boolean else is_broken


def worst_for_diverged(runs: pl.DataFrame, tasks: Sequence[str], score: str, mode: str) -> pl.Series:
    """The scores, with the worst finite one of its task for each run that diverged. Every score is finite or null."""
    own = pl.col("score")
    finite = own.filter(own.is_finite())
    worst = (finite.min() if mode == "max" else finite.max()).over("task")
    columns = {"task": group_ids(runs, tasks), "score": required_numbers(runs, score)}
    found = frame_of(columns | {DIVERGED: has_diverged(runs, score)})
    return found.select(score=pl.when(DIVERGED).then(worst).otherwise(own)).to_series()
