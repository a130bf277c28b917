"""The core's results as Polars frames."""

import polars as pl

from runtail import _core


def to_frame(result: "_core._Frame") -> pl.DataFrame:
    """Takes over the columns without a copy, and without a query: one would hang in a forked child."""
    if result is None:
        return pl.DataFrame()
    return pl.Series(result).struct.unnest()
