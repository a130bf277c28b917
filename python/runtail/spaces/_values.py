"""One logged cell into a value of a space, and a value into text. A `ValueError` says why a cell is none."""

import json
import math
import sys
from typing import Any

import numpy as np

from runtail.nested import unflatten
from runtail.spaces._array_text import parse_array
from runtail.spaces._graphs import from_node_link, to_node_link
from runtail.spaces._numbers import Array, to_array
from runtail.spaces._spaces import Box, Scalar, Sequence, require_flat, require_shape


def decode_box(space: Box, cell: object) -> Array:
    array = _decode_numbers(cell, space.dtype)
    # SB3's progress.json holds an array of one element as a bare number.
    if array.ndim == 0 and math.prod(space.shape) == 1:
        array = array.reshape(space.shape)
    require_shape(array, space.shape)
    return array


def decode_scalar(space: Scalar, cell: object) -> Any:
    return decode_box(space._box, cell).item()


def decode_list(space: Sequence, cell: object) -> Array:
    array = np.atleast_1d(_decode_numbers(cell, space.dtype))
    require_flat(array)
    return array


def decode_text(space: Sequence, cell: object) -> str:
    if not isinstance(cell, str):
        raise ValueError(f"it is {type(cell).__name__}, not text: pin the column to pl.String with schema_overrides")
    return cell


def decode_bytes(space: Sequence, cell: object) -> bytes:
    if not isinstance(cell, bytes):
        raise ValueError(f"it is {type(cell).__name__}, not bytes: convert the column, as with .str.decode('base64')")
    return cell


def decode_json(space: Sequence, cell: object) -> Any:
    """Anything but text is JSON that a reader has parsed already."""
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None


def decode_graph(space: Sequence, cell: object) -> Any:
    if not isinstance(cell, dict):
        return from_node_link(decode_json(space, cell))
    # A reader spreads a logged object over columns, and keeps its lists of objects as JSON text.
    present = {name: value for name, value in cell.items() if value is not None}
    lists = {name: decode_json(space, present[name]) for name in ("nodes", "links", "edges") if name in present}
    return from_node_link(unflatten(present | lists)) if present else None


def plain_text(value: object) -> str:
    with np.printoptions(threshold=sys.maxsize):
        return str(value)


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, default=_numpy_as_json)


def graph_text(graph: object) -> str:
    return json_text(to_node_link(graph))


def _decode_numbers(cell: object, dtype: np.dtype[Any]) -> Array:
    return to_array(parse_array(cell) if isinstance(cell, str) else cell, dtype)


def _numpy_as_json(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
