"""An estimate and its interval in one cell, rounded to the digits that the interval supports."""

import math

import polars as pl

from runtail._analysis.text import brief_text

_Row = tuple[float | None, float | None, float | None]


def with_margins(frame: pl.DataFrame, estimate: str) -> pl.Series:
    """Cells such as `49.4 ± 5.5`, for intervals that are symmetric."""
    return pl.Series([_cell(row, "{0} ± {3}") for row in frame[estimate, "low", "high"].rows()], dtype=pl.String)


def with_ends(frame: pl.DataFrame, estimate: str) -> pl.Series:
    """Cells such as `0.52 [0.41, 0.66]`."""
    return pl.Series([_cell(row, "{0} [{1}, {2}]") for row in frame[estimate, "low", "high"].rows()], dtype=pl.String)


def _cell(row: _Row, pattern: str) -> str:
    estimate, low, high = row
    if estimate is None or low is None or high is None:
        return brief_text(estimate, 4)
    margin = high / 2 - low / 2
    values = (estimate, low, high, margin)
    if not 1e-6 < margin < 1e15:
        return pattern.format(*(brief_text(value, 4) for value in values))
    decimals = max(1 - math.floor(math.log10(margin)), 0)
    # Adding zero turns a rounded -0.0 into 0.0.
    return pattern.format(*(f"{round(value, decimals) + 0.0:.{decimals}f}" for value in values))
