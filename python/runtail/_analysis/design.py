"""The part that each parameter plays in a sweep: it names a task, counts seeds, or tells settings apart."""

from collections.abc import Sequence

import polars as pl

from runtail._analysis import guess
from runtail._analysis.columns import column, group_ids, is_label, is_seed, varying_parameters


def find_tasks(runs: pl.DataFrame, by: Sequence[str] = ()) -> list[str]:
    """The parameters that name a task and vary. Where `by` compares tasks, their other names are left out too."""
    tasks = guess.tasks(varying_parameters(runs))
    compared = [name for name in tasks if name in by]
    return [name for name in tasks if _splits(runs, compared, name)]


def find_seeds(runs: pl.DataFrame) -> list[str]:
    """The parameters that tell repeats of one setting apart."""
    return [*filter(is_seed, varying_parameters(runs))]


def find_groups(runs: pl.DataFrame, tasks: Sequence[str]) -> list[str]:
    """Enough parameters to tell the settings of a task apart. Words come first, as `algo` says more than its `lr`."""
    seeds = find_seeds(runs)
    names = [name for name in varying_parameters(runs) if name not in seeds and not (seeds and is_label(runs, name))]
    found: list[str] = []
    for name in sorted(names, key=lambda name: column(runs, name).dtype != pl.String):
        if _splits(runs, [*tasks, *found], name):
            found.append(name)
    return found


def _splits(runs: pl.DataFrame, keys: Sequence[str], name: str) -> bool:
    """Whether any two runs that agree in `keys` differ in `name`."""
    return not group_ids(runs, [*keys, name]).equals(group_ids(runs, keys))
