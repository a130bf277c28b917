"""A sweep as `report`, `plot` and `compare` see it, with a guess for each choice that the user leaves open."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

import polars as pl

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import column, column_or_nulls, frame_of, full_names, matching, numbers, suggestion
from runtail._analysis.divergence import gradient_norms, with_hidden_nans
from runtail._analysis.logs import read_runs, read_runs_or_log, scan_runs
from runtail._analysis.rank import Mode, Scope
from runtail._analysis.text import run_labels
from runtail._errors import held_warnings, warn
from runtail._options import Options, with_private
from runtail._summary import summarize

_SAMPLE_ROWS = 100
# One episode says little about a run.
_SCORED_EPISODES = 100
_SMOOTHED_EPISODES = 25
_ROW = "row of the log"


class Scoring(NamedTuple):
    metric: str
    mode: Mode
    scope: Scope

    def __str__(self) -> str:
        scope = self.scope if isinstance(self.scope, str) else f"mean of the last {self.scope}"
        return f"{self.metric} ({scope}), {'highest' if self.mode == 'max' else 'lowest'} first"


class Axis(NamedTuple):
    """What a metric is drawn along."""

    name: str
    #: What is added up in each run to give it, if it is no column of the logs.
    counts: Literal["rows", "episode lengths"] | None = None
    #: Several episodes may end at one step of an event file. A curve would keep only the last, so each gets their mean.
    is_shared: bool = False

    def positions(self, history: pl.DataFrame, metric: str) -> tuple[pl.Series, pl.Series]:
        """Each row's place along the axis, and its number to draw there."""
        ys, runs = with_hidden_nans(numbers(history, metric), history, metric), history["run"].rle_id()
        if self.counts is None:
            xs = numbers(column_or_nulls(history, self.name).to_frame(), "value")
        else:
            steps = pl.ones(history.height, eager=True) if self.counts == "rows" else numbers(history, "l")
            xs = frame_of({"run": runs, "x": steps}).select(pl.col("x").cum_sum().over("run")).to_series()
        if self.is_shared:
            ys = frame_of({"run": runs, "x": xs, "y": ys}).select(pl.col("y").mean().over("run", "x")).to_series()
        return xs, ys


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
        self._has_monitors = {"r", "l", "t"} <= {*self.sample.columns}
        self._has_events = {"step", "wall_time"} <= {*self.sample.columns}

    @cached_property
    def objectives(self) -> guess.Objectives:
        # Only a tracker's runs have an id, so other sweeps are spared a walk.
        return guess.objectives(_core.Sweep(self._root, self._options)) if "run_id" in self.sample.columns else {}

    @cached_property
    def _step_metrics(self) -> list[tuple[str, str]]:
        """What the runs have declared with W&B's `define_metric`."""
        if not {"run_id", "_step"} <= {*self.sample.columns}:
            return []
        return [*dict.fromkeys(pair for own in _core.Sweep(self._root, self._options).step_metrics() for pair in own)]

    @cached_property
    def _steps(self) -> list[str]:
        """The columns that could serve as the x axis of some metric."""
        declared = [step for _, step in self._step_metrics if step in self.sample.columns]
        return [*dict.fromkeys([*guess.steps(self.sample.columns), *declared])]

    @cached_property
    def last_values(self) -> pl.DataFrame:
        """A row for each run, with the metrics of all its logs. This reads them whole."""
        with held_warnings():
            return summarize(self._root, progress=False, **self._whole())

    def by_log(self, metrics: Sequence[str]) -> list[tuple["Study", list[str]]]:
        """Groups `metrics` by the log that they are read from, each group with a study of that log."""
        groups: list[tuple[Study, set[str], list[str]]] = [(self, {*self.sample.columns}, [])]
        for metric in metrics:
            if metric in self.last_values.columns and not any(metric in known for _, known, _ in groups):
                study = Study(self._root, self._options, metric)
                # A rare metric is not in the sample, and nor are those that are logged with it.
                with held_warnings():
                    beside = read_runs(self._root, 1, {**self._whole(), "having": metric}, progress=False).columns
                groups.append((study, {metric, *study.sample.columns, *beside}, []))
            next((group for group in groups if metric in group[1]), groups[0])[2].append(metric)
        return [(study, own) for study, _, own in groups]

    def labels(self, runs: Sequence[str]) -> list[str]:
        """What each of `runs` is shown as."""
        tracked = dict(zip(self.sample["run"], column_or_nulls(self.sample, "run_name"), strict=True))
        return run_labels(runs, [tracked.get(run) for run in runs])

    def scoring(self, metric: str, mode: Mode | None, scope: Scope | None) -> Scoring:
        if scope is None:
            scope = _SCORED_EPISODES if self._is_per_episode(metric) else "last"
        return Scoring(metric, mode or self._mode(metric), scope)

    def smoothing(self, metric: str, smooth: int | float | None) -> int | float | None:
        return _SMOOTHED_EPISODES if smooth is None and self._is_per_episode(metric) else smooth

    def full_names(self, names: Sequence[str]) -> list[str]:
        """A name that the last rows lack stays as it is, since earlier rows may have it."""
        return [self._full_name(name) for name in names]

    def history(self, metrics: Sequence[str], x: str | None, keys: Sequence[str]) -> pl.DataFrame:
        """Every row of these columns, and of `x` or else of those that could serve as it."""
        return read_runs_or_log(self._root, None, self._selecting(metrics, x, keys))

    def batches(self, metrics: Sequence[str], x: str | None, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The `history` of a sweep, a piece at a time."""
        return scan_runs(self._root, self._selecting(metrics, x, keys))

    def require(self, history: pl.DataFrame, names: Sequence[str]) -> None:
        """Refuses a column of `history` that no log has, with the nearest names."""
        for name in names:
            if name in history.columns and not column(history, name).count() and name not in self.sample.columns:
                hint = suggestion(name, [known for known in self.sample.columns if known != "run"])
                raise ValueError(f"{self._root}: no run has logged {name!r} or has it as a parameter{hint}")

    def axis(self, history: pl.DataFrame, metric: str, x: str | None) -> Axis:
        """Each kind of log in a sweep counts steps its own way."""
        if x in (None, "timesteps") and self._is_of_monitors(history, metric):
            return Axis("timesteps", "episode lengths")
        if x is None:
            logged = history.filter(column(history, metric).is_not_null())
            declared = guess.declared_step(metric, self._step_metrics)
            x = (
                declared
                if declared and declared != metric and column_or_nulls(logged, declared).count()
                else guess.step(logged)
            )
        return Axis(_ROW, "rows") if x is None else Axis(x, is_shared=x == "step" != metric and self._has_events)

    def along(self, history: pl.DataFrame, metric: str, x: str | None) -> tuple[pl.DataFrame, str]:
        """The history with a column to draw `metric` along."""
        axis = self.axis(history, metric, x)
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
        steps = [x] if x else self._steps
        if self._has_monitors and x in (None, "timesteps"):
            steps = [*(name for name in steps if name in self.sample.columns), "l"]
        norms = [name for name in gradient_norms(matching(self.sample.columns, metrics)) if name in self.sample.columns]
        names = ["run_name"] if "run_name" in self.sample.columns else []
        return {**self._options, "columns": [*metrics, *steps, *keys, *norms, *names]}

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

    def _is_per_episode(self, metric: str) -> bool:
        return self._is_of_monitors(self.sample, metric) or _core.is_per_episode(metric)

    def _is_of_monitors(self, rows: pl.DataFrame, metric: str) -> bool:
        logged = column_or_nulls(rows, metric).is_not_null()
        return self._has_monitors and column(rows, "l").filter(logged).count() > 0
