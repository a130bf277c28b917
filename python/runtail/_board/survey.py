"""What only a pass over all of a run's logs can tell: every metric, the incidents, and whether it diverged."""

from dataclasses import dataclass, field

import polars as pl

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import column, frame_of
from runtail._board.series import Found
from runtail._errors import held_warnings
from runtail._frames import to_frame
from runtail._options import Options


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
        last = frame_of({name: column(summary, f"{name}:last") for name in names if f"{name}:last" in known})
        repeats = {
            name: self.is_curve.get(name) or (column(summary, f"{name}:count") > 1).any() for name in last.columns
        }
        metrics = (*dict.fromkeys([*self.metrics, *guess.metrics(last)]),)
        diverged = {run: own for run, own in (self.diverged | endings).items() if own and run in versions}
        return Survey(self.is_curve | repeats, metrics, diverged, incidents, warnings, versions)
