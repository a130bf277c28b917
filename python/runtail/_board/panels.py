"""What one panel draws: a metric's lines or bands, thinned to the range in view."""

import math
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runtail import _core
from runtail._analysis.axis import ROWS
from runtail._analysis.budget import held_to_budget
from runtail._analysis.chart import Floats
from runtail._analysis.curves import BandKind, averaged
from runtail._analysis.marks import usual_range
from runtail._analysis.text import counted, printable
from runtail._board.points import TIME, Series
from runtail._board.runs import Json
from runtail._board.series import Held

# All lines of a panel share so many pixels, at up to three points each.
_PIXELS = 30_000
_LEAST_PIXELS = 30
# With more lines, the values behind the smoothed ones would only be a haze.
_MOST_RAW_LINES = 16
_GRID_POINTS = 300
# A band samples each run at a few hundred places, so it needs no more of a run than this.
_BAND_POINTS = 100_000


@dataclass(frozen=True)
class Request:
    metric: str
    #: The runs of each line, or of each band.
    groups: list[list[str]]
    #: `None` draws a line for the one run of each group.
    band: BandKind | None = None
    along: str | None = None
    smooth: int | float | None = None
    #: The range in view, for the panels whose axis has this unit.
    zoom: tuple[str, float, float] | None = None
    pixels: int = 500


def panel(request: Request, held: dict[str, Held]) -> Json:
    drawn = {run: own for run, own in held.items() if len(own.series.x)}
    series = [own.series for own in drawn.values()]
    axes = [*dict.fromkeys(own.axis.name for own in series if own.axis)]
    # Logs that call their steps differently still zoom together.
    unit = TIME if request.along == TIME else "step" if any("step" in name.lower() for name in axes) else "".join(axes)
    extent = (min(own.x[0] for own in series), max(own.x[-1] for own in series)) if series else (0.0, 1.0)
    view = request.zoom[1:] if request.zoom and request.zoom[0] == unit else extent
    draw = _lines if request.band is None else _bands
    return {
        "axis": TIME if unit == TIME else printable(" / ".join(axes)),
        "unit": unit,
        "extent": extent,
        "usual": usual_range([own.values(request.smooth)[_around(own.series.x, view)] for own in drawn.values()]),
        "lines": draw(request, drawn, view) if drawn else [],
        "notes": _notes([own.series for own in held.values()], request.along),
    }


def _notes(series: list[Series], along: str | None) -> list[str]:
    """What is not drawn, and why."""
    notes = [line for own in series for text in own.warnings for line in text.split("\n")]
    causes = {
        f"without {printable(along or 'a step')}": sum(own.unplaced for own in series),
        "at steps that a later pass has logged again": sum(own.overdrawn for own in series),
    }
    remedy = f"Along “{ROWS}”, every value is drawn."
    notes += [f"Not drawn: {counted(count, 'value')} {cause}. {remedy}" for cause, count in causes.items() if count]
    return [*dict.fromkeys(notes)]


def _around(x: Floats, view: tuple[float, float]) -> slice:
    """The points in view, and one more on either side."""
    return slice(max(int(np.searchsorted(x, view[0])) - 1, 0), int(np.searchsorted(x, view[1], side="right")) + 1)


def _lines(request: Request, held: dict[str, Held], view: tuple[float, float]) -> list[Json]:
    pixels = min(request.pixels, max(_PIXELS // len(held), _LEAST_PIXELS))

    def thinned(x: Floats, y: Floats) -> Json:
        kept = _core.thinned(x, [y], view, pixels)
        return {"x": _packed(x[kept]), "y": _packed(y[kept])}

    shows_raw = request.smooth is not None and len(held) <= _MOST_RAW_LINES
    return [
        {"run": run, "raw": thinned(own.series.x, own.series.y) if shows_raw else None}
        | thinned(own.series.x, own.values(request.smooth))
        for run, own in held.items()
    ]


def _bands(request: Request, held: dict[str, Held], view: tuple[float, float]) -> list[Json]:
    """A band is known by one of its runs."""
    assert request.band is not None
    members = [(run, group) for group, runs in enumerate(request.groups) for run in runs if run in held]
    parts = [_for_band(held[run].series.x, held[run].values(request.smooth), view) for run, _ in members]
    x, y = (np.concatenate(own) for own in zip(*parts, strict=True))
    runs = pl.DataFrame({"run": range(len(members)), "group": [group for _, group in members]})
    points = pl.DataFrame({"x": x, "y": y, "run": np.arange(len(parts)).repeat([len(own) for own, _ in parts])})

    # Between the steps of regular logs, interpolation would narrow the band.
    grid = np.unique(x)
    if len(grid) > _GRID_POINTS:
        grid = np.unique(np.linspace(max(view[0], grid[0]), min(view[1], grid[-1]), _GRID_POINTS))
    summary = averaged(held_to_budget(points, runs), runs, grid, 0.95, request.band)
    columns = {"x": "x", "y": "mean", "low": "low", "high": "high", "n": "n"}
    return [
        {"run": request.groups[own["group"][0]][0]}
        | {key: _packed(own[name].to_numpy()) for key, name in columns.items()}
        for own in summary.partition_by("group")
    ]


def _for_band(x: Floats, y: Floats, view: tuple[float, float]) -> tuple[Floats, Floats]:
    """The points around the view, with the mean of the values at each step."""
    x, y = x[_around(x, view)], y[_around(x, view)]
    stride = math.ceil(len(x) / _BAND_POINTS)
    x, y = x[(len(x) - 1) % stride :: stride], y[(len(x) - 1) % stride :: stride]
    starts = np.flatnonzero(np.diff(x, prepend=-np.inf))
    with np.errstate(all="ignore"):
        return x[starts], np.add.reduceat(y, starts) / np.diff(starts, append=len(x))


def _packed(values: NDArray[Any]) -> str:
    return b64encode(values.astype("<f8", copy=False).tobytes()).decode()
