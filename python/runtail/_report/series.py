"""Every run's metrics in brief, from which curves.js redraws the curves when a control changes.

Names are escaped for Plotly here, like those in the figures that the page opens with.
"""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from runtail._analysis.budget import LEAST_SHORTFALL, MOST_SHORTFALL, endings
from runtail._analysis.columns import caption, described, group_ids, setting, short_names, varying_parameters
from runtail._analysis.curves import run_ids, run_points
from runtail._analysis.student import critical_value
from runtail._report.history import History
from runtail.plot._style import AXIS, DASHES, GREY, LAYOUT, PALETTE, label, title

#: How each metric is smoothed until the slider is moved. Those that are smoothed at all are smoothed alike.
Smoothing: TypeAlias = Mapping[str, int | float | None]

#: More lines would slow the page, and show only a grey wall.
MOST_LINES = 100
#: The points of all runs and metrics together, at 21 bytes of the page each.
POINTS = 200_000
_LEAST_POINTS, _MOST_POINTS = 20, 1_000
# A parameter with more values makes no groups worth seeing.
_MOST_LEVELS = 24
_MOST_GROUPINGS = 60
_MOST_OPENING_TASKS = 6
_CRITICAL_VALUES = 100
_WINDOWS = (1, 2, 3, 5, 10, 25, 50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000)


def series(
    history: History,
    ranking: pl.DataFrame,
    names: dict[str, str],
    by: list[str] | None,
    tasks: list[str],
    smoothing: Smoothing,
) -> dict[str, Any]:
    labels = history.labels()
    ids = run_ids(labels, by or [])
    last_rows = ids.to_frame("run").with_row_index("row").group_by("run").agg(pl.col("row").max()).sort("run")
    runs = labels[last_rows["row"]]
    points = min(max(POINTS // max(len(history.metrics) * runs.height, 1), _LEAST_POINTS), _MOST_POINTS)
    metrics = [
        _metric(history, name, by or [], last_rows["run"], points) | {"smooth": smoothing[name] or 1}
        for name in history.metrics
    ]
    smooth = next(filter(None, smoothing.values()), 1)
    longest = max((metric["longest"] for metric in metrics), default=1)
    stops = sorted({smooth, *(size for size in _WINDOWS if size <= max(longest / 2, 2))}, key=_as_window)

    places = runs["run"].to_frame().join(ranking["run"].to_frame().with_row_index(), on="run", maintain_order="left")
    parameters = ranking[places["index"]]
    groupings = {tuple(by): _grouping(runs, by)} if by else {}
    for name in _shared_by_some(parameters):
        groupings.setdefault((name,), _grouping(parameters, [name]))
    # Tasks differ in scale, so a few of them open side by side.
    task = groupings.get(tuple(tasks)) if tasks != by else None
    is_split = task is not None and len(task["levels"]) <= _MOST_OPENING_TASKS
    return {
        "runs": [label(name, 64) for name in map(names.__getitem__, runs["run"])],
        "metrics": metrics,
        "groupings": [*groupings.values()],
        "allRuns": _grouping(runs, []),
        "by": "none" if by is None else "0" if by else "all",
        "facet": str([*groupings].index(tuple(tasks))) if is_split else "all",
        "stops": stops,
        "stop": stops.index(smooth),
        "critical": [critical_value(0.95, freedom) for freedom in range(1, min(runs.height, _CRITICAL_VALUES + 1))],
        "shortfalls": [LEAST_SHORTFALL, MOST_SHORTFALL],
        "mostLines": MOST_LINES,
        "style": {"layout": LAYOUT, "axis": AXIS, "palette": PALETTE, "dashes": DASHES, "grey": GREY},
    }


def _metric(history: History, y: str, by: list[str], runs: pl.Series, points: int) -> dict[str, Any]:
    """A run with too many values gives the mean of every `stride` of them, at the last of their steps."""
    labels, means = history.means(y)
    ids = run_ids(labels, by)
    thinning = means.with_columns(run=ids).group_by("run").agg(thinned_by=pl.col("stride").max())
    length = pl.len().over("run").cast(pl.Int64)
    observed = run_points(means, "x", "y", None, ids)
    ends = runs.to_frame().join(endings(observed), on="run", how="left", maintain_order="left")
    blocks = (
        observed.filter(pl.col("y").is_finite())
        .with_columns(stride=(length + points - 1) // points, to_end=length - 1 - pl.int_range(pl.len()).over("run"))
        .group_by("run", "stride", block=pl.col("to_end") // pl.col("stride"), maintain_order=True)
        .agg(pl.col("x").last(), pl.col("y").mean())
    )
    sizes = blocks.group_by("run", "stride").len().join(thinning, on="run")
    sizes = sizes.with_columns(pl.col("stride") * pl.col("thinned_by"))
    sizes = runs.to_frame().join(sizes, on="run", how="left", maintain_order="left").fill_null(0)
    return {
        "name": label(y),
        "titles": [title(history.x(y)), title(y)],
        "lengths": sizes["len"].to_list(),
        "strides": sizes["stride"].to_list(),
        "unlogged": ends["unlogged"].to_list(),
        "diverged": ends["diverged"].to_list(),
        "longest": (sizes["len"] * sizes["stride"]).max() or 0,
        **{name: b64encode(blocks[name].to_numpy().astype("<f8").tobytes()).decode() for name in ("x", "y")},
    }


def _shared_by_some(runs: pl.DataFrame) -> list[str]:
    """The parameters that put the runs into a few groups."""
    most = min(_MOST_LEVELS, max(runs.height - 1, 2))
    return [name for name in varying_parameters(runs) if setting(runs, name).n_unique() <= most][:_MOST_GROUPINGS]


def _grouping(runs: pl.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    ids = group_ids(runs, names)
    return {
        "name": label(", ".join(short_names(names))),
        "levels": [label(described(runs, names, row) or "mean", 100) for row in ids.unique().sort()],
        "captions": [label(caption(runs, names, row), 36) for row in ids.unique().sort()],
        "ofRun": (ids.rank("dense") - 1).to_list(),
    }


def _as_window(smooth: int | float) -> float:
    """A weight smooths about as much as a mean of this many values."""
    return (1 + smooth) / (1 - smooth) if smooth < 1 else smooth
