"""Splitting a container into a tuple of parts, and merging them again."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, get_args

import polars as pl

from runtail.nested._keys import require_key_sep, require_mapping
from runtail.nested._prefixes import Frame, group_columns, join_parts, select_part, shared_columns

Rest = Literal["error", "drop", "keep"]


class Splitter:
    """Takes a mapping, a tuple or a frame apart in a fixed order, and puts it together again.

    Args:
        *order: Keys, indices or column prefixes. A tuple or a list needs none.
        rest: What becomes of whatever the order does not name: `"error"`, `"drop"`, or `"keep"` as a last part.
        key_sep: What follows a prefix in a column's name.

    Raises:
        TypeError: A key is not hashable.
        ValueError: The order has a duplicate, `rest` is none of these, or `key_sep` is empty.

    Examples:
        >>> rt.nested.Splitter("reward", rest="keep").split({"obs": [1, 2], "reward": 0.5})
        (0.5, {'obs': [1, 2]})
    """

    def __init__(self, *order: Hashable, rest: Rest = "error", key_sep: str = "/") -> None:
        if rest not in get_args(Rest):
            raise ValueError(f"rest must be 'error', 'drop' or 'keep', not {rest!r}")
        require_key_sep(key_sep)
        for position, key in enumerate(order):
            if not isinstance(key, Hashable):
                raise TypeError(f"{key!r} cannot be a key: give each key as an argument of its own")
            if key in order[:position]:
                raise ValueError(f"duplicate {key!r} in the order")
        self._order: tuple[Any, ...] = order
        self._rest = rest
        self._key_sep = key_sep

    def __repr__(self) -> str:
        options = f"rest={self._rest!r}", f"key_sep={self._key_sep!r}"
        return f"Splitter({', '.join([*map(repr, self._order), *options])})"

    def split(self, x: object, *, keep: str | Iterable[str] = ()) -> tuple[Any, ...]:
        """Takes a container apart.

        Args:
            x: A mapping, a tuple, a list, or a Polars DataFrame or LazyFrame.
            keep: For a frame, the columns that lead every part.

        Returns:
            The parts, with `parts[i] = x[order[i]]`. A frame's parts hold the columns under each prefix, without it.

        Raises:
            KeyError: A key, a prefix or a kept column is not there.
            IndexError: An index is out of range.
            TypeError: `x` is no such container, or the order or `keep` is not for its kind.
            ValueError: Something is left over under `rest="error"`, or a mapping or a frame has no order.

        Examples:
            >>> log = pl.DataFrame({"step": [1], "train/loss": [0.5], "eval/loss": [0.7]})
            >>> train, evaluation = rt.nested.Splitter("train", "eval").split(log, keep="step")
            >>> train.columns, evaluation.row(0)
            (['step', 'loss'], (1, 0.7))
        """
        kept = _names(keep)
        if isinstance(x, pl.DataFrame):
            return self._split_frame(x, kept)
        if isinstance(x, pl.LazyFrame):
            return self._split_frame(x, kept)
        if kept:
            raise TypeError(f"keep names the columns of a frame, and this is a {type(x).__name__}")
        if isinstance(x, Mapping):
            return self._split_mapping(x)
        if isinstance(x, tuple | list):
            return self._split_sequence(x)
        raise TypeError(f"cannot split a value of type {type(x).__name__}: it is no mapping, tuple, list or frame")

    def merge(self, *parts: Any, keep: str | Iterable[str] | None = None) -> Any:
        """Puts parts together, which undoes `split`.

        Args:
            *parts: One for each entry of the order, and a last one under `rest="keep"`.
            keep: The columns that frames share. By default, the leading columns that are equal in all parts.

        Returns:
            A frame from frames, a tuple from indices that leave no gap, and otherwise a dict.

        Raises:
            KeyError: A kept column is not in every part.
            TypeError: A part is a LazyFrame, or `keep` is given for parts that are not frames.
            ValueError: The number of parts is wrong, two give one name, or frames differ in height or in a kept column.

        Examples:
            >>> rt.nested.Splitter("reward", "obs").merge(0.5, [1, 2])
            {'reward': 0.5, 'obs': [1, 2]}
        """
        expected = len(self._order) + (self._rest == "keep")
        if self._order and len(parts) != expected:
            raise ValueError(f"{self!r} merges {expected} parts, not {len(parts)}")
        if self._order and _all(self._order, str) and _all(parts, pl.DataFrame | pl.LazyFrame):
            if not _all(parts, pl.DataFrame):
                raise TypeError("merging compares the parts' rows: collect each LazyFrame first")
            return join_parts(parts, self._prefixes(), shared_columns(parts) if keep is None else _names(keep))
        if keep:
            raise TypeError("keep names the columns of frames, and these parts do not merge into a frame")

        order = self._order or range(len(parts) - (self._rest == "keep"))
        named = dict(zip(order, parts, strict=False))
        rest: Any = parts[-1] if self._rest == "keep" and parts else ()
        if isinstance(rest, tuple | list) and (merged := _as_tuple(named, rest)) is not None:
            return merged
        if self._rest != "keep":
            return named
        require_mapping(rest, "the last part, unless it fills the gaps of a tuple,")
        if twice := [key for key in rest if key in named]:
            raise ValueError(f"the last part holds keys that are also in the order: {twice}")
        return {**named, **rest}

    def _split_mapping(self, mapping: Mapping[Any, Any]) -> tuple[Any, ...]:
        keys = list(mapping)  # For Gymnasium's Dict space, `in` asks about a sample.
        if not self._order:
            raise ValueError(f"a mapping needs an order; this one has the keys {keys}")
        for key in self._order:
            if key not in keys:
                raise KeyError(f"unknown key {key!r}; the mapping has {keys}")
        rest = {key: value for key, value in mapping.items() if key not in self._order}
        return self._with_rest([mapping[key] for key in self._order], rest, "keys", list(rest))

    def _split_sequence(self, items: Sequence[Any]) -> tuple[Any, ...]:
        taken: list[int] = []
        for index in self._order or range(len(items)):
            if not isinstance(index, Integral):
                raise TypeError(f"a {type(items).__name__} is split by index, and {index!r} is none")
            if not -len(items) <= int(index) < len(items):
                raise IndexError(f"index {index} is out of range for {len(items)} items")
            if (position := int(index) % len(items)) in taken:
                raise ValueError(f"duplicate in the order: index {index} is item {position} again")
            taken.append(position)
        others = [index for index in range(len(items)) if index not in taken]
        rest = tuple(items[index] for index in others)
        return self._with_rest([items[index] for index in taken], rest, "indices", others)

    def _split_frame(self, frame: Frame, kept: list[str]) -> tuple[Any, ...]:
        names = frame.collect_schema().names()
        if not self._order:
            raise ValueError(f"a frame needs an order of prefixes; this one has the columns {names}")
        for key in self._order:
            if not isinstance(key, str):
                raise TypeError(f"a frame is split by column prefix, and {key!r} is none")
            if not any(name.startswith(key + self._key_sep) for name in names):
                raise KeyError(f"no column starts with {key + self._key_sep!r}; the frame has {names}")
        for name in kept:
            if name not in names:
                raise KeyError(f"no column {name!r} to keep; the frame has {names}")
        prefixes = [*(key + self._key_sep for key in self._order), ""]
        groups = group_columns([name for name in names if name not in kept], prefixes)
        *parts, rest = (select_part(frame, kept, group, prefix) for prefix, group in groups.items())
        return self._with_rest(parts, rest, "columns", groups[""])

    def _prefixes(self) -> list[str]:
        """One for each part; the rest has none."""
        return [key + self._key_sep for key in self._order] + [""] * (self._rest == "keep")

    def _with_rest(self, parts: Sequence[Any], rest: object, noun: str, left_over: Sequence[Any]) -> tuple[Any, ...]:
        if self._rest == "error" and left_over:
            raise ValueError(f"the order leaves out the {noun} {left_over}: name them, or pass rest='drop' or 'keep'")
        return (*parts, rest) if self._rest == "keep" else tuple(parts)


def _as_tuple(named: Mapping[Any, Any], rest: Sequence[Any]) -> tuple[Any, ...] | None:
    """Put the named items at their indices and the rest between them; `None` if they make no whole tuple."""
    length = len(named) + len(rest)
    if not all(isinstance(key, Integral) and -length <= int(key) < length for key in named):
        return None
    placed = {index % length: item for index, item in named.items()}
    if len(placed) < len(named):
        return None
    others = iter(rest)
    return tuple(placed[index] if index in placed else next(others) for index in range(length))


def _names(keep: str | Iterable[str]) -> list[str]:
    return [keep] if isinstance(keep, str) else list(keep)


def _all(values: Iterable[object], kind: Any) -> bool:
    return all(isinstance(value, kind) for value in values)
