"""Learning curves: a line for each run, or a band for each group."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from runtail._analysis.chart import Band, Chart, Floats, Line, Panel, chart
from runtail._analysis.text import counted
from runtail.plot._style import AXIS, DASHES, GREY, LAYOUT, PALETTE, label, title, translucent
from runtail.plot._thin import thinned

_POINTS_PER_LINE = 2_000
# What all the grey lines of a panel together may cost a browser.
_BACKGROUND_POINTS = 40_000
_PANELS_ACROSS = 3


def curves(
    frame: pl.DataFrame,
    x: str | None = None,
    y: str | None = None,
    *,
    by: str | Sequence[str] | None = None,
    facet: str | Sequence[str] | None = None,
    smooth: int | float | None = None,
) -> go.Figure:
    """Draws learning curves: a line for each run, or a mean with its 95% Student t band for each group.

    Args:
        frame: A history, as from `read_sweep(root, last=None)`, or a result of `runtail.curves`.
        x: The history's column along the curves. For monitors, `"timesteps"` is the running sum of episode lengths.
        y: The history's column to draw.
        by: The columns whose values make a group; `algo` stands for `config/algo`, and `[]` makes one group of all
            runs. By default each run is a line, and the first eight that are drawn have colours.
        facet: The columns whose values each get a panel, with axes of its own.
        smooth: Applies to each run first. An integer k takes the mean of its last k values, and a float below 1 an
            exponential average that keeps this much of the past.

    Returns:
        The figure. Long lines are thinned to their highs and lows, so spikes stay.

    Raises:
        TypeError: `frame` is not a Polars DataFrame.
        ValueError: A column is missing or holds no numbers, or only one of `x` and `y` is given.

    Examples:
        >>> history = rt.read_sweep("examples/logs/gridworlds", last=None)
        >>> figure = rt.plot.curves(history, "episode", "return", by="algo", facet="env")
        >>> [line.name for line in figure.data if line.showlegend]
        ['algo=double-q', 'algo=q-learning', 'algo=sarsa']
    """
    return draw(chart(frame, x, y, by, facet, smooth, keeps_steps=False, stable_colours=len(PALETTE)))


def draw(chart: Chart) -> go.Figure:
    traces = _bands if chart.kind == "group" else _runs
    layout = LAYOUT | {"legend": {"tracegroupgap": 0}}
    if not chart.panels[0].title:
        figure = go.Figure(list(traces(chart, chart.panels[0])), layout | {"xaxis": AXIS, "yaxis": AXIS})
        return figure.update_layout(xaxis_title_text=title(chart.x), yaxis_title_text=title(chart.y))

    across = 2 if len(chart.panels) == 4 else min(len(chart.panels), _PANELS_ACROSS)
    down = math.ceil(len(chart.panels) / across)
    titles = [title(panel.title, 28) for panel in chart.panels]
    figure = make_subplots(down, across, subplot_titles=titles, horizontal_spacing=0.06, vertical_spacing=0.3 / down)
    figure.update_layout(layout, height=60 + 280 * down, margin_t=48).update_annotations(font_size=13)
    in_legend: set[str] = set()
    for place, panel in enumerate(chart.panels):
        for trace in traces(chart, panel):
            if trace.legendgroup == "others":
                trace.name = f"other {chart.kind}s"
            if trace.showlegend is not False:
                trace.showlegend = trace.legendgroup not in in_legend
                in_legend.add(trace.legendgroup)
            figure.add_trace(trace, row=place // across + 1, col=place % across + 1)
    figure.update_xaxes(AXIS, title_text=title(chart.x)).update_yaxes(AXIS)
    return figure.update_yaxes(title_text=title(chart.y), col=1)


def _runs(chart: Chart, panel: Panel) -> Iterator[go.Scatter]:
    if others := [line for line in panel.lines if line.series >= len(PALETTE)]:
        points = min(max(_BACKGROUND_POINTS // len(others), 16), _POINTS_PER_LINE)
        gap = np.full((2, 1), np.nan)
        xs, ys = np.hstack([part for line in others for part in (_thinned(line, points), gap)])
        look = {"color": translucent(GREY, max(0.05, min(0.6, 3 / len(others) ** 0.5))), "width": 1}
        name = counted(len(others), "other run")
        yield go.Scatter(x=xs, y=ys, mode="lines", name=name, line=look, hoverinfo="skip", legendgroup="others")
    # The first is drawn last, on top.
    for line in reversed(panel.lines):
        if (place := line.series) < len(PALETTE):
            xs, ys = _thinned(line, _POINTS_PER_LINE)
            look = {"color": PALETTE[place], "width": 1.75 if len(xs) < 300 else 1.25}
            legend = {"name": label(chart.names[place], 64), "legendgroup": f"run {place}", "legendrank": place + 1}
            yield go.Scatter(x=xs, y=ys, mode=_mode(Line(place, xs, ys)), line=look, **legend)


def _thinned(line: Line, points: int) -> Floats:
    return np.stack([line.x, line.y])[:, thinned(line.x, [line.y], points)]


def _mode(line: Line) -> str:
    return "lines+markers" if line.lone_points().any() else "lines"


def _bands(chart: Chart, panel: Panel) -> Iterator[go.Scatter]:
    for line in panel.lines:
        assert line.band is not None
        name = label(chart.names[line.series] or "mean", 100)
        dash, colour = divmod(line.series, len(PALETTE))
        kept = thinned(line.x, [line.y, line.band.low, line.band.high], _POINTS_PER_LINE)
        band = Band(line.band.low[kept], line.band.high[kept], line.band.n[kept])
        if np.isfinite(band.low).any():
            xs, ys = _outline(line.x[kept], band)
            fill = {"fill": "toself", "fillcolor": translucent(PALETTE[colour], 0.15), "mode": "none"}
            yield go.Scatter(x=xs, y=ys, legendgroup=name, showlegend=False, hoverinfo="skip", **fill)
        yield go.Scatter(
            x=line.x[kept],
            y=line.y[kept],
            customdata=band.n,
            hovertemplate="%{y:.5g} at %{x:.5g}, n = %{customdata}",
            mode=_mode(line),
            name=name,
            legendgroup=name,
            showlegend=bool(chart.names[line.series]),
            line={"color": PALETTE[colour], "width": 2, "dash": DASHES[dash % len(DASHES)]},
        )


def _outline(x: Floats, band: Band) -> Floats:
    """One closed shape for each stretch that has an interval, with gaps between them."""
    places = np.flatnonzero(~np.isnan(band.low))
    parts = []
    for stretch in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
        parts += [np.stack([x, band.high])[:, stretch], np.stack([x, band.low])[:, stretch[::-1]]]
        parts.append(np.full((2, 1), np.nan))
    return np.hstack(parts[:-1])
