"""A sweep's runs, best first."""

from __future__ import annotations

import os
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
    numbers,
    require_frame,
    required_numbers,
    suggestion,
    texts,
)
from runtail._analysis.logs import read_runs
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.settings import parameters_beside, rank_settings
from runtail._errors import LogError, held_warnings
from runtail._options import Options, StrPath, lists_options
from runtail._progress import Progress, progress_callback
from runtail._typing import Unpack

Mode: TypeAlias = Literal["min", "max"]
Scope: TypeAlias = Literal["last", "best", "mean"] | int

_FRAME_OPTIONS = ("columns", "having", "key_sep")


@lists_options
def rank(
    root: StrPath | pl.DataFrame,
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
        root: A sweep's folder or URL, or its history as from `read_sweep(root, last=None)`.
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
        without a finite score comes last, with null. Ties keep run order.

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
    #: The rows that may count towards a score.
    rows: pl.DataFrame
    #: `run`, `score` and the scored `row` of `rows`, for each run that has a number that counts.
    scores: pl.DataFrame
    #: One row for every run, in run order. It gives the parameters of a run that has no scored row.
    every_run: pl.DataFrame


def _score_logs(
    root: StrPath, metric: str, mode: Mode, scope: Scope, shown: list[str], progress: Progress, options: Options
) -> _Scored:
    having = options.get("having") or metric
    reading: Options = {**options, "columns": [*shown, metric], "having": having}
    last = None if having != metric else 1 if scope == "last" else None if isinstance(scope, str) else scope

    with OneWarning() as messages:
        rows, run_count = _read(root, metric, last, progress, reading)
        # With text among the values, a run's last k rows are not its last k numbers.
        if last is not None and column(rows, metric).count() != numbers(rows, metric).count():
            messages.clear()
            rows, run_count = _read(root, metric, None, progress, reading)
        if not column(rows, metric).count():
            _require_known(root, metric, options)
        scores = _scores(rows["run"], _values(root, rows, metric), mode, scope)
    if scores.height == run_count:
        return _Scored(rows, scores, rows[scores["row"].sort()])

    # Only `last=1` gives a row to a run that has reported nothing, and only without `having` is that its own last.
    with held_warnings():
        return _Scored(rows, scores, read_runs(root, 1, {**reading, "having": options.get("having")}, progress=False))


def _score_history(history: pl.DataFrame, metric: str, mode: Mode, scope: Scope, options: Options) -> _Scored:
    require_frame(history)
    if refused := [name for name in options if name not in _FRAME_OPTIONS]:
        raise TypeError(f"{refused[0]} is an option for reading logs, and this history has been read already")
    for name in as_list(options.get("columns")):
        if "*" not in name:
            column(history, name)  # Raises, with the nearest names.
    if "run" not in history.columns:
        history = history.with_columns(run=pl.lit("."))
    having = options.get("having")
    rows = history if having is None else history.filter(column(history, having).is_not_null())
    last_rows = history["run"].to_frame().with_row_index().group_by("run", maintain_order=True).last()["index"]
    return _Scored(rows, _scores(rows["run"], required_numbers(rows, metric), mode, scope), history[last_rows])


def _run_table(scored: _Scored, shown: list[str], key_sep: str) -> pl.DataFrame:
    """`run`, `score` and the `shown` columns of each run, in run order."""
    rows, scores, every_run = scored
    runs = every_run["run"].to_frame().with_row_index("place").join(scores, on="run", how="left", maintain_order="left")
    picks = runs["row"].fill_null(runs["place"] + rows.height)
    return frame_of(
        {"run": runs["run"], "score": runs["score"]}
        | {
            f"log{key_sep}score" if name == "score" else name: _stacked(rows, every_run, name).gather(picks)
            for name in matching([*rows.columns, *every_run.columns], shown)
            if name != "run"
        }
    )


def best_first(table: pl.DataFrame, mode: Mode) -> pl.DataFrame:
    order = table["score"].to_frame().with_row_index()
    return table[order.sort("score", "index", descending=[mode == "max", False], nulls_last=True)["index"]]


def _check(mode: object, scope: object, top: int | None) -> None:
    check_mode(mode)
    if scope not in ("last", "best", "mean") and not is_count(scope):
        raise ValueError(f"scope must be 'last', 'best', 'mean' or a positive integer, not {scope!r}")
    if top is not None and top < 0:
        raise ValueError(f"top must not be negative, but is {top}")


def _read(
    root: StrPath, metric: str, last: int | None, progress: Progress, options: Options
) -> tuple[pl.DataFrame, int | None]:
    """The rows, and how many runs the sweep has. Only its progress tells of the runs that gave no row."""
    run_count = None
    with progress_callback(progress) as show:

        def count(done: int, found: int) -> None:
            nonlocal run_count
            run_count = found
            if show is not None:
                show(done, found)

        rows = read_runs(root, last, options, progress=count)
    # A name with `*` is a pattern to the reader, and a pattern may match nothing.
    return rows if metric in rows.columns else rows.with_columns(pl.lit(None, pl.Float64).alias(metric)), run_count


def _values(root: StrPath, rows: pl.DataFrame, metric: str) -> pl.Series:
    try:
        return required_numbers(rows, metric)
    except ValueError as error:
        raise LogError(f"{os.fspath(root)}: {error}") from None


def _require_known(root: StrPath, metric: str, options: Options) -> None:
    """A sweep that has logged nothing yet has no names to be wrong about."""
    with held_warnings():
        names = [name for name, _ in _core.Sweep(root, {**options, "columns": None, "having": None}).schema()]
    logged = set(names) - {*matching(names, ["run", f"config{options.get('key_sep', '/')}*"])}
    if logged and metric not in names:
        hint = "" if options.get("log") else "; if it is in another file of the runs, pass log="
        raise LogError(f"{os.fspath(root)}: no run has logged {metric!r}{suggestion(metric, names)}{hint}")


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


def _stacked(upper: pl.DataFrame, lower: pl.DataFrame, name: str) -> pl.Series:
    """One column of two reads, each of which inferred a type from its own rows."""
    parts = [column_or_nulls(frame, name) for frame in (upper, lower)]
    dtypes = [part.dtype for part in parts if part.count()] or [pl.Float64()]
    if dtypes[0] == dtypes[-1]:
        return pl.concat([part.cast(dtypes[0]) for part in parts])
    for wider, narrower in ((pl.Float64(), pl.Int64()), (pl.List(pl.Float64), pl.List(pl.Int64))):
        if wider in dtypes and narrower in dtypes:
            return pl.concat([part.cast(wider) for part in parts])
    return pl.concat([texts(part) for part in parts])
