"""A sweep as `plot`, `compare` and the board's ranking see it, with a guess for each choice left open."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import polars as pl

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.axis import Axes
from runtail._analysis.columns import column, column_or_nulls, frame_of, full_names, numbers, suggestion
from runtail._analysis.logs import read_runs_or_log, scan_runs
from runtail._analysis.rank import Mode, Scope
from runtail._errors import held_warnings, warn
from runtail._options import Options, with_private

_SAMPLE_ROWS = 100
# One episode says little about a run.
_SCORED_EPISODES = 100
SMOOTHED_EPISODES = 25


class Scoring(NamedTuple):
    metric: str
    mode: Mode
    scope: Scope

    def __str__(self) -> str:
        scope = self.scope if isinstance(self.scope, str) else f"mean of the last {self.scope}"
        return f"{self.metric} ({scope}), {'highest' if self.mode == 'max' else 'lowest'} first"


class Study:
    """Guesses from the last rows of each run, which it reads at once."""

    def __init__(self, root: str, options: Options, metric: str | None = None) -> None:
        """A run whose log lacks `metric` is read from another of its logs that has it."""
        self._root = root
        # The columns that are selected later must not lead to another log than the sample's.
        self._options = with_private(options, _metrics=[])
        self._read_sample()
        if metric is not None and self._some_run_lacks(metric):
            self._options = with_private(options, _metrics=[metric])
            self._read_sample()

    @cached_property
    def objectives(self) -> guess.Objectives:
        # Only a tracker's runs have an id, so other sweeps are spared a walk.
        return guess.objectives(_core.Sweep(self._root, self._options)) if "run_id" in self.sample.columns else {}

    @cached_property
    def _axes(self) -> Axes:
        columns = self.sample.columns
        return Axes(columns, _core.Sweep(self._root, self._options) if Axes.may_be_declared(columns) else None)

    def scoring(self, metric: str, mode: Mode | None, scope: Scope | None) -> Scoring:
        if scope is None:
            scope = _SCORED_EPISODES if self._axes.is_per_episode(self.sample, metric) else "last"
        return Scoring(metric, mode or self._mode(metric), scope)

    def smoothing(self, metric: str, smooth: int | float | None) -> int | float | None:
        return SMOOTHED_EPISODES if smooth is None and self._axes.is_per_episode(self.sample, metric) else smooth

    def full_names(self, names: Sequence[str]) -> list[str]:
        """A name that the last rows lack stays as it is, since earlier rows may have it."""
        return [self._full_name(name) for name in names]

    def history(self, metrics: Sequence[str], x: str | None, keys: Sequence[str]) -> pl.DataFrame:
        """Every row of these columns, and of `x` or else of those that could serve as it."""
        return read_runs_or_log(self._root, None, self._selecting(metrics, x, keys))

    def require(self, history: pl.DataFrame, names: Sequence[str]) -> None:
        """Refuses a column of `history` that no log has, with the nearest names."""
        for name in names:
            if name in history.columns and not column(history, name).count() and name not in self.sample.columns:
                hint = suggestion(name, [known for known in self.sample.columns if known != "run"])
                raise ValueError(f"{self._root}: no run has logged {name!r} or has it as a parameter{hint}")

    def along(self, history: pl.DataFrame, metric: str, x: str | None) -> tuple[pl.DataFrame, str]:
        """The history with a column to draw `metric` along."""
        axis = self._axes.of(history, metric, x)
        xs, ys = axis.positions(history, metric)
        # A column of the logs stays as it is, so that one without numbers can be refused by its first value.
        columns = {axis.name: xs if axis.counts else column_or_nulls(history, axis.name)}
        return frame_of(history.to_dict() | columns | ({metric: ys} if axis.is_shared else {})), axis.name

    def _mode(self, metric: str) -> Mode:
        if len(self.objectives.get(metric, ())) > 1:
            raise ValueError(
                f"{self._root}: some studies minimise {metric!r} and others maximise it; "
                "choose among them with --where, as in \"run like 'STUDY/%'\", or pass --max or --min"
            )
        if mode := guess.mode(metric, self.objectives):
            return mode
        ends = self._ends_of_runs(metric)
        mode = guess.trend(ends, metric)
        # A metric without any value, as a misspelt one is, has nothing to order.
        if mode is None and ends.height:
            warn(
                f"took a higher {metric!r} to be better, though its name and runs do not say; --max or --min settles it"
            )
        return mode or "max"

    def _ends_of_runs(self, metric: str) -> pl.DataFrame:
        """The first and last finite values of each run in each batch. The `sample` may show only a plateau."""
        place, most = pl.int_range(pl.len()).over("run"), guess.TREND_VALUES
        is_at_an_end = (place < most) | (place >= pl.len().over("run") - most)
        # The caller's own read meets the same lines, and reports them.
        with held_warnings():
            ends = pl.concat(
                frame_of({"run": batch["run"], "y": numbers(batch, metric)})
                .filter(pl.col("y").is_finite())
                .filter(is_at_an_end)
                for batch in scan_runs(self._root, {**self._options, "columns": [metric]})
            )
        return frame_of({"run": ends["run"], metric: ends["y"]})

    def _selecting(self, metrics: Sequence[str], x: str | None, keys: Sequence[str]) -> Options:
        names = ["run_name"] if "run_name" in self.sample.columns else []
        return {**self._options, "columns": [*metrics, *self._axes.needed(metrics, x), *keys, *names]}

    def _whole(self) -> Options:
        return {**self._options, "columns": None}

    def _read_sample(self) -> None:
        with held_warnings() as self.warnings:
            self.sample = read_runs_or_log(self._root, _SAMPLE_ROWS, self._whole())

    def _some_run_lacks(self, metric: str) -> bool:
        runs = self.sample["run"]
        return runs.filter(column_or_nulls(self.sample, metric).is_not_null()).n_unique() < runs.n_unique()

    def _full_name(self, name: str) -> str:
        with suppress(ValueError):
            return full_names(self.sample, name)[0]
        return name
