"""The core's results as Polars frames, or as plain values where Polars is not worth its import."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from runtail import _core
from runtail._lazy import LazyModule

if TYPE_CHECKING:
    import polars as pl
else:
    pl = LazyModule("polars")

# The values of each column, by its name.
Cells: TypeAlias = dict[str, list[Any]]


def to_frame(result: _core._Frame) -> pl.DataFrame:
    """Takes over the columns without a copy, and without a query: one would hang in a forked child."""
    if result is None:
        return pl.DataFrame()
    return pl.Series(result).struct.unnest()


def to_cells(result: _core._Frame) -> Cells:
    """The same as `to_frame(result).to_dict(as_series=False)`."""
    return {} if result is None else result.cells()
