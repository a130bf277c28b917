"""The table of runs, and the ways to group them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from runtail._analysis.columns import (
    caption,
    column,
    column_or_nulls,
    full_names,
    group_ids,
    is_label,
    is_parameter,
    is_seed,
    short_names,
    varying_parameters,
    without_addresses,
)
from runtail._analysis.design import find_groups, find_seeds, find_tasks
from runtail._analysis.health import Verdict
from runtail._analysis.text import brief_text, duration, percent, printable, run_labels
from runtail._board.wishes import Wishes

Json: TypeAlias = dict[str, Any]

_MOST_PARAMETERS = 60
# A parameter with more values makes no groups worth seeing.
_MOST_LEVELS = 64
_MOST_OPENING_TASKS = 6
_ALL_RUNS = "all runs"


class Design:
    """What the parameters of the runs give. It holds for as long as `matches` says."""

    def __init__(self, latest: pl.DataFrame, wishes: Wishes) -> None:
        self._wished = [name for name in [*(wishes.by or []), *(wishes.task or [])] if name in latest.columns]
        self._source = self._relevant(latest)
        runs = latest["run"].to_list()
        self.labels = [*map(printable, run_labels(runs, column_or_nulls(latest, "run_name").to_list()))]
        # Paths and ids come last, since they say no more than a run's name does.
        names = sorted(varying_parameters(latest), key=lambda name: is_label(latest, name))[:_MOST_PARAMETERS]
        titles = short_names(names)
        self.columns = [
            table_column(title, column(latest, name), "parameter") for name, title in zip(names, titles, strict=True)
        ]

        #: Why the wishes for groups cannot be met, if so.
        self.fault: str | None = None
        try:
            by = None if wishes.by is None else full_names(latest, wishes.by)
            tasks = find_tasks(latest) if wishes.task is None else full_names(latest, wishes.task)
        except ValueError as error:
            by, tasks, self.fault = None, [], str(error).replace("the frame has no column", "no run has the parameter")
        settings = [find_groups(latest, tasks)] if find_seeds(latest) else []
        singles = [[name] for name in sorted(names, key=is_seed)]
        offered = [_grouping(latest, own) for own in [*settings, *singles] if own and _joins_some(latest, own)]
        grouped = None if by is None else _grouping(latest, by)
        split = _grouping(latest, tasks) if tasks and tasks != by else None
        groupings = [*filter(None, [grouped, split]), *offered, *_by_folder(runs), _grouping(latest, [])]
        self.groupings = [*{own["title"]: own for own in groupings}.values()]
        # Tasks differ in scale, so a few of them open side by side.
        split = split if split and len(split["levels"]) <= _MOST_OPENING_TASKS else None
        self.opening = {"by": grouped and grouped["title"], "split": split and split["title"]}

    def matches(self, latest: pl.DataFrame) -> bool:
        return self._source.equals(self._relevant(latest))

    def _relevant(self, latest: pl.DataFrame) -> pl.DataFrame:
        kept = {"run", "run_name", *self._wished}
        return pl.DataFrame([own for own in latest if own.name in kept or is_parameter(own.name)])


def _joins_some(runs: pl.DataFrame, names: Sequence[str]) -> bool:
    return group_ids(runs, names).n_unique() <= min(_MOST_LEVELS, max(runs.height - 1, 2))


def _by_folder(runs: Sequence[str]) -> list[Json]:
    """People sort seeds into folders such as `ppo/CartPole/seed0`, and those may be all that tells settings apart."""
    folders = {
        "folder": [run.rpartition("/")[0] or "." for run in runs],
        "top folder": [run.partition("/")[0] for run in runs],
    }
    found: dict[tuple[int, ...], Json] = {}
    for title, names in folders.items():
        levels = {name: level for level, name in enumerate(dict.fromkeys(names))}
        if 1 < len(levels) <= min(_MOST_LEVELS, len(runs) - 1):
            of_run = [levels[name] for name in names]
            found.setdefault((*of_run,), {"title": title, "levels": [*map(printable, levels)], "ofRun": of_run})
    return [*found.values()]


def _grouping(runs: pl.DataFrame, names: Sequence[str]) -> Json:
    """Its `title`, the name of each of its `levels`, and the level `ofRun`."""
    ids = group_ids(runs, names)
    return {
        "title": printable(", ".join(short_names(names))) or _ALL_RUNS,
        "levels": [printable(caption(runs, names, row)) or _ALL_RUNS for row in ids.unique().sort()],
        "ofRun": (ids.rank("dense") - 1).to_list(),
    }


def health_columns(verdicts: Sequence[Verdict], alarms: Mapping[str, int], now: float) -> list[Json]:
    """Those that say anything of some run."""

    def spelled(title: str, values: Sequence[float | None], texts: list[str], kind: str = "health") -> Json:
        return table_column(title, pl.Series(values, dtype=pl.Float64), kind) | {"texts": texts}

    progress, eta, steps = ([getattr(own, name) for own in verdicts] for name in ("progress", "eta", "step"))
    counts = [alarms.get(own.run) for own in verdicts]
    ages = [None if own.written is None else max(now - own.written, 0) for own in verdicts]
    columns = [
        spelled("done", progress, [*map(percent, progress)], "progress"),
        spelled("left", eta, [*map(duration, eta)]),
        spelled("incidents", counts, [*map(brief_text, counts)]),
        spelled("step", steps, [*map(brief_text, steps)]),
        spelled("age", ages, [*map(duration, ages)]),
    ]
    return [own for own in columns if any(own["texts"])]


def table_column(title: str, values: pl.Series, kind: str, digits: int = 4) -> Json:
    """A column is sorted by its `numbers` if it has any, and else by its `texts`."""
    cells = without_addresses(values).to_list()
    finite = (cell if cell is not None and math.isfinite(cell) else None for cell in cells)
    return {
        "title": printable(title),
        "kind": kind,
        "texts": [brief_text(cell, digits) for cell in cells],
        "numbers": [*finite] if values.dtype.is_numeric() else None,
    }
