"""The board as one file that works offline: the page, with the answers for the views that it offers."""

import json
from dataclasses import replace
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

from runtail import __version__
from runtail._analysis.axis import ROWS
from runtail._analysis.columns import as_list, matching, suggestion
from runtail._board import assets
from runtail._board.board import Board
from runtail._board.panels import Request
from runtail._board.points import TIME
from runtail._board.runs import Json
from runtail._board.wishes import Wishes

# More lines would show only a wall.
_MOST_LINES = 100
_MOST_METRICS, _LEAST_METRICS = 24, 4
_MOST_RUN_VIEWS = 300
# All panels together get so many pixels of a line, at up to 64 bytes each, and so many runs to read or average.
_PIXELS, _RUNS = 150_000, 40_000
_LEAST_PIXELS, _MOST_PIXELS = 30, 2_000
_MOST_PANELS = 300
_SMOOTHING = 10
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"


class Snapshot(NamedTuple):
    page: str
    summary: str
    warnings: list[str]


def snapshot(board: Board, wishes: Wishes) -> Snapshot:
    ranked = board.ranking()
    board.survey()
    _require(board, [own for own in as_list(wishes.columns) if "*" not in own])
    _require(board, [own for own in as_list(wishes.x) if own not in (TIME, ROWS, "timesteps")])
    state = board.state(ranked)
    if state["fault"]:
        raise ValueError(state["fault"])
    state["warnings"] += ranked.answer["warnings"]
    best_first = [run for run in ranked.runs["run"] if run in board.found.runs]
    views = _narrow(state, wishes)
    data = {
        "made": f"runtail {__version__}, {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        "state": state,
        "ranking": ranked.answer | {"warnings": []},
        # What a job prints may hold secrets, and a report is made to be passed on.
        "runs": [(run, board.run(run, with_consoles=False)) for run in best_first[:_MOST_RUN_VIEWS]],
        "panels": _panels(board, state, best_first, views),
    }
    # Without a `<`, nothing can end the script element.
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    scripts = [assets.plotly()] * bool(ranked.answer["figures"]) + [assets.script()]
    page = assets.page(
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<script id="snapshot" type="application/json">{text}</script>\n'
        + "\n".join(f"<script>{own}</script>" for own in scripts),
    )
    return Snapshot(page, ranked.answer["summary"], state["warnings"])


def _require(board: Board, names: list[str]) -> None:
    """A live board waits for a column to appear, but a report has seen all that there is."""
    for name in names:
        if name not in board.found.columns:
            raise ValueError(f"no run has logged {name!r}{suggestion(name, board.found.columns)}")


class _View(NamedTuple):
    """The titles of two groupings, and the smoothing. `None` is no grouping, and each metric's own smoothing."""

    by: str | None
    split: str | None
    smooth: int | float | None


def _narrow(state: Json, wishes: Wishes) -> list[_View]:
    """Takes from `state` the choices that there is no room for, and returns every view that is left."""
    opening, runs = state["opening"], max(len(state["runs"]), 1)
    levels = {own["title"]: len(own["levels"]) for own in state["groupings"]}
    splits = [*dict.fromkeys([opening["split"], None])]
    smoothings = [*dict.fromkeys([opening["smooth"], 1, _SMOOTHING])]
    panels_a_metric = len(smoothings) * sum(levels.get(split, 1) for split in splits)
    room = min(_MOST_PANELS // panels_a_metric, _RUNS // (runs * len(smoothings) * len(splits)))

    wished = 1 + len(matching([own["name"] for own in state["metrics"]], wishes.columns or []))
    state["metrics"] = state["metrics"][: max(min(room // 2, _MOST_METRICS), _LEAST_METRICS, wished)]
    titles = [*dict.fromkeys([opening["by"], None, *levels])][: max(room // len(state["metrics"]), 2)]
    state["choices"] = {"by": titles, "split": splits, "smooth": smoothings}
    state["axes"] = as_list(opening["x"])
    return [_View(*own) for own in product(titles, splits, smoothings)]


def _panels(board: Board, state: Json, runs: list[str], views: list[_View]) -> dict[str, Any]:
    """The answer for each panel in each view, under the key by which the page looks for it."""
    names = [own["name"] for own in state["runs"]]
    level_of = {own["title"]: dict(zip(names, own["ofRun"], strict=True)) for own in state["groupings"]}

    def parts(runs: list[str], grouping: str | None) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for run in runs:
            found.setdefault(0 if grouping is None else level_of[grouping][run], []).append(run)
        return found

    requests: dict[tuple[object, ...], Request] = {}
    for metric, view in product(state["metrics"], views):
        smooth = metric["smooth"] if view.smooth is None else None if view.smooth == 1 else view.smooth
        for level, own in parts(runs, view.split).items():
            groups = [[run] for run in own[:_MOST_LINES]] if view.by is None else [*parts(own, view.by).values()]
            request = Request(metric["name"], groups, None if view.by is None else "ci", state["opening"]["x"], smooth)
            requests[metric["name"], view.split, level, view.by, smooth] = request

    lines = sum(len(own.groups) for own in requests.values() if own.band is None)
    pixels = min(max(_PIXELS // max(lines, 1), _LEAST_PIXELS), _MOST_PIXELS)
    answers = [(key, board.panel(replace(own, pixels=pixels))) for key, own in requests.items()]
    return {"mostLines": _MOST_LINES, "answers": answers}
