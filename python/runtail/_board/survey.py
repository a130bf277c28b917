"""What only a pass over all of a run's logs can tell: every metric, the incidents, and whether it diverged."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import column, frame_of
from runtail._board.series import Found
from runtail._errors import held_warnings
from runtail._frames import to_frame
from runtail._options import Options

_HOLDS_SECONDS = 30


@dataclass(frozen=True)
class Survey:
    #: For each column of numbers in any log, whether some run has more than one value of it.
    is_curve: dict[str, bool] = field(default_factory=dict)
    metrics: tuple[str, ...] = ()
    #: By run, the metrics that diverged with their last values.
    diverged: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    incidents: list["_core._Incident"] = field(default_factory=list)
    #: Those of the latest pass.
    warnings: list[str] = field(default_factory=list, repr=False)
    #: The version of each run that it has seen.
    versions: dict[str, int] = field(default_factory=dict, repr=False)
    made_at: float = field(default=-math.inf, repr=False)

    def holds_for(self, found: Found) -> bool:
        """A run can die without any log changing, so no survey holds for long."""
        is_recent = time.monotonic() - self.made_at < _HOLDS_SECONDS
        return is_recent and self.versions == {run: version for run, (_, version) in found.runs.items()}

    def renewed(self, found: Found, options: Options, stalled_after: float, memory: _core.Memory) -> "Survey":
        """Reads only the runs that have changed since."""
        versions = {run: version for run, (_, version) in found.runs.items()}
        stale = [run for run, version in versions.items() if self.versions.get(run) != version]
        part = found.sweep.part([found.runs[run][0] for run in stale], options)
        with held_warnings() as warnings:
            endings = {run: metrics for run, (_, metrics) in zip(stale, part.endings(), strict=True)}
        # These passes meet the same lines.
        with held_warnings():
            summary = to_frame(part.last_and_count()) if stale else pl.DataFrame()
            incidents = found.sweep.incidents(stalled_after, memory)

        known = dict.fromkeys(summary.columns)
        names = [name.removesuffix(":count") for name in known if name.endswith(":count")]
        # Polars would rename a column without a name.
        names = [name for name in names if name and f"{name}:last" in known]
        last = frame_of({name: column(summary, f"{name}:last") for name in names})
        repeats = {name: self.is_curve.get(name) or (column(summary, f"{name}:count") > 1).any() for name in names}
        metrics = (*dict.fromkeys([*self.metrics, *guess.metrics(last)]),)
        diverged = {run: own for run, own in (self.diverged | endings).items() if own and run in versions}
        return Survey(self.is_curve | repeats, metrics, diverged, incidents, warnings, versions, time.monotonic())


class OtherLogs:
    """Notices changes in the logs that a follower does not read, such as an evaluation's beside the training's."""

    def __init__(self) -> None:
        #: By run: the files of its other logs, and its fingerprint by those.
        self._known: dict[str, tuple[list[str], int]] = {}
        #: By run, how often they have changed.
        self.changes: Counter[str] = Counter()

    def check(self, found: Found, options: Options) -> bool:
        """Says whether any have changed since the last check."""
        self._known = {run: own for run, own in self._known.items() if run in found.runs}
        prints = found.sweep.fingerprints([self._known.get(run, ([], 0))[0] for run in found.runs])
        stale = [run for run, now in zip(found.runs, prints, strict=True) if self._known.get(run, ([], None))[1] != now]
        changed = [run for run in stale if run in self._known]
        part = found.sweep.part([found.runs[run][0] for run in stale], options)
        files = part.other_files()
        self._known |= zip(stale, zip(files, part.fingerprints(files), strict=True), strict=True)
        self.changes.update(changed)
        return bool(changed)
