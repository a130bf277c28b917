"""Learning curves: a line for each run, or a band for each group."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go
import polars as pl
from numpy.typing import NDArray

from runtail._analysis.columns import column, frame_of, numbers, require_frame, short_names
from runtail._analysis.curves import STATISTICS, run_points
from runtail._analysis.curves import curves as summarise
from runtail._analysis.text import brief_text, counted, run_labels
from runtail.plot._style import AXIS, GREY, LAYOUT, PALETTE, label, translucent
from runtail.plot._thin import thinned

_POINTS_PER_LINE = 2_000
# What all the grey lines together may cost a browser.
_BACKGROUND_POINTS = 40_000


def curves(
    frame: pl.DataFrame,
    x: str | None = None,
    y: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    smooth: int | float | None = None,
) -> go.Figure:
    """Draws a history's `y` against `x`, or without them, a result of `runtail.curves`.

    A history gets a line for each run, the first eight in colour. With `by`, which may be empty, each group gets its
    mean and a band instead. Long lines are thinned to their highs and lows, so spikes stay.
    """
    require_frame(frame)
    if x is None and y is None:
        if tuple(frame.columns[-len(STATISTICS) :]) != STATISTICS or by is not None or smooth is not None:
            raise ValueError("give x and y, or else only a frame that runtail.curves returned")
        x, y = frame.columns[-len(STATISTICS) - 1], "mean"
        traces = _bands(frame)
    elif x is None or y is None:
        raise ValueError("give both x and y")
    elif by is None:
        traces = _runs(frame, x, y, smooth)
    else:
        traces = _bands(summarise(frame, x, y, by=by, smooth=smooth, points=500))
    figure = go.Figure(list(traces), LAYOUT | {"xaxis": AXIS, "yaxis": AXIS, "legend": {"tracegroupgap": 0}})
    return figure.update_layout(xaxis_title_text=label(x), yaxis_title_text=label(y))


def _runs(history: pl.DataFrame, x: str, y: str, smooth: int | float | None) -> Iterator[go.Scatter]:
    runs = {run["run"][0]: run for run in run_points(history, x, y, smooth).partition_by("run")}
    # A run keeps its colour from one metric to the next, whether or not the runs before it have that metric.
    starts = history["run"].arg_unique().to_list() if "run" in history.columns else [0]
    names = run_labels([str(history["run"][start]) for start in starts]) if "run" in history.columns else [y]
    if others := [runs[start] for start in starts[len(PALETTE) :] if start in runs]:
        points = min(max(_BACKGROUND_POINTS // len(others), 16), _POINTS_PER_LINE)
        gap = np.full((2, 1), np.nan)
        xs, ys = np.hstack([part for run in others for part in (_line(run, points), gap)])
        colour = translucent(GREY, max(0.05, min(0.6, 3 / len(others) ** 0.5)))
        line = {"color": colour, "width": 1}
        name = counted(len(others), "other run")
        yield go.Scatter(x=xs, y=ys, mode="lines", name=name, line=line, hoverinfo="skip", legendgroup="others")
    # The first is drawn last, on top.
    for place in reversed(range(min(len(starts), len(PALETTE)))):
        if starts[place] in runs:
            xs, ys = _line(runs[starts[place]], _POINTS_PER_LINE)
            line = {"color": PALETTE[place], "width": 1.75 if len(xs) < 300 else 1.25}
            legend = {"name": label(names[place], 64), "legendgroup": f"run {place}", "legendrank": place + 1}
            yield go.Scatter(x=xs, y=ys, mode=_mode(ys), line=line, **legend)


def _line(run: pl.DataFrame, points: int) -> NDArray[np.float64]:
    xs, ys = run["x"].to_numpy(), run["y"].to_numpy()
    ys = np.where(np.isfinite(ys), ys, np.nan)
    return np.stack([xs, ys])[:, thinned(xs, [ys], points)]


def _mode(ys: NDArray[np.float64]) -> str:
    """A point without neighbours makes no line."""
    is_drawn = np.pad(np.isfinite(ys), 1)
    return "lines+markers" if (is_drawn[1:-1] & ~is_drawn[:-2] & ~is_drawn[2:]).any() else "lines"


def _bands(summary: pl.DataFrame) -> Iterator[go.Scatter]:
    *keys, x = summary.columns[: -len(STATISTICS)]
    keyed = {str(place): column(summary, key) for place, key in enumerate(keys)}
    table = frame_of(keyed | {"x": numbers(summary, x)} | {name: summary[name] for name in STATISTICS})
    for index, group in enumerate(table.partition_by(list(keyed), maintain_order=True) if keys else [table]):
        values = (
            ["missing" if value is None else brief_text(value) for value in group.row(0)[: len(keys)]] if keys else []
        )
        name = ", ".join(f"{key}={value}" for key, value in zip(short_names(keys), values, strict=True))
        name = label(name or "mean", 100)
        colour = PALETTE[index % len(PALETTE)]
        lines = [group[name].to_numpy() for name in ("mean", "low", "high")]
        group = group[thinned(group["x"].to_numpy(), lines, _POINTS_PER_LINE)]
        if group["low"].count():
            xs, ys = _outline(group)
            fill = {"fill": "toself", "fillcolor": translucent(colour, 0.15), "mode": "none"}
            yield go.Scatter(x=xs, y=ys, legendgroup=name, showlegend=False, hoverinfo="skip", **fill)
        yield go.Scatter(
            x=group["x"].to_numpy(),
            y=group["mean"].to_numpy(),
            customdata=group["n"].to_numpy(),
            hovertemplate="%{y:.5g} at %{x:.5g}, n = %{customdata}",
            mode=_mode(group["mean"].to_numpy()),
            name=name,
            legendgroup=name,
            showlegend=bool(keys),
            line={"color": colour, "width": 2, "dash": ("solid", "dash", "dot")[index // len(PALETTE) % 3]},
        )


def _outline(group: pl.DataFrame) -> NDArray[np.float64]:
    """One closed shape for each stretch that has an interval, with gaps between them."""
    stretches = group.with_columns(stretch=pl.col("low").is_null().cum_sum()).drop_nulls("low")
    parts = []
    for stretch in stretches.partition_by("stretch", maintain_order=True):
        parts += [stretch["x", "high"].to_numpy(), stretch["x", "low"].to_numpy()[::-1], np.full((1, 2), np.nan)]
    return np.concatenate(parts[:-1]).T
