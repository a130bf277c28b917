"""The points of each run's metrics, read when they are first wanted and kept within a bound."""

from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from runtail import _core
from runtail._analysis.axis import Axes, Axis
from runtail._analysis.chart import Floats
from runtail._analysis.columns import column_or_nulls, numbers
from runtail._analysis.curves import smoothed
from runtail._errors import held_warnings
from runtail._frames import to_frame
from runtail._options import Options

#: As an axis, the seconds since a metric's first value.
TIME = "time"

_CACHE_BYTES = 256 << 20
# What Python needs to hold a series, besides its points.
_ENTRY_BYTES = 600
_RUNS_AT_ONCE = 256
# A longer series that has grown is brought up to date from a tail of so many points.
_TAIL = 1_024
# A clock beyond these counts from 1970, in seconds and in milliseconds.
_EPOCH_SECONDS, _EPOCH_MILLISECONDS = 1e8, 1e11


@dataclass(frozen=True)
class Found:
    """The runs of a sweep at one moment."""

    sweep: _core.Sweep
    #: By a run's name: its place in the sweep, and a number that changes whenever the run does.
    runs: dict[str, tuple[int, int]]
    #: The names of the columns in any of their logs.
    columns: Collection[str]

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.columns, self.sweep if Axes.may_be_declared(self.columns) else None)


@dataclass
class Series:
    #: They ascend, and may repeat.
    x: Floats
    y: Floats
    #: `None` if there is no point.
    axis: Axis | None = None
    #: Whether it was logged in the order of `x`.
    is_in_order: bool = True
    #: Whether the run has values that have no place on the axis.
    is_misplaced: bool = False
    version: int = -1
    #: What the read of it has warned of.
    warnings: Sequence[str] = ()
    #: The smoothing that was last asked for, and its values.
    smoothed: tuple[int | float, Floats] | None = field(default=None, repr=False)

    @property
    def size(self) -> int:
        return _ENTRY_BYTES + self.x.nbytes * (2 if self.smoothed is None else 3)


class _Key(NamedTuple):
    run: str
    metric: str
    along: str | None


class SeriesCache:
    """Not for several threads at once."""

    def __init__(self, options: Options) -> None:
        self._options = options
        #: From the least recently used on.
        self._held: OrderedDict[_Key, Series] = OrderedDict()
        self._bytes = 0
        #: The axes that each metric has had so far, so that a run stays on its axis as it grows.
        self._axes: dict[tuple[str, str | None], list[Axis]] = {}

    def get(
        self, found: Found, runs: Sequence[str], metric: str, along: str | None, smooth: int | float | None
    ) -> dict[str, Series]:
        """The series of those `runs` that are still there. `along` is a column, `TIME`, or `None` for the steps."""
        keys = {run: _Key(run, metric, along) for run in runs if run in found.runs}
        series = {run: self._held[key] for run, key in keys.items() if key in self._held}
        before = sum(own.size for own in series.values())
        stale = [run for run in keys if run not in series or series[run].version != found.runs[run][1]]
        long = [run for run in stale if run in series and _can_grow(series[run], along)]
        tails = self._read(found, long, metric, along, _TAIL)
        grown = {run: whole for run, tail in tails if (whole := _grown(series[run], tail))}
        series |= grown | dict(self._read(found, [run for run in stale if run not in grown], metric, along, None))
        if smooth is not None:
            _smooth([own for own in series.values() if own.smoothed is None or own.smoothed[0] != smooth], smooth)

        self._bytes += sum(own.size for own in series.values()) - before
        for run, key in keys.items():
            self._held[key] = series[run]
            self._held.move_to_end(key)
        # What one panel needs is kept even beyond the bound, or each zoom would read it again.
        while self._bytes > _CACHE_BYTES and len(self._held) > len(keys):
            self._bytes -= self._held.popitem(last=False)[1].size
        return {run: series[run] for run in keys}

    def _read(
        self, found: Found, runs: list[str], metric: str, along: str | None, last: int | None
    ) -> Iterator[tuple[str, Series]]:
        for start in range(0, len(runs), _RUNS_AT_ONCE):
            batch = runs[start : start + _RUNS_AT_ONCE]
            clocks = [name for name in _core.CLOCKS if name in found.columns and along == TIME]
            columns = [*dict.fromkeys([metric, *clocks, *found.axes.needed([metric], along)])]
            having = self._options.get("having") or metric
            options: Options = {**self._options, "columns": columns, "having": having}
            part = found.sweep.part([found.runs[run][0] for run in batch], options)
            with held_warnings() as warnings:
                rows = to_frame(part.read(last))
            placed = self._placed(rows, found.axes, metric, along) if metric in rows.columns else {}
            for run in batch:
                own = placed.get(run) or Series(np.empty(0), np.empty(0))
                yield run, replace(own, version=found.runs[run][1], warnings=warnings)

    def _placed(self, rows: pl.DataFrame, axes: Axes, metric: str, along: str | None) -> dict[str, Series]:
        """Each run goes on the first axis that it has. Those that have none of the known ones bring another."""
        known = self._axes.setdefault((metric, along), [])
        series: dict[str, Series] = {}
        tried: list[Axis] = []
        while rows.height:
            axis = next((own for own in known if own not in tried), None)
            axis = axis or (_clock(rows) if along == TIME else axes.of(rows, metric, along)._replace(is_shared=False))
            if axis in tried:
                break
            tried.append(axis)
            # Any run can be drawn along its rows, so that axis is only for those that have no other.
            if axis not in known and axis.counts != "rows":
                known.append(axis)
            series |= _split(rows, axis, metric, is_time=along == TIME)
            misplaced = [run for run, own in series.items() if own.is_misplaced]
            rows = rows.filter(rows["run"].is_in(misplaced)) if misplaced else rows.clear()
        return series


def _clock(rows: pl.DataFrame) -> Axis:
    """A column called `time` may also hold how long each step took."""

    def runs_on(name: str) -> bool:
        values = numbers(rows, name).drop_nulls()
        return len(values) > 0 and (name != TIME or (values.diff() < 0).sum() < rows["run"].n_unique())

    return Axis(next((name for name in _core.CLOCKS if name in rows.columns and runs_on(name)), ""))


def _split(rows: pl.DataFrame, axis: Axis, metric: str, *, is_time: bool) -> Iterator[tuple[str, Series]]:
    if axis.counts == "episode lengths" and not column_or_nulls(rows, "l").count():
        axis = Axis("")
    xs, ys = axis.positions(rows, metric)
    x, y, has_value = xs.to_numpy(), ys.to_numpy(), ys.is_not_null().to_numpy()
    end = 0
    for length, run in rows["run"].rle().struct.unnest().rows():
        own, end = slice(end, end + length), end + length
        kept = has_value[own] & np.isfinite(x[own])
        if not kept.any():
            yield run, Series(np.empty(0), np.empty(0), is_misplaced=bool(has_value[own].any()))
            continue
        # These are copies, so that a series which is dropped frees its memory.
        own_x, own_y = x[own][kept], y[own][kept]
        if is_time and own_x[0] > _EPOCH_SECONDS:
            own_x = (own_x - own_x.min()) / (1_000 if own_x[0] > _EPOCH_MILLISECONDS else 1)
        yield run, _in_order(own_x, own_y, axis)


def _in_order(x: Floats, y: Floats, axis: Axis) -> Series:
    """Every point stays, also where a step repeats. But where the steps start over, the later pass wins its steps."""
    falls = x[1:] < x[:-1]
    if not falls.any():
        return Series(x, y, axis)
    order = np.argsort(x, kind="stable")
    x, y, passes = x[order], y[order], np.concatenate([[0], np.cumsum(falls)])[order]
    is_latest = passes == passes[np.searchsorted(x, x, side="right") - 1]
    return Series(x[is_latest], y[is_latest], axis, is_in_order=False)


def _can_grow(series: Series, along: str | None) -> bool:
    """Whether a tail says where on the axis it lies."""
    is_logged = series.axis is not None and series.axis.counts is None and along != TIME
    return is_logged and series.is_in_order and len(series.x) > _TAIL


def _grown(held: Series, tail: Series) -> Series | None:
    """`held` up to the first step of `tail`, and then `tail`. `None` unless they agree at that step.

    A resume thus replaces points here as it does in a whole read.
    """
    if tail.axis != held.axis or not tail.is_in_order:
        return None
    end, start = (int(np.searchsorted(own.x, tail.x[0], side="right")) for own in (held, tail))
    if end == 0 or (held.x[end - 1], held.y[end - 1]) != (tail.x[0], tail.y[start - 1]):
        return None
    x, y = np.concatenate([held.x[:end], tail.x[start:]]), np.concatenate([held.y[:end], tail.y[start:]])
    return replace(tail, x=x, y=y, warnings=[*dict.fromkeys([*held.warnings, *tail.warnings])][-3:])


def _smooth(series: list[Series], smooth: int | float) -> None:
    if series:
        lengths = [len(own.y) for own in series]
        runs = np.arange(len(series), dtype=np.uint32).repeat(lengths)
        values = smoothed(pl.DataFrame({"run": runs, "y": np.concatenate([own.y for own in series])}), smooth)["y"]
        for own, part in zip(series, np.split(values.to_numpy(), np.cumsum(lengths)[:-1]), strict=True):
            own.smoothed = smooth, part.copy()
