"""Estimates with their intervals, a row for each group."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from runtail._analysis.columns import caption, column_or_nulls, numbers, require_frame, varying
from runtail._analysis.divergence import DIVERGED
from runtail._analysis.settings import SUMMARY
from runtail.figures._style import (
    AS_TEXT,
    FONT_SIZE,
    GREY,
    PALETTE,
    SMALL_FONT_SIZE,
    fit_labels,
    label,
    panels,
    style_places,
)

_ESTIMATES = {"estimate": "estimate", "probability": "probability of improvement", "score": "mean score"}
_PLAIN = "#555555"
# In inches: a row with one line of text, a panel, and what a panel's axis and its title take.
_ROW, _PANEL, _MARGIN = 0.27, 2.2, 0.75


class _Interval(NamedTuple):
    estimate: float | None
    low: float | None
    high: float | None
    #: How many runs of a setting diverged, which its mean does not show.
    diverged: int | None


def intervals(estimates: pl.DataFrame | Mapping[str, pl.DataFrame], *, ax: Axes | None = None) -> Figure:
    """Draws each group's estimate as a point, and its interval as a bar.

    Args:
        estimates: A result of `runtail.stats.aggregate`, `runtail.stats.improvement` or `runtail.rank` with `over`.
            A dict of several, by their titles, gives a panel for each, with the groups in the order of the first.
        ax: The axes to draw a single panel on. By default, a new figure is made.

    Returns:
        The figure, which grows with the number of groups and the length of their names.

    Raises:
        TypeError: A result is not a Polars DataFrame.
        ValueError: A frame has no estimate with an interval, or `ax` is given for several panels.

    Examples:
        >>> scores = pl.DataFrame({"algo": ["a"] * 4 + ["b"] * 4, "score": [1, 2, 4, 9, 3, 4, 5, 6]})
        >>> both = {how: rt.stats.aggregate(scores, "algo", how=how) for how in ("iqm", "mean")}
        >>> rt.figures.intervals(both).savefig("intervals.pdf")
    """
    frames = dict(estimates) if isinstance(estimates, Mapping) else {"": estimates}
    if not frames:
        raise ValueError("there are no estimates to draw")
    results = [_by_group(frame) for frame in frames.values()]
    groups = list(dict.fromkeys(group for result in results for group in result))
    labels = [label(name, 40) for name, _ in groups]
    styles = style_places([name for name, _ in groups])
    row = _ROW + 0.1 * any("\n" in text for text in labels)
    figure, axes = panels(len(frames), ax, len(frames), (_PANEL + 1 / len(frames), _MARGIN + row * len(groups)))

    for (title, frame), result, each in zip(frames.items(), results, axes, strict=True):
        is_chance = _estimate_column(frame) == "probability"
        for place, group in enumerate(groups):
            if group in result:
                # The baseline has no row among probabilities, so their colours would match no other figure's.
                _draw(each, place, result[group], _PLAIN if is_chance else PALETTE[styles[place] % len(PALETTE)])
        if is_chance:
            each.axvline(0.5, color=GREY, linewidth=0.8, linestyle="dashed", zorder=0.9)
        each.set_yticks(range(len(groups)), labels if each is axes[0] else [""] * len(groups), **AS_TEXT)
        each.set_ylim(max(len(groups), 1) - 0.4, -0.6)
        each.set_xlabel(label(title, 28) or _ESTIMATES[_estimate_column(frame)], fontsize=FONT_SIZE, **AS_TEXT)
    if ax is None:
        for each in axes:
            each.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            each.tick_params(axis="y", length=0, labelsize=SMALL_FONT_SIZE)
            each.grid(False, axis="y")
        fit_labels(figure, len(axes))
        widest = max((text.get_window_extent().width for text in axes[0].get_yticklabels()), default=0)
        figure.set_figwidth(figure.get_figwidth() + widest / figure.dpi)
    return figure


def _estimate_column(frame: pl.DataFrame) -> str:
    require_frame(frame)
    before_ends = frame.columns[frame.columns.index("low") - 1] if {"low", "high"} <= {*frame.columns} else None
    if before_ends not in _ESTIMATES:
        raise ValueError("this takes a result of stats.aggregate, stats.improvement, or rank with over=")
    return before_ends


def _by_group(frame: pl.DataFrame) -> dict[tuple[str, int], _Interval]:
    """A group is known by its caption, and by how many before it have the same, since rounding may make two alike."""
    estimate = _estimate_column(frame)
    keys = [name for name in frame.columns if name not in (estimate, *SUMMARY)]
    keys = varying(frame, keys) or keys[:1]
    ends = [numbers(frame, name) for name in (estimate, "low", "high")]
    values = zip(*ends, column_or_nulls(frame, DIVERGED), strict=True)
    captions = pl.Series("name", [caption(frame, keys, row) for row in range(frame.height)], pl.String).to_frame()
    groups = captions.with_columns(repeat=pl.int_range(pl.len()).over("name")).rows()
    return {(name, repeat): _Interval(*each) for (name, repeat), each in zip(groups, values, strict=True)}


def _draw(ax: Axes, place: int, interval: _Interval, colour: str) -> None:
    if interval.diverged:
        # Above the bar, at the right edge of the panel.
        text, rows = f"{interval.diverged} diverged", ax.get_yaxis_transform()
        ax.text(0.99, place - 0.1, text, transform=rows, ha="right", va="bottom", fontsize=SMALL_FONT_SIZE)
    if interval.low is not None and interval.high is not None:
        ax.hlines(place, interval.low, interval.high, colors=colour, linewidth=7, alpha=0.45)
    if interval.estimate is not None:
        ax.plot(interval.estimate, place, "o", color=colour, markersize=5, markeredgecolor="black", markeredgewidth=0.6)
