"""The table of `runtail watch`. Only the rows in view are laid out, so a large sweep draws as fast as a small one.

Text from logs goes through `printable` into `Text`, which reads no markup.
"""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.cells import cell_len, set_cell_size
from rich.text import Span, Text

from runtail._analysis import guess
from runtail._analysis.health import STATUSES, Verdict
from runtail._analysis.rank import Mode
from runtail._analysis.text import brief_text, counted, duration, percent, printable, run_labels, shortened
from runtail._cli._snapshot import Snapshot

_STYLES = {"running": "green", "stalled": "yellow", "failed": "red", "finished": "blue", "unknown": "dim"}
# No full block, which would run into the row above.
_BARS = "▁▂▃▄▅▆▇"
_SPARK_WIDTH = 12
_VALUE_WIDTH = 9
_METRIC_WIDTH = _VALUE_WIDTH + 1 + _SPARK_WIDTH
_PARAMETER_WIDTH = 16
_GAP = "  "
_HELP = "↑↓ runs  ←→ metrics  p parameters  s sort  r reverse  q quit"


class _Column(NamedTuple):
    """A heading and a cell for each run, as plain text of one width. `Text` is too slow to make for every cell."""

    cells: list[str]
    #: One style for all runs, or one for each.
    style: str | list[str] = ""
    has_sparklines: bool = False


class Standings:
    def __init__(self, root: str, sort: str | None, mode: Mode | None) -> None:
        self._root = root
        self._modes = {sort: mode} if sort and mode else {}
        self._snapshot = Snapshot(warnings=["reading…"])
        self._labels: dict[str, str] = {}
        self._label_width = 3
        self._parameter_widths: dict[str, int] = {}
        #: By its title: what a column says of a run, and its style.
        self._health: dict[str, tuple[Callable[[Verdict], str], str]] = {
            "done": (lambda run: percent(run.progress), ""),
            "left": (lambda run: duration(run.eta), ""),
            "cause": (lambda run: shortened(printable(run.cause or "").encode("ascii", "replace").decode(), 20), "red"),
            "incidents": (lambda run: str(self._snapshot.alarms[run.run] or ""), "yellow"),
        }
        self._health_widths = dict.fromkeys(self._health, 0)
        #: The metric to sort by; `None` sorts by status.
        self._sort = sort
        self._is_reversed = False
        #: Whether the parameters take the place of the metrics.
        self._shows_only_parameters = False
        self._first_run = self._first_metric = 0
        self._page_length = 1
        self._metrics_in_view: list[str] = []

    def show(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        names = [verdict.run for verdict in snapshot.runs]
        labels = run_labels(names, [snapshot.tracked_names.get(name) for name in names])
        self._labels = dict(zip(names, map(printable, labels), strict=True))
        self._label_width = max([3, *map(cell_len, self._labels.values())])
        for title, (text, _) in self._health.items():
            self._health_widths[title] = max(map(len, map(text, snapshot.runs)), default=0)
        self._parameter_widths = {
            name: min(max(map(cell_len, {printable(name), *values.values()})), _PARAMETER_WIDTH)
            for name, values in snapshot.parameters.items()
        }

    def press(self, key: str) -> None:
        match key:
            case "up" | "k":
                self._first_run -= 1
            case "down" | "j":
                self._first_run += 1
            case "page up" | "b":
                self._first_run -= self._page_length
            case "page down" | " ":
                self._first_run += self._page_length
            case "home" | "g":
                self._first_run = 0
            case "end" | "G":
                self._first_run = len(self._snapshot.runs)
            case "left" | "h":
                self._first_metric -= 1
            case "right" | "l":
                self._first_metric += 1
            case "p":
                self._shows_only_parameters = not self._shows_only_parameters
            case "s":
                choices = [None, *self._metrics_in_view]
                place = choices.index(self._sort) if self._sort in choices else 0
                self._sort, self._is_reversed, self._first_run = choices[(place + 1) % len(choices)], False, 0
            case "r":
                self._is_reversed, self._first_run = not self._is_reversed, 0
        self._clamp()

    def page(self, width: int, height: int) -> list[Text]:
        """Exactly `height` lines."""
        self._page_length = max(height - 4, 1)
        self._clamp()
        runs = self._ordered()[self._first_run :][: self._page_length]
        blanks = [Text() for _ in range(self._page_length - len(runs))]
        table = _styled(*self._table(runs, width - 1))
        return [self._title(), Text(), *table, *blanks, self._footer(len(runs))][:height]

    def everything(self, width: int, may_overflow: bool = False) -> list[Text]:
        """Every run. Where lines `may_overflow`, as in a pipe, the parameters come on top of `width`."""
        return [self._title(), Text(), *_styled(*self._table(self._ordered(), width, may_overflow))]

    def plain(self, width: int, may_overflow: bool = False) -> list[str]:
        """The text of `everything`."""
        return [self._title().plain, "", *_plain(*self._table(self._ordered(), width, may_overflow))]

    def _clamp(self) -> None:
        self._first_run = max(min(self._first_run, len(self._snapshot.runs) - self._page_length), 0)
        self._first_metric = max(min(self._first_metric, len(self._snapshot.metrics) - len(self._metrics_in_view)), 0)

    def _is_descending(self, metric: str) -> bool:
        # A direction is kept once it is known, since a trend in the latest rows comes and goes.
        if metric not in self._modes:
            snapshot = self._snapshot
            if mode := guess.mode(metric, snapshot.objectives) or guess.trend(snapshot.rows, metric):
                self._modes[metric] = mode
        return (self._modes.get(metric, "max") == "max") != self._is_reversed

    def _ordered(self) -> list[Verdict]:
        if self._sort is None:
            return sorted(self._snapshot.runs, key=lambda run: STATUSES.index(run.status), reverse=self._is_reversed)
        sign = -1 if self._is_descending(self._sort) else 1
        latest = {run: sign * value for run, value in self._snapshot.latest(self._sort).items() if math.isfinite(value)}
        return sorted(self._snapshot.runs, key=lambda own: (own.is_ruled_out, latest.get(own.run, math.inf)))

    def _title(self) -> Text:
        tally = Counter(verdict.status for verdict in self._snapshot.runs)
        parts = [Text(f"{tally[status]:,} {status}", _STYLES[status]) for status in STATUSES if tally[status]]
        return Text(_GAP).join(
            [Text(counted(tally.total(), "run"), "bold"), *parts, Text(printable(self._root), "dim")]
        )

    def _footer(self, shown: int) -> Text:
        total = len(self._snapshot.runs)
        place = f"{self._first_run + 1:,}-{self._first_run + shown:,} of {total:,}{_GAP}" if shown < total else ""
        warnings = printable("; ".join(self._snapshot.warnings))
        return Text.assemble(place, (f"q quit{_GAP}" if warnings else _HELP, "dim"), (warnings, "yellow"))

    def _table(self, runs: list[Verdict], width: int, may_overflow: bool = False) -> tuple[list[_Column], int]:
        """The columns, and the width at which to cut the lines."""
        now, step = time.time(), self._snapshot.step
        ages = [duration(None if run.written is None else max(now - run.written, 0)) for run in runs]
        run_width = min(self._label_width, max(width // 3, 12))
        columns = [
            _Column([_left(text, run_width) for text in ["run", *(self._labels[run.run] for run in runs)]]),
            _Column(["status  ", *(run.status.ljust(8) for run in runs)], [_STYLES[run.status] for run in runs]),
            _Column([text.rjust(7) for text in ["age", *ages]], "dim"),
        ]
        if step is not None:
            latest = self._snapshot.latest(step)
            steps = [brief_text(latest.get(run.run)) for run in runs]
            step_width = max([9, *map(len, steps)])
            columns.append(_Column([text.rjust(step_width) for text in ["step", *steps]]))
        room = width - _span(columns) + len(_GAP)
        health = self._health_columns(runs, math.inf if may_overflow else room - _METRIC_WIDTH - len(_GAP))
        columns += health
        if may_overflow:
            parameters = self._parameter_columns(runs, math.inf)
            width += _span(parameters) + _span(health)
        else:
            # The first metric comes before any parameter, and the others share the rest with them.
            room -= _span(health)
            spare = room - _METRIC_WIDTH - len(_GAP)
            share = room if self._shows_only_parameters else min(spare, max(spare // 2, 2 * _PARAMETER_WIDTH))
            parameters = self._parameter_columns(runs, share)
            room -= _span(parameters)
        columns[1:1] = parameters
        if not (self._shows_only_parameters and parameters):
            count = max(room // (_METRIC_WIDTH + len(_GAP)), 1)
            self._metrics_in_view = self._snapshot.metrics[self._first_metric :][:count]
            columns += [self._metric_column(metric, runs) for metric in self._metrics_in_view]
        return columns, width

    def _health_columns(self, runs: list[Verdict], room: float) -> list[_Column]:
        """Those in which some run has a value, as far as they fit. Their widths go by all runs."""
        columns: list[_Column] = []
        for title, (text, style) in self._health.items():
            width = max(self._health_widths[title], len(title))
            if self._health_widths[title] and _span(columns) + width + len(_GAP) <= room:
                columns.append(_Column([cell.rjust(width) for cell in [title, *map(text, runs)]], style))
        return columns

    def _parameter_columns(self, runs: list[Verdict], room: float) -> list[_Column]:
        """As many as fit. Their widths go by all runs, so that scrolling moves no column."""
        columns: list[_Column] = []
        for name, values in self._snapshot.parameters.items():
            width = self._parameter_widths[name]
            if (room := room - width - len(_GAP)) < 0:
                break
            texts = [printable(name), *(values.get(run.run, "") for run in runs)]
            cells = {text: _left(text, width) for text in set(texts)}
            columns.append(_Column([cells[text] for text in texts], "magenta"))
        return columns

    def _metric_column(self, metric: str, runs: list[Verdict]) -> _Column:
        arrow = "" if metric != self._sort else " ▼" if self._is_descending(metric) else " ▲"
        heading = _left((printable(metric) + arrow).rjust(_VALUE_WIDTH), _METRIC_WIDTH)
        recent = self._snapshot.recent(metric)
        values = [recent.get(run.run, []) for run in runs]
        styles = ["bold red" if own and not math.isfinite(own[-1]) else "" for own in values]
        return _Column([heading, *map(_metric_cell, values, sparklines(values))], styles, has_sparklines=True)


def sparklines(series: list[list[float]]) -> list[str]:
    """Those of one length are drawn together, since a pipe may get tens of thousands."""
    by_length = defaultdict(list)
    for values in series:
        by_length[len(values)].append(values)
    drawn = {length: iter(sparkline(alike)) for length, alike in by_length.items() if length}
    return [next(drawn[len(values)]) if values else "" for values in series]


def sparkline(values: ArrayLike) -> Any:
    """The text for some values, or a list of texts for each row of a matrix.

    Each bar is the mean of a stretch of values; `!` is a stretch with a NaN or an infinity.
    """
    values = np.asarray(values, dtype=float)
    length = values.shape[-1]
    if not length:
        return ""
    bars = min(length, _SPARK_WIDTH)
    edges = np.arange(bars + 1) * length // bars
    with np.errstate(all="ignore"):
        # These are half the means, so that neither a sum nor a difference overflows.
        means = np.add.reduceat(values * np.repeat(0.5 / np.diff(edges), np.diff(edges)), edges[:-1], axis=-1)
        is_finite = np.isfinite(means)
        low = means.min(axis=-1, keepdims=True, where=is_finite, initial=np.inf)
        span = means.max(axis=-1, keepdims=True, where=is_finite, initial=-np.inf) - low
        heights = np.where(span > abs(low) * 1e-12, np.rint((means - low) / span * (len(_BARS) - 1)), 0)
    letters = np.array([*_BARS, "!"])[np.where(is_finite, heights, -1).astype(int)]
    return np.ascontiguousarray(letters).view(f"U{bars}")[..., 0].tolist()


def _metric_cell(values: list[float], bars: str) -> str:
    if not values:
        return " " * _METRIC_WIDTH
    latest = brief_text(values[-1], 5)
    if len(latest) > _VALUE_WIDTH:
        latest = next(text for text in (f"{values[-1]:.3g}", f"{values[-1]:.0e}") if len(text) <= _VALUE_WIDTH)
    return f"{latest.rjust(_VALUE_WIDTH)} {bars.ljust(_SPARK_WIDTH)}"


def _plain(columns: list[_Column], width: int) -> Iterator[str]:
    lines = (_GAP.join(cells).rstrip() for cells in zip(*(column.cells for column in columns), strict=True))
    return lines if _span(columns) - len(_GAP) <= width else (_cut(line, width) for line in lines)


def _styled(columns: list[_Column], width: int) -> Iterator[Text]:
    heading, *lines = _plain(columns, width)
    yield Text(heading, spans=[Span(0, len(heading), "bold")])
    for row, line in enumerate(lines):
        spans, start = [], 0
        for cells, style, has_sparklines in columns:
            end = start + len(cells[row + 1])
            middle = start + _VALUE_WIDTH if has_sparklines else end
            spans += [(start, middle, style if isinstance(style, str) else style[row]), (middle, end, "cyan")]
            start = end + len(_GAP)
        shown = ((start, min(end, len(line)), style) for start, end, style in spans if style)
        yield Text(line, spans=[Span(start, end, style) for start, end, style in shown if start < end])


def _span(columns: list[_Column]) -> int:
    return sum(cell_len(column.cells[0]) + len(_GAP) for column in columns)


def _left(text: str, width: int) -> str:
    """Exactly `width` cells. Long names share their start more often than their end."""
    if len(text) > width:
        text = "…" + text[1 - width :]
    return text.ljust(width) if text.isascii() else set_cell_size(_cut(text, width), width)


def _cut(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"
