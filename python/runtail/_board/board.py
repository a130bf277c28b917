"""The answer to each question that the page asks."""

import math
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import polars as pl

import runtail as rt
from runtail import _core
from runtail._analysis import guess
from runtail._analysis.axis import ROWS
from runtail._analysis.columns import bare_name, column_or_nulls, is_parameter, matching, numbers
from runtail._analysis.divergence import with_hidden_nans
from runtail._analysis.health import ALARMS, ending, judge
from runtail._analysis.study import SMOOTHED_EPISODES
from runtail._analysis.text import brief_text, listed, printable
from runtail._board.panels import Request, panel
from runtail._board.points import TIME
from runtail._board.ranking import Ranking, ranking
from runtail._board.runs import Design, Json, health_columns, table_column
from runtail._board.secrets import masked, masked_line
from runtail._board.series import Found, SeriesCache
from runtail._board.survey import OtherLogs, Survey
from runtail._board.wishes import Wishes
from runtail._errors import held_warnings
from runtail._options import Options

_MOST_WARNINGS = 30
_MOST_INCIDENTS = 5_000
_CONSOLE_BYTES = 16 << 10
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Board:
    """Follows a sweep, but only when it is asked: it starts no thread, and any thread may call it."""

    def __init__(self, root: str, wishes: Wishes, options: Options) -> None:
        self._root, self._wishes = root, wishes
        self._options: Options = {**options, "columns": None}
        self.title = printable(os.path.basename(root.rstrip("/") if "://" in root else os.path.abspath(root)))
        # A long read of series, or a survey, must not hold up the table.
        self._following, self._reading, self._surveying = threading.RLock(), threading.Lock(), threading.Lock()
        self._memory, self._series = _core.Memory(), SeriesCache(self._options)
        self._survey, self._other_logs = Survey(), OtherLogs()
        self._design: Design | None = None
        #: A row for each run, as it was read and as it is shown. Most looks find it unchanged, and mask nothing.
        self._unmasked = self._latest = pl.DataFrame()
        #: What has been noticed since the start, the oldest first, and what is wrong at present.
        self._warnings: dict[str, None] = {}
        self._outage: list[str] = []
        self._gone: list[str] = []
        with held_warnings() as messages:
            self._follower = rt.follow_sweep(root, **self._options)
            self.found = self._find()
        self._note(messages)

    def update(self) -> bool:
        """Looks at the files, and says whether any run has changed. A mount or a store may be away for a moment."""
        with self._following, held_warnings() as messages:
            before = self._outage
            try:
                changed, self._outage = self._follower.update(), []
            except (OSError, rt.LogError) as error:
                changed, self._outage = 0, [printable(str(error))]
            if changed:
                known = self.found.runs
                self._refresh()
                self._gone = [run for run in [*self._gone, *known] if run not in self.found.runs]
            self._note(messages)
            return changed > 0 or self._outage != before

    def survey(self) -> bool:
        """Goes through all logs of the runs that have changed, and says whether that has brought any news."""
        with self._surveying:
            before, has_grown = self._survey, self._other_logs.check(self._refresh(), self._options)
            if before.holds_for(self._refresh() if has_grown else self.found):
                return False
            after = before.renewed(self.found, self._options, self._wishes.stalled_after, self._memory)
            with self._following:
                self._survey = after
                self.found = replace(self.found, columns=self._columns())
                self._note(after.warnings)
            # As text, since NaN does not equal itself.
            return has_grown or repr(before) != repr(after) or bool(after.warnings)

    def state(self, ranked: Ranking | None = None) -> Json:
        """The table of runs, and what there is to draw. A run's score is its latest value, unless it is `ranked`."""
        with self._following, held_warnings() as messages:
            # A console can appear, and say why a run has died, without any log changing.
            found = self._refresh()
            latest, survey = self._latest, self._survey
            verdicts = judge(found.sweep, self._wishes.stalled_after, self._memory)
            if self._design is None or not self._design.matches(latest):
                self._design = Design(latest, self._wishes)
            design, metrics = self._design, self._metrics(None if ranked is None else ranked.metric)
            self._note(messages)
            gone = [printable(f"no longer there, and so not drawn: {listed(self._gone)}")] if self._gone else []
            warnings = [*self._warnings, *gone, *self._outage]

        alarms = Counter(run for run, kind, *_ in survey.incidents if kind in ALARMS)
        health = health_columns(verdicts, alarms, time.time())
        # The table has room for few columns until it is widened, so those that say most come first.
        first = [own for own in health if own["kind"] == "progress"] + _scores(latest, metrics, ranked)
        return {
            "title": self.title,
            "runs": [
                {
                    "name": own.run,
                    "label": self.title if own.run == "." else label,
                    "status": own.status,
                    "evidence": printable(masked_line(own.evidence) + ending(survey.diverged.get(own.run, []))),
                    "diverged": own.run in survey.diverged,
                    "version": found.runs[own.run][1],
                }
                for own, label in zip(verdicts, design.labels, strict=True)
            ],
            "columns": [*first, *design.columns, *(own for own in health if own["kind"] != "progress")],
            "metrics": [self._about(name) for name in metrics],
            "axes": [*dict.fromkeys([*filter(None, [self._wishes.x]), *self._clock(), *found.axes.steps, ROWS])],
            "groupings": design.groupings,
            "opening": design.opening | {"x": self._wishes.x, "smooth": self._wishes.smooth},
            "incidents": [
                {
                    "run": run,
                    "kind": kind,
                    "step": _finite(step),
                    "metric": metric,
                    "evidence": printable(masked_line(evidence)),
                }
                for run, kind, step, metric, _, evidence in survey.incidents[-_MOST_INCIDENTS:]
            ],
            "warnings": warnings,
            "fault": design.fault,
        }

    def panel(self, request: Request) -> Json:
        runs = [run for group in request.groups for run in group]
        with self._reading:
            return panel(request, self._series.get(self.found, runs, request.metric, request.along, request.smooth))

    def run(self, name: str, *, with_consoles: bool = True) -> Json:
        """One run's parameters, its latest values, and the end of what it has printed."""
        with self._following:
            found, latest = self.found, self._latest
        if name not in found.runs:
            raise ValueError(f"there is no run {name!r}")
        place, _ = found.runs[name]
        cells = {key: value for key, value in latest.row(place, named=True).items() if value is not None}
        ends = found.sweep.console_ends(place, _CONSOLE_BYTES) if with_consoles else []
        return {
            "parameters": [
                (printable(bare_name(key)), brief_text(cells[key], 12)) for key in cells if is_parameter(key)
            ],
            "values": [
                (printable(key), brief_text(cells[key])) for key in cells if key != "run" and not is_parameter(key)
            ],
            "consoles": [{"file": printable(os.path.basename(path)), "text": _as_shown(end)} for path, end in ends],
        }

    def ranking(self) -> Ranking:
        return ranking(self._root, self._wishes, self._options)

    def _refresh(self) -> Found:
        with self._following, held_warnings() as messages:
            self.found = self._find()
            self._note(messages)
            return self.found

    def _find(self) -> Found:
        sweep, versions = self._follower._sweep()
        latest, names = self._follower.frame(), sweep.names()
        # A run that has no row under `having` still needs one in the table.
        if latest.height != len(names) or not names:
            runs = pl.DataFrame({"run": names}, {"run": pl.String})
            latest = runs.join(latest, on="run", how="left", maintain_order="left") if latest.height else runs
        if latest.schema != self._unmasked.schema or not latest.equals(self._unmasked):
            self._unmasked, self._latest = latest, masked(latest)
        versions = [version + self._other_logs.changes[name] for name, version in zip(names, versions, strict=True)]
        return Found(sweep, dict(zip(names, enumerate(versions), strict=True)), self._columns())

    def _columns(self) -> dict[str, None]:
        return dict.fromkeys([*self._latest.columns, *self._survey.is_curve])

    def _metrics(self, first: str | None) -> list[str]:
        """Those that were wished for, and then the likeliest objectives."""
        objectives = guess.objectives(self.found.sweep) if "run_id" in self._latest.columns else {}
        metrics = [*guess.metrics(self._latest, objectives), *self._survey.metrics]
        wished = matching([*self.found.columns], self._wishes.columns or [])
        return [*dict.fromkeys([*filter(None, [first or self._wishes.metric]), *wished, *metrics])]

    def _clock(self) -> list[str]:
        return [TIME] if any(name in self.found.columns for name in _core.CLOCKS) else []

    def _about(self, metric: str) -> Json:
        return {
            "name": metric,
            "label": printable(metric),
            "smooth": SMOOTHED_EPISODES if self.found.axes.is_per_episode(self._latest, metric) else None,
            "isCurve": self._survey.is_curve.get(metric, True),
        }

    def _note(self, messages: Iterable[str]) -> None:
        lines = [*self._warnings, *(line for text in messages for line in text.split("\n"))]
        self._warnings = dict.fromkeys([*dict.fromkeys(lines)][-_MOST_WARNINGS:])


def _finite(number: float | None) -> float | None:
    """JSON has no other numbers."""
    return number if number is not None and math.isfinite(number) else None


def _scores(latest: pl.DataFrame, metrics: list[str], ranked: Ranking | None) -> list[Json]:
    if ranked is None:
        values = [(name, numbers(column_or_nulls(latest, name).to_frame(), "value")) for name in metrics[:1]]
        return [table_column(name, with_hidden_nans(own, latest, name), "score") for name, own in values]
    places = ranked.runs.select("run", "score").with_row_index("place", offset=1)
    scores = latest["run"].to_frame().join(places, on="run", how="left", maintain_order="left")
    place = scores["place"].set(scores["score"].is_null(), None)
    return [table_column("#", place, "place"), table_column(ranked.metric, scores["score"], "score", digits=6)]


def _as_shown(end: bytes) -> str:
    """What a terminal would show: of a line that was drawn over, the last drawing."""
    lines = _COLOUR_CODES.sub("", end.decode(errors="replace")).split("\n")
    whole = lines[1:] if len(end) == _CONSOLE_BYTES and len(lines) > 1 else lines
    return "\n".join(printable(line.rstrip("\r").rpartition("\r")[2].expandtabs()) for line in whole).rstrip()
