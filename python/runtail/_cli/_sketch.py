"""Learning curves in a terminal.

plotext gets only numbers from 0 to 1. Titles and legends are printed here, so no text from a log passes through it.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import plotext
import polars as pl

from runtail._analysis.cells import with_margins
from runtail._analysis.chart import Chart, Floats, Line, Panel, Scale
from runtail._analysis.marks import linear_marks, log_marks
from runtail._analysis.text import brief_text, counted, printable, shortened
from runtail._cli._terminal import can_show

# The nearest of a terminal's 256 colours to those of Okabe and Ito, and then a grey for all further lines.
_COLOURS = (32, 166, 36, 175, 214, 117, 185, 244)
_LETTERS = "*+xo#@%."
_BACKDROP = len(_COLOURS) - 1
_LEAST_SIZE = (30, 10)
_MOST_HEIGHT = 24
# More lines in the backdrop cannot be told apart, and plotext takes a millisecond for each.
_MOST_LINES = 100


def sketch(chart: Chart) -> Iterator[str]:
    """The lines to print: each panel's title, its curves, and where each curve ends."""
    columns, rows = shutil.get_terminal_size()
    width = max(columns - 1, _LEAST_SIZE[0])
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for place, panel in enumerate(chart.panels):
        legend = [*_legend(chart, panel, width, has_colour)]
        height = min(max(rows // len(chart.panels) - len(legend) - 3, _LEAST_SIZE[1]), _MOST_HEIGHT)
        title = f"{panel.y} by {panel.x}" + (f": {panel.title}" if panel.title else "")
        yield from [""] * bool(place)
        yield shortened(printable(title), width)
        yield from _canvas(panel, chart.scale, width, height, has_colour) if panel.lines else []
        yield from legend


def _canvas(panel: Panel, scale: Scale, width: int, height: int, has_colour: bool) -> list[str]:
    # Without colours, only letters tell lines apart.
    has_dots = (has_colour or len(panel.lines) == 1) and can_show("⣿")
    lines = [(min(line.series, _BACKDROP), *_points(line, scale, 2 * width)) for line in panel.lines]
    across = _Ruler(np.concatenate([xs for _, xs, _ in lines]))
    limits = scale.limits(panel)
    up = _Ruler(np.array(limits) if limits else np.concatenate([ys for *_, ys in lines]), is_log=scale.is_log)

    figure = plotext.figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, height).theme("simple")
    for axis, ruler in (("x", across), ("y", up)):
        figure.ruler(axis).lim(0, 1).ticks(*ruler.ticks(width // 12 if axis == "x" else height // 2))

    def signal(series: int, xs: list[float], ys: list[float]) -> Any:
        marker = plotext.marker("braille" if has_dots else _LETTERS[series], pixel=plotext.pixel(_COLOURS[series]))
        return figure.signal(xs, ys, marker=marker)

    placed = [(series, across.places(xs), up.places(ys)) for series, xs, ys in reversed(lines) if len(xs)]
    backdrop = [(xs, ys) for series, xs, ys in placed if series == _BACKDROP]
    if len(backdrop) > _MOST_LINES:
        figure.draw(signal(_BACKDROP, *_dots(backdrop, 2 * width, 4 * height)))
        placed = [line for line in placed if line[0] != _BACKDROP]
    for line in placed:
        figure.draw(signal(*line).lines())
    drawn: str = figure.build().string(not has_colour)
    return [row.rstrip() for row in drawn.splitlines()]


def _dots(lines: list[tuple[list[float], list[float]]], across: int, up: int) -> tuple[list[float], list[float]]:
    """The places of the dots that any of the `lines` passes through, on a grid of so many."""
    grid, is_hit = np.linspace(0, 1, across), np.zeros((across, up), dtype=bool)
    for xs, ys in lines:
        order = np.argsort(xs)
        first, last = (round(xs[end] * (across - 1)) for end in (order[0], order[-1]))
        heights = np.interp(grid[first : last + 1], np.take(xs, order), np.take(ys, order))
        is_hit[np.arange(first, last + 1), np.rint(heights * (up - 1)).astype(np.intp)] = True
    columns, rows = np.nonzero(is_hit)
    return [*map(float, columns / (across - 1))], [*map(float, rows / (up - 1))]


def _points(line: Line, scale: Scale, dots: int) -> tuple[Floats, Floats]:
    """The points that can be drawn, thinned for so many dots across."""
    is_drawn = np.isfinite(line.y) & (line.y > 0 if scale.is_log else True)
    thin = Line(line.series, line.x[is_drawn], line.y[is_drawn]).thinned(dots)
    return thin.x, thin.y


class _Ruler:
    """Takes the range of some values to that from 0 to 1. Any other value goes to the nearer end."""

    def __init__(self, values: Floats, *, is_log: bool = False) -> None:
        self._low, self._high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        self._is_log = is_log

    def places(self, values: Floats) -> list[float]:
        if self._low == self._high:
            return [0.5] * len(values)
        # Halved, so that no difference overflows.
        low, high, own = (np.log(each) if self._is_log else each / 2 for each in (self._low, self._high, values))
        return [*map(float, np.clip((own - low) / (high - low), 0, 1))]

    def ticks(self, most: int) -> tuple[list[float], list[str]]:
        marks = log_marks(self._low, self._high) if self._is_log and self._low < self._high else []
        if len(marks) < 2:
            marks = linear_marks(self._low, self._high, max(most, 3)) if self._low < self._high else [self._low]
        return self.places(np.array(marks)), [brief_text(mark) for mark in marks]


def _legend(chart: Chart, panel: Panel, width: int, has_colour: bool) -> Iterator[str]:
    named = [line for line in panel.lines if line.series < _BACKDROP]
    names = [shortened(printable(chart.captions[line.series] or "mean"), width * 2 // 3) for line in named]
    longest = max(map(len, names), default=0)
    entries = [(line.series, f"{name:{longest}}  {_ending(line)}") for line, name in zip(named, names, strict=True)]
    if others := len(panel.lines) - len(named):
        entries.append((_BACKDROP, counted(others, f"other {chart.kind}")))
    for series, text in entries:
        swatch = "──" if can_show("⣿") and (has_colour or len(panel.lines) == 1) else _LETTERS[series] * 2
        yield f"\x1b[38;5;{_COLOURS[series]}m{swatch}\x1b[0m {text}" if has_colour else f"{swatch} {text}"


def _ending(line: Line) -> str:
    if line.band is None:
        return f"ends at {brief_text(float(line.y[-1]), 4)}"
    last = pl.DataFrame({"mean": line.y[-1:], "low": line.band.low[-1:], "high": line.band.high[-1:]}).fill_nan(None)
    return f"ends at {with_margins(last, 'mean')[0]}, n = {line.band.n[-1]}"
