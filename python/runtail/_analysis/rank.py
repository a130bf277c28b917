"""A sweep's runs, best first."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Literal, TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.columns import (
    as_list,
    column,
    frame_of,
    is_count,
    matching,
    numbers,
    required_numbers,
    suggestion,
    texts,
)
from runtail._errors import LogError, held_warnings, warn
from runtail._readers import read_sweep

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from runtail._options import Options, StrPath

Mode: TypeAlias = Literal["min", "max"]
Scope: TypeAlias = Literal["last", "best", "mean"] | int


def rank(
    root: StrPath, metric: str, *, mode: Mode, scope: Scope = "last", top: int | None = None, **options: Unpack[Options]
) -> pl.DataFrame:
    """Every run under `root`, or the `top` ones, best first: `run`, `score`, and the parameters of the scored row.

    `scope` makes a score of the numbers that a run reported for `metric`: the `"last"`, the mean of the last k, or the
    `"best"` or `"mean"` of the finite ones. A run without a finite score comes last, with null. Ties keep run order.
    `columns` names what to show in place of the parameters.
    """
    _check(mode, scope, top)
    key_sep = options.get("key_sep", "/")
    shown = [f"config{key_sep}*"] if options.get("columns") is None else as_list(options["columns"])
    reading: Options = {**options, "columns": [*shown, metric], "having": options.get("having") or metric}
    last = 1 if scope == "last" else None if isinstance(scope, str) else scope

    with held_warnings() as messages:
        rows = _read(root, metric, last, reading)
        if last is not None and not _counts_only_numbers(rows, metric, reading):
            messages.clear()
            rows, last = _read(root, metric, None, reading), None
    if not column(rows, metric).count():
        _require_known(root, metric, options)
    scores = _scores(rows["run"], _values(root, rows, metric), mode, scope)
    for message in messages:
        warn(message)

    # Only `last=1` gives a row to a run that has reported nothing, and only without `having` is that its own last.
    with held_warnings():
        if last == 1 and not column(rows, metric).has_nulls():
            every_run = rows
        else:
            unfiltered: Options = {**reading, "having": options.get("having")}
            every_run = read_sweep(root, progress=False, **unfiltered)
    order = (
        pl.DataFrame({"run": every_run["run"]})
        .with_row_index("place")
        .join(scores, on="run", how="left")
        .sort("score", "place", descending=[mode == "max", False], nulls_last=True)
        .slice(0, top)
    )
    picks = order["row"].fill_null(order["place"] + rows.height)
    return frame_of(
        {"run": order["run"], "score": order["score"]}
        | {
            f"log{key_sep}score" if name == "score" else name: _stacked(rows, every_run, name).gather(picks)
            for name in matching([*rows.columns, *every_run.columns], shown)
            if name != "run"
        }
    )


def _check(mode: object, scope: object, top: int | None) -> None:
    if mode not in ("min", "max"):
        raise ValueError(f"mode must be 'min' or 'max', not {mode!r}")
    if scope not in ("last", "best", "mean") and not is_count(scope):
        raise ValueError(f"scope must be 'last', 'best', 'mean' or a positive integer, not {scope!r}")
    if top is not None and top < 0:
        raise ValueError(f"top must not be negative, but is {top}")


def _read(root: StrPath, metric: str, last: int | None, options: Options) -> pl.DataFrame:
    rows = read_sweep(root, last=last, **options)
    # A name with `*` is a pattern to the reader, and a pattern may match nothing.
    return rows if metric in rows.columns else rows.with_columns(pl.lit(None, pl.Float64).alias(metric))


def _counts_only_numbers(rows: pl.DataFrame, metric: str, options: Options) -> bool:
    """Whether a run's last k rows are its last k numbers."""
    return options["having"] == metric and column(rows, metric).count() == numbers(rows, metric).count()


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
    parts = [
        column(frame, name) if name in frame.columns else pl.Series("value").extend_constant(None, frame.height)
        for frame in (upper, lower)
    ]
    dtypes = [part.dtype for part in parts if part.count()] or [pl.Float64()]
    if dtypes[0] == dtypes[-1]:
        return pl.concat([part.cast(dtypes[0]) for part in parts])
    for wider, narrower in ((pl.Float64(), pl.Int64()), (pl.List(pl.Float64), pl.List(pl.Int64))):
        if wider in dtypes and narrower in dtypes:
            return pl.concat([part.cast(wider) for part in parts])
    return pl.concat([texts(part) for part in parts])
