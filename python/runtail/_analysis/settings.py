"""Runs that differ only in their seed, as one setting with a mean score and its interval."""

import re
from collections.abc import Sequence

import polars as pl

from runtail._analysis.columns import (
    bare_name,
    column,
    frame_of,
    full_names,
    group_ids,
    is_label,
    is_parameter,
    is_seed,
    selected,
    varies,
    varying,
    varying_parameters,
    without_addresses,
)
from runtail._analysis.divergence import DIVERGED, has_diverged
from runtail._analysis.student import mean_intervals
from runtail._analysis.text import counted, listed
from runtail._errors import warn

#: What a table of settings has in front of its parameters. The last is there only if a run diverged.
SUMMARY = ("score", "low", "high", "n", "runs", DIVERGED)
# Names that say by themselves that they are a run's own, as Trainer's `output_dir` and `run_name` do.
_PLAIN_LABEL = re.compile(r"(^|[/._])((out(put)?|log(ging)?|save|work|run)_?dir|run_(name|id))$", re.IGNORECASE)


def parameter_columns(ranking: pl.DataFrame) -> list[str]:
    """The columns of a ranking of runs that follow its own."""
    return [name for name in ranking.columns if name not in ("run", "score", DIVERGED)]


def rank_settings(
    runs: pl.DataFrame, over: str | Sequence[str], shown: str | Sequence[str] | None = None
) -> pl.DataFrame:
    """A row for each setting in a ranking of `runs` that shows only parameters. Keeps their order."""
    parameters = setting_parameters(runs, over)
    differing = set(varying(runs, parameter_columns(runs)))
    keys = [name for name in parameters if name in differing]
    if shown is None:
        return mean_scores(runs, keys, parameters)
    return mean_scores(runs, keys, selected(frame_of({name: column(runs, name) for name in parameters}), shown))


def setting_parameters(runs: pl.DataFrame, over: str | Sequence[str]) -> list[str]:
    """The parameters that tell settings apart: all but `over` and those that only label a run."""
    averaged = full_names(runs, over)
    # A log may repeat its seed as a column of its own, and the twin must not keep the seeds apart.
    twins = {bare_name(name) for name in averaged}
    parameters = [name for name in parameter_columns(runs) if bare_name(name) not in twins]
    # A run that died before it saved any parameter says nothing about which of them are labels.
    seeded = runs.filter(column(runs, averaged[0]).is_not_null()) if averaged else runs
    if averaged and not any(varies(seeded, name) for name in averaged):
        return parameters
    labels = dict.fromkeys(name for name in parameters if is_label(seeded, name))
    if doubtful := [name for name in labels if not _PLAIN_LABEL.search(name)]:
        warn(f"ignored as labels, since their text differs in every run: {listed(doubtful, 20)}")
    return [name for name in parameters if name not in labels]


def warn_of_mixed_settings(runs: pl.DataFrame, keys: Sequence[str], flags: str) -> None:
    """Warns if `runs`, a row each, differ in more than their seeds within a group that agrees in `keys`."""
    groups = group_ids(runs, keys)
    others = [
        bare_name(name)
        for name in varying_parameters(runs)
        if not (is_seed(name) or is_label(runs, name) or group_ids(runs, [*keys, name]).equals(groups))
    ]
    if others:
        warn(f"runs that differ in {listed(others)} count as seeds of one group; {flags} keeps them apart")


def mean_scores(runs: pl.DataFrame, keys: Sequence[str], shown: Sequence[str]) -> pl.DataFrame:
    """The columns of `SUMMARY` and `shown`, for each group of `runs` that agree in `keys`."""
    diverged, is_gap = has_diverged(runs), pl.col("score").is_null() & ~pl.col(DIVERGED)
    ids = group_ids(runs, keys)
    groups = (
        frame_of({"group": ids, "runs": runs["run"], "score": runs["score"], DIVERGED: diverged})
        .group_by("group", maintain_order=True)
        # Sorted, so that the same scores have the same mean whichever seed had which.
        .agg("runs", pl.col("score").drop_nulls().sort(), pl.col(DIVERGED).sum().cast(pl.Int64), gaps=is_gap.sum())
    )
    means = mean_intervals(groups["score"], 0.95)
    if left_out := groups["gaps"].filter(means["n"] > 0).sum():
        warn(f"the means leave out {counted(int(left_out), 'run')} without a score")
    return frame_of(
        {"score": means.pop("mean"), **means, "runs": groups["runs"]}
        | ({DIVERGED: groups[DIVERGED]} if diverged.any() else {})
        | {
            f"log/{name}" if name in SUMMARY else name: without_addresses(_of_groups(column(runs, name), ids))
            for name in shown
        }
    )


def _of_groups(values: pl.Series, ids: pl.Series) -> pl.Series:
    """Each group's first value. A parameter may be absent from some of its runs."""
    if not values.null_count():
        return values.gather(ids.unique(maintain_order=True))
    groups = frame_of({"group": ids, "value": values}).group_by("group", maintain_order=True)
    return groups.agg(pl.col("value").drop_nulls().first())["value"]


def parameters_beside(history: pl.DataFrame, metric: str, over: list[str]) -> list[str]:
    """Where `over` is a plain column, the other parameters may be too: they are the columns that no run changes."""
    averaged = full_names(history, over)
    if all(map(is_parameter, averaged)):
        return []
    run = ["run"] if "run" in history.columns else []
    runs = group_ids(history, run)
    plain = [name for name in history.columns if name not in ("run", metric) and not is_parameter(name)]
    if changing := [name for name in averaged if not group_ids(history, [*run, name]).equals(runs)]:
        raise ValueError(f"{changing[0]!r} changes within a run; different runs need different names in a column 'run'")
    return [name for name in plain if group_ids(history, [*run, name]).equals(runs)]
