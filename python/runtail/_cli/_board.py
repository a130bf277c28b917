"""The table of `runtail watch`. Only the rows in view are laid out, so a large sweep draws as fast as a small one.

Text from logs goes through `printable` into `Text`, which reads no markup.
"""

import math
import time
from collections import Counter

from rich.cells import cell_len
from rich.text import Text

from runtail._analysis import guess
from runtail._analysis.rank import Mode
from runtail._analysis.status import STATUSES, Verdict
from runtail._analysis.text import brief_text, counted, duration, printable, run_labels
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


class Board:
    def __init__(self, root: str, sort: str | None, mode: Mode | None) -> None:
        self._root = root
        self._modes = {sort: mode} if sort and mode else {}
        self._snapshot = Snapshot(warnings=["reading…"])
        self._labels: dict[str, str] = {}
        self._parameter_widths: dict[str, int] = {}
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
        self._labels = dict(zip(names, map(printable, run_labels(names)), strict=True))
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
        return [self._title(), Text(), *self._table(runs, width - 1), *blanks, self._footer(len(runs))][:height]

    def everything(self, width: int, may_overflow: bool = False) -> list[Text]:
        """Every run. Where lines `may_overflow`, as in a pipe, the parameters come on top of `width`."""
        return [self._title(), Text(), *self._table(self._ordered(), width, may_overflow)]

    def _clamp(self) -> None:
        self._first_run = max(min(self._first_run, len(self._snapshot.runs) - self._page_length), 0)
        self._first_metric = max(min(self._first_metric, len(self._snapshot.metrics) - len(self._metrics_in_view)), 0)

    def _is_descending(self, metric: str) -> bool:
        return (self._modes.get(metric, guess.mode(metric)) == "max") != self._is_reversed

    def _ordered(self) -> list[Verdict]:
        if self._sort is None:
            return sorted(self._snapshot.runs, key=lambda run: STATUSES.index(run.status), reverse=self._is_reversed)
        sign = -1 if self._is_descending(self._sort) else 1
        recent = self._snapshot.recent(self._sort)
        latest = {run: sign * values[-1] for run, values in recent.items() if math.isfinite(values[-1])}
        return sorted(self._snapshot.runs, key=lambda verdict: latest.get(verdict.run, math.inf))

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

    def _table(self, runs: list[Verdict], width: int, may_overflow: bool = False) -> list[Text]:
        now, step = time.time(), self._snapshot.step
        ages = [duration(None if run.written is None else max(now - run.written, 0)) for run in runs]
        run_width = min(max([3, *map(cell_len, self._labels.values())]), max(width // 3, 12))
        columns = [
            [_left(text, run_width) for text in ["run", *(_end(self._labels[run.run], run_width) for run in runs)]],
            [_left("status", 8), *(_left(run.status, 8, _STYLES[run.status]) for run in runs)],
            [Text(text.rjust(7), "dim") for text in ["age", *ages]],
        ]
        if step is not None:
            recent = self._snapshot.recent(step)
            steps = [brief_text(recent[run.run][-1]) if run.run in recent else "" for run in runs]
            step_width = max([9, *map(len, steps)])
            columns.append([Text(text.rjust(step_width)) for text in ["step", *steps]])
        room = width - _span(columns) + len(_GAP)
        if may_overflow:
            parameters = self._parameter_columns(runs, math.inf)
            width += _span(parameters)
        else:
            # The first metric comes before any parameter, and the others share the rest with them.
            spare = room - _METRIC_WIDTH - len(_GAP)
            share = room if self._shows_only_parameters else min(spare, max(spare // 2, 2 * _PARAMETER_WIDTH))
            parameters = self._parameter_columns(runs, share)
            room -= _span(parameters)
        columns[1:1] = parameters
        if not (self._shows_only_parameters and parameters):
            count = max(room // (_METRIC_WIDTH + len(_GAP)), 1)
            self._metrics_in_view = self._snapshot.metrics[self._first_metric :][:count]
            columns += [self._metric_column(metric, runs) for metric in self._metrics_in_view]

        lines = [Text(_GAP).join(cells) for cells in zip(*columns, strict=True)]
        lines[0] = Text(lines[0].plain)
        lines[0].stylize("bold")
        for line in lines:
            line.rstrip()
            line.truncate(width, overflow="ellipsis")
        return lines

    def _parameter_columns(self, runs: list[Verdict], room: float) -> list[list[Text]]:
        """As many as fit. Their widths go by all runs, so that scrolling moves no column."""
        columns: list[list[Text]] = []
        for name, values in self._snapshot.parameters.items():
            width = self._parameter_widths[name]
            if (room := room - width - len(_GAP)) < 0:
                break
            texts = [printable(name), *(values.get(run.run, "") for run in runs)]
            columns.append([_left(_end(text, width), width, "magenta") for text in texts])
        return columns

    def _metric_column(self, metric: str, runs: list[Verdict]) -> list[Text]:
        arrow = "" if metric != self._sort else " ▼" if self._is_descending(metric) else " ▲"
        heading = _end(printable(metric) + arrow, _METRIC_WIDTH).rjust(_VALUE_WIDTH)
        recent = self._snapshot.recent(metric)
        return [_left(heading, _METRIC_WIDTH), *(_metric_cell(recent.get(run.run, [])) for run in runs)]


def sparkline(values: list[float]) -> str:
    """Each bar is the mean of a stretch of values; `!` is a stretch with a NaN or an infinity."""
    bars = min(len(values), _SPARK_WIDTH)
    stretches = [values[bar * len(values) // bars : (bar + 1) * len(values) // bars] for bar in range(bars)]
    # Halved, so that no difference overflows.
    means = [sum(value / len(stretch) / 2 for value in stretch) for stretch in stretches]
    finite = [*filter(math.isfinite, means)]
    low, span = min(finite, default=0), max(finite, default=0) - min(finite, default=0)
    is_flat = span <= abs(low) * 1e-12
    return "".join(
        _BARS[0 if is_flat else round((mean - low) / span * (len(_BARS) - 1))] if math.isfinite(mean) else "!"
        for mean in means
    )


def _metric_cell(values: list[float]) -> Text:
    if not values:
        return Text(" " * _METRIC_WIDTH)
    texts = (brief_text(values[-1], 5), f"{values[-1]:.3g}", f"{values[-1]:.0e}")
    latest = next(text for text in texts if len(text) <= _VALUE_WIDTH)
    style = "" if math.isfinite(values[-1]) else "bold red"
    return Text.assemble((latest.rjust(_VALUE_WIDTH), style), " ", (sparkline(values).ljust(_SPARK_WIDTH), "cyan"))


def _span(columns: list[list[Text]]) -> int:
    return sum(column[0].cell_len + len(_GAP) for column in columns)


def _left(text: str, width: int, style: str = "") -> Text:
    cell = Text(text, style)
    cell.truncate(width, overflow="ellipsis", pad=True)
    return cell


def _end(text: str, width: int) -> str:
    """Long names share their start more often than their end."""
    return text if len(text) <= width else "…" + text[1 - width :]
