"""Lines with bands: learning curves, and performance profiles."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from runtail._analysis.chart import Chart, Line, Panel, Scale, chart
from runtail._analysis.columns import frame_of, require_frame
from runtail._analysis.curves import BandKind
from runtail._analysis.text import counted
from runtail.figures._style import (
    AS_TEXT,
    DASHES,
    FONT_SIZE,
    GREY,
    PALETTE,
    add_legend,
    fit_labels,
    label,
    panels,
    shorten_steps,
    style_places,
)

_PROFILE = ["threshold", "fraction", "low", "high"]
_ONE_PANEL, _STACKED_PANEL, _EACH_PANEL = (4.8, 3.1), (4.8, 1.9), (2.6, 2.3)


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
    ax: Axes | None = None,
) -> Figure:
    """Draws learning curves: a line for each run, or a mean with a band for each group.

    Args:
        frame: A history, as from `read_sweep(root, last=None)`, or a result of `runtail.curves`.
        x: The history's column along the curves. For monitors, `"timesteps"` is the running sum of episode lengths.
        y: The history's column to draw. Several get a row of panels each, on one x axis.
        by: The columns whose values make a group; `algo` stands for `config/algo`, and `[]` makes one group of all
            runs. By default each run is a line, and the first seven that are drawn have colours.
        facet: The columns whose values each get a panel, with axes of its own.
        smooth: Applies to each run first. An integer k takes the mean of its last k values, and a float below 1 an
            exponential average that keeps this much of the past.
        band: With `by`, what the band spans: `"ci"`, the 95% Student t interval of the mean; `"se"`, one standard
            error on either side of it; or the `"range"` of the runs.
        log_y: Whether values are drawn on a logarithmic axis, which leaves out those that are not positive.
        clip: Whether the axis of values leaves out outliers.
        xlabel: The label of the x axis, in place of the column's name.
        ylabel: The same for `y`, or a label for each of several.
        ax: The axes to draw a single panel on. By default, a new figure is made.

    Returns:
        The figure. A group has the same colour in every panel.

    Raises:
        TypeError: `frame` is not a Polars DataFrame.
        ValueError: A column is missing or holds no numbers, or `ax` is given for several panels.

    Examples:
        >>> history = rt.read_sweep("examples/logs/gridworlds", last=None)
        >>> figure = rt.figures.curves(history, "episode", "return", by="algo", facet="env")
        >>> [panel.get_title() for panel in figure.axes]
        ['CliffWalking-v1', 'FrozenLake-v1', 'Taxi-v4']
        >>> figure.savefig("curves.pdf")
    """
    return draw(chart(frame, x, y, by, facet, smooth, band).shown(log_y, clip, xlabel, ylabel), ax)


def profiles(profile: pl.DataFrame, *, ax: Axes | None = None) -> Figure:
    """Draws each group's performance profile, with its band.

    Args:
        profile: A result of `runtail.stats.profile`.
        ax: The axes to draw on. By default, a new figure is made.

    Returns:
        The figure. One group is better than another at every level if its line is nowhere below the other's.

    Raises:
        TypeError: `profile` is not a Polars DataFrame.
        ValueError: It does not end in the columns of a profile.

    Examples:
        >>> scores = pl.DataFrame({"algo": ["a", "a", "b", "b"], "score": [0.2, 0.9, 0.5, 1.4]})
        >>> rt.figures.profiles(rt.stats.profile(scores, "algo")).savefig("profiles.pdf")
    """
    require_frame(profile)
    if profile.columns[-len(_PROFILE) :] != _PROFILE:
        raise ValueError("this takes a frame that runtail.stats.profile returned")
    keys = {name: profile.get_column(name) for name in profile.columns[: -len(_PROFILE)]}
    ends = {"low": profile["low"], "high": profile["high"], "n": pl.ones(profile.height, pl.Int64, eager=True)}
    summary = frame_of(keys | {"threshold": profile["threshold"], "mean": profile["fraction"]} | ends)
    laid_out = chart(summary, None, None, None, None, None)

    # A profile of runs below the threshold rises, and a run joins it just after its own score.
    rises = any(line.y[0] < line.y[-1] for line in laid_out.panels[0].lines)
    figure = draw(laid_out, ax, step="pre" if rises else "post")
    panel = ax or figure.axes[0]
    panel.set_xlabel("score threshold", fontsize=FONT_SIZE)
    panel.set_ylabel(f"fraction of runs {'below' if rises else 'above'} it", fontsize=FONT_SIZE)
    panel.set_ylim(-0.02, 1.02)
    return figure


def draw(chart: Chart, ax: Axes | None, step: Literal["pre", "post"] | None = None) -> Figure:
    count = len(chart.panels)
    across = chart.across or (count if count <= 3 else max(math.ceil(math.sqrt(count)), 3 if count > 4 else 2))
    size = _ONE_PANEL if count == 1 else _STACKED_PANEL if across == 1 else _EACH_PANEL
    figure, axes = panels(count, ax, across, size)
    # Runs beyond the colours are only a backdrop, whereas each group is worth telling apart.
    named = len(PALETTE) * (len(DASHES) if chart.kind == "group" else 1)
    styles = style_places(chart.captions[:named])
    handles: dict[int, Artist] = {}
    others: set[int] = set()
    for place, (panel, each) in enumerate(zip(chart.panels, axes, strict=True)):
        crowd = [line.series for line in panel.lines if line.series >= named]
        others.update(crowd)
        for line in panel.lines:
            look = _look(styles[line.series]) if line.series < named else _backdrop(len(crowd))
            handles[min(line.series, named)] = _draw_line(each, line, look, step, has_band=line.series < named)
        wide, tall = (48, 36) if count == 1 else (26, 26)
        each.margins(x=0.01)
        if chart.across is None or place < across:
            each.set_title(label(panel.title, wide), fontsize=FONT_SIZE, **AS_TEXT)
        if place + across >= count or (chart.across and not chart.shares_x()):
            each.set_xlabel(label(panel.x, wide), fontsize=FONT_SIZE, **AS_TEXT)
        if place % across == 0:
            each.set_ylabel(label(panel.y, tall), fontsize=FONT_SIZE, **AS_TEXT)
        if chart.shares_x():
            each.tick_params(labelbottom=place + across >= count)
            if place >= across:
                each.sharex(axes[place % across])
        _scale(each, chart.scale, panel)
        shorten_steps(each)
    if ax is None:
        fit_labels(figure, across)
    texts = [*chart.captions[:named], counted(len(others), f"other {chart.kind}")]
    if len(chart.captions) > 1:
        add_legend(figure, ax, [(handles[series], texts[series]) for series in sorted(handles)])
    return figure


def _scale(ax: Axes, scale: Scale, panel: Panel) -> None:
    if scale.is_log:
        ax.set_yscale("log", nonpositive="mask")
    if limits := scale.limits(panel):
        low, high = limits
        margin = (high / low) ** 0.05 if scale.is_log else (high - low) * 0.05
        ax.set_ylim((low / margin, high * margin) if scale.is_log else (low - margin, high + margin))


def _look(style: int) -> dict[str, Any]:
    dash, colour = divmod(style, len(PALETTE))
    return {"color": PALETTE[colour], "linestyle": DASHES[dash], "linewidth": 1.4}


def _backdrop(lines: int) -> dict[str, Any]:
    return {"color": GREY, "linewidth": 0.7, "alpha": max(0.15, min(0.7, 3 / math.sqrt(lines))), "zorder": 0.9}


def _draw_line(
    ax: Axes, line: Line, look: dict[str, Any], step: Literal["pre", "post"] | None, has_band: bool
) -> Artist:
    if has_band and line.band is not None:
        ax.fill_between(line.x, line.band.low, line.band.high, step=step, color=look["color"], alpha=0.18, linewidth=0)
    if (lone := line.lone_points()).any():
        look = look | {"marker": "o", "markersize": 3, "markevery": lone}
    return ax.plot(line.x, line.y, drawstyle=f"steps-{step}" if step else "default", **look)[0]
