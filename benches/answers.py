"""Checks that a rival's answer is runtail's, before either is timed."""

from collections.abc import Callable, Collection

import pandas as pd
import polars as pl
from polars.testing import assert_series_equal

from rivals import Frame, Rivals
from timing import compare


def flat(frame: Frame) -> pl.DataFrame:
    table = pl.from_pandas(frame) if isinstance(frame, pd.DataFrame) else pl.DataFrame(frame)
    return pl.DataFrame([leaf for column in table for leaf in leaves(column)])


def leaves(column: pl.Series) -> list[pl.Series]:
    if column.dtype != pl.Struct:
        return [column]
    fields = (column.struct.field(name).alias(f"{column.name}/{name}") for name in column.struct.fields)
    return [leaf for field in fields for leaf in leaves(field)]


def check(ours: pl.DataFrame, theirs: pl.DataFrame, ignore: Collection[str] = (), tolerance: float = 0.0) -> None:
    """Holds every column of ours equal to theirs. Integers may have become floats there, and dates are ignored."""
    assert ours.height == theirs.height > 0
    for column in ours.drop(ignore):
        other = theirs[column.name]
        if not other.dtype.is_temporal():
            assert_series_equal(column, other.cast(column.dtype), rel_tol=0, abs_tol=tolerance)


def race(
    title: str,
    ours: Callable[[], pl.DataFrame],
    rivals: Rivals,
    *,
    ignore: Collection[str] = (),
    tolerance: float = 0.0,
    rounds: int = 7,
    parser: Callable[[], int] | None = None,
) -> None:
    """A `parser` builds no frame, and returns the number of rows."""
    answer = ours()
    for rival in rivals.values():
        check(answer, flat(rival()), ignore, tolerance)
    floor = {} if parser is None else {"the floor: simdjson's parse, on one thread": parser}
    assert parser is None or parser() == answer.height
    compare(title, ours, {**rivals, **floor}, rounds)
