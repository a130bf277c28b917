"""A vector environment's infos as a frame."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from runtail.nested._batches import Infos, count_envs, unbatch
from runtail.nested._keys import flatten, require_mapping

_OWN_COLUMNS = ("step", "env")

_DTYPES: dict[frozenset[type], type[pl.DataType]] = {
    frozenset(): pl.Float64,
    frozenset({bool}): pl.Boolean,
    frozenset({int}): pl.Int64,
    frozenset({float}): pl.Float64,
    frozenset({int, float}): pl.Float64,
    frozenset({str}): pl.String,
    frozenset({bytes}): pl.Binary,
}


def infos_frame(steps: Iterable[Infos], size: int | None = None, *, key_sep: str = "/") -> pl.DataFrame:
    """Collects a vector environment's infos into a frame.

    Args:
        steps: The infos of consecutive steps.
        size: The number of environments. By default, the length of the first sequence.
        key_sep: What joins nested keys.

    Returns:
        A row for each step and environment: `step` (from 0), `env`, then the flattened keys, null where masked. A key
        named `step` or `env` gets the prefix `info/`.

    Raises:
        TypeError: A step's infos are not a mapping, or hold a set or an iterator.
        ValueError: A sequence or a mask does not have `size` entries, or two paths give one name.

    Examples:
        >>> frame = rt.nested.infos_frame([{"episode": {"r": [0.0, 13.0]}, "_episode": [False, True]}])
        >>> frame.columns, frame.rows()
        (['step', 'env', 'episode/r'], [(0, 0, None), (0, 1, 13.0)])
    """
    cells: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    step = -1
    for step, infos in enumerate(steps):
        require_mapping(infos, "the infos of each step")
        if size is None and (size := count_envs(infos)) is None and not infos:
            continue
        try:
            rows = [flatten(_escape_own_columns(row, key_sep), key_sep) for row in unbatch(infos, size)]
        except ValueError as error:
            raise ValueError(f"step {step}: {error}") from None
        for position, row in enumerate(rows, step * len(rows)):
            for name, value in row.items():
                if not isinstance(value, Mapping):  # As in the readers, an empty dict adds no column.
                    cells[name][position] = _plain(value)

    step_of_row, env_of_row = np.indices((step + 1, size or 0), dtype=np.int64).reshape(2, -1)
    positions = range(len(step_of_row))
    columns = {name: _column(list(map(column.get, positions))) for name, column in cells.items()}
    return pl.DataFrame({"step": step_of_row, "env": env_of_row, **columns})


def _escape_own_columns(row: dict[Any, Any], key_sep: str) -> dict[Any, Any]:
    for name in _OWN_COLUMNS:
        if name in row and not isinstance(row[name], Mapping):
            escaped = f"info{key_sep}{name}"
            if escaped in row:
                raise ValueError(f"two paths flatten to {escaped!r}")
            row = {escaped if key == name else key: value for key, value in row.items()}
    return row


def _plain(value: Any) -> Any:
    """A copy in Python's own types: an environment may reuse its buffers on the next step."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _column(values: list[Any]) -> pl.Series:
    dtype = _common_dtype(values)
    if dtype is None:
        return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    return pl.Series(values, dtype=dtype)


def _common_dtype(values: list[Any]) -> pl.DataType | None:
    """The type that the readers would give these values, or `None` where they would fall back to text."""
    present = [value for value in values if value is not None]
    types = frozenset(map(type, present))
    if types == {list}:
        inner = _common_dtype([item for value in present for item in value])
        return None if inner is None else pl.List(inner)
    if int in types and not all(-(2**63) <= value < 2**63 for value in present if type(value) is int):
        return None
    return _DTYPES[types]() if types in _DTYPES else None
