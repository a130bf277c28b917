"""What a report says about a sweep."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import plotly.graph_objects as go
import polars as pl

import runtail as rt
from runtail import plot
from runtail._analysis import guess
from runtail._analysis.columns import column, frame_of, is_parameter, matching, numbers, varies
from runtail._analysis.rank import Mode, Scope
from runtail._analysis.text import counted
from runtail._errors import held_warnings, warn

if TYPE_CHECKING:
    from runtail._options import Options

_SAMPLE_ROWS = 100
_GUESSED_CURVES = 4
# More would slow the page, and show only a grey wall.
_MOST_LINES = 100
_MOST_PANELS = 24
# One episode says little about a run.
_MONITOR_EPISODES = 100


class Wishes(NamedTuple):
    """`None` leaves a choice to the report."""

    metric: str | None
    mode: Mode | None
    scope: Scope | None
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
    sections: list[Section]
    warnings: list[str]


def gather(root: str, wishes: Wishes, options: Options) -> Content:
    whole: Options = {**options, "columns": None}
    with held_warnings() as warnings:
        sample = rt.read_sweep(root, last=_SAMPLE_ROWS, **whole)
    likely = guess.metrics(sample)
    metric = wishes.metric or next(iter(likely), None)
    if metric is None:
        causes = "".join(f"; {message}" for message in warnings)
        raise rt.LogError(f"{root}: found no metric to rank the runs by{causes}")
    is_monitor = {"r", "l", "t"} <= {*sample.columns}
    is_episodic = is_monitor and metric == "r"
    mode = wishes.mode or guess.mode(metric)
    scope = wishes.scope if wishes.scope is not None else _MONITOR_EPISODES if is_episodic else "last"
    x = wishes.x or ("timesteps" if is_monitor else guess.step(sample))
    smooth = wishes.smooth if wishes.smooth is not None else _MONITOR_EPISODES // 4 if is_episodic else None
    others = options.get("columns") or [name for name in likely if name != metric][: _GUESSED_CURVES - 1]

    # The status scan meets every line, so the reads around it have nothing to add.
    with held_warnings():
        ranking = rt.rank(root, metric, mode=mode, scope=scope, **whole)
    with held_warnings() as warnings:
        statuses = rt.status(root, stalled_after=wishes.stalled_after, **whole)
    along = [] if x is None else ["l" if x == "timesteps" and x not in sample.columns and is_monitor else x]
    with held_warnings():
        reading: Options = {**options, "columns": [metric, *others, *along, *(wishes.by or [])]}
        history = rt.read_sweep(root, last=None, **reading)
    metrics = matching(history.columns, [metric, *others])
    for name in [*along, *(wishes.by or []), *metrics]:
        if name not in sample.columns and not column(history, name).count() and ranking["score"].count():
            column(sample, name)  # Raises, with the nearest names.
    with held_warnings() as omissions:
        if wishes.mode is None and not guess.tells_mode(metric):
            warn(f"took a higher {metric!r} to be better, though its name does not say; --max or --min settles it")
        sections = [
            _curves(_best_first(history, ranking), x, metrics, wishes.by, smooth),
            *_parameters(ranking, metric, mode),
        ]

    score = {"last": "last", "best": "best", "mean": "mean"}.get(str(scope), f"mean of the last {scope}")
    best = "highest" if mode == "max" else "lowest"
    return Content(
        title=os.path.basename(root.rstrip("/") if "://" in root else os.path.abspath(root)),
        summary=f"{counted(ranking.height, 'run')} ranked by {metric} ({score}), {best} first",
        metric=metric,
        ranking=ranking,
        statuses=statuses,
        sections=sections,
        warnings=[line for message in dict.fromkeys([*warnings, *omissions]) for line in message.split("\n")],
    )


def _best_first(history: pl.DataFrame, ranking: pl.DataFrame) -> pl.DataFrame:
    rows = history["run"].to_frame().with_row_index("row")
    places = ranking["run"].to_frame().with_row_index("place")
    return history[rows.join(places, on="run").sort("place", "row")["row"]]


def _curves(
    history: pl.DataFrame, x: str | None, metrics: list[str], by: list[str] | None, smooth: int | float | None
) -> Section:
    if x is None:
        x = "row of the log"
        rows = history["run"].to_frame().select(pl.int_range(1, pl.len() + 1).over("run")).to_series()
        history = frame_of(history.to_dict() | {x: rows})
    runs = history["run"].unique(maintain_order=True)
    if by is not None:
        caption = "Each group's mean, with its 95% confidence interval."
    elif len(runs) > _MOST_LINES:
        caption = f"The best {_MOST_LINES} of {len(runs):,} runs, the very best in colour."
        history = history.head((history["run"] == runs[_MOST_LINES]).arg_true()[0])
    else:
        caption = "A line for each run, the best in colour."
    if smooth:
        caption += f" Smoothed over {smooth} values." if isinstance(smooth, int) else f" Smoothed with weight {smooth}."
    if x in history.columns:
        placed = history["run"].filter(numbers(history, x).is_finite()).n_unique()
        if unplaced := history["run"].n_unique() - placed:
            caption += f" Not drawn: {counted(unplaced, 'run')} without {x}."
    drawn = [metric for metric in metrics if metric != x and numbers(history, metric).count()]
    return Section("Curves", caption, [plot.curves(history, x, metric, by=by, smooth=smooth) for metric in drawn])


def _parameters(ranking: pl.DataFrame, metric: str, mode: Mode) -> list[Section]:
    names = [name for name in ranking.columns if is_parameter(name) and name != metric and varies(ranking, name)]
    if not names:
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
