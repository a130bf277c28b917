"""A sweep's whole history, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

from runtail import _core
from runtail._frames import to_frame
from runtail._options import DataType, Options, anchored, lists_options, with_private
from runtail._roots import Roots, one_root
from runtail._typing import Unpack

_SCALARS = [pl.Boolean(), pl.Int64(), pl.Float64(), pl.String()]
_TYPES = {str(dtype): dtype for dtype in [*_SCALARS, *map(pl.List, _SCALARS)]}


@lists_options
def scan_sweep(
    root: Roots, *, schema: Mapping[str, DataType] | None = None, **options: Unpack[Options]
) -> pl.LazyFrame:
    """Opens the whole history of a sweep as a lazy frame, which is read in batches as a query needs them.

    Args:
        root: A folder, its URL in an object store, or a list of either.
        schema: The columns to read and their types; `run` is added if it is missing. A value that does not fit makes a
            bad line or, in a List, an error. Without it, one pass over the logs finds the schema now.
        **options: The options that all readers share.

    Returns:
        The rows of `read_sweep(root, last=None)`. The runs and the schema are fixed now, and the rows are read at each
        `collect`.

    Raises:
        OSError: `root` is missing, or may not be read.
        LogError: `root` holds no run, or a run or a line cannot be read under `on_bad_lines="error"`.
        ValueError: `schema` has a type other than Boolean, Int64, Float64, String or a List of one.

    Examples:
        >>> history = rt.scan_sweep("examples/logs/tune-asha", schema={"reward": pl.Float64})
        >>> history.group_by("run").agg(pl.col("reward").max()).collect().shape
        (8, 2)
    """
    root, options = one_root(root, options)
    if schema is None:
        sweep = _core.Sweep(anchored(root), options)
        whole = find_schema(sweep)
    else:
        whole, options = pinned(schema, options)
        sweep = _core.Sweep(anchored(root), options)

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        sweep.refresh()
        names = whole.names() if columns is None else columns
        filtered_by = [] if predicate is None else predicate.meta.root_names()
        # Rows cannot be counted without a column, and `run` costs least.
        needed = dict.fromkeys([*names, *filtered_by] or ["run"])
        # Polars applies neither the limit nor the filter again, and means the limit to come first.
        for frame in batches(sweep, {name: whole[name] for name in needed}, limit):
            kept = frame if predicate is None else frame.filter(predicate)
            # Unlike `select`, `drop` keeps the height when no column is left.
            yield kept.drop(cs.by_index(range(len(names), kept.width)))

    return register_io_source(source, schema=whole)


def find_schema(sweep: _core.Sweep, surveys: Sequence[object] | None = None) -> pl.Schema:
    """Reads every log once, in bounded memory, unless `surveys` of all its runs are given."""
    return pl.Schema((name, _TYPES[dtype]) for name, dtype in sweep.schema(surveys))


def batches(sweep: _core.Sweep, schema: Mapping[str, DataType], limit: int | None = None) -> Iterator[pl.DataFrame]:
    """The first `limit` rows of a sweep, or all of them, in one or more frames that have exactly `schema`."""
    return map(to_frame, sweep.scan([(name, str(dtype)) for name, dtype in schema.items()], limit))


def pinned(schema: Mapping[str, DataType], options: Options) -> tuple[pl.Schema, Options]:
    """A user's schema with `run`, and the options under which every value either fits it or makes a bad line."""
    whole = pl.Schema(schema if "run" in schema else {"run": pl.String, **schema})
    for name, dtype in whole.items():
        if str(dtype) not in _TYPES or (name == "run" and dtype != pl.String):
            raise ValueError(
                f"schema gives {name!r} the type {dtype}; use Boolean, Int64, Float64, String or a List of one"
            )
    pins = {name: dtype for name, dtype in whole.items() if dtype.is_numeric() or dtype == pl.Boolean}
    options = {**options, "schema_overrides": {**(options.get("schema_overrides") or {}), **pins}}
    return whole, with_private(options, _declared=list(schema))
