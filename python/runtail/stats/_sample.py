"""A frame of scores as NumPy arrays: a sample for each group, with its runs in strata by task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail._analysis.columns import described, frame_of, group_ids, setting
from runtail._analysis.divergence import has_diverged, worst_for_diverged
from runtail._analysis.rank import Mode
from runtail._analysis.text import counted
from runtail._errors import warn

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """One group's runs, task after task. Both tasks and runs are sorted, so no result depends on the order of rows."""

    scores: Floats
    #: How many runs each task has. None has zero.
    sizes: Integers

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def weights(self) -> Floats:
        """What each run weighs if every task is to count the same. With equal sizes it is exactly 1."""
        return np.repeat(self.sizes.max() / self.sizes, self.sizes)

    def tasks(self) -> list[Floats]:
        return np.split(self.scores, self.starts[1:])


def finite_scores(frame: pl.DataFrame, tasks: Sequence[str], name: str, mode: Mode) -> pl.Series:
    """A column as floats, with its task's worst for a run that diverged, and null for one without a score."""
    scores = worst_for_diverged(frame, tasks, name, mode)
    if diverged := int((has_diverged(frame, name) & scores.is_not_null()).sum()):
        worst = "lowest" if mode == "max" else "highest"
        warn(f"gave {counted(diverged, 'run')} that diverged the task's {worst} {name!r}, the worst for mode={mode!r}")
    if lost := scores.null_count():
        warn(f"left out {counted(lost, 'run')} without a finite {name!r}")
    return scores


def samples(
    frame: pl.DataFrame, by: Sequence[str], tasks: Sequence[str], score: str, mode: Mode
) -> dict[int, Sample | None]:
    """Each group's sample by the group's first row, on the tasks that all groups share. `None` has no score at all."""
    if both := [name for name in by if name in tasks]:
        raise ValueError(f"{both[0]!r} cannot be both by and task")
    names = {f"task {place}": setting(frame, name) for place, name in enumerate(tasks)}
    scores = finite_scores(frame, tasks, score, mode)
    runs = frame_of({"group": group_ids(frame, by), "task": group_ids(frame, tasks), "score": scores} | names)
    found: dict[int, Sample | None] = dict.fromkeys(runs["group"].unique(maintain_order=True))
    runs = runs.drop_nulls("score")

    is_shared = pl.col("group").n_unique().over("task") == runs["group"].n_unique()
    shared, unshared = runs.filter(is_shared), runs.filter(~is_shared)
    if unshared.height and not shared.height:
        raise ValueError("the groups have no task in common, so they cannot be compared")
    if unshared.height:
        count, first = counted(unshared["task"].n_unique(), "task"), described(frame, tasks, unshared["task"][0])
        warn(f"left out {count} on which some group has no score, such as {first}")
    for group in shared.sort(*names, "score").partition_by("group", maintain_order=True):
        sizes = group["task"].unique_counts().to_numpy().astype(np.intp)
        found[group["group"][0]] = Sample(group["score"].to_numpy(), sizes)
    return found
