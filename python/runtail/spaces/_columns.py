"""Whole columns: a block of regular rows at once, and the others cell by cell."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from runtail.spaces._kinds import kind_of
from runtail.spaces._numbers import Array, cast
from runtail.spaces._spaces import Box, Scalar, Space, outside

# Cells become Python objects this many at a time, so that an early error is cheap and memory stays flat.
_CELLS_AT_ONCE = 1024

_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_NUMPY_TYPES = (pl.Boolean, pl.Float32, pl.Float64, *_INTEGERS)


def decode_column(space: Space, series: pl.Series) -> Array | list[Any]:
    box = _as_box(space)
    if box is None:
        values: list[Any] = [None] * len(series)
        for row, value in _decode_cells(space, series, _logged(series)):
            values[row] = value
        return values

    if series.has_nulls() and box.dtype.kind != "f":
        place = _place(series, series.is_null().arg_true()[0])
        raise ValueError(f"{place}: it is null, which {box.dtype} cannot hold: use drop_nulls() first")
    regular, block = _regular_block(box, series)
    if regular.all():
        return block
    array = np.full((len(series), *box.shape), np.nan if box.dtype.kind == "f" else 0, box.dtype)
    array[regular] = block
    for row, value in _decode_cells(space, series, _logged(series) & ~regular):
        array[row] = value
    return array


def check_column(space: Space, series: pl.Series) -> pl.DataFrame:
    suspects = _logged(series)
    if (box := _as_box(space)) is not None:
        regular, block = _regular_block(box, series)
        suspects[regular] = _any_per_row(outside(block, box.low, box.high))

    kind = kind_of(space)
    faults = []
    for row, cell in _cells(series, suspects):
        try:
            value = kind.decode(space, cell)
            if kind.opaque_data_format is None:
                space._require(value)
            elif isinstance(cell, str):  # The space of a JSON kind is that of its text.
                space._require(cell)
        except ValueError as error:
            faults.append((row, str(error)))
    return pl.DataFrame(faults, schema={"row": pl.Int64, "reason": pl.String}, orient="row")


def _regular_block(box: Box, series: pl.Series) -> tuple[Array, Array]:
    """A mask of the rows that are plainly numbers of the box's shape and dtype, and those rows as one array."""
    nothing = np.zeros(len(series), bool), np.empty((0, *box.shape), box.dtype)
    series = _as_lists(series.alias("value"))  # Polars takes some names for patterns.
    if isinstance(series.dtype, pl.List) and box.shape:
        regular = (series.list.len() == box.shape[0]).fill_null(False).to_numpy(writable=True)
    else:
        regular = _logged(series)
    flat = series if regular.all() else series.filter(regular)

    # A bare number stands for an array of one element.
    is_bare = not isinstance(flat.dtype, pl.List) and math.prod(box.shape) == 1
    for extent in () if is_bare else box.shape:
        if not isinstance(flat.dtype, pl.List) or flat.has_nulls() or not (flat.list.len() == extent).all():
            return nothing
        if flat.is_empty() or extent == 0:
            return nothing
        flat = _as_lists(flat.explode())
    if flat.has_nulls() or flat.dtype not in _NUMPY_TYPES:
        return nothing

    block, lost = cast(flat.to_numpy().reshape(-1, *box.shape), box.dtype)
    if lost is not None:
        survivors = ~_any_per_row(lost)
        regular[np.flatnonzero(regular)] = survivors
        block = block[survivors]
    return regular, block


def _decode_cells(space: Space, series: pl.Series, wanted: Array) -> Iterator[tuple[int, Any]]:
    decode = kind_of(space).decode
    for row, cell in _cells(series, wanted):
        try:
            yield row, decode(space, cell)
        except ValueError as error:
            raise ValueError(f"{_place(series, row)}: {error}") from None


def _cells(series: pl.Series, wanted: Array) -> Iterator[tuple[int, Any]]:
    rows = np.flatnonzero(wanted)
    for start in range(0, len(rows), _CELLS_AT_ONCE):
        some = rows[start : start + _CELLS_AT_ONCE]
        yield from zip(some.tolist(), series.gather(some).to_list(), strict=True)


def _as_box(space: Space) -> Box | None:
    if isinstance(space, Scalar):
        return space._box
    return space if isinstance(space, Box) else None


def _as_lists(series: pl.Series) -> pl.Series:
    return series.arr.to_list() if isinstance(series.dtype, pl.Array) else series


def _logged(series: pl.Series) -> Array:
    return series.is_not_null().to_numpy(writable=True)


def _any_per_row(mask: Array) -> Array:
    return np.asarray(mask.any(axis=tuple(range(1, mask.ndim))))


def _place(series: pl.Series, row: int) -> str:
    return f"row {row} of {series.name!r}" if series.name else f"row {row}"
