"""What `runtail watch` knows of a sweep at one moment."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

import runtail as rt
from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import (
    as_list,
    column,
    frame_of,
    is_label,
    matching,
    numbers,
    short_names,
    suggestion,
    varying_parameters,
    without_addresses,
)
from runtail._analysis.divergence import gradient_norms, with_hidden_nans
from runtail._analysis.health import ALARMS, Verdict, judge
from runtail._analysis.text import brief_text
from runtail._errors import held_warnings
from runtail._options import Options, with_private
from runtail._typing import Unpack

# No screen is wide enough for more.
_MOST_PARAMETERS = 30


@dataclass(frozen=True)
class Snapshot:
    runs: list[Verdict] = field(default_factory=list)
    #: How many spikes, divergences and deaths each run has had.
    alarms: Counter[str] = field(default_factory=Counter)
    #: The latest rows of every run.
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    step: str | None = None
    metrics: list[str] = field(default_factory=list)
    objectives: guess.Objectives = field(default_factory=dict)
    #: For each parameter that varies, by its shown name: each run's latest value as text.
    parameters: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _recent: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    _latest: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def tracked_names(self) -> dict[str, str | None]:
        """What their trackers call the runs."""
        return dict(self.rows["run", "run_name"].unique().rows()) if "run_name" in self.rows.columns else {}

    def recent(self, name: str) -> dict[str, list[float]]:
        """A column's numbers by run. Worked out on first use, since few of the columns fit a screen."""
        if name not in self._recent:
            self._recent[name] = self._by_run(name, pl.col("value"))
        return self._recent[name]

    def latest(self, name: str) -> dict[str, float]:
        """The last of each run's `recent` numbers."""
        if name not in self._latest:
            self._latest[name] = self._by_run(name, pl.col("value").last())
        return self._latest[name]

    def _by_run(self, name: str, summary: pl.Expr) -> dict[str, Any]:
        if name not in self.rows.columns:
            return {}
        logged = with_hidden_nans(numbers(self.rows, name), self.rows, name)
        values = frame_of({"run": self.rows["run"], "value": logged}).drop_nulls()
        return dict(values.group_by("run").agg(summary).rows())


def _parameters(rows: pl.DataFrame) -> dict[str, dict[str, str]]:
    """Paths and ids come last, since they say no more than a run's name does."""
    if rows.is_empty():
        return {}
    latest = rows.filter(rows["run"].is_last_distinct())
    names = sorted(varying_parameters(latest), key=lambda name: is_label(latest, name))[:_MOST_PARAMETERS]
    runs = latest["run"].to_list()
    return {
        title: dict(
            zip(
                runs, (brief_text(value, 3) for value in without_addresses(column(latest, name)).to_list()), strict=True
            )
        )
        for name, title in zip(names, short_names([*names, *rows.columns]), strict=False)
    }


class _ReadOnce:
    """Stands in for a follower that is never updated, and spares the table that one keeps for each run."""

    def __init__(self, root: str, *, last: int, **options: Unpack[Options]) -> None:
        self._rows = rt.read_sweep(root, last=last, progress=False, **options)

    def update(self) -> int:
        return 0

    def frame(self) -> pl.DataFrame:
        return self._rows


class Source:
    def __init__(
        self, root: str, last: int, stalled_after: float, sort: str | None, options: Options, *, is_live: bool = True
    ) -> None:
        follow = rt.follow_sweep if is_live else _ReadOnce
        self._root = root
        self._stalled_after = stalled_after
        self._sort = as_list(sort)
        self._chosen = None if options.get("columns") is None else [*self._sort, *as_list(options["columns"])]
        # Searching whole event files for parameters would cost more than all else, and again at every write.
        self._options = with_private(options, _skim_parameters=True)
        if self._chosen is not None:
            self._options["columns"] = [
                *self._chosen,
                "config/*",
                *(f"*{name}" for name in gradient_norms(self._chosen)),
            ]
        with held_warnings() as self._read_warnings:
            self._follower = follow(root, last=last, **self._options)
        self._is_new, self._is_live = True, is_live
        #: What holds until a log changes: the rows, and the runs.
        self._latest: Snapshot | None = None
        self._sweep: _core.Sweep | None = None
        self._memory = _core.Memory() if is_live else None
        self._alarms: Counter[str] = Counter()
        self._alarms_due = 0.0

    def snapshot(self) -> Snapshot:
        """Reads only the logs that have changed. The first one is of the moment at which the source was made."""
        is_first, self._is_new = self._is_new, False
        with held_warnings() as read_warnings:
            if (not is_first and self._follower.update()) or self._latest is None:
                self._latest = self._sweep = None
                self._latest = self._of_rows(self._follower.frame())
        self._read_warnings = read_warnings or self._read_warnings
        with held_warnings():
            if self._sweep is None:
                # The columns that are shown have no bearing on a run's health.
                self._sweep = _core.Sweep(self._root, {**self._options, "columns": None, "having": None})
                self._latest = self._with_objectives(self._latest, guess.objectives(self._sweep))
            else:
                self._sweep.refresh()
            # A live table is first drawn without them.
            if not (is_first and self._is_live):
                self._count_alarms(self._sweep)
        with held_warnings() as status_warnings:
            runs = judge(self._sweep, self._stalled_after, self._memory)
        messages = [*self._latest.warnings, *self._read_warnings, *status_warnings]
        warnings = [*dict.fromkeys(" ".join(text.split()) for text in messages)]
        return replace(self._latest, runs=runs, alarms=self._alarms, warnings=warnings)

    def _count_alarms(self, sweep: _core.Sweep) -> None:
        """That reads all of each log that has changed, so it gets at most a twentieth of the time."""
        if (start := time.monotonic()) >= self._alarms_due:
            found = sweep.incidents(self._stalled_after, self._memory)
            self._alarms = Counter(run for run, kind, *_ in found if kind in ALARMS)
            self._alarms_due = start + 20 * (time.monotonic() - start)

    def snapshot_or_error(self) -> Snapshot:
        """A root may be yet to appear, and a mount or a store may be away for a moment."""
        try:
            return self.snapshot()
        except FileNotFoundError:
            return Snapshot(warnings=[f"waiting for {self._root} to appear"])
        except (OSError, rt.LogError) as error:
            return Snapshot(warnings=[str(error)])

    def _with_objectives(self, snapshot: Snapshot, objectives: guess.Objectives) -> Snapshot:
        """Puts the `objectives` before the other metrics that were guessed."""
        first = [name for name in (*self._sort, *objectives) if name in snapshot.metrics and self._chosen is None]
        return replace(snapshot, objectives=objectives, metrics=[*dict.fromkeys([*first, *snapshot.metrics])])

    def _of_rows(self, rows: pl.DataFrame) -> Snapshot:
        if self._chosen is not None:
            metrics = [name for name in matching(rows.columns, self._chosen) if name != "run"]
            return Snapshot(rows=rows, metrics=metrics, parameters=_parameters(rows))
        unknown = [name for name in self._sort if rows.height and name not in rows.columns]
        return Snapshot(
            rows=rows,
            step=guess.step(rows),
            metrics=[*dict.fromkeys([*self._sort, *guess.metrics(rows)])],
            parameters=_parameters(rows),
            warnings=[f"no recent row has {name!r}{suggestion(name, rows.columns)}" for name in unknown],
        )
