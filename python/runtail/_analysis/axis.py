"""What a metric is drawn along."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import polars as pl

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import column, column_or_nulls, frame_of, matching, numbers
from runtail._analysis.divergence import gradient_norms, with_hidden_nans

#: The axis of a log that has no counter.
ROWS = "row of the log"


class Axis(NamedTuple):
    name: str
    #: What is added up in each run to give it, if it is no column of the logs.
    counts: Literal["rows", "episode lengths"] | None = None
    #: Several episodes may end at one step of an event file. A curve would keep only the last, so each gets their mean.
    is_shared: bool = False

    def positions(self, history: pl.DataFrame, metric: str) -> tuple[pl.Series, pl.Series]:
        """Each row's place along the axis, and its number to draw there."""
        ys, runs = with_hidden_nans(numbers(history, metric), history, metric), history["run"]
        if self.counts is None:
            xs = numbers(column_or_nulls(history, self.name).to_frame(), "value")
        else:
            steps = pl.ones(history.height, eager=True) if self.counts == "rows" else numbers(history, "l")
            xs = frame_of({"run": runs.rle_id(), "x": steps}).select(pl.col("x").cum_sum().over("run")).to_series()
        if self.is_shared:
            ys = (
                frame_of({"run": runs.rle_id(), "x": xs, "y": ys})
                .select(pl.col("y").mean().over("run", "x"))
                .to_series()
            )
        return xs, ys


class Axes:
    """Chooses among the columns of a sweep. Each kind of log counts steps its own way."""

    def __init__(self, columns: Collection[str], sweep: _core.Sweep | None) -> None:
        """`sweep` is asked what its runs have declared with W&B's `define_metric`."""
        self._columns = columns
        self.has_monitors = all(name in columns for name in ("r", "l", "t"))
        self._has_events = "step" in columns and "wall_time" in columns
        pairs = [] if sweep is None else [pair for own in sweep.step_metrics() for pair in own]
        self._step_metrics = [*dict.fromkeys(pairs)]
        declared = [step for _, step in self._step_metrics if step in columns]
        #: The columns that could serve as the axis of some metric.
        self.steps = [*dict.fromkeys([*guess.steps(columns), *declared])]

    @staticmethod
    def may_be_declared(columns: Collection[str]) -> bool:
        """Whether some run is of W&B. Other sweeps need not be asked."""
        return "run_id" in columns and "_step" in columns

    def needed(self, metrics: Sequence[str], x: str | None) -> list[str]:
        """The columns besides `metrics` that `of` and `Axis.positions` look at."""
        steps = [] if x == ROWS else [x] if x else self.steps
        if self.has_monitors and x in (None, "timesteps"):
            steps = [*(name for name in steps if name in self._columns), "l"]
        norms = gradient_norms(matching([*self._columns], metrics))
        return [*steps, *(name for name in norms if name in self._columns)]

    def of(self, history: pl.DataFrame, metric: str, x: str | None) -> Axis:
        if x in (None, "timesteps") and self.is_of_monitors(history, metric):
            return Axis("timesteps", "episode lengths")
        if x is None:
            logged = history.filter(column(history, metric).is_not_null())
            declared = guess.declared_step(metric, self._step_metrics)
            is_usable = declared and declared != metric and column_or_nulls(logged, declared).count()
            x = declared if is_usable else guess.step(logged)
        if x is None or x == ROWS:
            return Axis(ROWS, "rows")
        return Axis(x, is_shared=x == "step" != metric and self._has_events)

    def is_of_monitors(self, rows: pl.DataFrame, metric: str) -> bool:
        if not self.has_monitors:
            return False
        return column_or_nulls(rows, "l").filter(column_or_nulls(rows, metric).is_not_null()).count() > 0

    def is_per_episode(self, rows: pl.DataFrame, metric: str) -> bool:
        return self.is_of_monitors(rows, metric) or _core.is_per_episode(metric)
