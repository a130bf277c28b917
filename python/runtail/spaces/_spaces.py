"""The sets that observations come from."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from runtail.spaces._numbers import Array, bound, element, first, numeric_dtype, to_array


class Space(ABC):
    dtype: Any

    def contains(self, value: object) -> bool:
        """Tells whether a value belongs to the space, as `value in space` does.

        Args:
            value: Any object.

        Returns:
            Whether it has the space's shape, fits its dtype and lies within its bounds, which NaN never does.

        Examples:
            >>> lives = rt.spaces.Scalar(0, 5, dtype=int)
            >>> lives.contains(3.0), lives.contains(3.5), lives.contains(6)
            (True, False, False)
        """
        try:
            self._require(value)
        except ValueError:
            return False
        return True

    def __contains__(self, value: object) -> bool:
        return self.contains(value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    @abstractmethod
    def _require(self, value: object) -> None:
        """Raise a `ValueError` with the reason, if the value is outside."""

    @abstractmethod
    def _identity(self) -> tuple[object, ...]: ...


class Box(Space):
    """Arrays of one shape, with inclusive bounds for each element.

    Args:
        low: The lower bounds, which broadcast to `shape`.
        high: The upper bounds, likewise.
        shape: By default, that of the bounds.
        dtype: A numeric type of NumPy's.

    Raises:
        TypeError: `dtype` is not numeric.
        ValueError: The bounds cross, or do not broadcast to `shape`.

    Examples:
        >>> box = rt.spaces.Box(0, 2.5, shape=(2,), dtype=np.float32)
        >>> [1, 2] in box, [1, 3] in box
        (True, False)
    """

    def __init__(
        self, low: ArrayLike, high: ArrayLike, shape: tuple[int, ...] | None = None, dtype: DTypeLike = float
    ) -> None:
        self.dtype: np.dtype[Any] = numeric_dtype(dtype)
        low, high = bound(low, self.dtype, upper=False), bound(high, self.dtype, upper=True)
        self.shape: tuple[int, ...] = np.broadcast_shapes(low.shape, high.shape) if shape is None else tuple(shape)
        self.low: Array = np.broadcast_to(low, self.shape)
        self.high: Array = np.broadcast_to(high, self.shape)
        if (crossed := self.low > self.high).any():
            index = first(crossed)
            raise ValueError(f"{element(index)} cannot be at least {self.low[index]} and at most {self.high[index]}")

    def __repr__(self) -> str:
        return f"Box({_brief(self.low)}, {_brief(self.high)}, shape={self.shape}, dtype={self.dtype.name!r})"

    def _require(self, value: object) -> None:
        array = to_array(value, self.dtype)
        require_shape(array, self.shape)
        _require_within(array, self.low, self.high)

    def _identity(self) -> tuple[object, ...]:
        return self.dtype, self.shape, tuple(self.low.flat), tuple(self.high.flat)


class Scalar(Space):
    """Single numbers between inclusive bounds.

    Args:
        min: The lower bound. By default, the limit of the dtype.
        max: The upper bound, likewise.
        dtype: A numeric type of NumPy's.

    Raises:
        TypeError: `dtype` is not numeric.
        ValueError: The bounds cross.

    Examples:
        >>> rt.spaces.Scalar(min=1, dtype=np.uint8)
        Scalar(1, 255, dtype='uint8')
    """

    def __init__(self, min: float | None = None, max: float | None = None, dtype: DTypeLike = float) -> None:
        self._box = Box(-math.inf if min is None else min, math.inf if max is None else max, (), dtype)
        self.dtype: np.dtype[Any] = self._box.dtype
        self.min: float = self._box.low.item()
        self.max: float = self._box.high.item()

    def __repr__(self) -> str:
        return f"Scalar({self.min}, {self.max}, dtype={self.dtype.name!r})"

    def _require(self, value: object) -> None:
        self._box._require(value)

    def _identity(self) -> tuple[object, ...]:
        return self.dtype, self.min, self.max


class Sequence(Space):
    """Text, bytes or lists of numbers, of a length within a range.

    Args:
        size_range: The least and the greatest length, inclusive. `None` is no limit.
        dtype: `str`, `bytes` or a numeric type of NumPy's.
        scalar_range: The bounds of the numbers.
        opaque_data_format: What the text encodes: `"json://"`, or `"json://networkx/MultiDiGraph"` for a graph.

    Raises:
        TypeError: `dtype` is none of these, or text or bytes have a `scalar_range`.
        ValueError: The lengths cross.

    Examples:
        >>> word = rt.spaces.Sequence((1, 4))
        >>> "left" in word, "right" in word
        (True, False)
    """

    def __init__(
        self,
        size_range: tuple[float | None, float | None] = (0, None),
        dtype: DTypeLike = str,
        *,
        scalar_range: Scalar | None = None,
        opaque_data_format: str | None = None,
    ) -> None:
        self.size_range: tuple[int, int | None] = _sizes(*size_range)
        self.opaque_data_format = opaque_data_format
        self.scalar_range: Scalar | None = None
        if dtype is str or dtype is bytes:
            if scalar_range is not None:
                raise TypeError("scalar_range bounds numbers: give the sequence a numeric dtype")
            self.dtype = dtype
        else:
            bounds = scalar_range or Scalar()
            self.scalar_range = Scalar(bounds.min, bounds.max, dtype)
            self.dtype = self.scalar_range.dtype

    def __repr__(self) -> str:
        if self.scalar_range is not None:
            return f"Sequence({self.size_range}, dtype={self.dtype.name!r}, scalar_range={self.scalar_range})"
        encoded = f", opaque_data_format={self.opaque_data_format!r}" if self.opaque_data_format else ""
        return f"Sequence({self.size_range}, dtype={self.dtype.__name__}{encoded})"

    def _require(self, value: Any) -> None:
        if self.scalar_range is not None:
            value = to_array(value, self.dtype)
            require_flat(value)
            _require_within(value, self.scalar_range._box.low, self.scalar_range._box.high)
        elif not isinstance(value, self.dtype):
            raise ValueError(f"it is {type(value).__name__}, not {self.dtype.__name__}")
        shortest, longest = self.size_range
        if len(value) < shortest:
            raise ValueError(f"its length is {len(value)}, below {shortest}")
        if longest is not None and len(value) > longest:
            raise ValueError(f"its length is {len(value)}, above {longest}")

    def _identity(self) -> tuple[object, ...]:
        return self.size_range, self.scalar_range or self.dtype, self.opaque_data_format


def require_shape(array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"its shape is {array.shape}, not {shape}")


def require_flat(array: Array) -> None:
    if array.ndim != 1:
        raise ValueError(f"its shape is {array.shape}, not that of a flat list")


def outside(array: Array, low: Array, high: Array) -> Array:
    """A mask of the elements out of bounds, NaN among them."""
    return ~((array >= low) & (array <= high))


def _require_within(array: Array, low: Array, high: Array) -> None:
    if not (mask := outside(array, low, high)).any():
        return
    index = first(mask)
    value, lowest, highest = (np.broadcast_to(each, array.shape)[index] for each in (array, low, high))
    if np.isnan(value):
        raise ValueError(f"{element(index)} is NaN")
    side = f"below {lowest!s}" if value < lowest else f"above {highest!s}"
    raise ValueError(f"{element(index)} is {value!s}, {side}")


def _sizes(shortest: float | None, longest: float | None) -> tuple[int, int | None]:
    sizes = Scalar(max(shortest or 0, 0), longest, int)
    return int(sizes.min), None if sizes.max == np.iinfo(np.int64).max else int(sizes.max)


def _brief(bounds: Array) -> str:
    distinct = np.unique(bounds)
    return str(distinct[0]) if len(distinct) == 1 else np.array2string(bounds, separator=", ")
