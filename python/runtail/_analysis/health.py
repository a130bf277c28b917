"""How each run is doing: its status, and its incidents."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.text import brief_text
from runtail._errors import held_warnings, warn
from runtail._options import Options, lists_options
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

Status: TypeAlias = Literal["running", "stalled", "failed", "finished", "unknown"]
STATUSES: tuple[Status, ...] = ("running", "stalled", "failed", "finished", "unknown")
#: The kinds of incident that call for someone's attention.
ALARMS = ("spike", "diverged", "failed")

_STATUS = {
    **{"run": pl.String, "status": pl.String, "evidence": pl.String, "diverged": pl.Boolean, "age": pl.Float64},
    **{"step": pl.Float64, "progress": pl.Float64, "eta": pl.Float64, "attempts": pl.Int64},
}
_INCIDENT = {
    **{"run": pl.String, "kind": pl.String, "step": pl.Float64},
    **{"metric": pl.String, "value": pl.Float64, "evidence": pl.String},
}


class Verdict(NamedTuple):
    run: str
    status: Status
    evidence: str
    #: Why it failed, in a word or two.
    cause: str | None
    #: When its log was last written, if it has one.
    written: float | None
    step: float | None
    progress: float | None
    eta: float | None
    #: Whether its tracker has pruned it, or found that it breaks a constraint.
    is_ruled_out: bool


@lists_options
def status(root: Roots, *, stalled_after: float = 600.0, **options: Unpack[Options]) -> pl.DataFrame:
    """Tells how far each run under a folder is, and which have finished, failed or gone quiet.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        stalled_after: The seconds without a write after which a running run counts as stalled.
        columns: The metrics to check for divergence, by default all. `[]` skips that and the count of attempts, which
            take a pass over the logs.
        **options: The options that all readers share.

    Returns:
        A row for each run: `run`; `status`, which is finished, failed, running, stalled or unknown; the `evidence` for
        it; `diverged`, which is true if the training loss, or a metric that was finite, ended as NaN or infinite;
        `age`, the seconds since the last write; the last `step`; `progress` from 0 to 1, and `eta` in seconds, where a
        budget is recorded; and the number of `attempts`.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `stalled_after` is negative or NaN.

    Examples:
        >>> runs = rt.status("examples/logs/tune-asha")
        >>> runs["status"].value_counts(sort=True).rows()
        [('finished', 7), ('failed', 2)]
    """
    _check_patience(stalled_after)
    root, options = one_root(root, options)
    with held_warnings() as messages:
        sweep, columns = _core.Sweep(root, options), options.get("columns")
        endings = sweep.endings() if columns is None or columns else None
        verdicts, now = judge(sweep, stalled_after), time.time()
    if messages:
        warn("\n".join(dict.fromkeys(messages)))
    rows = []
    for own, (attempts, diverged) in zip(verdicts, endings or [(None, [])] * len(verdicts), strict=True):
        evidence = own.evidence + ending(diverged)
        age = None if own.written is None else max(now - own.written, 0.0)
        rows.append((own.run, own.status, evidence, bool(diverged), age, own.step, own.progress, own.eta, attempts))
    return _with_whole_steps(pl.DataFrame(rows, schema=_STATUS, orient="row"))


@lists_options
def incidents(root: Roots, *, stalled_after: float = 600.0, **options: Unpack[Options]) -> pl.DataFrame:
    """Finds the spikes, divergences, slowdowns, resumes and deaths of the runs under a folder.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        stalled_after: The seconds of silence after which an exception that was caught and logged counts as a death.
        columns: The metrics to watch. By default, the losses and the gradient norms.
        **options: The options that all readers share.

    Returns:
        A row for each incident, in order of run and step: `run`; `kind`, which is spike, diverged, slowdown, resumed or
        failed; the `step` at which it began; the `metric` and its `value`, if it has those; and the `evidence`.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `stalled_after` is negative or NaN.

    Examples:
        >>> found = rt.incidents("examples/logs/tune-asha", columns="reward")
        >>> found["kind"].to_list()
        ['diverged', 'failed', 'failed']
    """
    _check_patience(stalled_after)
    return incident_frame(_core.Sweep(*one_root(root, options)).incidents(stalled_after))


def incident_frame(rows: Sequence[_core._Incident]) -> pl.DataFrame:
    return _with_whole_steps(pl.DataFrame(rows, schema=_INCIDENT, orient="row"))


def judge(sweep: _core.Sweep, stalled_after: float, memory: _core.Memory | None = None) -> list[Verdict]:
    """With a `memory`, only the files that have changed since its last use are read."""
    return [Verdict(*fields) for fields in sweep.verdicts(stalled_after, memory)]


def _check_patience(stalled_after: float) -> None:
    if not stalled_after >= 0:
        raise ValueError(f"stalled_after must be a number of seconds, not {stalled_after}")


def _with_whole_steps(frame: pl.DataFrame) -> pl.DataFrame:
    """Steps are integers, unless some run counts in fractions of an epoch."""
    whole = frame["step"].cast(pl.Int64, strict=False)
    return frame.with_columns(whole) if whole.eq_missing(frame["step"]).all() else frame


def ending(metrics: list[tuple[str, float]]) -> str:
    """The end of a run's evidence, if these `metrics` of it diverged."""
    if not metrics:
        return ""
    name, value = metrics[0]
    others = f", and {len(metrics) - 1} more diverged" if len(metrics) > 1 else ""
    return f"; {name} ended as {brief_text(value)}{others}"
