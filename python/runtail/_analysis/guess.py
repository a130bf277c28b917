"""What to show of a sweep when nobody has said. Only the command line guesses, and it says what it chose."""

import re

import polars as pl

from runtail._analysis.columns import is_parameter, numbers
from runtail._analysis.rank import Mode

_STEPS = (
    *("timesteps_total", "time/total_timesteps", "total_timesteps", "TotalEnvInteracts", "timesteps"),
    *("global_step", "step", "_step", "training_iteration", "iteration", "epoch", "Epoch"),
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


def metrics(rows: pl.DataFrame) -> list[str]:
    """The columns with numbers that measure a run, the likeliest objective first."""

    def unlikeliness(name: str) -> tuple[int, ...]:
        is_gain, is_cost = bool(_GAINS.search(name)), bool(_COSTS.search(name))
        depth = name.count("/")
        return not (is_gain or is_cost), bool(_EXTREMES.search(name)), not _HELD_OUT.search(name), is_cost, depth

    candidates = [
        name
        for name, dtype in rows.schema.items()
        if name not in ("run", "trial_id", *_STEPS) and not is_parameter(name) and dtype != pl.Boolean
        if _GAINS.search(name) or _COSTS.search(name) or not _BOOKKEEPING.search(name)
        if numbers(rows, name).count()
    ]
    return sorted(candidates, key=unlikeliness)


def mode(metric: str) -> Mode:
    return "min" if _COSTS.search(metric) else "max"


def tells_mode(metric: str) -> bool:
    return bool(_COSTS.search(metric) or _GAINS.search(metric))


def step(rows: pl.DataFrame) -> str | None:
    """The column that counts a run's progress."""
    return next((name for name in _STEPS if name in rows.columns and numbers(rows, name).count()), None)
