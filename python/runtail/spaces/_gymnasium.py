"""Spaces to and from Gymnasium's."""

import string
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from runtail._extras import needs_extra
from runtail.spaces._numbers import limits
from runtail.spaces._spaces import Box, Scalar, Sequence, Space


def from_gymnasium(space: Any) -> Space:
    gym = _gymnasium_spaces()
    match space:
        case gym.Box(shape=()):
            return Scalar(space.low.item(), space.high.item(), space.dtype)
        case gym.Box():
            return Box(space.low, space.high, dtype=space.dtype)
        case gym.Discrete():
            return Scalar(int(space.start), int(space.start) + int(space.n) - 1, space.dtype)
        case gym.MultiDiscrete():
            return Box(space.start, space.start + (space.nvec - 1), dtype=space.dtype)
        case gym.MultiBinary():
            return Box(0, 1, space.shape, space.dtype)
        case gym.Text():
            return Sequence((space.min_length, space.max_length), str)
        case gym.Sequence() if isinstance(item := from_gymnasium(space.feature_space), Scalar):
            return Sequence(dtype=item.dtype, scalar_range=item)
        case gym.Dict() | gym.Tuple():
            raise TypeError(f"a {type(space).__name__} space spans several columns: make a spec for each member")
    raise TypeError(f"no Box, Scalar or Sequence stands for {space!r}")


def to_gymnasium(space: Space) -> Any:
    gym = _gymnasium_spaces()
    match space:
        case Scalar() if _is_countable(space):
            return gym.Discrete(space.max - space.min + 1, start=space.min)
        case Scalar():
            return to_gymnasium(space._box)
        case Box():
            return gym.Box(space.low.copy(), space.high.copy(), space.shape, space.dtype.type)
        case Sequence(scalar_range=Scalar() as item):
            return gym.Sequence(to_gymnasium(item), stack=True)
        case Sequence(size_range=(shortest, longest)) if space.dtype is str:
            return gym.Text(sys.maxsize if longest is None else longest, min_length=shortest, charset=string.printable)
    raise TypeError(f"Gymnasium has no space for {space!r}")


def _is_countable(space: Scalar) -> bool:
    """Whether a `Discrete` can stand for it: bounded on both sides, with a count that fits int64."""
    if space.dtype != np.int64:
        return False
    lowest, highest = limits(space.dtype)
    return lowest < space.min and space.max < highest and space.max - space.min < highest


def _gymnasium_spaces() -> ModuleType:
    with needs_extra("gymnasium"):
        return import_module("gymnasium.spaces")
