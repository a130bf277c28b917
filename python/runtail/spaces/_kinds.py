"""The kinds of observation: how each is declared, carried, decoded and printed."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from runtail.spaces import _values as values
from runtail.spaces._messages import Fields
from runtail.spaces._spaces import Box, Scalar, Sequence, Space

JSON = "json://"
GRAPH = "json://networkx/MultiDiGraph"


class Kind(NamedTuple):
    opaque_data_format: str | None  # Selects the kind in a message, whatever its shape.
    shape: str | None  # The arm of `ObservationSpace.shape` that holds the bounds.
    arm: str  # The arm of `Observation.value` that carries a value.
    space: type[Space]
    element: type
    decode: Callable[[Any, object], Any]
    to_string: Callable[[object], str] = values.plain_text


# The first row that fits decides.
KINDS = (
    Kind(GRAPH, "string_size_range", "string_value", Sequence, str, values.decode_graph, values.graph_text),
    Kind(JSON, "string_size_range", "string_value", Sequence, str, values.decode_json, values.json_text),
    Kind(None, "int64_range_list", "int64_list", Box, int, values.decode_box),
    Kind(None, "double_range_list", "double_list", Box, float, values.decode_box),
    Kind(None, "string_size_range", "string_value", Sequence, str, values.decode_text),
    Kind(None, "binary_size_range", "binary_value", Sequence, bytes, values.decode_bytes),
    Kind(None, "scalar_int64_range", "scalar_int64", Scalar, int, values.decode_scalar),
    Kind(None, "scalar_double_range", "scalar_double", Scalar, float, values.decode_scalar),
    Kind(None, "double_sequence", "double_list", Sequence, float, values.decode_list),
    Kind(None, None, "int64_list", Sequence, int, values.decode_list),  # No message declares this one.
)


def kind_of(space: Space) -> Kind:
    element = space.dtype if isinstance(space.dtype, type) else float if space.dtype.kind == "f" else int
    encoding = getattr(space, "opaque_data_format", None)
    return next(
        kind
        for kind in KINDS
        if isinstance(space, kind.space) and kind.element is element and kind.opaque_data_format in (None, encoding)
    )


def declared_space(message: Fields) -> Space:
    """The space that an `ObservationSpace` message describes."""
    encoding = message.get("opaque_data_format") or None
    for kind in KINDS:
        fits = kind.opaque_data_format == encoding if kind.opaque_data_format else kind.shape in message
        if fits:
            return _BUILDERS[kind.space](message.get(kind.shape or "", {}), kind.element, encoding)
    raise TypeError(f"the observation space {message.get('name', '')!r} has no known shape")


def _limits(scalar_range: Fields) -> tuple[float, float]:
    """An absent limit is open; one that is present but empty is 0."""
    low, high = scalar_range.get("min", {"value": -math.inf}), scalar_range.get("max", {"value": math.inf})
    return low.get("value", 0.0), high.get("value", 0.0)


def _box(shape: Fields, element: type, encoding: str | None) -> Box:
    limits = [_limits(scalar_range) for scalar_range in shape.get("range", [])]
    return Box([low for low, _ in limits], [high for _, high in limits], dtype=element)


def _scalar(shape: Fields, element: type, encoding: str | None) -> Scalar:
    return Scalar(*_limits(shape), dtype=element)


def _sequence(shape: Fields, element: type, encoding: str | None) -> Sequence:
    if element is not float:
        return Sequence(_limits(shape), element, opaque_data_format=encoding)
    scalars = Scalar(*_limits(shape.get("scalar_range", {})))
    return Sequence(_limits(shape.get("length_range", {})), float, scalar_range=scalars, opaque_data_format=encoding)


_BUILDERS: dict[type[Space], Callable[[Fields, type, str | None], Space]] = {
    Box: _box,
    Scalar: _scalar,
    Sequence: _sequence,
}
