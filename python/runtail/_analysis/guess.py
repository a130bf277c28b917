"""What to show of a sweep when nobody has said. Only the command line guesses, and it says what it chose."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, has_numbers, is_parameter, is_seed, matching, numbers
from runtail._analysis.rank import Mode

#: For each column that a tracker optimises, the likeliest first: how many runs have which direction.
Objectives: TypeAlias = Mapping[str, Counter[Mode]]

#: A run's trend compares this many of its first values with as many of its last.
TREND_VALUES = 10
_IDS = re.compile(
    r"(?i:(^|[/_. -])(p?pids?|(job|run|trial|task|exp|node)?_?ids?|[ug]uid|hash|sha|tag|(host)?name|version|port|rank"
    r"|index|idx|(run|trial|job)(_?number)?))$|[a-z](Id|ID)$"
)
_TASKS = re.compile(r"(^|[/.])(env|environment|gym|task|game|dataset)(_?(id|name))?$", re.IGNORECASE)


def objectives(sweep: _core.Sweep) -> Objectives:
    """What the trackers of the runs record. Main objectives come first, and among equals those of more runs."""
    recorded = sweep.objectives()
    counts = Counter((place, name) for own in recorded for place, (name, _) in enumerate(own))
    found: dict[str, Counter[Mode]] = {
        name: Counter() for _, name in sorted(counts, key=lambda key: (key[0], -counts[key]))
    }
    for own in recorded:
        for name, direction in own:
            found[name][direction] += 1
    return found


def metrics(rows: pl.DataFrame, objectives: Iterable[str] = ()) -> list[str]:
    """The columns with numbers that measure a run, the likeliest objective first."""

    def unlikeliness(name: str) -> tuple[int, ...]:
        is_cost = _core.is_cost(name)
        is_neither = not (is_cost or _core.is_gain(name))
        return is_neither, _core.is_spread(name), not _core.is_validation(name), is_cost, name.count("/")

    candidates = [
        name
        for name, dtype in rows.schema.items()
        if not is_parameter(name) and not is_seed(name) and dtype != pl.Boolean and not _core.is_bookkeeping(name)
        if has_numbers(rows, name) and not is_id(rows, name)
    ]
    recorded = [name for name in objectives if name in candidates]
    return [*dict.fromkeys([*recorded, *sorted(candidates, key=unlikeliness)])]


def is_id(rows: pl.DataFrame, name: str) -> bool:
    """Whether a column only identifies something. A metric with such a name, as `mean_rank`, has fractions."""
    if not _IDS.search(name):
        return False
    values = column(rows, name)
    return not (values.dtype.is_float() and (values != values.floor()).any())


def mode(metric: str, objectives: Objectives) -> Mode | None:
    """The direction that most runs' trackers record, or else the one that the name tells."""
    if metric in objectives:
        return objectives[metric].most_common(1)[0][0]
    return "min" if _core.is_cost(metric) else "max" if _core.is_gain(metric) else None


def trend(rows: pl.DataFrame, metric: str) -> Mode | None:
    """`"max"` if more runs rise than fall between their first rows and their last, and `"min"` if more fall."""
    if metric not in rows.columns:
        return None
    y, count = pl.col("y"), (pl.len() // 2).clip(upper_bound=TREND_VALUES)
    points = frame_of({"run": rows["run"], "y": numbers(rows, metric)}).filter(y.is_finite())
    changes = points.group_by("run").agg(y.tail(count).median() - y.head(count).median())
    balance = changes["y"].sign().sum()
    return "max" if balance > 0 else "min" if balance < 0 else None


def tasks(parameters: list[str]) -> list[str]:
    """The parameters that name what a run was asked to do, and so set the scale of its score."""
    return [name for name in parameters if _TASKS.search(name)]


def steps(names: Iterable[str]) -> list[str]:
    """The columns that may count a run's progress, the likeliest first."""
    return _core.axes([name for name in names if not is_parameter(name)])


def step(rows: pl.DataFrame) -> str | None:
    """The column that counts a run's progress. One that starts again with each epoch does not."""
    logged = [name for name in steps(rows.columns) if has_numbers(rows, name)]
    coarsest = min(logged, key=lambda name: _core.counter(name) or 0, default=None)
    return next((name for name in logged if coarsest and not _restarts(rows, name, coarsest)), None)


def _restarts(rows: pl.DataFrame, name: str, coarser: str) -> bool:
    """Whether the counter `name` falls in some run just where the `coarser` one rises."""
    if name == coarser:
        return False
    counts = frame_of({"run": rows["run"].rle_id(), "own": numbers(rows, name), "coarser": numbers(rows, coarser)})
    changes = counts.drop_nulls().select(pl.all().diff())
    return bool(((changes["run"] == 0) & (changes["own"] < 0) & (changes["coarser"] > 0)).any())


def declared_step(metric: str, step_metrics: Sequence[tuple[str, str]]) -> str | None:
    """What `define_metric` has said to draw `metric` along. A name counts before a pattern, and a later word first."""
    declared = [
        (pattern == metric, place, step)
        for place, (pattern, step) in enumerate(step_metrics)
        if matching([metric], pattern)
    ]
    return max(declared)[-1] if declared else None
