"""Keeping access keys and passwords off a page, which others may get to see."""

import polars as pl

from runtail import _core
from runtail._analysis.columns import column, frame_of, is_parameter, texts


def masked(runs: pl.DataFrame) -> pl.DataFrame:
    """Numbers the values of each column that seems to hold secrets. That is a guess, so runs still group as before."""
    hidden = {}
    for name, kind in runs.schema.items():
        if name != "run" and (kind == pl.String or (is_parameter(name) and (kind.is_nested() or kind.is_integer()))):
            values = column(runs, name)
            values = texts(values) if kind.is_nested() else values.cast(pl.String)
            if _core.shows_secret(name, values.drop_nulls().unique().to_list()):
                hidden[name] = "hidden " + values.rank("dense").cast(pl.String)
    return frame_of(runs.to_dict() | hidden) if hidden else runs


def masked_line(text: str) -> str:
    """What a job has printed, unless it seems to hold a secret."""
    return "hidden, since it seems to hold a secret" if _core.shows_secret("", [text]) else text
