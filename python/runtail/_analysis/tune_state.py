"""What Ray Tune last recorded about its trials. The file embeds pickles, which stay text."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from runtail import _core
from runtail._errors import OUTAGES, warn


class Trial(NamedTuple):
    status: str
    #: When the record was saved.
    saved: float
    #: Seconds from this trial's last result to the experiment's last, by the driver's own clock.
    lag: float


def read_trials(sweep: _core.Sweep, folder: str) -> dict[str, Trial]:
    """The trials of the experiment in `folder`, by the names of their folders. Each restart adds a state file."""
    trials: dict[str, Trial] = {}
    names = [name for name in sweep.files(folder) if fnmatchcase(name, "experiment_state*.json")]
    for name in sorted(names, reverse=True):
        file = posixpath.normpath(posixpath.join(folder, name))
        try:
            trials = _parse(sweep.read_bytes(file), sweep.modified(file)) | trials
        except OUTAGES:
            raise
        except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            # Tune writes it in place. An older file may be out of date, so that is no substitute.
            warn(f"{file}: could not read Tune's state ({error}); judging its trials by their logs")
            break
    return trials


def _parse(text: bytes, saved: float) -> dict[str, Trial]:
    records = [
        (record.get("relative_logdir") or record.get("logdir"), str(record["status"]), record.get("last_result_time"))
        for record in _records(json.loads(text))
    ]
    # Before its first result, a trial's time is minus infinity.
    latest = max((time for _, _, time in records if time), default=0)
    return {
        posixpath.basename(folder.replace("\\", "/").rstrip("/")): Trial(
            status, saved, float(latest - time) if time and time > 0 else 0.0
        )
        for folder, status, time in records
        if folder
    }


def _records(state: Any) -> Iterator[dict[str, Any]]:
    """Over Ray's versions, a trial has been an object, the JSON text of one, and a pair of such texts."""
    for entry in state["trial_data"] if "trial_data" in state else state["checkpoints"]:
        record: dict[str, Any] = {}
        for part in entry if isinstance(entry, list) else [entry]:
            record |= json.loads(part) if isinstance(part, str) else part
        yield record
