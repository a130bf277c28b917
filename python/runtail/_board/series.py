"""The points of each run's metrics, read when they are first wanted and kept within a bound."""

import time
from collections import OrderedDict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from runtail import _core
from runtail._analysis.axis import Axes
from runtail._analysis.chart import Floats
from runtail._analysis.smoothing import smoothed
from runtail._board.points import TIME, Series, series_of
from runtail._errors import held_warnings
from runtail._frames import to_frame
from runtail._options import Options

_CACHE_BYTES = 256 << 20
# What Python needs to hold a series, besides its points.
_ENTRY_BYTES = 600
_RUNS_AT_ONCE = 256
# A longer series that has grown is brought up to date from a tail of so many points.
_TAIL = 1_024
# After so many seconds a log may have been written anew and be as long again, which its tail need not show.
_TRUSTED_SECONDS = 30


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


@dataclass(frozen=True)
class Held:
    series: Series
    #: That of its run, and the moment at which it was read.
    version: int
    read_at: float
    #: The smoothing that was last asked for, and its values.
    smoothing: tuple[int | float, Floats] | None = None

    @property
    def size(self) -> int:
        return _ENTRY_BYTES + self.series.x.nbytes * (2 if self.smoothing is None else 3)

    def can_grow(self, along: str | None) -> bool:
        """Whether a tail is enough to bring it up to date."""
        series, is_recent = self.series, time.monotonic() - self.read_at < _TRUSTED_SECONDS
        is_logged = series.axis is not None and series.axis.counts is None and along != TIME
        return is_logged and is_recent and series.is_in_order and len(series.x) > _TAIL

    def smoothed(self, smooth: int | float | None) -> "Held":
        if smooth is None or (self.smoothing is not None and self.smoothing[0] == smooth):
            return self
        return replace(self, smoothing=(smooth, smoothed(self.series.y, smooth)))

    def values(self, smooth: int | float | None) -> Floats:
        """`smooth` must be that of `smoothed`, or none."""
        return self.series.y if smooth is None or self.smoothing is None else self.smoothing[1]


class _Key(NamedTuple):
    run: str
    metric: str
    along: str | None


class SeriesCache:
    """Not for several threads at once."""

    def __init__(self, options: Options) -> None:
        self._options = options
        #: From the least recently used on.
        self._held: OrderedDict[_Key, Held] = OrderedDict()
        self._bytes = 0

    def get(
        self, found: Found, runs: Sequence[str], metric: str, along: str | None, smooth: int | float | None
    ) -> dict[str, Held]:
        """The series of those `runs` that are still there. `along` is a column, `TIME`, or `None` for the steps."""
        keys = {run: _Key(run, metric, along) for run in runs if run in found.runs}
        known = {run: self._held[key] for run, key in keys.items() if key in self._held}
        stale = [run for run in keys if run not in known or known[run].version != found.runs[run][1]]
        long = [run for run in stale if run in known and known[run].can_grow(along)]
        tails = self._read(found, long, metric, along, _TAIL)
        read = {run: whole for run, tail in tails if (whole := known[run].series.grown(tail))}
        read |= dict(self._read(found, [run for run in stale if run not in read], metric, along, None))
        fresh = {run: Held(series, found.runs[run][1], time.monotonic()) for run, series in read.items()}
        held = {run: (fresh.get(run) or known[run]).smoothed(smooth) for run in keys}

        self._bytes += sum(own.size for own in held.values()) - sum(own.size for own in known.values())
        for run, key in keys.items():
            self._held[key] = held[run]
            self._held.move_to_end(key)
        # What one panel needs is kept even beyond the bound, or each zoom would read it again.
        while self._bytes > _CACHE_BYTES and len(self._held) > len(keys):
            self._bytes -= self._held.popitem(last=False)[1].size
        return held

    def _read(
        self, found: Found, runs: list[str], metric: str, along: str | None, last: int | None
    ) -> Iterator[tuple[str, Series]]:
        for start in range(0, len(runs), _RUNS_AT_ONCE):
            batch = runs[start : start + _RUNS_AT_ONCE]
            clocks = [name for name in _core.CLOCKS if name in found.columns and along == TIME]
            columns = [*dict.fromkeys([metric, *clocks, *found.axes.needed([metric], along)])]
            options: Options = {**self._options, "columns": columns, "having": self._options.get("having") or metric}
            with held_warnings() as warnings:
                rows = to_frame(found.sweep.part([found.runs[run][0] for run in batch], options).read(last))
            series = series_of(rows, found.axes, metric, along) if metric in rows.columns else {}
            yield from ((run, replace(series.get(run) or Series(), warnings=warnings)) for run in batch)
