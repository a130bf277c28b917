"""A column as a dimension of Plotly's parallel coordinates."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from runtail._lazy import LazyModule

if TYPE_CHECKING:
    import pandas as pd
else:
    pd = LazyModule("pandas")


def generate_plotly_dim_dict(df: pd.DataFrame | pl.DataFrame, field: str) -> dict[str, Any]:
    """Turns a column into one dimension of Plotly's `Parcoords`.

    Args:
        df: A pandas or Polars frame.
        field: The column's name.

    Returns:
        `label` and `values` for a numeric column. Any other gets codes in order of first appearance as its `values`,
        with `tickvals` and `ticktext`; a gap is labelled "missing".

    Raises:
        KeyError: A pandas frame has no such column.
        polars.exceptions.ColumnNotFoundError: A Polars frame has none.

    Examples:
        >>> rt.compat.generate_plotly_dim_dict(pl.DataFrame({"act": ["relu", None, "relu"]}), "act")
        {'label': 'act', 'values': [0, 1, 0], 'tickvals': [0, 1], 'ticktext': ['relu', 'missing']}
    """
    # Plotly reads tags in a label, though not in the ticks of parallel coordinates. pandas allows any name.
    label = html.escape(field, quote=False) if isinstance(field, str) else field
    if isinstance(df, pl.DataFrame):
        series = df.get_column(field).alias("value")
        if series.dtype.is_numeric() or series.dtype == pl.Boolean:
            return {
                "label": label,
                "values": (series.cast(pl.Int8) if series.dtype == pl.Boolean else series).to_numpy(),
            }
        cells = series.to_list()
    else:
        column = df[field]
        if column.dtype.kind in "iuf":
            return {"label": label, "values": column}
        if column.dtype.kind == "b":
            # Plotly draws no booleans, and 0 and 1 equal them.
            return {"label": label, "values": column.astype("float64" if column.hasnans else "int8")}
        cells = [None if is_gap else cell for cell, is_gap in zip(column.tolist(), column.isna(), strict=True)]

    # The text "1" and the number 1 look alike, but are different values.
    codes: dict[tuple[bool, str], int] = {}
    values = [codes.setdefault((isinstance(cell, str), _text(cell)), len(codes)) for cell in cells]
    return {"label": label, "values": values, "tickvals": list(codes.values()), "ticktext": [text for _, text in codes]}


def _text(cell: object) -> str:
    # NumPy leaves the middle of a long array out of its text.
    return "missing" if cell is None else str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
