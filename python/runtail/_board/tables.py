"""The ranking's verdicts: settings over seeds, and which parameters mattered."""

from typing import NamedTuple

import polars as pl

from runtail import stats
from runtail._analysis.cells import with_margins
from runtail._analysis.columns import column, group_ids, short_names, varying
from runtail._analysis.design import find_seeds
from runtail._analysis.divergence import DIVERGED, worst_for_diverged
from runtail._analysis.rank import Mode, best_first
from runtail._analysis.settings import SUMMARY, rank_settings
from runtail._analysis.text import brief_text, counted
from runtail._errors import held_warnings

_MOST_SETTINGS = 200
# Beyond this many, only the parameters that stand out are shown.
_LEAST_PARAMETERS = 5
_SIGNIFICANT = 0.05


class Column(NamedTuple):
    title: str
    #: How the page shows it: as `"text"`, a `"number"`, or a `"bar"` whose text is a share of its length.
    kind: str
    texts: list[str]


class Table(NamedTuple):
    title: str
    caption: str
    columns: list[Column]
    #: For each row, whether it stands out.
    is_marked: list[bool]


def settings_table(ranking: pl.DataFrame, mode: Mode, over: list[str] | None, tasks: list[str]) -> Table | None:
    """Without `over`, it goes over the seeds, if that joins any runs. Settings compete only within their task."""
    seeds = find_seeds(ranking) if over is None else over
    if over is None and not seeds:
        return None
    with held_warnings() as remarks:
        settings = best_first(rank_settings(ranking, seeds), mode)
    if over is None and settings["runs"].list.len().max() == 1:
        return None

    tasks = [name for name in tasks if name in settings.columns]
    order = group_ids(settings, tasks).to_frame("task").with_row_index("row").sort("task", "row")
    order = order.with_columns(place=pl.int_range(1, pl.len() + 1).over("task"))
    # With too many to show, every task keeps its best.
    order = order.sort("place", "row").head(_MOST_SETTINGS).sort("task", "place")
    names = [name for name in varying(settings, [n for n in settings.columns if n not in SUMMARY]) if name not in tasks]
    shown = settings[order["row"]]
    parameters = [
        Column(title, "text", [brief_text(value, 4) for value in column(shown, name).to_list()])
        for name, title in zip([*tasks, *names], short_names([*tasks, *names, "score", "runs"]), strict=False)
    ]
    columns = [
        *parameters[: len(tasks)],
        Column("#", "number", [str(place) for place in order["place"]]),
        Column("score", "number", with_margins(shown, "score").to_list()),
        Column("runs", "number", [str(count) for count in shown["n"]]),
        *(Column(DIVERGED, "number", [*map(str, counts)]) for counts in shown if counts.name == DIVERGED),
        *parameters[len(tasks) :],
    ]
    sentences = ["The mean score of the runs that agree in all else, with its 95% confidence interval", *remarks]
    if DIVERGED in shown.columns:
        sentences.append("Settings with more diverged runs come after those with fewer")
    if shown.height < settings.height:
        sentences.append(f"The best {shown.height} of {settings.height:,} settings")
    title = f"Settings over {', '.join(short_names(seeds)) or 'repeats'}"
    return Table(title, _prose(sentences), columns, ((order["place"] == 1) & (shown["n"] > 0)).to_list())


def importance_table(ranking: pl.DataFrame, mode: Mode, over: list[str] | None, tasks: list[str]) -> Table | None:
    judged = pl.DataFrame([series for series in ranking if series.name in tasks or series.name not in (over or [])])
    with held_warnings():
        found = stats.importance(judged, task=tasks, mode=mode)
    if found.is_empty():
        return None
    is_significant = found["p_value"] <= _SIGNIFICANT
    is_shown = is_significant | (pl.int_range(found.height, eager=True) < _LEAST_PARAMETERS)
    shown = found.filter(is_shown)
    within = f" within each {' and '.join(short_names(tasks))}" if tasks else ""
    scored = worst_for_diverged(ranking, tasks, "score", mode).count()
    sentences = [
        f"The share of the score's variance{within} that each parameter explains by itself, "
        f"over {counted(scored, 'run')} with a score",
        "Those in bold stand out from chance" if is_significant.any() else "None stands out from chance",
    ]
    if DIVERGED in ranking.columns:
        sentences.append("A run that diverged counts with the worst score")
    if shown.height < found.height:
        sentences.append(f"Not shown: {found.height - shown.height:,} more")
    columns = [
        Column("parameter", "text", [*map(brief_text, short_names(shown["parameter"].to_list()))]),
        Column("importance", "bar", [f"{share:.2f}" for share in shown["importance"]]),
        Column("p-value", "number", [brief_text(value, 2) for value in shown["p_value"]]),
    ]
    return Table("What mattered", _prose(sentences), columns, is_significant.filter(is_shown).to_list())


def _prose(sentences: list[str]) -> str:
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
