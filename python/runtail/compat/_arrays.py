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
    """Turns a dict into a structured array or, given a size, into one dict for each environment.

    Args:
        d: Any mapping or, with `size`, a vector environment's infos.
        size: The number of environments.

    Returns:
        With `size`, what `nested.unbatch` gives. Without it, an array of the keys (`k`) and values (`v`) in the dict's
        order, in dtypes that hold them all.

    Raises:
        TypeError: `d` is not a mapping.
        ValueError: A sequence does not have `size` entries.

    Examples:
        >>> rt.compat.dict_to_array({"score": [3, 4]}, 2)
        [{'score': 3}, {'score': 4}]
        >>> rt.compat.dict_to_array({2: 70_000, 0: 5})["v"].tolist()
        [70000, 5]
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
