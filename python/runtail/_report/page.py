"""A report as HTML. Text from logs travels only inside one JSON block, and report.js sets it as text."""

import json
import math
from collections import Counter
from datetime import datetime
from importlib.resources import files
from string import Template
from typing import Any

import polars as pl
from plotly.offline import get_plotlyjs

from runtail import __version__
from runtail._analysis.columns import column, short_names, varying, without_addresses
from runtail._analysis.health import STATUSES
from runtail._analysis.settings import parameter_columns
from runtail._analysis.text import brief_text, duration, percent, printable
from runtail._report.content import Content
from runtail._report.tables import Table


def render(content: Content) -> str:
    parameters = parameter_columns(content.ranking)
    names = dict(zip(parameters, short_names([*parameters, content.metric]), strict=False))
    differing = {name: names[name] for name in varying(content.ranking, parameters)}
    tally = Counter(content.statuses["status"]) + Counter(diverged=content.statuses["diverged"].to_list().count(True))
    data = {
        "title": printable(content.title),
        "summary": printable(content.summary),
        "made": f"runtail {__version__}, {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        "tally": [(name, tally[name]) for name in (*STATUSES, "diverged") if tally[name]],
        "warnings": [printable(line) for line in content.warnings],
        "shared": [
            (printable(short), _sole_value(column(content.ranking, name)))
            for name, short in names.items()
            if name not in differing
        ],
        "settings": _table(content.settings),
        "importance": _table(content.importance),
        "series": content.series,
        "sections": [
            {"title": title, "caption": printable(caption), "figures": [json.loads(each.to_json()) for each in figures]}
            for title, caption, figures in content.sections
        ],
        **_leaderboard(content, differing),
    }
    return Template(_asset("report.html")).substitute(
        style=_asset("report.css"),
        # Without a `<`, nothing can end the script element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        script="\n".join(map(_asset, ["report.js", "curves.js"])),
    )


def _sole_value(values: pl.Series) -> str:
    return "".join(map(brief_text, values.drop_nulls().head(1).to_list())) or "none"


def _table(table: Table | None) -> dict[str, Any] | None:
    if table is None:
        return None
    columns = [each._asdict() | {"title": printable(each.title)} for each in table.columns]
    return {
        "title": printable(table.title),
        "caption": printable(table.caption),
        "columns": columns,
        "marked": table.is_marked,
    }


def _leaderboard(content: Content, parameters: dict[str, str]) -> dict[str, Any]:
    ranking = content.ranking
    statuses = ranking["run"].to_frame().join(content.statuses, on="run", how="left", maintain_order="left")
    runs = ranking["run"].to_list()
    places = [None if score is None else place for place, score in enumerate(ranking["score"], 1)]
    states = statuses["status"].fill_null("unknown")
    alarms = pl.Series([content.alarms[run] or None for run in runs], dtype=pl.Int64)
    health = [
        _column("done", statuses["progress"], "age") | {"texts": [*map(percent, statuses["progress"])]},
        _column("left", statuses["eta"], "age") | {"texts": [*map(duration, statuses["eta"])]},
        _column("incidents", alarms, "age"),
    ]
    return {
        "runs": [
            {"name": printable(run), "status": state, "diverged": bool(diverged), "evidence": brief_text(evidence)}
            for run, state, diverged, evidence in zip(
                runs, states, statuses["diverged"], statuses["evidence"], strict=True
            )
        ],
        "columns": [
            _column("#", pl.Series(places, dtype=pl.Int64), "place"),
            _column("run", pl.Series([content.labels[run] for run in runs], dtype=pl.String), "run"),
            _column("status", states, "status"),
            _column(content.metric, ranking["score"], "score", digits=6),
            *(_column(short, column(ranking, name), "parameter") for name, short in parameters.items()),
            *(own for own in health if any(own["texts"])),
            _column("age", statuses["age"], "age") | {"texts": [duration(age) for age in statuses["age"]]},
        ],
    }


def _column(title: str, values: pl.Series, kind: str, digits: int = 4) -> dict[str, Any]:
    """A column is sorted by its `numbers` if it has any, and else by its `texts`."""
    cells = without_addresses(values).to_list()
    numbers = (
        [cell if cell is not None and math.isfinite(cell) else None for cell in cells]
        if values.dtype.is_numeric()
        else None
    )
    return {
        "title": printable(title),
        "kind": kind,
        "texts": [brief_text(cell, digits) for cell in cells],
        "numbers": numbers,
    }


def _asset(name: str) -> str:
    return files("runtail._report").joinpath(name).read_text(encoding="utf-8")
