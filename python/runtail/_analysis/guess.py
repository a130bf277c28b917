"""What to show of a sweep when nobody has said. Only the command line guesses, and it says what it chose."""

import re

import polars as pl

from runtail._analysis.columns import has_numbers, is_parameter
from runtail._analysis.rank import Mode

STEPS = (
    *("timesteps_total", "time/total_timesteps", "total_timesteps", "TotalEnvInteracts", "timesteps"),
    *("global_step", "step", "_step", "training_iteration", "iteration", "epoch", "Epoch", "episode"),
)
_BOOKKEEPING = re.compile(
    r"^(t|pid|worker|done)$|(^|[/_.])(time(rs?|stamp)?|runtime|(time)?steps?|epochs?|iters?|iterations?|fps|num|n)($|[/_.])"
    r"|episodes_|^perf/",
    re.IGNORECASE,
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


def metrics(rows: pl.DataFrame) -> list[str]:
    """The columns with numbers that measure a run, the likeliest objective first."""

    def unlikeliness(name: str) -> tuple[int, ...]:
        is_gain, is_cost = bool(_GAINS.search(name)), bool(_COSTS.search(name))
        depth = name.count("/")
        return not (is_gain or is_cost), bool(_EXTREMES.search(name)), not _HELD_OUT.search(name), is_cost, depth

    candidates = [
        name
        for name, dtype in rows.schema.items()
        if name not in ("run", "trial_id", *STEPS) and not is_parameter(name) and dtype != pl.Boolean
        if _GAINS.search(name) or _COSTS.search(name) or not _BOOKKEEPING.search(name)
        if has_numbers(rows, name)
    ]
    return sorted(candidates, key=unlikeliness)


def mode(metric: str) -> Mode:
    return "min" if _COSTS.search(metric) else "max"


def tells_mode(metric: str) -> bool:
    return bool(_COSTS.search(metric) or _GAINS.search(metric))


def is_per_episode(metric: str) -> bool:
    """Whether each value is that of one episode, as CleanRL's `charts/episodic_return` is, and not an average."""
    return bool(_PER_EPISODE.search(metric)) and not (_AVERAGED.search(metric) or _EXTREMES.search(metric))


def tasks(parameters: list[str]) -> list[str]:
    """The parameters that name what a run was asked to do, and so set the scale of its score."""
    return [name for name in parameters if _TASKS.search(name)]


def step(rows: pl.DataFrame) -> str | None:
    """The column that counts a run's progress."""
    return next((name for name in STEPS if name in rows.columns and has_numbers(rows, name)), None)
