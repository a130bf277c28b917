"""One metric of one run as points on an axis, made from the rows that were read."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from runtail import _core
from runtail._analysis.axis import Axes, Axis
from runtail._analysis.chart import Floats
from runtail._analysis.columns import column, numbers

#: As an axis, the seconds since a metric's first value.
TIME = "time"

# A clock beyond these counts from 1970, in seconds and in milliseconds.
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e8, 1e11


@dataclass(frozen=True)
class Series:
    #: They ascend, and may repeat.
    x: Floats = field(default_factory=lambda: np.empty(0))
    y: Floats = field(default_factory=lambda: np.empty(0))
    #: `None` if there is no point.
    axis: Axis | None = None
    is_in_order: bool = True
    #: How many of the run's values have no place on the axis, and how many have lost theirs to a later pass.
    unplaced: int = 0
    overdrawn: int = 0
    #: What the read of it has warned of.
    warnings: Sequence[str] = ()

    def grown(self, tail: "Series") -> "Series | None":
        """The series up to the first step of `tail`, and then `tail`. `None` unless the two agree at that step.

        A resume thus replaces points here as it does in a whole read.
        """
        if tail.axis != self.axis or not tail.is_in_order or tail.unplaced:
            return None
        end, start = (int(np.searchsorted(own.x, tail.x[0], side="right")) for own in (self, tail))
        if end == 0 or (self.x[end - 1], self.y[end - 1]) != (tail.x[0], tail.y[start - 1]):
            return None
        x, y = np.concatenate([self.x[:end], tail.x[start:]]), np.concatenate([self.y[:end], tail.y[start:]])
        return replace(self, x=x, y=y, warnings=[*dict.fromkeys([*self.warnings, *tail.warnings])][-3:])


def series_of(rows: pl.DataFrame, axes: Axes, metric: str, along: str | None) -> dict[str, Series]:
    """By run. Those that lack the best axis of the others go on the best that they have."""
    rows = _with_seconds(rows) if along == TIME else rows
    series: dict[str, Series] = {}
    tried: list[Axis] = []
    while rows.height:
        axis = _clock(rows) if along == TIME else axes.of(rows, metric, along)._replace(is_shared=False)
        if axis in tried:
            break
        tried.append(axis)
        series |= _split(rows, axis, metric, is_time=along == TIME)
        left = [run for run, own in series.items() if own.unplaced and own.axis is None]
        rows = rows.filter(rows["run"].is_in(left)) if left else rows.clear()
    return series


def _with_seconds(rows: pl.DataFrame) -> pl.DataFrame:
    """Turns the clocks that are dates in text into seconds."""
    for name in _core.CLOCKS:
        if name in rows.columns and rows.schema[name] == pl.String and not numbers(rows, name).count():
            with suppress(pl.exceptions.PolarsError):
                dates = column(rows, name).str.to_datetime(strict=False, time_zone="UTC")
                rows = rows.with_columns((dates.dt.epoch("us") / 1e6).alias(name))
    return rows


def _clock(rows: pl.DataFrame) -> Axis:
    """A column called `time` may also hold how long each step took."""

    def runs_on(name: str) -> bool:
        values = numbers(rows, name).drop_nulls()
        return len(values) > 0 and (name != TIME or (values.diff() < 0).sum() < rows["run"].n_unique())

    return Axis(next((name for name in _core.CLOCKS if name in rows.columns and runs_on(name)), ""))


def _split(rows: pl.DataFrame, axis: Axis, metric: str, *, is_time: bool) -> Iterator[tuple[str, Series]]:
    xs, ys = axis.positions(rows, metric)
    end = 0
    for length, run in rows["run"].rle().struct.unnest().rows():
        start, end = end, end + length
        # These are copies, so that a series which is dropped frees its memory.
        x, y = (own[start:end].to_numpy(writable=True) for own in (xs, ys))
        has_value = ys[start:end].is_not_null().to_numpy()
        is_kept = has_value & np.isfinite(x)
        unplaced = int(has_value.sum() - is_kept.sum())
        x, y = (x, y) if is_kept.all() else (x[is_kept], y[is_kept])
        if is_time and len(x) and x[0] > _EPOCH_SECONDS:
            x = (x - x.min()) / (1_000 if x[0] > _EPOCH_MILLISECONDS else 1)
        yield run, _in_order(Series(x, y, axis if len(x) else None, unplaced=unplaced))


def _in_order(logged: Series) -> Series:
    """Every point stays, also where a step repeats. But where the steps start over, the later pass wins its steps."""
    falls = logged.x[1:] < logged.x[:-1]
    if not falls.any():
        return logged
    order = np.argsort(logged.x, kind="stable")
    x, y, passes = logged.x[order], logged.y[order], np.concatenate([[0], np.cumsum(falls)])[order]
    is_latest = passes == passes[np.searchsorted(x, x, side="right") - 1]
    return replace(logged, x=x[is_latest], y=y[is_latest], is_in_order=False, overdrawn=int((~is_latest).sum()))
