"""The two functions that go by the name `dict_to_array`."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from runtail.nested import unbatch
from runtail.nested._keys import require_mapping
from runtail.nested._stack import stack


@overload
def dict_to_array(d: Mapping[Any, Any], size: None = None) -> NDArray[np.void]: ...
@overload
def dict_to_array(d: Mapping[Any, Any], size: int) -> list[dict[Any, Any]]: ...
def dict_to_array(d: Mapping[Any, Any], size: int | None = None) -> NDArray[np.void] | list[dict[Any, Any]]:
    """With `size`, that many dicts, as `nested.unbatch` gives them.

    Without it, a structured array of the keys (`k`) and values (`v`) in the dict's order, in dtypes that hold them all.
    """
    if size is not None:
        return unbatch(d, size)
    require_mapping(d, "d")
    fields = {"k": _field(list(d)), "v": _field(list(d.values()))}
    array = np.empty(len(d), dtype=[(name, field.dtype, field.shape[1:]) for name, field in fields.items()])
    for name, field in fields.items():
        array[name] = field
    return array


def _field(values: list[Any]) -> NDArray[Any]:
    if not values:
        return np.empty(0, np.int64)  # Still usable as an index.
    # NumPy's strings drop trailing NULs.
    if all(isinstance(value, str) and not value.endswith("\0") for value in values):
        return np.array(values)
    return stack(values)
