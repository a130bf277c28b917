"""Ray Tune's old `load_results_to_df`.

Its cells are Python's own values: lists of any depth, and columns that mix numbers with text. The typed columns of the
readers turn both into text, so the one line that is needed from each log is parsed here.
"""

from __future__ import annotations

import json
import math
import os
import re
from collections import deque
from typing import TYPE_CHECKING, Any

from runtail._errors import warn
from runtail._lazy import LazyModule
from runtail._options import StrPath
from runtail.compat._pandas import data_frame

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")

_FIRST_LOOK = 8192
_FAULTS_SHOWN = 3


def load_results_to_df(directory: StrPath, result_name: str = "result.json") -> pd.DataFrame:
    """Reads the last result of each Tune trial into a pandas frame. What cannot be read is skipped with a warning.

    Args:
        directory: The folder to search, at any depth, for folders that hold `result_name` and a params.json.
        result_name: The name of each trial's log.

    Returns:
        A row for each trial: its parameters, updated by its last result. Nested keys are joined with `:`.

    Raises:
        ModuleNotFoundError: pandas is not installed.

    Examples:
        >>> trials = rt.compat.load_results_to_df("examples/logs/tune-asha")
        >>> len(trials), "optim:lr" in trials.columns
        (9, True)
    """
    faults: list[str] = []
    walk = os.walk(directory, onerror=lambda error: faults.append(f"{error.filename}: {error.strerror}"))
    trials = [folder for folder, _, files in walk if result_name in files and "params.json" in files]
    rows = []
    for trial in sorted(trials, key=_natural):
        if (parameters := _parameters(os.path.join(trial, "params.json"), faults)) is not None:
            result = _flatten(_last_result(os.path.join(trial, result_name), faults))
            rows.append(_flatten(parameters) | _with_nans(result))
    if faults:
        warn(f"skipped what could not be read in {len(faults)} place(s): {'; '.join(faults[:_FAULTS_SHOWN])}")
    return data_frame(rows)


def _parameters(path: str, faults: list[str]) -> dict[str, Any] | None:
    try:
        with open(path, "rb") as file:
            parameters = _parse(file.read())
    except OSError as error:
        faults.append(f"{path}: {error.strerror}")
        return None
    if parameters is None:
        faults.append(f"{path}: not a JSON object")
    return parameters


def _last_result(path: str, faults: list[str]) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            start, look = file.seek(0, os.SEEK_END), _FIRST_LOOK
            while True:
                start, look = file.seek(max(start - look, 0)), look * 2
                # Each look is one read to the end, so that no line is pieced together from two versions of the file.
                lines = file.read().split(b"\n")[1 if start else 0 :]
                result, bad_lines = _last_object(lines)
                if result is not None or not start:
                    break
    except OSError as error:
        faults.append(f"{path}: {error.strerror}")
        return {}
    if bad_lines:
        faults.append(f"{path}: {bad_lines} line(s) at the end are not JSON objects")
    return result or {}


def _last_object(lines: list[bytes]) -> tuple[dict[str, Any] | None, int]:
    """Also counts the bad lines after it. The very last has no line end, and may only be unfinished."""
    bad_lines = 0
    for from_end, line in enumerate(reversed(lines)):
        if (parsed := _parse(line)) is not None:
            return parsed, bad_lines
        bad_lines += bool(from_end and line.strip())
    return None, bad_lines


def _parse(text: bytes) -> dict[str, Any] | None:
    try:
        parsed = json.loads(text.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _flatten(tree: dict[str, Any]) -> dict[str, Any]:
    """Level by level, which is Tune's order of columns."""
    flat, pending = {}, deque([("", tree)])
    while pending:
        prefix, branch = pending.popleft()
        for key, value in branch.items():
            if isinstance(value, dict):
                pending.append((f"{prefix}{key}:", value))
            else:
                flat[prefix + key] = value
    return flat


def _with_nans(result: dict[str, Any]) -> dict[str, Any]:
    """Tune writes a float32 NaN as the string "null"."""
    nans = [name for name, value in result.items() if value == "null" and not name.startswith("config:")]
    return result | dict.fromkeys(nans, math.nan)


def _natural(path: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path))]
