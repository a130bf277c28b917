"""A sweep's runs, best first."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.columns import (
    as_list,
    column,
    column_or_nulls,
    frame_of,
    is_count,
    matching,
    require_frame,
    required_numbers,
    suggestion,
)
from runtail._analysis.divergence import DIVERGED, with_hidden_nans
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.settings import parameters_beside, rank_settings
from runtail._errors import LogError
from runtail._frames import to_frame
from runtail._options import Options, lists_options
from runtail._progress import Progress, progress_callback
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

Mode: TypeAlias = Literal["min", "max"]
Scope: TypeAlias = Literal["last", "best", "mean"] | int

_FRAME_OPTIONS = ("columns", "having", "key_sep")


@lists_options
def rank(
    root: Roots | pl.DataFrame,
    metric: str,
    *,
    mode: Mode,
    scope: Scope = "last",
    top: int | None = None,
    over: str | Sequence[str] | None = None,
    progress: Progress = None,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """Scores every run by a metric, and lists the runs, or their settings over seeds, best first.

    Args:
        root: A sweep's folder or URL, a list of either, or its history as from `read_sweep(root, last=None)`.
        metric: The column to score.
        mode: `"max"` if higher is better, and `"min"` if lower is.
        scope: What makes a run's score of the numbers that it reported: the `"last"`, an integer k for the mean of the
            last k, or the `"best"` or the `"mean"` of the finite ones.
        top: Keeps only this many rows.
        over: The parameter to average over, such as `"seed"`, or several. Runs that agree in every other parameter
            are one setting. Text that differs in every run, such as a path, is ignored with a warning.
        progress: Shows a progress bar, as in `read_sweep`.
        columns: The columns of the scored row to show in place of the parameters. With `over`, the parameters to show.
        **options: The options that all readers share. A history takes only `columns`, `having` and `key_sep`.

    Returns:
        `run`, `score`, and the parameters of the scored row. With `over`: `score`, which is the mean over the `n` runs
        that have one, its 95% Student t interval `low` to `high`, the names of all `runs`, and the parameters. A row
        without a finite score comes last, with null. Ties keep run order. If the metric of any run ended as NaN or
        infinite, `diverged` stands before the parameters and marks those runs. With `over` it counts them, and
        settings with more come after those with fewer.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or no run has logged a number for `metric`.
        ValueError: An argument is out of its range, or names a column that is not there.

    Examples:
        >>> rt.rank("examples/logs/tune-asha", "reward", mode="max", top=2)["score"].to_list()
        [142.25, 64.625]
        >>> settings = rt.rank("examples/logs/gridworlds", "return", mode="max", scope=5, over="seed")
        >>> settings.columns[:5], settings["n"][0]
        (['score', 'low', 'high', 'n', 'runs'], 5)
    """
    _check(mode, scope, top)
    key_sep, chosen = options.get("key_sep", "/"), options.get("columns")
    shown = [f"config{key_sep}*"] if chosen is None or over is not None else as_list(chosen)
    with OneWarning():
        if isinstance(root, str | os.PathLike | Sequence):
            scored = _score_logs(root, metric, mode, scope, shown, progress, options)
        else:
            scored = _score_history(root, metric, mode, scope, options)
            shown += parameters_beside(root, metric, as_list(over))
        if over is None:
            return best_first(_run_table(scored, shown, key_sep), mode).slice(0, top)
        return best_first(rank_settings(_run_table(scored, shown, key_sep), over, chosen), mode).slice(0, top)


def check_mode(mode: object) -> None:
    if mode not in ("min", "max"):
        raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")


class _Scored(NamedTuple):
    #: For every run, in run order: its scored row, or else its last.
    rows: pl.DataFrame
    #: The score of each, if it has one.
    scores: pl.Series
    #: Whether its metric ended as NaN or infinite, or such a number spoilt its score.
    diverged: pl.Series


def _score_logs(
    root: Roots, metric: str, mode: Mode, scope: Scope, shown: list[str], progress: Progress, options: Options
) -> _Scored:
    """The core keeps one row of each run: the scored one, or else its last."""
    root, options = one_root(root, {**options, "columns": shown})
    rule = {"last": 1, "best": mode, "mean": "mean"}[scope] if isinstance(scope, str) else min(int(scope), sys.maxsize)
    with progress_callback(progress) as callback:
        frame, scores, diverged, names = _core.score(root, metric, rule, callback, options)
    # A sweep that has logged nothing yet has no names to be wrong about.
    logged = set(names) - {*matching(names, ["run", f"config{options.get('key_sep', '/')}*"])}
    if logged and metric not in names:
        hint = "" if options.get("log") else "; if it is in another file of the runs, pass log="
        raise LogError(
            f"{os.fspath(root)}: no run has logged {metric!r}{suggestion(metric, dict.fromkeys(names))}{hint}"
        )
    return _Scored(to_frame(frame), pl.Series(scores, dtype=pl.Float64), pl.Series(diverged, dtype=pl.Boolean))


def _score_history(history: pl.DataFrame, metric: str, mode: Mode, scope: Scope, options: Options) -> _Scored:
    require_frame(history)
    if refused := [name for name in options if name not in _FRAME_OPTIONS]:
        raise TypeError(f"{refused[0]} is an option for reading logs, and this history has been read already")
    for name in as_list(options.get("columns")):
        if "*" not in name:
            column(history, name)  # Raises, with the nearest names.
    if "run" not in history.columns:
        history = history.with_columns(run=pl.lit("."))
    values = with_hidden_nans(required_numbers(history, metric), history, metric)
    if (having := options.get("having")) is not None:
        values = values.set(column(history, having).is_null(), None)
    last_rows = (
        frame_of({"run": history["run"], "value": values})
        .with_row_index()
        .group_by("run", maintain_order=True)
        .agg(pl.col("index").last(), pl.col("value").drop_nulls().last())
    )
    runs = last_rows.join(_scores(history["run"], values, mode, scope), on="run", how="left", maintain_order="left")
    diverged = runs["value"].is_not_null() & (~runs["value"].is_finite() | runs["score"].is_null())
    return _Scored(history[runs["row"].fill_null(runs["index"])], runs["score"], diverged)


def _run_table(scored: _Scored, shown: list[str], key_sep: str) -> pl.DataFrame:
    """`run`, `score`, `diverged` if any run has, and the `shown` columns of each run, in run order."""
    rows, scores, diverged = scored
    return frame_of(
        {"run": rows["run"], "score": scores}
        | ({DIVERGED: diverged} if diverged.any() else {})
        | {
            f"log{key_sep}{name}" if name in ("score", DIVERGED) else name: column(rows, name)
            for name in matching(rows.columns, shown)
            if name != "run"
        }
    )


def best_first(table: pl.DataFrame, mode: Mode) -> pl.DataFrame:
    """Orders runs or settings by score, but a setting after all those of which fewer runs diverged."""
    score, diverged = table["score"], column_or_nulls(table, DIVERGED)
    counts = {DIVERGED: diverged} if diverged.dtype.is_integer() else {}
    keys = frame_of({"is_unscored": score.is_null(), **counts, "score": score if mode == "min" else -score})
    return table[keys.with_row_index().sort(*keys.columns, "index")["index"]]


def _check(mode: object, scope: object, top: int | None) -> None:
    check_mode(mode)
    if scope not in ("last", "best", "mean") and not is_count(scope):
        raise ValueError(f"scope must be 'last', 'best', 'mean' or a positive integer, not {scope!r}")
    if top is not None and top < 0:
        raise ValueError(f"top must not be negative, but is {top}")


def _scores(runs: pl.Series, values: pl.Series, mode: Mode, scope: Scope) -> pl.DataFrame:
    """For each run with a number that counts: its `score`, and the `row` whose parameters go with that."""
    value, row = pl.col("value"), pl.col("row")
    counts = value.is_finite() if scope in ("best", "mean") else value.is_not_null()
    if scope == "best":
        best = value.max() if mode == "max" else value.min()
        counted, scored_row = value.filter(value == best).head(1), row.filter(value == best).first()
    else:
        counted, scored_row = value if scope == "mean" else value.tail(1 if scope == "last" else scope), row.last()
    # A grouped mean adds in whatever order the threads finish, which would break ties. A list adds in its own.
    values_of = pl.col("counted").list
    mean, least = values_of.mean(), values_of.min()
    # So would rounding: three times 0.7 has a lower mean than twice 0.7.
    score = pl.when(mean.is_finite() & (least == values_of.max())).then(least).otherwise(mean)
    return (
        pl.LazyFrame({"run": runs, "value": values})
        .with_row_index("row")
        .filter(counts)
        .group_by("run")
        .agg(counted=counted, row=scored_row)
        .select("run", "row", score=pl.when(score.is_finite()).then(score))
        .collect()
    )
