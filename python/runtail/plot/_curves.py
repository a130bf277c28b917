"""Learning curves: a line for each run, or a band for each group."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
import polars as pl
from plotly.subplots import make_subplots

from runtail._analysis.chart import Band, Chart, Floats, Line, Panel, chart
from runtail._analysis.curves import BandKind
from runtail._analysis.text import counted
from runtail.plot._style import AXIS, DASHES, GREY, LAYOUT, PALETTE, label, title, translucent

_PIXELS = 700
# What all the grey lines of a panel together may cost a browser.
_BACKGROUND_PIXELS = 14_000
_PANELS_ACROSS = 3


def curves(
    frame: pl.DataFrame,
    x: str | None = None,
    y: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    facet: str | Sequence[str] | None = None,
    smooth: int | float | None = None,
    band: BandKind = "ci",
    log_y: bool = False,
    clip: bool = False,
    xlabel: str | None = None,
    ylabel: str | Sequence[str] | None = None,
) -> go.Figure:
    """Draws learning curves: a line for each run, or a mean with a band for each group.

    Args:
        frame: A history, as from `read_sweep(root, last=None)`, or a result of `runtail.curves`.
        x: The history's column along the curves. For monitors, `"timesteps"` is the running sum of episode lengths.
        y: The history's column to draw. Several get a row of panels each, on one x axis.
        by: The columns whose values make a group; `algo` stands for `config/algo`, and `[]` makes one group of all
            runs. By default each run is a line, and the first eight that are drawn have colours.
        facet: The columns whose values each get a panel, with axes of its own.
        smooth: Applies to each run first. An integer k takes the mean of its last k values, and a float below 1 an
            exponential average that keeps this much of the past.
        band: With `by`, what the band spans: `"ci"`, the 95% Student t interval of the mean; `"se"`, one standard
            error on either side of it; or the `"range"` of the runs.
        log_y: Whether values are drawn on a logarithmic axis, which leaves out those that are not positive.
        clip: Whether the axis of values leaves out outliers.
        xlabel: The label of the x axis, in place of the column's name.
        ylabel: The same for `y`, or a label for each of several.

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
    found = chart(frame, x, y, by, facet, smooth, band, keeps_steps=False, stable_colours=len(PALETTE))
    return draw(found.shown(log_y, clip, xlabel, ylabel))


def draw(chart: Chart) -> go.Figure:
    traces, count = _bands if chart.kind == "group" else _runs, len(chart.panels)
    layout, first = LAYOUT | {"legend": {"tracegroupgap": 0}}, chart.panels[0]
    if count == 1 and not first.title:
        figure = go.Figure(list(traces(chart, first)), layout | {"xaxis": AXIS, "yaxis": AXIS})
        figure.update_layout(xaxis_title_text=title(first.x), yaxis_title_text=title(first.y))
        return figure.update_yaxes(_scaled(chart, first))

    across = chart.across or (2 if count == 4 else min(count, _PANELS_ACROSS))
    down, shares_x = math.ceil(count / across), chart.shares_x()
    titles = [title(panel.title, 28) for panel in chart.panels[: chart.across]]
    spacing = {"horizontal_spacing": min(0.06, 0.5 / across), "vertical_spacing": (0.12 if shares_x else 0.3) / down}
    figure = make_subplots(down, across, shared_xaxes=shares_x, subplot_titles=titles, **spacing)
    figure.update_layout(layout, height=60 + 280 * down, margin_t=48).update_annotations(font_size=13)
    figure.update_xaxes(AXIS).update_yaxes(AXIS)
    in_legend: set[str] = set()
    for place, panel in enumerate(chart.panels):
        cell = {"row": place // across + 1, "col": place % across + 1}
        for trace in traces(chart, panel):
            if trace.legendgroup == "others":
                trace.name = f"other {chart.kind}s"
            if trace.showlegend is not False:
                trace.showlegend = bool(trace.name) and trace.legendgroup not in in_legend
                in_legend.add(trace.legendgroup)
            figure.add_trace(trace, **cell)
        figure.update_xaxes(title_text=None if shares_x and cell["row"] < down else title(panel.x), **cell)
        figure.update_yaxes(_scaled(chart, panel), title_text=title(panel.y) if cell["col"] == 1 else None, **cell)
    return figure


def _scaled(chart: Chart, panel: Panel) -> dict[str, Any]:
    axis: dict[str, Any] = {"type": "log"} if chart.scale.is_log else {}
    if limits := chart.scale.limits(panel):
        # Plotly takes the range of a logarithmic axis as exponents.
        low, high = map(math.log10, limits) if chart.scale.is_log else limits
        axis["range"] = (low - (high - low) / 20, high + (high - low) / 20)
    return axis


def _runs(chart: Chart, panel: Panel) -> Iterator[go.Scatter]:
    if others := [line for line in panel.lines if line.series >= len(PALETTE)]:
        pixels = min(max(_BACKGROUND_PIXELS // len(others), 6), _PIXELS)
        gap = np.full((2, 1), np.nan)
        thin = [line.thinned(pixels) for line in others]
        xs, ys = np.hstack([part for line in thin for part in (np.stack([line.x, line.y]), gap)])
        look = {"color": translucent(GREY, max(0.05, min(0.6, 3 / len(others) ** 0.5))), "width": 1}
        name = counted(len(others), "other run")
        yield go.Scatter(x=xs, y=ys, mode="lines", name=name, line=look, hoverinfo="skip", legendgroup="others")
    # The first is drawn last, on top.
    for line in reversed(panel.lines):
        if (place := line.series) < len(PALETTE):
            line = line.thinned(_PIXELS)
            look = {"color": PALETTE[place], "width": 1.75 if len(line.x) < 300 else 1.25}
            legend = {"name": label(chart.names[place], 64), "legendgroup": f"run {place}", "legendrank": place + 1}
            yield go.Scatter(x=line.x, y=line.y, mode=_mode(line), line=look, **legend)


def _mode(line: Line) -> str:
    return "lines+markers" if line.lone_points().any() else "lines"


def _bands(chart: Chart, panel: Panel) -> Iterator[go.Scatter]:
    for line in (line.thinned(_PIXELS) for line in panel.lines):
        band = line.band
        assert band is not None
        name = label(chart.names[line.series] or "mean", 100)
        dash, colour = divmod(line.series, len(PALETTE))
        if np.isfinite(band.low).any():
            xs, ys = _outline(line.x, band)
            fill = {"fill": "toself", "fillcolor": translucent(PALETTE[colour], 0.15), "mode": "none"}
            yield go.Scatter(x=xs, y=ys, legendgroup=name, showlegend=False, hoverinfo="skip", **fill)
        yield go.Scatter(
            x=line.x,
            y=line.y,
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
