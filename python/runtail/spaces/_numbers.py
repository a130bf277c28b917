"""Numbers into a space's dtype, without wrapping or truncating any."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]

# From here on, a float no longer says which integer was meant.
_EXACT_INTEGERS = np.float64(2**53)


def numeric_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    resolved = np.dtype(np.int64 if dtype is int else dtype)
    if resolved.kind not in "biuf":
        raise TypeError(f"dtype must be a boolean, integer or float type, not {resolved}")
    return resolved


def limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The lowest and highest value of a dtype."""
    if dtype.kind == "f":
        return -math.inf, math.inf
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def bound(values: ArrayLike, dtype: np.dtype[Any], *, upper: bool) -> Array:
    """Inclusive bounds in `dtype`. For integers they are rounded inward, and held within the dtype's limits."""
    given = np.array(values, dtype=object)
    if (given != given).any():
        raise ValueError("a bound is NaN")
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return given.astype(dtype)
    lowest, highest = limits(dtype)
    inward = math.floor if upper else math.ceil
    # In Python's numbers, since NumPy would compare 2**63 - 1 as a float.
    exact = [value.item() if isinstance(value, np.generic) else value for value in given.flat]
    if beyond := [value for value in exact if (value < lowest if upper else value > highest)]:
        raise ValueError(f"no {dtype} is {'at most' if upper else 'at least'} {beyond[0]}")
    return np.array([inward(min(max(value, lowest), highest)) for value in exact], dtype).reshape(given.shape)


def cast(array: Array, dtype: np.dtype[Any]) -> tuple[Array, NDArray[np.bool_] | None]:
    """The array in `dtype`, and a mask of the elements that did not survive; `None` if all did.

    Rounding to a float type counts as surviving, since that is how a float32 comes back from its text.
    """
    if np.can_cast(array.dtype, dtype):
        return array.astype(dtype, copy=False), None
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype)
        if dtype.kind == "f":
            lost = np.isinf(converted) & np.isfinite(array)
        else:
            lost = converted != array
            if array.dtype.kind == "f":
                lost |= np.abs(array) >= _EXACT_INTEGERS
    return converted, lost if lost.any() else None


def to_array(value: object, dtype: np.dtype[Any]) -> Array:
    """A number, or nested lists of them, in `dtype`. A `ValueError` says why not."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError("its rows differ in length") from None
    if array.dtype.kind not in "biuf":
        array = np.asarray(value, dtype=object)
        for index, item in np.ndenumerate(array):
            if not isinstance(item, Real):
                raise ValueError(f"{element(index)} is {'null' if item is None else 'not a number'}")
        try:
            array = array.astype(np.float64)
        except OverflowError:
            raise ValueError(f"it holds an integer that does not fit {dtype}") from None
    converted, lost = cast(array, dtype)
    if lost is not None:
        index = first(lost)
        raise ValueError(f"{element(index)} is {array[index]!s}, which does not fit {dtype}")
    return converted


def first(mask: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(np.argwhere(mask)[0].tolist())


def element(index: tuple[int, ...]) -> str:
    if not index:
        return "the value"
    return f"element {index[0] if len(index) == 1 else index}"
