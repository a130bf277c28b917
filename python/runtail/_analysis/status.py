"""Which runs finished, failed or went quiet."""

from __future__ import annotations

import os
import posixpath
import re
import time
from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.text import brief_text, duration, shortened
from runtail._analysis.tune_state import Trial, read_trials
from runtail._errors import OUTAGES, LogError, held_warnings, warn
from runtail._options import Options, StrPath, lists_options, with_private
from runtail._readers import read_sweep
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

Status: TypeAlias = Literal["running", "stalled", "failed", "finished", "unknown"]
STATUSES: tuple[Status, ...] = ("running", "stalled", "failed", "finished", "unknown")

_SCHEMA = {"run": pl.String, "status": pl.String, "evidence": pl.String, "diverged": pl.Boolean, "age": pl.Float64}
_ERROR_FILE = re.compile(r"error(_[\d_-]+)?\.txt")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


class Verdict(NamedTuple):
    run: str
    status: Status
    evidence: str
    #: When its log was last written, if it has one.
    written: float | None


@lists_options
def status(root: Roots, *, stalled_after: float = 600.0, **options: Unpack[Options]) -> pl.DataFrame:
    """Tells which runs under a folder finished, failed or went quiet.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        stalled_after: The seconds without a write after which a running run counts as stalled.
        columns: The metrics to check for divergence, which takes a pass over the logs. By default, all; `[]` skips it.
        **options: The options that all readers share.

    Returns:
        A row for each run: `run`; `status`, which is finished, failed, running, stalled or unknown; the `evidence` for
        it; `diverged`, which is true if the training loss, or a metric that was finite, ended as NaN or infinite; and
        `age`, the seconds since the last write.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `stalled_after` is negative or NaN.

    Examples:
        >>> runs = rt.status("examples/logs/tune-asha")
        >>> runs["status"].value_counts(sort=True).rows()
        [('finished', 7), ('failed', 2)]
    """
    if not stalled_after >= 0:
        raise ValueError(f"stalled_after must be a number of seconds, not {stalled_after}")
    root, options = one_root(root, options)
    with held_warnings() as messages:
        sweep, columns = _core.Sweep(root, options), options.get("columns")
        done, diverged = sweep.endings() if columns is None or columns else ([], {})
        # These options may have hidden a run's last row from that pass.
        is_narrowed = columns is not None or options.get("having") is not None
        judged = judge(sweep, _done(root, options) if is_narrowed else set(done), stalled_after)
        now = time.time()
    if messages:
        warn("\n".join(dict.fromkeys(messages)))
    rows = [
        (
            run,
            state,
            evidence + _ending(diverged[run]) if run in diverged else evidence,
            run in diverged,
            None if written is None else max(now - written, 0.0),
        )
        for run, state, evidence, written in judged
    ]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _done(root: StrPath, options: Options) -> set[str]:
    """Reads only the end of each log."""
    with held_warnings():
        reading = with_private({**options, "columns": ["done"], "having": None}, _metrics=[])
        return done_runs(read_sweep(root, last=1, progress=False, **reading))


def done_runs(rows: pl.DataFrame) -> set[str]:
    """The runs whose last row among `rows` has `done=true`."""
    if "done" not in rows.columns:
        return set()
    is_done = rows["done"].cast(pl.String, strict=False).is_in(["true", "True"])
    return set(rows["run"].filter(is_done & rows["run"].is_last_distinct()))


def judge(sweep: _core.Sweep, done: Collection[str], stalled_after: float) -> list[Verdict]:
    """Goes by the times of the logs and by the files around them."""
    return list(_Judge(sweep, done, stalled_after).verdicts())


class _Judge:
    def __init__(self, sweep: _core.Sweep, done: Collection[str], stalled_after: float) -> None:
        self._sweep = sweep
        self._done = done
        self._stalled_after = stalled_after
        self._now = time.time()

    def verdicts(self) -> Iterator[Verdict]:
        trials_in = cache(partial(read_trials, self._sweep))
        runs = zip(self._sweep.runs(), self._sweep.addresses(), self._sweep.states(), strict=True)
        for (run, size, written), (path, _), recorded in runs:
            if recorded:
                state, evidence, alive = recorded
                yield self._by_tracker(Verdict(run, state, evidence, written if alive is None else alive))
                continue
            folder = path.replace(os.sep, "/") or "."
            parent, _, name = folder.rpartition("/")
            try:
                trial = trials_in(parent or ".").get(name)
                found = self._by_state(folder, trial, written) if trial else self._by_files(run, folder, size, written)
            except OUTAGES:
                raise
            except OSError as error:
                found = "unknown", f"its folder could not be read: {error}"
            yield Verdict(run, *found, written)

    def _by_tracker(self, recorded: Verdict) -> Verdict:
        """A run that was killed is recorded as running for ever."""
        silence = 0.0 if recorded.written is None else self._now - recorded.written
        if recorded.status != "running" or silence <= self._stalled_after:
            return recorded
        evidence = f"{recorded.evidence}, but nothing was written for {duration(silence)}"
        return recorded._replace(status="stalled", evidence=evidence)

    def _by_state(self, folder: str, trial: Trial, written: float | None) -> tuple[Status, str]:
        evidence = f"Tune says {trial.status}"
        match trial.status:
            case "TERMINATED":
                return "finished", evidence
            case "ERROR":
                file = self._error_file(folder)
                return "failed", evidence + (self._cause(file) if file else "")
            case "RUNNING":
                silence = self._now - (trial.saved if written is None else written)
                if silence > self._stalled_after:
                    return "stalled", f"{evidence}, but nothing was written for {duration(silence)}"
                # Each sync copies a stalled trial's log afresh, so its modification time can mislead.
                if trial.lag > self._stalled_after:
                    return "stalled", f"{evidence}, but it was silent for {duration(trial.lag)} while others reported"
                return "running", evidence
        return "unknown", evidence

    def _by_files(self, run: str, folder: str, size: int, written: float | None) -> tuple[Status, str]:
        if run in self._done:
            return "finished", "its last row has done=true"
        if file := self._error_file(folder):
            if written is None or not size:
                return "failed", f"{posixpath.basename(file)} and no rows{self._cause(file)}"
            # File times are coarse, and a crash can follow a write within one tick.
            if self._sweep.modified(file) >= written:
                return "failed", f"{posixpath.basename(file)} is newer than the log{self._cause(file)}"
        if written is None:
            return "unknown", "no log yet"
        if self._now - written <= self._stalled_after:
            return "running", "a recent write"
        return "unknown", "no recent write, and no record of an end"

    def _error_file(self, folder: str) -> str | None:
        name = max(filter(_ERROR_FILE.fullmatch, self._sweep.files(folder)), default=None)
        return name and posixpath.normpath(posixpath.join(folder, name))

    def _cause(self, error_file: str) -> str:
        """A traceback's last line, as the end of a sentence."""
        try:
            text = _COLOURS.sub("", self._sweep.read_bytes(error_file).decode(errors="replace")).strip()
        except LogError:
            return f", though {posixpath.basename(error_file)} is a pipe, a device or too large to read"
        return f": {shortened(text.splitlines()[-1].strip(), 200)}" if text else ""


def _ending(metrics: list[tuple[str, float]]) -> str:
    name, value = metrics[0]
    others = f", and {len(metrics) - 1} more diverged" if len(metrics) > 1 else ""
    return f"; {name} ended as {brief_text(value)}{others}"
