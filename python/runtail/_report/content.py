"""What a report says about a sweep."""

import os
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import plotly.graph_objects as go
import polars as pl

import runtail as rt
from runtail import plot
from runtail._analysis import guess
from runtail._analysis.chart import Chart, chart, with_shared_colours
from runtail._analysis.columns import as_list, column, frame_of, full_names, matching, varying_parameters
from runtail._analysis.design import find_tasks
from runtail._analysis.health import ALARMS
from runtail._analysis.rank import Mode, Scope
from runtail._analysis.study import Study
from runtail._analysis.text import counted
from runtail._errors import held_warnings
from runtail._options import Options
from runtail._report.history import History
from runtail._report.series import MOST_LINES, POINTS, Smoothing, series
from runtail._report.tables import Table, importance_table, settings_table
from runtail.plot._curves import draw

_GUESSED_CURVES = 4
_MOST_PANELS = 24
# The metric picker offers more curves only while each run keeps enough points.
_MOST_CURVES, _POINTS_PER_CURVE = 24, 80


class Wishes(NamedTuple):
    """`None` leaves a choice to the report."""

    metric: str | None
    mode: Mode | None
    scope: Scope | None
    over: list[str] | None
    task: list[str] | None
    x: str | None
    by: list[str] | None
    smooth: int | float | None
    stalled_after: float


class Section(NamedTuple):
    title: str
    caption: str
    figures: list[go.Figure]


@dataclass(frozen=True)
class Content:
    title: str
    summary: str
    metric: str
    #: The results of `rank` and `status`.
    ranking: pl.DataFrame
    statuses: pl.DataFrame
    #: How many spikes, divergences and deaths each run has had.
    alarms: Counter[str]
    #: What each run is shown as.
    labels: dict[str, str]
    #: The table over seeds, and that of importances.
    settings: Table | None
    importance: Table | None
    sections: list[Section]
    #: What the controls of the first section redraw its curves from. `None` means that there are no curves.
    series: dict[str, Any] | None
    warnings: list[str]


def gather(root: str, wishes: Wishes, options: Options) -> Content:
    whole: Options = {**options, "columns": None}
    study = Study(root, options, wishes.metric)
    likely = guess.metrics(study.sample, study.objectives)
    metric = wishes.metric or next(iter(likely), None)
    if metric is None:
        causes = "".join(f"; {message}" for message in study.warnings)
        raise rt.LogError(f"{root}: found no metric to rank the runs by{causes}")
    with held_warnings() as doubts:
        scoring = study.scoring(metric, wishes.mode, wishes.scope)

    # The status scan meets every line, so the reads around it have nothing to add.
    with held_warnings():
        ranking = rt.rank(root, metric, mode=scoring.mode, scope=scoring.scope, **whole)
        incidents = rt.incidents(root, stalled_after=wishes.stalled_after, **whole)
    with held_warnings() as warnings:
        statuses = rt.status(root, stalled_after=wishes.stalled_after, **whole)
    by = None if wishes.by is None else study.full_names(wishes.by)
    others = [name for name in dict.fromkeys([*likely, *guess.metrics(study.last_values)]) if name != metric]
    known = [*dict.fromkeys([*study.sample.columns, *study.last_values.columns])]
    chosen = (matching(known, text) if "*" in text else [text] for text in as_list(options.get("columns")))
    shown = [*dict.fromkeys([metric, *(chain(*chosen) if options.get("columns") else others[: _GUESSED_CURVES - 1])])]
    with held_warnings():
        history = _history(study, ranking, shown, others, wishes.x, by or [])

    labels = dict(zip(ranking["run"], study.labels(ranking["run"].to_list()), strict=True))
    over = None if wishes.over is None else full_names(ranking, wishes.over)
    tasks = find_tasks(ranking) if wishes.task is None else full_names(ranking, wishes.task)
    smooth = study.smoothing(metric, wishes.smooth)
    with held_warnings() as omissions:
        curves = history.metrics
        # What is guessed for episodes would flatten a metric that has few values.
        smoothing = {name: study.smoothing(name, wishes.smooth) if smooth else wishes.smooth for name in curves}
        sections = [_curves(history, shown, by, smoothing)] if curves else []
        sections += _parameters(ranking, metric, scoring.mode)
    with held_warnings():
        redrawn = series(history, ranking, labels, by, tasks, smoothing) if curves else None
    return Content(
        title=os.path.basename(root.rstrip("/") if "://" in root else os.path.abspath(root)),
        summary=f"{counted(ranking.height, 'run')} ranked by {scoring}",
        metric=metric,
        ranking=ranking,
        statuses=statuses,
        alarms=Counter(incidents["run"].filter(incidents["kind"].is_in(ALARMS))),
        labels=labels,
        settings=settings_table(ranking, scoring.mode, over, tasks),
        importance=importance_table(ranking, scoring.mode, over, tasks),
        sections=sections,
        series=redrawn,
        warnings=[line for text in dict.fromkeys([*warnings, *doubts, *omissions]) for line in text.split("\n")],
    )


def _history(
    study: Study, ranking: pl.DataFrame, shown: list[str], others: list[str], x: str | None, by: list[str]
) -> History:
    """The metrics to offer: those `shown`, then as many of the `others` as there is room for."""
    runs = max(study.sample["run"].n_unique(), 1)
    room = min(_MOST_CURVES, POINTS // (runs * _POINTS_PER_CURVE)) - len(shown)
    more = [name for name in others if name not in shown][: max(room, 0)]
    history = History(study, ranking["run"], [*shown, *more], x, by)
    if ranking["score"].count():
        for name in [*as_list(x), *by, *shown]:
            if name not in history.logged and name in history.names and name not in study.sample.columns:
                column(study.last_values, name)  # Raises, with the nearest names.
    return history


def _curves(history: History, metrics: list[str], by: list[str] | None, smoothing: Smoothing) -> Section:
    """A figure for each metric, and a word on each that has nothing to draw."""
    caption = "A line for each run, the best in colour."
    charts: list[Chart] = []
    drawable = set(history.metrics)
    left_out = [metric for metric in metrics if metric not in drawable]
    for metric in filter(drawable.__contains__, metrics):
        x, (places, unplaced), runs = history.x(metric), history.runs_with(metric), None
        if unplaced:
            left_out.append(f"{counted(unplaced, 'run')} without {x}")
        if by is None and len(places) > MOST_LINES:
            caption = f"The best {MOST_LINES} of {history.labels()['run'].n_unique():,} runs, the very best in colour."
            runs = places[MOST_LINES]
        rows = history.to_draw(metric, smoothing[metric], is_averaged=by is not None, runs=runs)
        charts.append(chart(rows, x, metric, by, None, None, keeps_steps=False))
    if by is not None:
        caption = "Each group's mean, with its 95% confidence interval."
    if smooth := next(filter(None, smoothing.values()), None):
        caption += " Smoothed" if all(smoothing.values()) else " Values per episode are smoothed"
        caption += f" over {smooth} values." if isinstance(smooth, int) else f" with weight {smooth}."
    if left_out:
        caption += f" Not drawn: {', '.join(dict.fromkeys(left_out))}."
    return Section("Curves", caption, [*map(draw, with_shared_colours(charts))])


def _parameters(ranking: pl.DataFrame, metric: str, mode: Mode) -> list[Section]:
    names = [name for name in varying_parameters(ranking) if name != metric]
    if not names or not ranking["score"].count():
        return []
    ranking = frame_of(ranking.drop("score").to_dict() | {metric: ranking["score"]})
    lines = "A line for each run, the best darkest. Drag along an axis to pick out runs."
    points = "A point for each run."
    if len(names) > _MOST_PANELS:
        points += f" The first {_MOST_PANELS} of the {len(names):,} parameters that vary."
    first = frame_of({name: column(ranking, name) for name in ["run", *names[:_MOST_PANELS], metric]})
    return [
        Section("Parameters", lines, [plot.parallel_coordinates(ranking, metric, mode=mode)]),
        Section("Score by parameter", points, [plot.scatter(first, metric)]),
    ]
