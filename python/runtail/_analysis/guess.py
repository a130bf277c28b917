"""What to show of a sweep when nobody has said. Only the command line guesses, and it says what it chose."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, has_numbers, is_parameter, is_seed, numbers
from runtail._analysis.rank import Mode

#: For each column that a tracker optimises, the likeliest first: how many runs have which direction.
Objectives: TypeAlias = Mapping[str, Counter[Mode]]

#: A run's trend compares this many of its first values with as many of its last.
TREND_VALUES = 10
STEPS = (
    *("timesteps_total", "time/total_timesteps", "total_timesteps", "TotalEnvInteracts", "timesteps"),
    *("global_step", "step", "_step", "training_iteration", "iteration", "epoch", "Epoch", "episode"),
)
_BOOKKEEPING = re.compile(
    r"^(t|pid|worker|done)$|(^|[/_.])(time(rs?|stamp)?|runtime|(time)?steps?|epochs?|iters?|iterations?|fps|num|n)($|[/_.])"
    r"|episodes_|^perf/",
    re.IGNORECASE,
)
_IDS = re.compile(
    r"(?i:(^|[/_. -])(p?pids?|(job|run|trial|task|exp|node)?_?ids?|[ug]uid|hash|sha|tag|(host)?name|version|port|rank"
    r"|index|idx|(run|trial|job)(_?number)?))$|[a-z](Id|ID)$"
)
_GAINS = re.compile(
    r"^r$|(^|[^a-z])(rew|rewards?|returns?|scores?|acc|accuracy|success|f1|auc|bleu|m?iou|map)([^a-z]|$)|EpRet",
    re.IGNORECASE,
)
_COSTS = re.compile(
    r"loss|error|cross.?entropy|(^|[^a-z])(err|cost|regret|perplexity|ppl|bp[bc]|r?mse|mae|wer|cer|nll|fid)([^a-z]|$)",
    re.IGNORECASE,
)
_HELD_OUT = re.compile(r"(^|[^a-z])(val|valid|validation)([^a-z]|$)|eval.*loss", re.IGNORECASE)
_EXTREMES = re.compile(r"(^|[^a-z])(min|max|std)", re.IGNORECASE)
_PER_EPISODE = re.compile(
    r"episodic|(^|[^a-z])ep(isode)?[_/ ]?(r|l|rew|reward|ret|return|score|success|len|length)$", re.IGNORECASE
)
_AVERAGED = re.compile(r"mean|avg|average|eval|test|smooth|running", re.IGNORECASE)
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
        is_gain, is_cost = bool(_GAINS.search(name)), bool(_COSTS.search(name))
        depth = name.count("/")
        return not (is_gain or is_cost), bool(_EXTREMES.search(name)), not _HELD_OUT.search(name), is_cost, depth

    candidates = [
        name
        for name, dtype in rows.schema.items()
        if name not in STEPS and not is_parameter(name) and not is_seed(name) and dtype != pl.Boolean
        if _GAINS.search(name) or _COSTS.search(name) or not _BOOKKEEPING.search(name)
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
    return "min" if _COSTS.search(metric) else "max" if _GAINS.search(metric) else None


def trend(rows: pl.DataFrame, metric: str) -> Mode | None:
    """`"max"` if more runs rise than fall between their first rows and their last, and `"min"` if more fall."""
    if metric not in rows.columns:
        return None
    y, count = pl.col("y"), (pl.len() // 2).clip(upper_bound=TREND_VALUES)
    points = frame_of({"run": rows["run"], "y": numbers(rows, metric)}).filter(y.is_finite())
    changes = points.group_by("run").agg(y.tail(count).median() - y.head(count).median())
    balance = changes["y"].sign().sum()
    return "max" if balance > 0 else "min" if balance < 0 else None


def is_per_episode(metric: str) -> bool:
    """Whether each value is that of one episode, as CleanRL's `charts/episodic_return` is, and not an average."""
    return bool(_PER_EPISODE.search(metric)) and not (_AVERAGED.search(metric) or _EXTREMES.search(metric))


def tasks(parameters: list[str]) -> list[str]:
    """The parameters that name what a run was asked to do, and so set the scale of its score."""
    return [name for name in parameters if _TASKS.search(name)]


def step(rows: pl.DataFrame) -> str | None:
    """The column that counts a run's progress."""
    return next((name for name in STEPS if name in rows.columns and has_numbers(rows, name)), None)
