"""What a figure of learning curves shows, whichever library draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail import _core
from runtail._analysis.columns import (
    as_list,
    caption,
    column,
    column_or_nulls,
    described,
    frame_of,
    full_names,
    group_ids,
    numbers,
    require_frame,
)
from runtail._analysis.curves import (
    STATISTICS,
    BandKind,
    curves,
    is_summed,
    run_groups,
    run_ids,
    run_points,
    with_timesteps,
)
from runtail._analysis.marks import usual_range
from runtail._analysis.one_warning import OneWarning
from runtail._analysis.text import counted, run_labels

Floats: TypeAlias = NDArray[np.float64]
Names: TypeAlias = str | Sequence[str] | None

_GRID_POINTS = 500
_MOST_PANELS = 100


@dataclass(frozen=True)
class Band:
    """The ends are NaN where there is no interval."""

    low: Floats
    high: Floats
    n: NDArray[np.int64]


@dataclass(frozen=True)
class Line:
    #: Its place among the chart's names, which decides its colour in every panel.
    series: int
    x: Floats
    #: NaN breaks the line.
    y: Floats
    band: Band | None = None

    def is_drawn(self) -> bool:
        return bool(np.isfinite(self.y).any())

    def thinned(self, pixels: int) -> "Line":
        """The points that give the same picture on so many pixels."""
        ends = [] if self.band is None else [self.band.low, self.band.high]
        x, *ys = (np.ascontiguousarray(values) for values in (self.x, self.y, *ends))
        kept = _core.thinned(x, ys, (x[0], x[-1]) if len(x) else (0, 0), pixels)
        band = self.band and Band(self.band.low[kept], self.band.high[kept], self.band.n[kept])
        return Line(self.series, self.x[kept], self.y[kept], band)

    def lone_points(self) -> NDArray[np.bool_]:
        """Which points have no neighbour, and so would make no line."""
        is_drawn = np.pad(np.isfinite(self.y), 1)
        lone: NDArray[np.bool_] = is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:]
        return lone


@dataclass(frozen=True)
class Panel:
    title: str
    x: str
    y: str
    lines: list[Line]


@dataclass(frozen=True)
class Scale:
    """How the values of a chart are shown."""

    is_log: bool = False
    #: Whether outliers lie beyond the axis.
    clips: bool = False

    def limits(self, panel: Panel) -> tuple[float, float] | None:
        """Where the axis of values ends, unless that is left to whoever draws it."""
        values = [line.y[line.y > 0] if self.is_log else line.y for line in panel.lines]
        return usual_range(values) if self.clips else None


@dataclass(frozen=True)
class Chart:
    #: Each series is a `"run"` or a `"group"`.
    kind: str
    #: For each series: its name, as `algo=ppo`, and its caption, as `ppo`. Both are empty for a group of all runs.
    names: list[str]
    captions: list[str]
    #: At least one.
    panels: list[Panel]
    #: With several metrics, each has a row of this many panels.
    across: int | None = None
    scale: Scale = Scale()

    def shown(self, log_y: bool, clip: bool, xlabel: str | None, ylabel: Names) -> "Chart":
        """The chart with its axes as the caller wants them. `ylabel` has a label for each metric."""
        labels, across = as_list(ylabel), self.across or len(self.panels)
        if labels and len(labels) * across != len(self.panels):
            raise ValueError(f"ylabel needs a label for each of {counted(len(self.panels) // across, 'metric')}")
        panels = [
            replace(panel, x=panel.x if xlabel is None else xlabel, y=labels[place // across] if labels else panel.y)
            for place, panel in enumerate(self.panels)
        ]
        return replace(self, panels=panels, scale=Scale(log_y, clip))

    def shares_x(self) -> bool:
        """Whether the panels of several metrics can stand on one axis."""
        return self.across is not None and len({panel.x for panel in self.panels}) == 1

    def is_empty(self) -> bool:
        return not any(line.is_drawn() for panel in self.panels for line in panel.lines)


def chart(
    frame: pl.DataFrame,
    x: str | None,
    y: Names,
    by: Names,
    facet: Names,
    smooth: int | float | None,
    band: BandKind = "ci",
    *,
    keeps_steps: bool = True,
    stable_colours: int = 0,
) -> Chart:
    """Lays out each `y` of a history against `x`, or without them, a result of `curves`.

    With `keeps_steps`, runs that log at the same regular steps are averaged there and nowhere between. Each of the
    first `stable_colours` runs has the same colour for any `y`.
    """
    require_frame(frame)
    facets, metrics = full_names(frame, facet), as_list(y)
    if band != "ci" and by is None:
        raise ValueError("band needs by, which says what runs to average; by=[] takes all")
    if x is None and y is None:
        if tuple(frame.columns[-len(STATISTICS) :]) != STATISTICS or by is not None or smooth is not None:
            raise ValueError("give x and y, or else only a frame that runtail.curves returned")
        return _of_summary(frame, "mean", facets)
    if x is None or not metrics:
        raise ValueError("give both x and y")

    def of_metric(y: str) -> Chart:
        if by is None:
            return _of_runs(frame, x, y, facets, smooth, stable_colours)
        return _of_summary(_summary(frame, x, y, full_names(frame, by), facets, smooth, band, keeps_steps), y, facets)

    with OneWarning():
        return stacked([*map(of_metric, metrics)])


def stacked(charts: Sequence[Chart]) -> Chart:
    """One chart with a row of panels for each, and one legend. Colours go in the order in which lines are drawn."""
    if len(charts) == 1:
        return charts[0]
    lines = [(chart, line) for chart in charts for panel in chart.panels for line in panel.lines]
    lines.sort(key=lambda pair: not pair[1].is_drawn())
    titles = [*dict.fromkeys(panel.title for chart in charts for panel in chart.panels if panel.lines)] or [""]
    if len(charts) * len(titles) > _MOST_PANELS:
        raise ValueError(f"a figure has at most {_MOST_PANELS} panels, not {len(charts) * len(titles):,}")

    def key(chart: Chart, line: Line) -> tuple[str, str]:
        """A frame of one run has no name for it, and each chart has then called it after its metric."""
        is_nameless = chart.names == [chart.panels[0].y]
        return ("", "") if is_nameless else (chart.names[line.series], chart.captions[line.series])

    places = {own: place for place, own in enumerate(dict.fromkeys(key(*pair) for pair in lines))}

    def cell(chart: Chart, title: str) -> Panel:
        own = [line for panel in chart.panels if panel.title == title for line in panel.lines]
        renumbered = [replace(line, series=places[key(chart, line)]) for line in own]
        return replace(chart.panels[0], title=title, lines=renumbered)

    panels = [cell(chart, title) for chart in charts for title in titles]
    return Chart(charts[0].kind, [name for name, _ in places], [caption for _, caption in places], panels, len(titles))


def _summary(
    history: pl.DataFrame,
    x: str,
    y: str,
    by: list[str],
    facets: list[str],
    smooth: int | float | None,
    band: BandKind,
    keeps_steps: bool,
) -> pl.DataFrame:
    """The curves of each panel on a grid of its own, since tasks differ in their budgets."""
    parts = [history]
    if facets and history.height:
        history, ids = with_timesteps(history, x), run_ids(history, [*facets, *by])
        rows = ids.to_frame("run").with_row_index("row").join(_panels_of_runs(history, ids, facets), on="run")
        parts = [history[panel["row"]] for panel in rows.sort("group", "row").partition_by("group")]
    keys = [*dict.fromkeys([*facets, *by])]
    grids = [_grid_points(part, x, y) if keeps_steps else _GRID_POINTS for part in parts]
    return pl.concat(
        curves(part, x, y, by=keys, smooth=smooth, band=band, points=points)
        for part, points in zip(parts, grids, strict=True)
    )


def _grid_points(history: pl.DataFrame, x: str, y: str) -> int:
    """Interpolation averages two noisy values, so a finer grid would narrow the band between one step and the next."""
    if is_summed(history, x):
        return _GRID_POINTS
    xs = numbers(history, x)
    steps = xs.filter(xs.is_finite() & numbers(history, y).is_finite()).unique().sort()
    return len(steps) if len(steps) <= _GRID_POINTS and steps.diff().drop_nulls().n_unique() == 1 else _GRID_POINTS


def _panels_of_runs(history: pl.DataFrame, ids: pl.Series, facets: list[str]) -> pl.DataFrame:
    runs = run_groups(history, ids, facets)
    if (count := runs["group"].n_unique()) > _MOST_PANELS:
        raise ValueError(f"facet has {count:,} values, and a figure at most {_MOST_PANELS} panels")
    return runs


def _of_summary(summary: pl.DataFrame, y: str, facets: list[str]) -> Chart:
    *keys, x = summary.columns[: -len(STATISTICS)]
    by = [key for key in keys if key not in facets]
    table = frame_of(
        {"panel": group_ids(summary, facets), "group": group_ids(summary, by), "x": numbers(summary, x)}
        | {name: numbers(summary, name) for name in ("mean", "low", "high")}
        | {"n": summary["n"]}
    )
    series = {row: place for place, row in enumerate(table["group"].unique(maintain_order=True))}

    def line(group: pl.DataFrame) -> Line:
        band = Band(group["low"].to_numpy(), group["high"].to_numpy(), group["n"].to_numpy())
        return Line(series[group["group"][0]], group["x"].to_numpy(), group["mean"].to_numpy(), band)

    panels = [
        Panel(caption(summary, facets, panel["panel"][0]), x, y, [*map(line, panel.partition_by("group"))])
        for panel in table.partition_by("panel")
    ]
    names, captions = ([name(summary, by, row) for row in series] for name in (described, caption))
    return Chart("group", names, captions, panels or [Panel("", x, y, [])])


def _of_runs(
    history: pl.DataFrame, x: str, y: str, facets: list[str], smooth: int | float | None, stable_colours: int
) -> Chart:
    ids = run_ids(history, facets)
    points = {run["run"][0]: run for run in run_points(history, x, y, smooth, ids).partition_by("run")}
    drawn = {run for run, own in points.items() if own["y"].is_finite().any()}
    runs = _in_order_of_colours(_panels_of_runs(history, ids, facets), drawn, stable_colours).with_row_index("series")
    whole_names = [str(run) for run in column(history, "run").gather(runs["run"])] if "run" in history.columns else []
    tracked = column_or_nulls(history, "run_name").gather(runs["run"]).to_list()
    names = run_labels(whole_names, tracked) or [y] * runs.height

    def line(series: int, run: int) -> Line:
        ys = points[run]["y"].to_numpy()
        return Line(series, points[run]["x"].to_numpy(), np.where(np.isfinite(ys), ys, np.nan))

    panels = [
        Panel(caption(history, facets, panel["group"][0]), x, y, lines)
        for panel in runs.sort("group", "series").partition_by("group")
        if (lines := [line(series, run) for series, run in panel["series", "run"].rows() if run in points])
    ]
    return Chart("run", names, names, panels or [Panel("", x, y, [])])


def _in_order_of_colours(runs: pl.DataFrame, drawn: set[int], stable_colours: int) -> pl.DataFrame:
    """Only the first few series get a colour, so the `drawn` runs come first, and the panels take turns."""

    def by_turns(runs: pl.DataFrame) -> list[int]:
        return runs.sort("run").sort(pl.int_range(pl.len()).over("group"), "run")["run"].to_list()

    everyone = by_turns(runs)
    order = [*by_turns(runs.filter(pl.col("run").is_in(drawn))), *(run for run in everyone if run not in drawn)]
    # A run that would have a colour if all were drawn keeps that one, and the others take what is left.
    coloured, usual = order[:stable_colours], everyone[:stable_colours]
    newcomers = (run for run in coloured if run not in usual)
    order[:stable_colours] = [run if run in coloured else next(newcomers) for run in usual]
    return pl.DataFrame({"run": order}, {"run": runs["run"].dtype}).join(runs, on="run", maintain_order="left")
