"""Which runs and settings did best, and which parameters mattered."""

import json
from typing import Any, NamedTuple

import polars as pl

import runtail as rt
from runtail._analysis import guess
from runtail._analysis.columns import column, frame_of, full_names, varying_parameters
from runtail._analysis.design import find_tasks
from runtail._analysis.rank import Mode
from runtail._analysis.study import Study
from runtail._analysis.text import counted, printable
from runtail._board.secrets import masked
from runtail._board.tables import Table, importance_table, settings_table
from runtail._board.wishes import Wishes
from runtail._errors import held_warnings
from runtail._options import Options

_MOST_PANELS = 24


class Ranking(NamedTuple):
    metric: str
    #: The result of `rank`.
    runs: pl.DataFrame
    #: What the page shows.
    answer: dict[str, Any]


def ranking(root: str, wishes: Wishes, options: Options) -> Ranking:
    study = Study(root, options, wishes.metric)
    metric = wishes.metric or next(iter(guess.metrics(study.sample, study.objectives)), None)
    if metric is None and options.get("where") and study.sample.is_empty():
        raise rt.LogError(f"{root}: no run meets the condition of --where")
    if metric is None:
        causes = "".join(f"; {message}" for message in study.warnings)
        raise rt.LogError(f"{root}: found no metric to rank the runs by{causes}")
    with held_warnings() as doubts:
        scoring = study.scoring(metric, wishes.mode, wishes.scope)
    # The board's own pass over the logs reports their bad lines.
    with held_warnings():
        runs = masked(rt.rank(root, metric, mode=scoring.mode, scope=scoring.scope, progress=False, **options))
    over = None if wishes.over is None else full_names(runs, wishes.over)
    tasks = find_tasks(runs) if wishes.task is None else full_names(runs, wishes.task)
    with held_warnings() as omissions:
        figures = _figures(runs, metric, scoring.mode)
    answer = {
        "summary": printable(f"{counted(runs.height, 'run')} ranked by {scoring}"),
        "settings": _plain(settings_table(runs, scoring.mode, over, tasks)),
        "importance": _plain(importance_table(runs, scoring.mode, over, tasks)),
        "figures": figures,
        "warnings": [*doubts, *omissions],
    }
    return Ranking(metric, runs, answer)


def _figures(runs: pl.DataFrame, metric: str, mode: Mode) -> list[dict[str, Any]]:
    names = [name for name in varying_parameters(runs) if name != metric]
    if not names or not runs["score"].count():
        return []
    runs = frame_of(runs.drop("score").to_dict() | {metric: runs["score"]})
    lines = "A line for each run, the worst orange and the best blue. Drag along an axis to pick out runs."
    points = "A point for each run."
    if len(names) > _MOST_PANELS:
        points += f" The first {_MOST_PANELS} of the {len(names):,} parameters that vary."
    first = frame_of({name: column(runs, name) for name in ["run", *names[:_MOST_PANELS], metric]})
    figures = [
        ("Parameters", lines, rt.plot.parallel_coordinates(runs, metric, mode=mode)),
        ("Score by parameter", points, rt.plot.scatter(first, metric)),
    ]
    return [{"title": title, "caption": caption, **json.loads(own.to_json())} for title, caption, own in figures]


def _plain(table: Table | None) -> dict[str, Any] | None:
    if table is None:
        return None
    columns = [each._asdict() | {"title": printable(each.title)} for each in table.columns]
    title, caption = printable(table.title), printable(table.caption)
    return {"title": title, "caption": caption, "columns": columns, "marked": table.is_marked}
