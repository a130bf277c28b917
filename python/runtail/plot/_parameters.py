"""How a score depends on the parameters."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go
import polars as pl
from numpy.typing import NDArray
from plotly.subplots import make_subplots

from runtail._analysis.columns import (
    column,
    full_names,
    is_parameter,
    numbers,
    require_frame,
    selected,
    short_names,
    varying,
    without_addresses,
)
from runtail._analysis.rank import check_mode
from runtail._analysis.text import brief_text, listed, printable, run_labels, shortened
from runtail._errors import warn
from runtail.plot._axis import LONGEST_TICK, Axis, axis_of
from runtail.plot._style import AXIS, GREY, LAYOUT, PALETTE, RAMP, label, title

# Plotly ignores the rest without a word.
_MOST_AXES = 60
_PANELS_ACROSS = 4
_LONGEST_AXIS_NAME = 32
# About as many characters fit side by side under a panel, and each takes about this many pixels.
_TICK_CHARACTERS, _CHARACTER = 32, 6.5


def parallel_coordinates(
    frame: pl.DataFrame,
    color: str | None = None,
    *,
    columns: str | Sequence[str] | None = None,
    mode: Literal["min", "max"] = "max",
) -> go.Figure:
    """Draws a line for each row, across an axis for each parameter that varies.

    Args:
        frame: A row for each run, as from `rank` or `read_sweep`.
        color: The column that is the last axis and colours the lines. By default, `score` if there is one.
        columns: The names or patterns of the axes; `lr` stands for `config/lr`. By default, the `config/*` columns
            that vary or, in a frame without any, all columns that do.
        mode: The end of `color` whose lines are darkest. A line without a finite number there is grey.

    Returns:
        The figure. No row is dropped: null, NaN and the infinities get ticks of their own.

    Raises:
        TypeError: `frame` is not a Polars DataFrame.
        ValueError: A column is missing, or there is no axis to draw.

    Examples:
        >>> ranking = rt.rank("examples/logs/gridworlds", "return", mode="max")
        >>> [axis.label for axis in rt.plot.parallel_coordinates(ranking).data[0].dimensions]
        ['algo', 'env', 'seed', 'score']
    """
    require_frame(frame)
    check_mode(mode)
    last = full_names(frame, "score" if color is None and "score" in frame.columns else color)
    names = _parameters(frame, columns, last)
    if left_out := names[_MOST_AXES - len(last) :]:
        warn(f"Plotly draws at most {_MOST_AXES} axes, so these have none: {listed(left_out)}")
    names = [*names[: _MOST_AXES - len(last)], *last]
    if not names:
        raise ValueError("no parameter varies; name the axes with columns=")

    dimensions = []
    for name, short in zip(names, short_names(names), strict=True):
        axis = axis_of(column(frame, name))
        ticks = {"tickformat": "~g"} if axis.is_plain else _parallel_ticks(axis)
        dimensions.append(
            {"label": label(short, _LONGEST_AXIS_NAME), "values": np.array(axis.places), "range": axis.range, **ticks}
        )
    lines = go.Parcoords(
        dimensions=dimensions,
        line=_colouring(frame, last[0], mode) if last else {"color": PALETTE[0]},
        labelangle=-20 if len(names) > 6 else 0,
        labelfont={"size": 12},
        tickfont={"size": 11, "color": "#1e293b"},
        # The ends of an axis are places, which need not be values.
        rangefont={"size": 1, "color": "rgba(0,0,0,0)"},
        unselected={"line": {"color": GREY, "opacity": 0.1}},
    )
    left = max(80, _CHARACTER * _longest_tick(axis_of(column(frame, names[0]))) + 8)
    right = max(80, _CHARACTER * min(len(names[-1]), _LONGEST_AXIS_NAME) / 2 + 16)
    return go.Figure(lines, LAYOUT | {"height": 400, "margin": {"l": left, "r": right, "t": 76, "b": 24}})


def scatter(frame: pl.DataFrame, y: str = "score", *, columns: str | Sequence[str] | None = None) -> go.Figure:
    """Draws a score against each parameter that varies: a panel for each, with a point for each row.

    Args:
        frame: A row for each run, as from `rank` or `read_sweep`.
        y: The column of scores.
        columns: The names or patterns of the panels; `lr` stands for `config/lr`. By default, the `config/*` columns
            that vary or, in a frame without any, all columns that do.

    Returns:
        The figure. No row is dropped: null, NaN and the infinities get ticks of their own.

    Raises:
        TypeError: `frame` is not a Polars DataFrame.
        ValueError: A column is missing, or there is no panel to draw.

    Examples:
        >>> ranking = rt.rank("examples/logs/tune-asha", "reward", mode="max")
        >>> len(rt.plot.scatter(ranking, columns=["optim/lr", "clip"]).data)
        2
    """
    require_frame(frame)
    heights = axis_of(column(frame, y))
    names = _parameters(frame, columns, [y])
    if not names:
        raise ValueError("no parameter varies; name the panels with columns=")
    across = min(len(names), _PANELS_ACROSS)
    down = math.ceil(len(names) / across)
    axes = [axis_of(column(frame, name)) for name in names]
    # Ticks that are turned on end need room between the rows.
    gap = 70 + _CHARACTER * max(map(_longest_tick, filter(_has_wide_ticks, axes)), default=0)
    spacing = {"horizontal_spacing": 0.025, "vertical_spacing": gap / (150 + gap) / down}
    figure = make_subplots(down, across, shared_yaxes="all", **spacing)
    figure.update_layout(LAYOUT, height=40 + round(150 + gap) * down, showlegend=False)
    figure.update_yaxes(AXIS | _ticks(heights))
    figure.update_yaxes(title_text=title(y, 26), col=1)

    runs = run_labels([str(run) for run in frame["run"]]) if "run" in frame.columns else [""] * frame.height
    captions = [f"{label(run)}<br>{label(y)}: {text}" for run, text in zip(runs, _labels(frame, y), strict=True)]
    is_crowded = frame.height > 200
    for index, (name, short, axis) in enumerate(zip(names, short_names([*names, y]), axes, strict=False)):
        panel = {"row": index // across + 1, "col": index % across + 1}
        points = go.Scatter(
            x=_spread(axis) if is_crowded else np.array(axis.places),
            y=np.array(heights.places),
            mode="markers",
            marker={"color": PALETTE[0], "size": 4 if is_crowded else 8, "opacity": 0.35 if is_crowded else 0.7},
            hovertext=[
                f"{start}<br>{label(short)}: {text}" for start, text in zip(captions, _labels(frame, name), strict=True)
            ],
            hoverinfo="text",
        )
        low, high = axis.range
        margin = (high - low) / (4 if len(set(axis.places)) <= 3 else 12)
        figure.add_trace(points, **panel)
        if _has_wide_ticks(axis):
            figure.update_xaxes(tickangle=90, **panel)
        figure.update_xaxes(AXIS | _ticks(axis), title_text=title(short), range=(low - margin, high + margin), **panel)
    return figure


def _longest_tick(axis: Axis) -> int:
    return 0 if axis.is_plain else min(max(map(len, axis.ticks.values()), default=0), LONGEST_TICK)


def _has_wide_ticks(axis: Axis) -> bool:
    return not axis.is_plain and sum(map(len, axis.ticks.values())) > _TICK_CHARACTERS


def _spread(axis: Axis) -> NDArray[np.float64]:
    """Many points on a few values would hide each other, so those move aside a little, and stay nearest their own."""
    places = np.array(axis.places, np.float64)
    distinct = np.unique(places)
    if not 1 < len(distinct) <= 12:
        return places
    return places + np.random.default_rng(0).uniform(-0.15, 0.15, len(places)) * float(np.diff(distinct).min())


def _parameters(frame: pl.DataFrame, columns: str | Sequence[str] | None, taken: list[str]) -> list[str]:
    if columns is None:
        candidates = [*filter(is_parameter, frame.columns)] or [name for name in frame.columns if name != "run"]
        return varying(frame, [name for name in candidates if name not in taken])
    return [name for name in selected(frame, columns) if name not in taken]


def _labels(frame: pl.DataFrame, name: str) -> list[str]:
    return [
        "missing" if value is None else label(brief_text(value))
        for value in without_addresses(column(frame, name)).to_list()
    ]


def _ticks(axis: Axis) -> dict[str, Any]:
    places = sorted(axis.ticks)
    return (
        {}
        if axis.is_plain
        else {"tickvals": places, "ticktext": [label(axis.ticks[place], LONGEST_TICK) for place in places]}
    )


def _parallel_ticks(axis: Axis) -> dict[str, Any]:
    """Plotly treats these unlike other ticks. It reads no markup in them, ends the axis at the outermost, and merges
    equal labels, which would shift the rest: so repeats get spaces in front, which do not show.
    """
    ticks = dict.fromkeys(axis.range, "") | axis.ticks
    places = sorted(ticks)
    labels: list[str] = []
    for place in places:
        text = shortened(printable(ticks[place]), LONGEST_TICK) or " "
        while text in labels:
            text = f" {text}"
        labels.append(text)
    return {"tickvals": places, "ticktext": labels}


def _colouring(frame: pl.DataFrame, name: str, mode: Literal["min", "max"]) -> dict[str, Any]:
    """Colours follow the order of the values, so that one outlier does not leave the rest alike."""
    values, places = column(frame, name), numbers(frame, name)
    if not places.count():
        places = pl.Series(axis_of(values).places, dtype=pl.Float64)
    places = places.set(~(places.is_finite() & values.is_not_null()).fill_null(False), None)
    ranks = places.rank("dense", descending=mode == "min").cast(pl.Float64)
    shades = ((ranks - 1) / (ranks.drop_nulls().n_unique() - 1)).fill_nan(1.0)
    # In a crowd, keep the dark shades for the few best, or they would cover the rest.
    shades **= max(1.0, math.sqrt(ranks.drop_nulls().n_unique()) / 4)
    ramp = [(0.1 + 0.9 * index / (len(RAMP) - 1), colour) for index, colour in enumerate(RAMP)]
    return {
        "color": (0.1 + 0.9 * shades).fill_null(0.0).to_numpy(),
        "colorscale": [(0, GREY), (0.05, GREY), *ramp],
        "cmin": 0,
        "cmax": 1,
    }
