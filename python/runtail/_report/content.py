"""What a report says about a sweep."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import plotly.graph_objects as go
import polars as pl

import runtail as rt
from runtail import plot
from runtail._analysis import guess
from runtail._analysis.columns import as_list, column, frame_of, full_names, matching, numbers, varying_parameters
from runtail._analysis.rank import Mode, Scope
from runtail._analysis.study import Study
from runtail._analysis.text import counted
from runtail._errors import held_warnings
from runtail._options import Options
from runtail._report.series import MOST_LINES, POINTS, Smoothing, series
from runtail._report.tables import Table, importance_table, settings_table

_GUESSED_CURVES = 4
_MOST_PANELS = 24
# The metric picker offers more curves only while their values are cheap to read, and each run keeps enough points.
_MOST_CURVES, _MOST_VALUES, _POINTS_PER_CURVE = 24, 5_000_000, 80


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
    likely = guess.metrics(study.sample)
    metric = wishes.metric or next(iter(likely), None)
    if metric is None:
        causes = "".join(f"; {message}" for message in study.warnings)
        raise rt.LogError(f"{root}: found no metric to rank the runs by{causes}")
    with held_warnings() as doubts:
        scoring = study.scoring(metric, wishes.mode, wishes.scope)

    # The status scan meets every line, so the reads around it have nothing to add.
    with held_warnings():
        ranking = rt.rank(root, metric, mode=scoring.mode, scope=scoring.scope, **whole)
    with held_warnings() as warnings:
        statuses = rt.status(root, stalled_after=wishes.stalled_after, **whole)
    by = None if wishes.by is None else study.full_names(wishes.by)
    others = [name for name in likely if name != metric]
    shown = [metric, *(as_list(options.get("columns")) or others[: _GUESSED_CURVES - 1])]
    with held_warnings():
        history, offered = _history(study, shown, others, wishes.x, by or [])
    if ranking["score"].count():
        study.require(history, [*as_list(wishes.x), *(by or []), *matching(history.columns, shown)])
    history = _best_first(history, ranking)

    over = None if wishes.over is None else full_names(ranking, wishes.over)
    tasks = guess.tasks(varying_parameters(ranking)) if wishes.task is None else full_names(ranking, wishes.task)
    smooth = study.smoothing(metric, wishes.smooth)
    with held_warnings() as omissions:
        curves = _drawable(study, history, offered, wishes.x)
        # What is guessed for episodes would flatten a metric that has few values.
        smoothing = {name: study.smoothing(name, wishes.smooth) if smooth else wishes.smooth for name in curves}
        opening = {name: curves.get(name) for name in matching(history.columns, shown)}
        sections = [_curves(opening, by, smoothing)] if curves else []
        sections += _parameters(ranking, metric, scoring.mode)
    with held_warnings():
        redrawn = series(history, curves, ranking, by, tasks, smoothing) if curves else None
    return Content(
        title=os.path.basename(root.rstrip("/") if "://" in root else os.path.abspath(root)),
        summary=f"{counted(ranking.height, 'run')} ranked by {scoring}",
        metric=metric,
        ranking=ranking,
        statuses=statuses,
        settings=settings_table(ranking, scoring.mode, over, tasks),
        importance=importance_table(ranking, over, tasks),
        sections=sections,
        series=redrawn,
        warnings=[line for text in dict.fromkeys([*warnings, *doubts, *omissions]) for line in text.split("\n")],
    )


def _history(
    study: Study, shown: list[str], others: list[str], x: str | None, by: list[str]
) -> tuple[pl.DataFrame, list[str]]:
    """Every row, and the metrics to offer: those `shown`, then as many of the `others` as there is room for."""
    history = study.history(shown, x, by)
    offered = matching(history.columns, shown)
    runs, rows = max(history["run"].n_unique(), 1), max(history.height, 1)
    room = min(_MOST_CURVES, _MOST_VALUES // rows, POINTS // (runs * _POINTS_PER_CURVE)) - len(offered)
    more = [name for name in others if name not in offered][: max(room, 0)]
    return study.history([*shown, *more], x, by) if more else history, [*offered, *more]


def _best_first(history: pl.DataFrame, ranking: pl.DataFrame) -> pl.DataFrame:
    rows = history["run"].to_frame().with_row_index("row")
    places = ranking["run"].to_frame().with_row_index("place")
    return history[rows.join(places, on="run").sort("place", "row")["row"]]


def _drawable(
    study: Study, history: pl.DataFrame, metrics: list[str], x: str | None
) -> dict[str, tuple[pl.DataFrame, str]]:
    """The metrics that have a point to draw, each with a history and the column of it to draw along."""
    found = {metric: study.along(history, metric, x) for metric in metrics}
    return {
        metric: (rows, along)
        for metric, (rows, along) in found.items()
        if metric != along and (numbers(rows, metric).is_finite() & numbers(rows, along).is_finite()).any()
    }


def _curves(curves: dict[str, tuple[pl.DataFrame, str] | None], by: list[str] | None, smoothing: Smoothing) -> Section:
    """A figure for each metric, and a word on each that has nothing to draw."""
    caption = "A line for each run, the best in colour."
    figures: list[go.Figure] = []
    left_out = [metric for metric, curve in curves.items() if curve is None]
    for metric, curve in curves.items():
        if curve is None:
            continue
        history, x = curve
        has_metric = numbers(history, metric).is_not_null()
        runs = history["run"].filter(has_metric).unique(maintain_order=True)
        unplaced = len(runs) - history["run"].filter(has_metric & numbers(history, x).is_finite()).n_unique()
        if unplaced:
            left_out.append(f"{counted(unplaced, 'run')} without {x}")
        if by is None and len(runs) > MOST_LINES:
            caption = f"The best {MOST_LINES} of {history['run'].n_unique():,} runs, the very best in colour."
            history = history.head((history["run"] == runs[MOST_LINES]).arg_true()[0])
        figures.append(plot.curves(history, x, metric, by=by, smooth=smoothing[metric]))
    if by is not None:
        caption = "Each group's mean, with its 95% confidence interval."
    if smooth := next(filter(None, smoothing.values()), None):
        caption += " Smoothed" if all(smoothing.values()) else " Values per episode are smoothed"
        caption += f" over {smooth} values." if isinstance(smooth, int) else f" with weight {smooth}."
    if left_out:
        caption += f" Not drawn: {', '.join(dict.fromkeys(left_out))}."
    return Section("Curves", caption, figures)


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
