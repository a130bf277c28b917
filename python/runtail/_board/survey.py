"""What only a pass over all of a run's logs can tell: every metric, the incidents, and whether it diverged."""

from dataclasses import dataclass, field

from runtail import _core
from runtail._analysis import guess
from runtail._analysis.columns import is_parameter
from runtail._board.series import Found
from runtail._errors import held_warnings
from runtail._frames import to_frame
from runtail._options import Options


@dataclass(frozen=True)
class Survey:
    #: The names of the columns in any log, and those of them that are metrics.
    columns: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    #: By run, the metrics that diverged with their last values.
    diverged: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    incidents: list["_core._Incident"] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    #: The version of each run that it has seen.
    versions: dict[str, int] = field(default_factory=dict)

    def renewed(self, found: Found, options: Options, stalled_after: float, memory: _core.Memory) -> "Survey":
        """Reads only the runs that have changed since."""
        stale = [run for run, (_, version) in found.runs.items() if self.versions.get(run) != version]
        columns, metrics, warnings = self.columns, self.metrics, self.warnings
        diverged = {run: own for run, own in self.diverged.items() if run in found.runs}
        if stale:
            part = found.sweep.part([found.runs[run][0] for run in stale], options)
            with held_warnings() as messages:
                endings = part.endings()
            with held_warnings():
                last = to_frame(part.last_values())
            columns = (*dict.fromkeys([*columns, *(name for name in last.columns if not is_parameter(name))]),)
            metrics = (*dict.fromkeys([*metrics, *guess.metrics(last)]),)
            diverged |= {run: names for run, (_, names) in zip(stale, endings, strict=True)}
            warnings = (*messages,)
        with held_warnings():
            incidents = found.sweep.incidents(stalled_after, memory)
        versions = {run: version for run, (_, version) in found.runs.items()}
        return Survey(
            columns, metrics, {run: own for run, own in diverged.items() if own}, incidents, warnings, versions
        )
